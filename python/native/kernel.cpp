// Running a kernel on DLPack tensors, each a matrix with one row for every sample, or one row for all.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include <bit>

#include "bindings.hpp"
#include "short_way.hpp"

namespace dynjit::python {
namespace {

using InputRows = std::vector<nb::ndarray<nb::ro, nb::ndim<2>>>;
using OutputRows = std::vector<nb::ndarray<nb::ndim<2>>>;

enum class Memory { host, device };

/// The package has checked all this by the framework's own account. This checks what was really exported.
template <class ViewType, class Rows>
std::vector<ViewType> views_of(const std::vector<Rows>& arrays, const std::vector<ArrayInfo>& infos, Extents extents,
                               Memory memory, const AnyKernel& kernel) {
  if (arrays.size() != infos.size()) throw Error(Code::shape_mismatch, "the kernel takes another number of arrays");
  std::vector<ViewType> views;
  for (std::size_t i = 0; i < infos.size(); ++i) {
    const Rows& rows = arrays[i];
    const std::int64_t count = rows.shape(0);
    const std::int64_t size = rows.shape(1);
    const bool fits = suits(rows, memory == Memory::host, kernel) && size == infos[i].size(extents.steps) &&
                      (size <= 1 || rows.stride(1) == 1) && (count == extents.batch || (Rows::ReadOnly && count == 1));
    if (!fits) throw Error(Code::shape_mismatch, infos[i].name + " was exported with a wrong type, device or layout");
    const std::int64_t lone_row_stride = Rows::ReadOnly ? 0 : kPacked;
    views.emplace_back(rows.data(), count == 1 ? lone_row_stride : size == 0 ? kPacked : rows.stride(0));
  }
  return views;
}

void run_rows(const AnyKernel& kernel, const InputRows& in, const OutputRows& out, std::int64_t batch,
              std::int64_t steps) {
  const Extents extents{batch, steps};
  const LongWork released;
  kernel.run(views_of<InputView>(in, kernel.inputs(), extents, Memory::host, kernel),
             views_of<OutputView>(out, kernel.outputs(), extents, Memory::host, kernel), extents);
}

/// Only a launch that is being captured may come without an address for its scratch. It gets a workspace of its own,
/// which the library then keeps for the graph.
void launch_rows(const AnyKernel& kernel, const InputRows& in, const OutputRows& out, std::int64_t batch,
                 std::int64_t steps, std::uintptr_t stream, std::optional<std::uintptr_t> scratch, std::size_t bytes) {
  const Extents extents{batch, steps};
  const nb::gil_scoped_release released;
  const auto launch_with = [&](auto memory) {
    kernel.launch(views_of<InputView>(in, kernel.inputs(), extents, Memory::device, kernel),
                  views_of<OutputView>(out, kernel.outputs(), extents, Memory::device, kernel), extents, memory,
                  std::bit_cast<Stream>(stream));
  };
  if (!scratch) return launch_with(kernel.workspace(batch, steps));
  launch_with(ScratchView{std::bit_cast<void*>(*scratch), bytes});
}

void adapt_to_batch(const AnyKernel& kernel, std::int64_t batch, std::optional<std::uintptr_t> stream) {
  kernel.adapt_to(batch, stream ? std::optional(std::bit_cast<Stream>(*stream)) : std::nullopt);
}

std::size_t scratch_bytes_for(const AnyKernel& kernel, std::int64_t batch, std::int64_t steps) {
  return kernel.scratch_bytes({batch, steps});
}

}  // namespace

void bind_kernel(nb::module_& module) {
  nb::class_<ArrayInfo>(module, "ArrayInfo").def_ro("name", &ArrayInfo::name).def_ro("shape", &ArrayInfo::shape);
  nb::class_<AnyKernel>(module, "Prepared")
      .def("algorithm", &AnyKernel::algorithm)
      .def("inputs", &AnyKernel::inputs, nb::rv_policy::copy)
      .def("outputs", &AnyKernel::outputs, nb::rv_policy::copy)
      .def("prepare", &AnyKernel::prepare, without_gil())
      .def("would_compile", &AnyKernel::would_compile)
      .def("adapt_to", &adapt_to_batch, nb::arg("batch"), nb::arg("stream").none(), without_gil())
      .def("scratch_bytes", &scratch_bytes_for)
      .def("run", &run_rows, nb::sig("def run(self, i: list[object], o: list[object], batch: int, steps: int) -> None"))
      .def("launch", &launch_rows, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::sig("def launch(self, i: list[object], o: list[object], batch: int, steps: int, stream: int, "
                   "scratch: int | None, size: int, /) -> None"));
  nb::class_<ShortWay>(module, "ShortWay")
      .def(nb::init<const AnyKernel&, nb::object>())
      .def("on_numpy", &ShortWay::on_numpy, nb::arg(), nb::arg().none(),
           nb::sig("def on_numpy(self, inputs: tuple[object, ...], out: object, /) -> object"))
      .def("on_tensors", &ShortWay::on_tensors, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::sig("def on_tensors(self, inputs: object, targets: object, exported: object, empty: object, "
                   "stream: int | None, /) -> list[object] | None"));
}

}  // namespace dynjit::python
