// Traced functions, and what can be done with their GPU kernels besides running them.
#include "dynjit/function.hpp"

#include <nanobind/stl/filesystem.h>

#include <algorithm>

#include "bindings.hpp"
#include "dynjit/gpu.hpp"

namespace dynjit::python {
namespace {

using Names = std::vector<std::string>;

Function function_from_bytes(const nb::bytes& saved) {
  const std::string_view bytes(saved.c_str(), saved.size());
  const LongWork released;
  return Function::from_bytes(bytes);
}

nb::bytes function_to_bytes(const Function& function) {
  const std::string bytes = [&] {
    const LongWork released;
    return function.to_bytes();
  }();
  return nb::bytes(bytes.data(), bytes.size());
}

template <auto transform>
Function differentiated(const Function& function, Names inputs, Names outputs, bool with_value) {
  return (function.*transform)({std::move(inputs), std::move(outputs), with_value});
}

Function reduced_by_name(const Function& function, std::string_view reduction) {
  const auto* found = std::ranges::find(kReductionNames, reduction);
  if (found == kReductionNames.end()) throw Error(Code::unknown_name, "the reductions are sum, min and max");
  return function.reduced(static_cast<Reduction>(found - kReductionNames.begin()));
}

AnyKernel compile_function(const Function& function, std::string_view dtype, const KernelOptions& options) {
  return function.compile(parse<Dtype>(dtype), options);
}

std::string function_source(const Function& function, std::string_view dtype, const KernelOptions& options,
                            std::string_view architecture) {
  return gpu::cuda_source(function, parse<Dtype>(dtype), options, architecture);
}

std::string function_header(const Function& function, std::string_view dtype) {
  return gpu::cuda_header(function, parse<Dtype>(dtype));
}

gpu::CompileReport compile_ahead(const Function& function, std::string_view dtype, const KernelOptions& options,
                                 std::string_view architecture) {
  return gpu::compile(function, parse<Dtype>(dtype), options, architecture);
}

gpu::TuneResult tune_function(const Function& function, std::string_view dtype, const KernelOptions& options,
                              const gpu::TuneOptions& tuning) {
  return gpu::tune(function, parse<Dtype>(dtype), options, tuning);
}

void bind_gpu_reports(nb::module_& module) {
  using gpu::CompileReport, gpu::Trial, gpu::TuneOptions, gpu::TuneResult;
  nb::class_<CompileReport>(module, "CompileReport", "A compiled GPU kernel. Counts are per sample.")
      .def_ro("key", &CompileReport::key)
      .def_ro("architecture", &CompileReport::architecture)
      .def_ro("cache_hit", &CompileReport::cache_hit)
      .def_ro("stored", &CompileReport::stored)
      .def_ro("seconds", &CompileReport::seconds)
      .def_ro("operations", &CompileReport::operations)
      .def_ro("registers", &CompileReport::registers)
      .def_ro("spill_bytes", &CompileReport::spill_bytes)
      .def_ro("shared_bytes", &CompileReport::shared_bytes)
      .def_ro("code_bytes", &CompileReport::code_bytes);
  nb::class_<TuneOptions>(module, "TuneOptions")
      .def(nb::init<>())
      .def_rw("budget_seconds", &TuneOptions::budget_seconds)
      .def_rw("batches", &TuneOptions::batches)
      .def_rw("steps", &TuneOptions::steps);
  nb::class_<Trial>(module, "Trial", "One launch shape, timed at one batch size.")
      .def_ro("batch", &Trial::batch)
      .def_prop_ro("tier", [](const Trial& trial) { return name_of(trial.tier); })
      .def_ro("samples_per_block", &Trial::samples_per_block)
      .def_ro("block_size", &Trial::block_size)
      .def_ro("seconds", &Trial::seconds);
  nb::class_<TuneResult>(module, "TuneResult", "What tuning tried, and the winner for each batch size.")
      .def_ro("device", &TuneResult::device)
      .def_ro("trials", &TuneResult::trials)
      .def_ro("winners", &TuneResult::winners)
      .def_ro("complete", &TuneResult::complete)
      .def_ro("seconds", &TuneResult::seconds);
}

}  // namespace

void bind_function(nb::module_& module) {
  bind_gpu_reports(module);
  const auto inputs = nb::arg("inputs") = Names(), outputs = nb::arg("outputs") = Names();
  const auto with_value = nb::arg("with_value") = false;
  nb::class_<Function>(module, "Function")
      .def_static("load", &Function::load, without_gil(), nb::sig("def load(path: str) -> Function"))
      .def_static("from_bytes", &function_from_bytes)
      .def("save", &Function::save, without_gil(), nb::sig("def save(self, path: str) -> None"))
      .def("to_bytes", &function_to_bytes)
      .def("name", &Function::name)
      .def("inputs", &Function::inputs, nb::rv_policy::copy)
      .def("outputs", &Function::outputs, nb::rv_policy::copy)
      .def("size_names", &Function::size_names)
      .def("identity", &Function::identity, without_gil())
      .def("text", &Function::text, without_gil())
      .def("compile", &compile_function, without_gil())
      .def("jvp", &differentiated<&Function::jvp>, inputs, outputs, with_value, without_gil())
      .def("vjp", &differentiated<&Function::vjp>, inputs, outputs, with_value, without_gil())
      .def("grad", &Function::grad, without_gil())
      .def("value_and_grad", &Function::value_and_grad, without_gil())
      .def("jacobian", &Function::jacobian, without_gil())
      .def("hessian", &Function::hessian, without_gil())
      .def("with_vjp", &Function::with_vjp, without_gil())
      .def("reduced", &reduced_by_name, without_gil())
      .def("per_sample", &Function::per_sample, without_gil())
      .def("cuda_source", &function_source, without_gil())
      .def("cuda_header", &function_header, without_gil())
      .def("compile_ahead", &compile_ahead, without_gil())
      .def("tune", &tune_function, without_gil());
}

}  // namespace dynjit::python
