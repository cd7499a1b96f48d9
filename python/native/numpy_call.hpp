#pragma once

#include "bindings.hpp"
#include "dynjit/kernel.hpp"

namespace dynjit::python {

/// The short way for the usual call: packed NumPy arrays of the kernel's type, each with the same batch axes or none.
class NumpyCall {
 public:
  /// `result_type` is the named tuple of the outputs.
  NumpyCall(AnyKernel kernel, nb::object result_type);

  /// None, with nothing done, if the call is not that simple, or would compile. The general way then runs it or says
  /// what is wrong.
  nb::object operator()(const nb::tuple& inputs, nb::handle out) const;

 private:
  class Call;

  AnyKernel kernel_;
  bool on_gpu_;
  nb::object result_type_;
  nb::object ndarray_;
  nb::object empty_;
  nb::object dtype_;
};

}  // namespace dynjit::python
