// Checks a call's arrays, the same way for every executor.
#include "dynjit/kernel.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "api/matrices.hpp"
#include "backends/runner.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit {
namespace {

// The checks run on every call, so each refusal is a function of its own and the rest inlines.

[[noreturn]] void refuse_count(const Signature& signature, std::size_t given, bool of_inputs) {
  std::vector<std::string> names;
  for (const ArrayInfo& array : of_inputs ? signature.inputs : signature.outputs) names.push_back(array.name);
  fail(Code::shape_mismatch, "{} has the {} {}, but {} {} passed", signature.algorithm,
       of_inputs ? "inputs" : "outputs", joined(names), given, given == 1 ? "was" : "were");
}

[[noreturn]] void refuse_extents(const Signature& signature, std::int64_t batch, std::int64_t steps) {
  fail(Code::invalid_argument, "{}: the batch is {} and the steps are {}, but both must be from 0 to {}",
       signature.algorithm, batch, steps, kLargestExtent);
}

[[noreturn]] void refuse_pointer(const Signature& signature, const ArrayInfo& array, const void* data) {
  fail(Code::invalid_argument, "{}: the pointer to {} is {}", signature.algorithm, array.name,
       data == nullptr ? "null" : "not aligned for its type");
}

[[noreturn]] void refuse_stride(const Signature& signature, const ArrayInfo& array, std::int64_t stride,
                                std::int64_t least) {
  fail(Code::shape_mismatch, "{}: {} has a row stride of {} values; pass one from {} to {}, or kPacked",
       signature.algorithm, array.name, stride, least, kLargestExtent);
}

/// The steps that count: none for a kernel without a time axis.
inline std::int64_t checked_steps(const Runner& runner, std::int64_t batch, std::int64_t steps) {
  if (std::min(batch, steps) < 0 || std::max(batch, steps) > kLargestExtent)
    refuse_extents(runner.signature(), batch, steps);
  return runner.has_steps() ? steps : 0;
}

/// Views with their strides spelt out, on the stack.
template <class Pointee>
class CheckedViews {
 public:
  CheckedViews(const Runner& runner, std::span<const View<Pointee>> views, std::int64_t batch, std::int64_t steps)
      : count_(views.size()) {
    constexpr bool kIsInput = std::is_const_v<Pointee>;
    const Signature& signature = runner.signature();
    const std::vector<ArrayInfo>& arrays = kIsInput ? signature.inputs : signature.outputs;
    if (count_ != arrays.size()) refuse_count(signature, count_, kIsInput);
    for (std::size_t k = 0; k < count_; ++k) {
      const std::int64_t size = runner.row_size(kIsInput ? k : signature.inputs.size() + k, steps);
      const std::int64_t stride = views[k].stride == kPacked ? size : views[k].stride;
      Pointee* const data = views[k].data;
      std::construct_at(views_ + k, data, stride);
      if (size == 0 || batch == 0) continue;
      if (data == nullptr || (reinterpret_cast<std::uintptr_t>(data) & (signature.value_bytes() - 1)) != 0)
        refuse_pointer(signature, arrays[k], data);
      const std::int64_t least =
          kIsInput || batch == 1 ? 0 : size;  // Inputs may overlap, as windows of one trajectory do.
      if (stride < least || stride > kLargestExtent) refuse_stride(signature, arrays[k], stride, least);
    }
  }

  std::span<const View<Pointee>> all() const { return {views_, count_}; }

