// Running a kernel on DLPack tensors, each a matrix with one row for every sample, or one row for all.
#include <nanobind/ndarray.h>

#include <bit>

#include "bindings.hpp"
#include "numpy_call.hpp"
#include "prepared.hpp"

namespace dynjit::python {
namespace {

using InputRows = std::vector<nb::ndarray<nb::ro, nb::ndim<2>>>;
using OutputRows = std::vector<nb::ndarray<nb::ndim<2>>>;

enum class Memory { host, device };

template <class Rows>
bool lies_in(const Rows& rows, Memory memory, const AnyKernel& kernel) {
  if (memory == Memory::host) return rows.device_type() == nb::device::cpu::value;
  return rows.device_type() == nb::device::cuda_managed::value ||
         (rows.device_type() == nb::device::cuda::value && rows.device_id() == kernel.executor().device);
}

/// The package has checked all this by the framework's own account. This checks what was really exported.
template <class ViewType, class Rows>
std::vector<ViewType> views_of(const std::vector<Rows>& arrays, const std::vector<ArrayInfo>& infos, Extents extents,
                               Memory memory, const AnyKernel& kernel) {
  if (arrays.size() != infos.size()) throw Error(Code::shape_mismatch, "the kernel takes another number of arrays");
  const nb::dlpack::dtype dtype = kernel.dtype() == Dtype::f32 ? nb::dtype<float>() : nb::dtype<double>();
  std::vector<ViewType> views;
  for (std::size_t i = 0; i < infos.size(); ++i) {
    const Rows& rows = arrays[i];
    const std::int64_t count = rows.shape(0);
    const std::int64_t size = rows.shape(1);
    const bool fits = rows.dtype() == dtype && lies_in(rows, memory, kernel) && size == infos[i].size(extents.steps) &&
                      (size <= 1 || rows.stride(1) == 1) && (count == extents.batch || (Rows::ReadOnly && count == 1));
    if (!fits) throw Error(Code::shape_mismatch, infos[i].name + " was exported with a wrong type, device or layout");
    const std::int64_t lone_row_stride = Rows::ReadOnly ? 0 : kPacked;
    views.emplace_back(rows.data(), count == 1 ? lone_row_stride : size == 0 ? kPacked : rows.stride(0));
  }
  return views;
}

void run_rows(const Prepared& self, const InputRows& in, const OutputRows& out, std::int64_t batch,
              std::int64_t steps) {
  const AnyKernel& kernel = self.kernel();
  const Extents extents{batch, steps};
  const nb::gil_scoped_release released;
  kernel.run(views_of<InputView>(in, kernel.inputs(), extents, Memory::host, kernel),
             views_of<OutputView>(out, kernel.outputs(), extents, Memory::host, kernel), extents);
}

void launch_rows(Prepared& self, const InputRows& in, const OutputRows& out, std::int64_t batch, std::int64_t steps,
                 std::uintptr_t stream) {
  const AnyKernel& kernel = self.kernel();
  const Extents extents{batch, steps};
  const nb::gil_scoped_release released;
  self.launch(views_of<InputView>(in, kernel.inputs(), extents, Memory::device, kernel),
              views_of<OutputView>(out, kernel.outputs(), extents, Memory::device, kernel), extents,
              std::bit_cast<Stream>(stream));
}

}  // namespace

void bind_kernel(nb::module_& module) {
  nb::class_<ArrayInfo>(module, "ArrayInfo").def_ro("name", &ArrayInfo::name).def_ro("shape", &ArrayInfo::shape);
  nb::class_<Prepared>(module, "Prepared")
      .def("algorithm", [](const Prepared& self) { return self.kernel().algorithm(); })
      .def("inputs", [](const Prepared& self) { return self.kernel().inputs(); })
      .def("outputs", [](const Prepared& self) { return self.kernel().outputs(); })
      .def("run", &run_rows, nb::sig("def run(self, i: list[object], o: list[object], batch: int, steps: int) -> None"))
      .def("launch", &launch_rows,
           nb::sig("def launch(self, i: list[object], o: list[object], batch: int, steps: int, stream: int) -> None"));
  nb::class_<NumpyCall>(module, "NumpyCall")
      .def(nb::init<const Prepared&, nb::object>())
      .def("__call__", &NumpyCall::operator(), nb::arg(), nb::arg().none(),
           nb::sig("def __call__(self, inputs: tuple[object, ...], out: object, /) -> object"));
}

}  // namespace dynjit::python
