// What every back end implements.
#pragma once

#include <memory>
#include <span>

#include "dynjit/arrays.hpp"
#include "dynjit/options.hpp"
#include "support/fail.hpp"
#include "support/hash.hpp"

namespace dynjit {

/// What a kernel is and which arrays it takes, known without tracing it.
struct Signature {
  std::string robot;      ///< The user's text: for messages and cache descriptions only.
  std::string algorithm;  ///< From the registry, such as "step_vjp" or "mass_matrix+bias_torque".
  Dtype dtype = Dtype::f32;
  std::vector<ArrayInfo> inputs;
  std::vector<ArrayInfo> outputs;
  Hash identity;  ///< Of the robot's numbers, the algorithm, its options and the precision.

  std::size_t value_bytes() const { return dtype == Dtype::f32 ? sizeof(float) : sizeof(double); }
};

/// The most samples or steps. It keeps every offset in bytes far from overflow.
inline constexpr std::int64_t kLargestExtent = std::int64_t{1} << 40;

/// One call's arrays, already checked: the right count, no null or `kPacked`, and a batch of at least 1.
struct Batch {
  std::span<const InputView> inputs;
  std::span<const OutputView> outputs;
  Extents extents;
};

/// The memory behind a Workspace.
class Scratch {
 public:
  virtual ~Scratch() = default;
  virtual std::size_t bytes() const = 0;
};

/// A caller's scratch reaches a runner at a multiple of this.
inline constexpr std::size_t kScratchAlignment = 256;

[[noreturn]] inline void refuse_scratch(const Signature& signature, Extents extents) {
  fail(Code::invalid_argument,
       "{}: the scratch is too small for a batch of {} and {} steps; give it the size that `scratch_bytes` returns",
       signature.algorithm, extents.batch, extents.steps);
}

/// A prepared kernel. Every method may be called from several threads at once.
class Runner {
 public:
  Runner(Signature signature, Executor executor) : signature_(std::move(signature)), executor_(executor) {
    for (const ArrayInfo& input : signature_.inputs) widths_.push_back({input.size(), input.per_step()});
    for (const ArrayInfo& output : signature_.outputs) widths_.push_back({output.size(), output.per_step()});
    for (const Width width : widths_) has_steps_ |= width.per_step;
  }
  virtual ~Runner() = default;

  const Signature& signature() const { return signature_; }
  const Executor& executor() const { return executor_; }
  bool has_steps() const { return has_steps_; }
  /// The values in a row of an array, counting the inputs first. Quicker than the signature, for checking each call.
  std::int64_t row_size(std::size_t array, std::int64_t steps) const {
    return widths_[array].values * (widths_[array].per_step ? steps : 1);
  }

  // As in AnyKernel, for a back end with a layout for each range of batches.
  virtual void prepare(std::span<const std::int64_t> /*batches*/) const {}
  virtual bool would_compile(std::int64_t /*batch*/) const { return false; }
  virtual void adapt_to(std::int64_t /*batch*/, std::optional<Stream> /*stream*/) const {}

  /// On host memory; returns when the outputs are written.
  virtual void run(const Batch& batch) const = 0;
  virtual std::unique_ptr<Scratch> make_scratch(Extents capacity) const = 0;
  /// On the executor's memory, with a scratch that this runner made for at least these extents.
  virtual void launch(const Batch& batch, Scratch& scratch, Stream stream) const = 0;

  virtual std::size_t scratch_bytes(Extents extents) const = 0;
  /// With the caller's scratch, which is aligned but may be too small.
  virtual void launch(const Batch& batch, ScratchView scratch, Stream stream) const = 0;

 private:
  struct Width {
    std::int64_t values;
    bool per_step;
  };

  Signature signature_;
  Executor executor_;
  std::vector<Width> widths_;
  bool has_steps_ = false;
};

}  // namespace dynjit