 private:
  union {  // Leaves the unused views uninitialised.
    View<Pointee> views_[kMaxArrays];
  };
  std::size_t count_;
};

template <class Compute>
void with_batch(const Runner& runner, std::span<const InputView> inputs, std::span<const OutputView> outputs,
                std::int64_t batch, std::int64_t steps, Compute compute) {
  steps = checked_steps(runner, batch, steps);
  const CheckedViews<const void> in(runner, inputs, batch, steps);
  const CheckedViews<void> out(runner, outputs, batch, steps);
  if (batch > 0) compute(Batch{in.all(), out.all(), {batch, steps}});
}

[[noreturn]] void refuse_workspace(const Signature& signature, bool is_foreign, Extents capacity, Extents extents) {
  if (is_foreign) {
    fail(Code::invalid_argument,
         "{}: the workspace is empty or belongs to another kernel; make one with this kernel's `workspace`",
         signature.algorithm);
  }
  fail(Code::invalid_argument, "{}: the workspace is for a batch of {} and {} steps, not {} and {}; make a larger one",
       signature.algorithm, capacity.batch, capacity.steps, extents.batch, extents.steps);
}

inline void check_workspace(const Runner& runner, const Runner* owner, Extents capacity, Extents extents) {
  const bool fits = extents.batch == 0 || (extents.batch <= capacity.batch && extents.steps <= capacity.steps);
  if (owner != &runner || !fits) refuse_workspace(runner.signature(), owner != &runner, capacity, extents);
}

template <class Action>
auto allocating(const Signature& signature, const Extents& extents, Action action) {
  try {
    return action();
  } catch (const std::bad_alloc&) {
    fail(Code::out_of_memory, "{}: there is no memory for the scratch of {} samples and {} steps; run them in parts",
         signature.algorithm, extents.batch, extents.steps);
  }
}

[[noreturn]] void refuse_size(const Signature& signature, const ArrayInfo& array, std::int64_t size, Extents extents,
                              bool is_input) {
  const std::int64_t row = array.size(extents.steps);
  fail(Code::shape_mismatch,
       "{}: {} has {} values, but {} needs {} for each sample, so {} for a batch of {}{}; `dynjit info` lists the "
       "coordinates",
       signature.algorithm, array.name, size, in_quotes(signature.robot), row, row * extents.batch, extents.batch,
       is_input && extents.batch != 1 ? ", or one row to share" : "");
}

}  // namespace

std::size_t Workspace::bytes() const { return scratch_ ? scratch_->bytes() + staging_.size() : 0; }

AnyKernel::AnyKernel(std::shared_ptr<const Runner> runner) : runner_(std::move(runner)) {}

const std::string& AnyKernel::algorithm() const { return runner_->signature().algorithm; }
Dtype AnyKernel::dtype() const { return runner_->signature().dtype; }
Executor AnyKernel::executor() const { return runner_->executor(); }
const std::vector<ArrayInfo>& AnyKernel::inputs() const { return runner_->signature().inputs; }
const std::vector<ArrayInfo>& AnyKernel::outputs() const { return runner_->signature().outputs; }

void AnyKernel::prepare(const std::vector<std::int64_t>& batches) const {
  if (std::ranges::any_of(batches, [](std::int64_t batch) { return batch < 1; })) {
    fail(Code::invalid_argument, "{}: the batches to prepare for are [{}]; give sizes from 1 up, or none", algorithm(),
         fmt::join(batches, ", "));
  }
  runner_->prepare(batches.empty() ? std::vector{kLargestExtent} : batches);
}

bool AnyKernel::would_compile(std::int64_t batch) const { return batch > 0 && runner_->would_compile(batch); }

void AnyKernel::adapt_to(std::int64_t batch, std::optional<Stream> stream) const {
  checked_steps(*runner_, batch, 0);
  if (batch > 0) runner_->adapt_to(batch, stream);
}

void AnyKernel::run(std::span<const InputView> inputs, std::span<const OutputView> outputs, Extents extents) const {
  with_batch(*runner_, inputs, outputs, extents.batch, extents.steps, [&](const Batch& batch) {
    allocating(runner_->signature(), batch.extents, [&] { runner_->run(batch); });
  });
}

Workspace AnyKernel::workspace(std::int64_t max_batch, std::int64_t max_steps) const {
  Workspace workspace;
  workspace.capacity_ = {max_batch, checked_steps(*runner_, max_batch, max_steps)};
  workspace.runner_ = runner_;
  workspace.scratch_ = allocating(runner_->signature(), workspace.capacity_, [&] {
    workspace.staging_.resize(staging_bytes(*runner_, workspace.capacity_));
    return runner_->make_scratch({std::max<std::int64_t>(max_batch, 1), workspace.capacity_.steps});
  });
  return workspace;
}

void AnyKernel::launch(std::span<const InputView> inputs, std::span<const OutputView> outputs, Extents extents,
                       Workspace& workspace, Stream stream) const {
  extents.steps = checked_steps(*runner_, extents.batch, extents.steps);
  check_workspace(*runner_, workspace.runner_.get(), workspace.capacity_, extents);
  with_batch(*runner_, inputs, outputs, extents.batch, extents.steps,
             [&](const Batch& batch) { runner_->launch(batch, *workspace.scratch_, stream); });
}

