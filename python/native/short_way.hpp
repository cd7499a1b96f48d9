#pragma once

#include <nanobind/ndarray.h>

#include <optional>

#include "bindings.hpp"
#include "dynjit/kernel.hpp"

namespace dynjit::python {

/// Runs an ordinary call with no Python code. It gives None, with nothing written, if the call is wrong or unusual, or
/// would compile. The general way then runs it or says what is wrong.
class ShortWay {
 public:
  /// `result_type` is the named tuple of the outputs.
  ShortWay(AnyKernel kernel, nb::object result_type);

  /// For NumPy arrays, numbers and flat lists. It returns what the user's call does.
  nb::object on_numpy(const nb::tuple& inputs, nb::handle out) const;

  /// For arrays that `exported` turns into DLPack capsules. Without `targets`, `empty(shape)` makes the outputs.
  /// It returns a list of them. With a stream they are in the GPU's memory, and the launch must need no scratch.
  nb::object on_tensors(const nb::sequence& inputs, const nb::sequence& targets, nb::handle exported, nb::handle empty,
                        std::optional<std::uintptr_t> stream) const;

 private:
  class NumpyReader;

  AnyKernel kernel_;
  bool on_gpu_;
  nb::object result_type_;
  nb::object ndarray_;
  nb::object floating_;
  nb::object integer_;
  nb::object empty_;
  nb::object dtype_;
};

/// Whether a DLPack tensor has the kernel's type, and lies in host memory or else in that of the kernel's GPU.
template <class Tensor>
bool suits(const Tensor& tensor, bool on_host, const AnyKernel& kernel) {
  if (tensor.dtype() != (kernel.dtype() == Dtype::f32 ? nb::dtype<float>() : nb::dtype<double>())) return false;
  if (on_host) return tensor.device_type() == nb::device::cpu::value;
  return tensor.device_type() == nb::device::cuda_managed::value ||
         (tensor.device_type() == nb::device::cuda::value && tensor.device_id() == kernel.executor().device);
}

}  // namespace dynjit::python
