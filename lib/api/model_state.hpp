#pragma once

#include <map>
#include <mutex>

#include "backends/runner.hpp"
#include "dynjit/model.hpp"
#include "request/request.hpp"

namespace dynjit {

struct Model::State {
  State(model::Tree tree, const ModelOptions& options);

  const model::Tree& tree() const { return skeleton->tree; }
  request::Request request(std::string_view algorithm, const KernelOptions& options) const {
    return {skeleton, algorithm, options};
  }
  /// The options, with the model's executor for what theirs leaves open.
  KernelOptions with_defaults(KernelOptions options) const;

  /// Kernels share it, so they can outlive the model.
  const std::shared_ptr<const algo::Skeleton> skeleton;
  const Executor executor;
  /// The batches of each of `ModelOptions::precompile`, with its kernel's identity.
  std::vector<std::pair<Hash, std::vector<std::int64_t>>> precompiled;

  /// The kernels of `Model::kernel`. Each has its own lock, so that one compile does not hold up the others.
  struct Slot {
    std::mutex compiling;
    std::optional<AnyKernel> kernel;
  };
  mutable std::mutex slots_mutex;
  mutable std::map<std::pair<std::string, Dtype>, Slot> slots;
};

/// `Model::kernel` for a call whose packed inputs hold these many values. If it compiles, that is for their batch.
AnyKernel kernel_for_call(const Model& model, std::string_view algorithm, Dtype dtype,
                          std::span<const std::int64_t> input_sizes, std::int64_t steps);

Signature signature_of(const request::Request& request, Dtype dtype);

}  // namespace dynjit
