// What there is to compile, whether an algorithm or a function, in the form that every back end takes.
#pragma once

#include "backends/cuda/kernel_source.hpp"
#include "dynjit/model.hpp"
#include "ir/trace/program.hpp"

namespace dynjit {

/// Making one checks the request, and traces nothing.
struct Source {
  Source(const Model& model, std::string_view algorithm, Dtype dtype, const KernelOptions& options);
  Source(const Function& function, Dtype dtype);

  /// Optimised.
  ir::Program program(ir::TraceOptions options) const;
  cuda::Recipe recipe() const;

  Signature signature;
  std::function<ir::Program(ir::TraceOptions)> trace;
  std::function<std::shared_ptr<Runner>()> on_reference;
};

}  // namespace dynjit