std::size_t AnyKernel::scratch_bytes(Extents extents) const {
  extents.steps = checked_steps(*runner_, extents.batch, extents.steps);
  const std::size_t bytes = extents.batch > 0 ? runner_->scratch_bytes(extents) : 0;
  return bytes > 0 ? bytes + kScratchAlignment : 0;  // With room to align it.
}

void AnyKernel::launch(std::span<const InputView> inputs, std::span<const OutputView> outputs, Extents extents,
                       ScratchView scratch, Stream stream) const {
  if (scratch.data == nullptr && scratch.bytes > 0) {
    fail(Code::invalid_argument, "{}: the pointer to the scratch is null, but its size is {} bytes", algorithm(),
         scratch.bytes);
  }
  if (std::align(kScratchAlignment, 1, scratch.data, scratch.bytes) == nullptr) scratch = {};
  with_batch(*runner_, inputs, outputs, extents.batch, extents.steps,
             [&](const Batch& batch) { runner_->launch(batch, scratch, stream); });
}

Extents AnyKernel::extents_of(std::span<const std::int64_t> input_sizes, std::span<const std::int64_t> output_sizes,
                              std::optional<std::int64_t> steps) const {
  const Signature& signature = runner_->signature();
  const std::size_t inputs = input_sizes.size(), arrays = inputs + output_sizes.size();
  if (inputs != signature.inputs.size()) refuse_count(signature, inputs, true);
  if (!output_sizes.empty() && output_sizes.size() != signature.outputs.size())
    refuse_count(signature, output_sizes.size(), false);
  const auto size_of = [&](std::size_t k) { return k < inputs ? input_sizes[k] : output_sizes[k - inputs]; };

  if (runner_->has_steps() && !steps) {
    fail(Code::invalid_argument,
         "{} has a time axis, whose length the arrays' sizes cannot tell; pass the steps after the arrays",
         signature.algorithm);
  }

  // The first array that is not one row sets the batch.
  Extents extents{1, checked_steps(*runner_, 1, steps.value_or(0))};
  for (std::size_t k = 0; k < arrays && extents.batch == 1; ++k) {
    const std::int64_t row = runner_->row_size(k, extents.steps), size = size_of(k);
    if (row > 0 && (size == 0 || size >= 2 * row)) extents.batch = size / row;
  }
  for (std::size_t k = 0; k < arrays; ++k) {
    const std::int64_t row = runner_->row_size(k, extents.steps), size = size_of(k);
    if (size == row * extents.batch || (k < inputs && size == row)) continue;
    refuse_size(signature, k < inputs ? signature.inputs[k] : signature.outputs[k - inputs], size, extents, k < inputs);
  }
  return extents;
}

void AnyKernel::compute_packed(std::span<const PackedArray<const void>> inputs,
                               std::span<const PackedArray<void>> outputs, std::optional<std::int64_t> steps,
                               Workspace* workspace) const {
  const Signature& signature = runner_->signature();
  if (inputs.size() != signature.inputs.size()) refuse_count(signature, inputs.size(), true);
  if (outputs.size() != signature.outputs.size()) refuse_count(signature, outputs.size(), false);
  std::array<std::int64_t, kMaxArrays> input_sizes, output_sizes;
  std::ranges::transform(inputs, input_sizes.begin(), &PackedArray<const void>::size);
  std::ranges::transform(outputs, output_sizes.begin(), &PackedArray<void>::size);
  const Extents extents = extents_of({input_sizes.data(), inputs.size()}, {output_sizes.data(), outputs.size()}, steps);

  const MatrixCall call(signature, inputs, outputs, extents);
  if (workspace != nullptr) {
    check_workspace(*runner_, workspace->runner_.get(), workspace->capacity_, extents);
    call.compute(workspace->staging_,
                 [&](const Batch& part) { launch(part.inputs, part.outputs, part.extents, *workspace); });
  } else {
    call.warn_of_guess();
    auto staging = allocating(signature, extents, [&] { return std::vector<std::byte>(call.staged_bytes()); });
    call.compute(staging, [&](const Batch& part) { run(part.inputs, part.outputs, part.extents); });
  }
}

}  // namespace dynjit
