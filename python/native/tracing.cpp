// What python/dynjit/_tracing records with. A Tensor crosses as a float64 array that holds the bits of its Scalars.
#include <nanobind/ndarray.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <memory>

#include "bindings.hpp"
#include "dynjit/math.hpp"
#include "dynjit/trace.hpp"

namespace dynjit::python {

/// A Tensor with a named size, which has no values to put in an array.
struct NamedTensor {
  Tensor tensor;
};

}  // namespace dynjit::python

namespace nanobind::detail {

template <>
struct type_caster<dynjit::Tensor> {
  using NamedTensor = dynjit::python::NamedTensor;
  NB_TYPE_CASTER(dynjit::Tensor, const_name("typing.Any"))

  bool from_python(handle source, std::uint32_t, cleanup_list*) noexcept {
    try {
      if (!isinstance<NamedTensor>(source)) return from_buffer(source);
      value = inst_ptr<NamedTensor>(source)->tensor;
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  bool from_buffer(handle source) {
    Py_buffer view;
    if (PyObject_GetBuffer(source.ptr(), &view, PyBUF_RECORDS_RO) != 0) {
      PyErr_Clear();
      return false;
    }
    const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&view, PyBuffer_Release);
    if (!std::string_view(view.format).ends_with('d')) return false;
    std::vector<dynjit::Scalar> values(view.len / sizeof(double));
    if (!values.empty() && PyBuffer_ToContiguous(values.data(), &view, view.len, 'C') != 0) {
      PyErr_Clear();
      return false;
    }
    value = {dynjit::Shape(view.shape, view.shape + view.ndim), std::move(values)};
    return true;
  }

  static handle from_cpp(const dynjit::Tensor& tensor, rv_policy, cleanup_list*) noexcept {
    try {
      if (tensor.has_named_size()) return nanobind::cast(NamedTensor{tensor}).release();
      auto values = std::make_unique<std::vector<dynjit::Scalar>>(tensor.values());
      values->reserve(1);  // NumPy would take a null pointer as a request to allocate.
      void* data = values->data();
      const capsule owner(values.get(), [](void* held) noexcept { delete static_cast<decltype(values.get())>(held); });
      static_cast<void>(values.release());  // NOLINT(bugprone-unused-return-value): the capsule has it.
      const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
      return ndarray<numpy, double>(data, shape.size(), shape.data(), owner).cast().release();
    } catch (const std::exception&) {
      return PyErr_NoMemory();
    }
  }
};

template <>
struct type_caster<dynjit::Scalar> {
  NB_TYPE_CASTER(dynjit::Scalar, const_name("typing.Any"))

  bool from_python(handle source, std::uint32_t flags, cleanup_list* cleanup) noexcept {
    type_caster<dynjit::Tensor> tensor;
    if (!tensor.from_python(source, flags, cleanup) || !tensor.value.shape().empty()) return false;
    value = tensor.value.values()[0];
    return true;
  }

  static handle from_cpp(dynjit::Scalar scalar, rv_policy policy, cleanup_list* cleanup) noexcept {
    return type_caster<dynjit::Tensor>::from_cpp(scalar, policy, cleanup);
  }
};

}  // namespace nanobind::detail

namespace dynjit::python {
namespace {

using NamedResults = std::pair<std::vector<std::string>, Tensors>;
using StateAndRows = std::pair<Tensors, Tensors>;

/// The Trace lives on this stack, so whatever the body raises ends it.
Function record_body(std::string name, std::vector<ArrayInfo> inputs, std::vector<std::string> size_names,
                     const std::function<NamedResults(const Tensors&)>& body) {
  Trace trace(std::move(name), std::move(inputs), std::move(size_names));
  const auto [names, results] = body(trace.arguments());
  return trace.finish(names, results);
}

StateAndRows scan_pairs(std::int64_t turns, bool reverse, const Tensors& initial,
                        const std::function<StateAndRows(Scalar, const Tensors&)>& body) {
  auto [state, rows] = flat::scan(turns, reverse, initial, [&](Scalar turn, const Tensors& now) {
    auto [next, row] = body(turn, now);
    return flat::Scanned{std::move(next), std::move(row)};
  });
  return {std::move(state), std::move(rows)};
}

Tensor take_rows(const Tensor& table, const Tensor& indices) {
  if (indices.shape().empty()) return table.row(indices.item());
  Tensors rows;
  for (const Scalar index : indices.values()) rows.push_back(table.row(index));
  return stack(rows);
}

}  // namespace

void bind_tracing(nb::module_& module) {
  nb::class_<NamedTensor>(module, "NamedTensor")
      .def("shape", [](const NamedTensor& named) { return named.tensor.shape(); })
      .def("length", [](const NamedTensor& named) { return named.tensor.length(); });
  module.attr("TRACED_TAG") = Scalar::kTracedTag;
  module.attr("MAX_SIZES") = kMaxSizes;

  module.def("record", &record_body);
  module.def("is_tracing", &Trace::is_running);
  module.def("record_call", [](const Function& function, const Tensors& arguments) { return function(arguments); });

  module.def("elementwise", [](std::string_view name, const Tensors& operands) { return elementwise(name, operands); });
  module.def("combine", &combine);
  module.def("take_rows", &take_rows);
  module.def("matmul", &matmul);
  module.def("solve", &solve);
  module.def("determinant", &determinant);
  module.def("cholesky", &cholesky);
  module.def("random_uniform", &random_uniform);
  module.def("random_normal", &random_normal);

  module.def("scan", &scan_pairs);
  module.def("fori_loop", &flat::fori_loop, nb::arg("first"), nb::arg("end"), nb::arg("body"), nb::arg("initial"),
             nb::arg("max_iterations").none());
  module.def("while_loop", &flat::while_loop);
  module.def("cond", &flat::cond);
}

}  // namespace dynjit::python
