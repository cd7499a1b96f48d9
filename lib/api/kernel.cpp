// Checks a call's arrays, the same way for every executor.
#include "dynjit/kernel.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "backends/runner.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit {
namespace {

/// Keeps every offset in bytes far from overflow.
constexpr std::int64_t kLargestExtent = std::int64_t{1} << 40;

void check_count(const Signature& signature, std::string_view what, std::size_t given,
                 const std::vector<ArrayInfo>& wanted) {
  if (given == wanted.size()) return;
  std::vector<std::string> names;
  names.reserve(wanted.size());
  for (const ArrayInfo& array : wanted) names.push_back(array.name);
  fail(Code::shape_mismatch, "{} has the {}s {}, but {} {} passed", signature.algorithm, what, joined(names), given,
       given == 1 ? "was" : "were");
}

void check_extents(const Signature& signature, Extents extents) {
  if (std::min(extents.batch, extents.steps) < 0 || std::max(extents.batch, extents.steps) > kLargestExtent) {
    fail(Code::invalid_argument, "{}: the batch is {} and the steps are {}, but both must be from 0 to {}",
         signature.algorithm, extents.batch, extents.steps, kLargestExtent);
  }
}

bool has_steps(const Signature& signature) {
  return std::any_of(signature.inputs.begin(), signature.inputs.end(),
                     [](const ArrayInfo& input) { return input.per_step(); });
}

/// Views with their strides spelt out, on the stack.
template <class Pointee>
class CheckedViews {
 public:
  CheckedViews(const Signature& signature, std::span<const View<Pointee>> views, Extents extents)
      : count_(views.size()) {
    constexpr bool kIsInput = std::is_const_v<Pointee>;
    const std::vector<ArrayInfo>& arrays = kIsInput ? signature.inputs : signature.outputs;
    check_count(signature, kIsInput ? "input" : "output", views.size(), arrays);
    for (std::size_t k = 0; k < count_; ++k) {
      const std::int64_t size = arrays[k].size(extents.steps);
      const View<Pointee>& view =
          *std::construct_at(views_ + k, views[k].data, views[k].stride == kPacked ? size : views[k].stride);
      if (size == 0 || extents.batch == 0) continue;
      if (view.data == nullptr || reinterpret_cast<std::uintptr_t>(view.data) % signature.value_bytes() != 0) {
        fail(Code::invalid_argument, "{}: the pointer to {} is {}", signature.algorithm, arrays[k].name,
             view.data == nullptr ? "null" : "not aligned for its type");
      }
      // Inputs may overlap, as the windows of one trajectory do.
      if (view.stride < (kIsInput || extents.batch == 1 ? 0 : size) || view.stride > kLargestExtent) {
        fail(Code::shape_mismatch,
             "{}: {} has a row stride of {} values, but its rows hold {}; pass a stride of at least {}",
             signature.algorithm, arrays[k].name, view.stride, size, kIsInput ? 0 : size);
      }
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
void with_batch(const Signature& signature, std::span<const InputView> inputs, std::span<const OutputView> outputs,
                Extents extents, Compute compute) {
  check_extents(signature, extents);
  if (!has_steps(signature)) extents.steps = 0;
  const CheckedViews<const void> in(signature, inputs, extents);
  const CheckedViews<void> out(signature, outputs, extents);
  if (extents.batch > 0) compute(Batch{in.all(), out.all(), extents});
}

template <class Action>
auto allocating(const Signature& signature, Extents extents, Action action) {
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

std::size_t Workspace::bytes() const { return scratch_ ? scratch_->bytes() : 0; }

AnyKernel::AnyKernel(std::shared_ptr<const Runner> runner) : runner_(std::move(runner)) {}

const std::string& AnyKernel::algorithm() const { return runner_->signature().algorithm; }
Dtype AnyKernel::dtype() const { return runner_->signature().dtype; }
Executor AnyKernel::executor() const { return runner_->executor(); }
const std::vector<ArrayInfo>& AnyKernel::inputs() const { return runner_->signature().inputs; }
const std::vector<ArrayInfo>& AnyKernel::outputs() const { return runner_->signature().outputs; }

void AnyKernel::run(std::span<const InputView> inputs, std::span<const OutputView> outputs, Extents extents) const {
  with_batch(runner_->signature(), inputs, outputs, extents, [&](const Batch& batch) {
    allocating(runner_->signature(), batch.extents, [&] { runner_->run(batch); });
  });
}

Workspace AnyKernel::workspace(std::int64_t max_batch, std::int64_t max_steps) const {
  Workspace workspace;
  workspace.capacity_ = {max_batch, has_steps(runner_->signature()) ? max_steps : 0};
  check_extents(runner_->signature(), workspace.capacity_);
  workspace.runner_ = runner_;
  workspace.scratch_ = allocating(runner_->signature(), workspace.capacity_, [&] {
    return runner_->make_scratch({std::max<std::int64_t>(max_batch, 1), workspace.capacity_.steps});
  });
  return workspace;
}

void AnyKernel::launch(std::span<const InputView> inputs, std::span<const OutputView> outputs, Extents extents,
                       Workspace& workspace, Stream stream) const {
  if (workspace.runner_ != runner_) {
    fail(Code::invalid_argument,
         "{}: the workspace is empty or belongs to another kernel; make one with this kernel's `workspace`",
         algorithm());
  }
  with_batch(runner_->signature(), inputs, outputs, extents, [&](const Batch& batch) {
    const Extents capacity = workspace.capacity_;
    if (batch.extents.batch > capacity.batch || batch.extents.steps > capacity.steps) {
      fail(Code::invalid_argument,
           "{}: the workspace is for a batch of {} and {} steps, not {} and {}; make a larger one", algorithm(),
           capacity.batch, capacity.steps, batch.extents.batch, batch.extents.steps);
    }
    runner_->launch(batch, *workspace.scratch_, stream);
  });
}

Extents AnyKernel::extents_of(std::span<const std::int64_t> input_sizes,
                              std::span<const std::int64_t> output_sizes) const {
  const Signature& signature = runner_->signature();
  check_count(signature, "input", input_sizes.size(), signature.inputs);
  if (!output_sizes.empty()) check_count(signature, "output", output_sizes.size(), signature.outputs);
  const auto for_each_array = [&](auto visit) {
    for (std::size_t k = 0; k < input_sizes.size(); ++k) visit(signature.inputs[k], input_sizes[k], true);
    for (std::size_t k = 0; k < output_sizes.size(); ++k) visit(signature.outputs[k], output_sizes[k], false);
  };

  // The first array that is not one row sets the batch. Arrays with a time axis then give the steps.
  Extents extents;
  std::int64_t all_steps = 0;
  for_each_array([&](const ArrayInfo& array, std::int64_t size, bool) {
    const std::int64_t rows = array.size() > 0 ? size / array.size() : -1;
    if (array.per_step())
      all_steps = std::max(all_steps, rows);
    else if (extents.batch == 1 && (rows > 1 || (rows == 0 && size == 0)))
      extents.batch = rows;
  });
  extents.steps = all_steps / std::max<std::int64_t>(extents.batch, 1);
  for_each_array([&](const ArrayInfo& array, std::int64_t size, bool is_input) {
    const std::int64_t row = array.size(extents.steps);
    if (size != row * extents.batch && !(is_input && size == row))
      refuse_size(signature, array, size, extents, is_input);
  });
  return extents;
}

}  // namespace dynjit
