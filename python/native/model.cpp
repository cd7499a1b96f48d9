#include "dynjit/model.hpp"

#include <nanobind/stl/filesystem.h>

#include "bindings.hpp"
#include "dynjit/function.hpp"

namespace dynjit::python {
namespace {

Model model_from_bytes(const nb::bytes& urdf, const ModelOptions& options) {
  const std::string_view text(urdf.c_str(), urdf.size());
  const nb::gil_scoped_release released;
  return Model::from_string(text, options);
}

AnyKernel prepare(const Model& model, std::string_view algorithm, std::string_view dtype,
                  const KernelOptions& options) {
  return model.compile(algorithm, parse<Dtype>(dtype), options);
}

std::vector<double> random_rows(const Model& model, const ArrayInfo& input, std::int64_t batch, std::int64_t steps,
                                std::uint64_t seed, const KernelOptions& options) {
  return model.random(input, {batch, steps}, seed, options);
}

/// As doubles in a buffer, since a list of millions of numbers would take four times the memory.
nb::bytearray random_configuration_bytes(const Model& model, std::int64_t n, std::uint64_t seed) {
  const std::vector<double> rows = [&] {
    const LongWork released;
    return model.random_configuration(n, seed);
  }();
  return nb::bytearray(rows.data(), rows.size() * sizeof(double));
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<JointInfo>(module, "Joint")
      .def_ro("name", &JointInfo::name)
      .def_ro("type", &JointInfo::type)
      .def_ro("q_index", &JointInfo::q_index)
      .def_ro("v_index", &JointInfo::v_index)
      .def_ro("nq", &JointInfo::nq)
      .def_ro("nv", &JointInfo::nv)
      .def_ro("lower", &JointInfo::lower)
      .def_ro("upper", &JointInfo::upper)
      .def_ro("effort", &JointInfo::effort)
      .def_ro("velocity", &JointInfo::velocity)
      .def_ro("parent", &JointInfo::parent)
      .def_ro("link", &JointInfo::link)
      .def_ro("parent_joint", &JointInfo::parent_joint);
  nb::class_<Model>(module, "Model")
      .def_static("load", &Model::load, without_gil(), nb::sig("def load(path: str, options: ModelOptions) -> Model"))
      .def_static("from_bytes", &model_from_bytes)
      .def("name", &Model::name)
      .def("nq", &Model::nq)
      .def("nv", &Model::nv)
      .def("joints", &Model::joints)
      .def("frames", &Model::frames)
      .def("bodies", &Model::bodies)
      .def("warnings", &Model::warnings, without_gil())
      .def("drawing", &Model::drawing)
      .def("lower", &Model::lower)
      .def("upper", &Model::upper)
      .def("effort", &Model::effort)
      .def("max_velocity", &Model::max_velocity)
      .def("random_configuration", &random_configuration_bytes)
      .def("neutral", &Model::neutral)
      .def("parameter", &Model::parameter)
      .def("random", &random_rows, without_gil())
      .def("function", &Model::function, without_gil())
      .def("prepare", &prepare, without_gil());
}

}  // namespace dynjit::python
