#include "dynjit/options.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include "bindings.hpp"

namespace dynjit::python {
namespace {

/// A property for the member that `path` leads to. An enumeration is given by its spelling.
template <auto... path, class Options>
void add_option(nb::class_<Options>& options, const char* name) {
  using Value = std::remove_reference_t<decltype((std::declval<Options&>().*....*path))>;
  if constexpr (std::is_enum_v<Value>) {
    options.def_prop_rw(
        name, [](const Options& self) { return name_of((self.*....*path)); },
        [](Options& self, std::string_view spelling) { (self.*....*path) = parse<Value>(spelling); });
  } else {
    options.def_prop_rw(
        name, [](const Options& self) { return (self.*....*path); },
        [](Options& self, const Value& value) { (self.*....*path) = value; });
  }
}

using Vector3 = std::array<double, 3>;
using FrameRows = std::vector<std::tuple<std::string, std::string, Vector3, Vector3>>;

FrameRows extra_frames_of(const ModelOptions& options) {
  FrameRows rows;
  for (const auto& [name, link, xyz, rpy] : options.extra_frames) rows.emplace_back(name, link, xyz, rpy);
  return rows;
}

void set_extra_frames(ModelOptions& options, const FrameRows& rows) {
  options.extra_frames.clear();
  for (const auto& [name, link, xyz, rpy] : rows) options.extra_frames.push_back({name, link, xyz, rpy});
}

void bind_model_options(nb::module_& module) {
  nb::class_<ModelOptions> options(module, "ModelOptions");
  options.def(nb::init<>());
  add_option<&ModelOptions::floating_base>(options, "floating_base");
  add_option<&ModelOptions::gravity>(options, "gravity");
  add_option<&ModelOptions::joint_order>(options, "joint_order");
  add_option<&ModelOptions::locked_joints>(options, "locked_joints");
  add_option<&ModelOptions::armature>(options, "armature");
  add_option<&ModelOptions::damping>(options, "damping");
  add_option<&ModelOptions::friction>(options, "friction");
  add_option<&ModelOptions::friction_velocity>(options, "friction_velocity");
  add_option<&ModelOptions::uncouple_mimic>(options, "uncouple_mimic");
  add_option<&ModelOptions::convention>(options, "convention");
  add_option<&ModelOptions::lenient>(options, "lenient");
  options.def_prop_rw("extra_frames", &extra_frames_of, &set_extra_frames);
}

void bind_kernel_options(nb::module_& module) {
  nb::class_<KernelOptions> options(module, "KernelOptions");
  options.def(nb::init<>());
  add_option<&KernelOptions::frames>(options, "frames");
  add_option<&KernelOptions::reference_frame>(options, "reference_frame");
  add_option<&KernelOptions::integrator>(options, "integrator");
  add_option<&KernelOptions::f_ext>(options, "f_ext");
  add_option<&KernelOptions::f_ext_path>(options, "f_ext_path");
  add_option<&KernelOptions::parameters>(options, "parameters");
  add_option<&KernelOptions::inertia_bodies>(options, "inertia_bodies");
  add_option<&KernelOptions::outputs>(options, "outputs");
  add_option<&KernelOptions::precise>(options, "precise");
  add_option<&KernelOptions::executor, &Executor::kind>(options, "executor");
  add_option<&KernelOptions::executor, &Executor::device>(options, "device");
  add_option<&KernelOptions::executor, &Executor::threads>(options, "threads");
  add_option<&KernelOptions::executor, &Executor::vector_unit>(options, "vector_unit");
  add_option<&KernelOptions::gpu, &GpuOptions::shared_budget>(options, "shared_budget");
  add_option<&KernelOptions::gpu, &GpuOptions::samples_per_block>(options, "samples_per_block");
  add_option<&KernelOptions::gpu, &GpuOptions::block_size>(options, "block_size");
  add_option<&KernelOptions::gpu, &GpuOptions::expected_batch>(options, "expected_batch");
  add_option<&KernelOptions::gpu, &GpuOptions::autotune>(options, "autotune");
  add_option<&KernelOptions::gpu, &GpuOptions::first_batch>(options, "first_batch");
  options.def_prop_rw(
      "tier", [](const KernelOptions& self) { return self.gpu.tier ? name_of(*self.gpu.tier) : ""; },
      [](KernelOptions& self, std::string_view spelling) { self.gpu.tier = parse<Tier>(spelling); });
}

}  // namespace

void bind_options(nb::module_& module) {
  bind_model_options(module);
  bind_kernel_options(module);
}

}  // namespace dynjit::python
