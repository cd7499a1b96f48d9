#pragma once

#include <map>
#include <mutex>

#include "backends/runner.hpp"
#include "request/request.hpp"

namespace dynjit {

struct Model::State {
  State(model::Tree tree, Executor default_executor)
      : skeleton(std::make_shared<algo::Skeleton>(std::move(tree))), executor(default_executor) {}

  const model::Tree& tree() const { return skeleton->tree; }
  request::Request request(std::string_view algorithm, const KernelOptions& options) const {
    return {skeleton, algorithm, options};
  }
  /// The options, with the model's executor for what theirs leaves open.
  KernelOptions with_defaults(KernelOptions options) const;

  /// Kernels share it, so they can outlive the model.
  const std::shared_ptr<const algo::Skeleton> skeleton;
  const Executor executor;

  /// The kernels of `Model::kernel`. Each has its own lock, so that one compile does not hold up the others.
  struct Slot {
    std::mutex compiling;
    std::optional<AnyKernel> kernel;
  };
  mutable std::mutex slots_mutex;
  mutable std::map<std::pair<std::string, Dtype>, Slot> slots;
};

Signature signature_of(const request::Request& request, Dtype dtype);

/// The request's program, optimised.
ir::Program program_of(const request::Request& request, ir::TraceOptions options);

}  // namespace dynjit
