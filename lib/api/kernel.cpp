// Checks a call's arrays, the same way for every executor.
#include "dynjit/kernel.hpp"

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
  fail(Code::shape_mismatch, "{} has the {} {}, but {} {} passed", signature.name(), of_inputs ? "inputs" : "outputs",
       joined(names), given, given == 1 ? "was" : "were");
}

[[noreturn]] void refuse_extents(const Signature& signature, std::int64_t batch, std::int64_t steps) {
  fail(Code::invalid_argument, "{}: the batch is {} and the steps are {}, but both must be from 0 to {}",
       signature.name(), batch, steps, kLargestExtent);
}

[[noreturn]] void refuse_sizes(const Signature& signature, const Sizes& sizes) {
  if (signature.size_count() <= 1 && signature.size_names.empty())
    refuse_extents(signature, sizes.batch, sizes.named[0]);
  fail(Code::invalid_argument, "{}: the call has {}, but each must be from 0 to {}", signature.name(),
       signature.describe(sizes), kLargestExtent);
}

std::vector<std::string> names_of_sizes(const Signature& signature) {
  std::vector<std::string> names(signature.size_count());
  for (int k = 0; k < std::ssize(names); ++k) names[k] = signature.size_name(k);
  return names;
}

[[noreturn]] void refuse_steps_alone(const Signature& signature) {
  fail(Code::invalid_argument,
       "{} has the sizes {}, which a batch and steps cannot give; pass a dynjit::Sizes, or in C a dynjit_sizes",
       signature.name(), joined(names_of_sizes(signature)));
}

[[noreturn]] void refuse_shared_stride(const Signature& signature, const ArrayInfo& array, std::int64_t stride) {
  fail(Code::shape_mismatch,
       "{}: {} is one row that the whole batch shares, but has a row stride of {} values; pass 0 or kPacked",
       signature.name(), array.name, stride);
}

[[noreturn]] void refuse_pointer(const Signature& signature, const ArrayInfo& array, const void* data) {
  fail(Code::invalid_argument, "{}: the pointer to {} is {}", signature.name(), array.name,
       data == nullptr ? "null" : "not aligned for its type");
}

[[noreturn]] void refuse_stride(const Signature& signature, const ArrayInfo& array, std::int64_t stride,
                                std::int64_t least) {
  fail(Code::shape_mismatch, "{}: {} has a row stride of {} values; pass one from {} to {}, or kPacked",
       signature.name(), array.name, stride, least, kLargestExtent);
}

inline bool is_extent(std::int64_t extent) { return extent >= 0 && extent <= kLargestExtent; }

/// A function may count and index with its floats, and an f32 is exact only so far.
constexpr std::int64_t kLargestSizeOfFunction = std::int64_t{1} << 24;

void check_long_size(const Signature& signature, int index, std::int64_t size) {
  if (signature.algorithm != kFunctionAlgorithm) return;
  fail(Code::limit_exceeded, "{}: {} is {}, past the limit of {}; use smaller sizes", signature.name(),
       signature.size_name(index), size, kLargestSizeOfFunction);
}

/// The sizes that count, with 0 for the others.
inline Sizes checked(const Runner& runner, Extents extents) {
  if (!is_extent(extents.batch) || !is_extent(extents.steps))
    refuse_extents(runner.signature(), extents.batch, extents.steps);
  if (runner.size_count() > 1) refuse_steps_alone(runner.signature());
  if (runner.size_count() == 0) return Extents{extents.batch, 0};
  if (extents.steps > kLargestSizeOfFunction) check_long_size(runner.signature(), 0, extents.steps);
  return extents;
}

/// As for extents. A workspace serves every group, so its capacity has none.
inline Sizes checked_capacity(const Runner& runner, const Sizes& given) {
  Sizes sizes = Extents{given.batch};
  bool in_range = is_extent(given.batch);
  for (int k = 0; k < runner.size_count(); ++k) in_range &= is_extent(sizes.named[k] = given.named[k]);
  if (!in_range) refuse_sizes(runner.signature(), given);
  for (int k = 0; k < runner.size_count(); ++k) {
    if (sizes.named[k] > kLargestSizeOfFunction) check_long_size(runner.signature(), k, sizes.named[k]);
  }
  return sizes;
}

Sizes checked_in_full(const Runner& runner, const Sizes& given) {
  Sizes sizes = checked_capacity(runner, given);
  if (!runner.has_reduction() || given.group == 0) return sizes;
  if (given.group < 0 || given.batch % given.group != 0) {
    fail(Code::invalid_argument,
         "{}: a batch of {} cannot be split into groups of {}; give a group that divides it, or 0 for the whole batch",
         runner.signature().name(), given.batch, given.group);
  }
  sizes.group = given.group;
  return sizes;
}

[[gnu::always_inline]] inline Sizes checked(const Runner& runner, const Sizes& given) {
  if (runner.size_count() == 0 && !runner.has_reduction() && is_extent(given.batch)) return Extents{given.batch};
  return checked_in_full(runner, given);
}

inline bool is_valid_pointer(const void* data, std::size_t value_bytes) {
  return data != nullptr && (reinterpret_cast<std::uintptr_t>(data) & (value_bytes - 1)) == 0;
}

/// The whole check, which a packed array with a valid pointer is spared.
[[gnu::noinline]] void check_view(const Signature& signature, const ArrayInfo& array, bool is_input, const void* data,
                                  std::int64_t stride, std::int64_t size, const Sizes& sizes) {
  const std::int64_t rows = is_input ? sizes.batch : sizes.rows(array);
  if (size == 0 || rows == 0) return;
  if (is_input && array.shared && stride != 0) refuse_shared_stride(signature, array, stride);
  if (!is_valid_pointer(data, signature.value_bytes())) refuse_pointer(signature, array, data);
  const std::int64_t least = is_input || rows == 1 ? 0 : size;  // Inputs may overlap, as windows of one trajectory do.
  if (stride < least || stride > kLargestExtent) refuse_stride(signature, array, stride, least);
}

/// Views with their strides spelt out, on the stack.
template <class Pointee>
class CheckedViews {
 public:
  [[gnu::always_inline]] CheckedViews(const Runner& runner, std::span<const View<Pointee>> views, const Sizes& sizes)
      : count_(views.size()) {
    constexpr bool kIsInput = std::is_const_v<Pointee>;
    const Signature& signature = runner.signature();
    const std::span<const Runner::Row> rows = kIsInput ? runner.input_rows() : runner.output_rows();
    if (views.size() != rows.size()) refuse_count(signature, views.size(), kIsInput);
    const std::size_t value_bytes = signature.value_bytes();
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const std::int64_t size = rows[k].size(sizes), packed = kIsInput && rows[k].shared ? 0 : size;
      const std::int64_t stride = views[k].stride == kPacked ? packed : views[k].stride;
      Pointee* const data = views[k].data;
      std::construct_at(views_ + k, data, stride);
      const bool is_usual = (stride == packed && stride <= kLargestExtent) || (kIsInput && stride == 0);
      if (!is_usual || !is_valid_pointer(data, value_bytes)) [[unlikely]]
        check_view(signature, (kIsInput ? signature.inputs : signature.outputs)[k], kIsInput, data, stride, size,
                   sizes);
    }
  }

  std::span<const View<Pointee>> all() const { return {views_, count_}; }

 private:
  union {  // Leaves the unused views uninitialised.
    View<Pointee> views_[kMaxArrays];
  };
  std::size_t count_;
};

/// Whether an empty batch has anything to write.
bool has_empty_sums(const Signature& signature, const Sizes& empty) {
  bool has_sums = false;
  for (const ArrayInfo& output : signature.outputs) {
    if (empty.rows(output) == 0) continue;
    if (output.reduction != Reduction::sum) {
      fail(Code::invalid_argument, "{}: {} is the {} over the batch, which is empty; pass at least one sample",
           signature.name(), output.name, output.reduction == Reduction::min ? "minimum" : "maximum");
    }
    has_sums = true;
  }
  return has_sums;
}

template <class ExtentsOrSizes, class Compute>
inline void with_batch(const Runner& runner, std::span<const InputView> inputs, std::span<const OutputView> outputs,
                       const ExtentsOrSizes& given, Compute compute) {
  Batch batch{{}, {}, checked(runner, given)};  // In place: copying what was just written would stall a short call.
  const CheckedViews<const void> in(runner, inputs, batch.sizes);
  const CheckedViews<void> out(runner, outputs, batch.sizes);
  batch.inputs = in.all();
  batch.outputs = out.all();
  if (batch.sizes.batch > 0 || has_empty_sums(runner.signature(), batch.sizes)) compute(batch);
}

[[noreturn]] void refuse_workspace(const Signature& signature, bool is_foreign, const Sizes& capacity,
                                   const Sizes& sizes) {
  if (is_foreign) {
    fail(Code::invalid_argument,
         "{}: the workspace is empty or belongs to another kernel; make one with this kernel's `workspace`",
         signature.name());
  }
  fail(Code::invalid_argument, "{}: the workspace is for {}, not {}; make a larger one", signature.name(),
       signature.describe(capacity), signature.describe(sizes));
}

inline void check_workspace(const Runner& runner, const Runner* owner, const Sizes& capacity, const Sizes& sizes) {
  bool fits = sizes.batch <= capacity.batch;
  for (int k = 0; k < runner.size_count(); ++k) fits &= sizes.named[k] <= capacity.named[k];
  if (owner != &runner || !(fits || sizes.batch == 0))
    refuse_workspace(runner.signature(), owner != &runner, capacity, sizes);
}

template <class Action>
[[gnu::always_inline]] inline auto allocating(const Signature& signature, const Sizes& sizes, Action action) {
  try {
    return action();
  } catch (const std::bad_alloc&) {
    fail(Code::out_of_memory, "{}: there is no memory for the scratch of {}; run the batch in parts", signature.name(),
         signature.describe(sizes));
  }
}

inline void run_batch(const Runner& runner, const Batch& batch) {
  allocating(runner.signature(), batch.sizes, [&] { runner.run(batch); });
}

[[noreturn]] void refuse_size(const Signature& signature, const ArrayInfo& array, std::int64_t size, const Sizes& sizes,
                              bool is_input) {
  const std::int64_t row = sizes.row_size(array);
  if (array.shared || array.reduction != Reduction::none) {
    fail(Code::shape_mismatch, "{}: {} has {} values, but needs {}: one row of {} for {}", signature.name(), array.name,
         size, row * sizes.rows(array), row,
         array.shared || sizes.group == 0 ? "the whole batch" : fmt::format("each {} samples", sizes.group));
  }
  fail(Code::shape_mismatch,
       "{}: {} has {} values, but {} needs {} for each sample, so {} for a batch of {}{}; `dynjit info` lists the {}",
       signature.name(), array.name, size, in_quotes(signature.owner()), row, row * sizes.batch, sizes.batch,
       is_input && sizes.batch != 1 ? ", or one row to share" : "", signature.title.empty() ? "coordinates" : "shapes");
}

/// The numbers of values in a call's packed arrays, counting the inputs first.
class PackedSizes {
 public:
  PackedSizes(const Runner& runner, std::span<const std::int64_t> inputs, std::span<const std::int64_t> outputs)
      : runner_(runner), inputs_(inputs), outputs_(outputs) {
    const Signature& signature = runner.signature();
    if (inputs.size() != signature.inputs.size()) refuse_count(signature, inputs.size(), true);
    if (!outputs.empty() && outputs.size() != signature.outputs.size()) refuse_count(signature, outputs.size(), false);
  }

  /// That of the first array with a row for each sample that is not one row.
  std::int64_t batch(const Sizes& sizes) const {
    for (std::size_t k = 0; k < count(); ++k) {
      const std::int64_t row = runner_.row_size(k, sizes);
      if (row == 0 || (size(k) != 0 && size(k) < 2 * row)) continue;
      if (!info(k).shared && info(k).reduction == Reduction::none) return size(k) / row;
    }
    return 1;
  }

  [[gnu::always_inline]] void check(const Sizes& sizes) const {
    for (std::size_t k = 0; k < count(); ++k) {
      const std::int64_t row = runner_.row_size(k, sizes);
      if (size(k) == row && (k < inputs_.size() || sizes.batch == 1)) continue;
      std::int64_t wanted = 0;
      const bool overflows = __builtin_mul_overflow(row, sizes.rows(info(k)), &wanted);
      if (overflows) {
        fail(Code::limit_exceeded, "{}: no memory holds {} for {}; run the batch in parts", runner_.signature().name(),
             info(k).name, runner_.signature().describe(sizes));
      }
      if (size(k) != wanted) refuse_size(runner_.signature(), info(k), size(k), sizes, k < inputs_.size());
    }
  }

 private:
  std::size_t count() const { return inputs_.size() + outputs_.size(); }
  std::int64_t size(std::size_t k) const { return k < inputs_.size() ? inputs_[k] : outputs_[k - inputs_.size()]; }
  const ArrayInfo& info(std::size_t k) const {
    return k < inputs_.size() ? runner_.signature().inputs[k] : runner_.signature().outputs[k - inputs_.size()];
  }

  const Runner& runner_;
  std::span<const std::int64_t> inputs_, outputs_;
};

/// The `size` of each array, on the stack.
class SizesOfArrays {
 public:
  template <class Pointee>
  SizesOfArrays(const Signature& signature, std::span<const PackedArray<Pointee>> arrays) : count_(arrays.size()) {
    constexpr bool kIsInput = std::is_const_v<Pointee>;
    if (count_ != (kIsInput ? signature.inputs : signature.outputs).size()) refuse_count(signature, count_, kIsInput);
    std::ranges::transform(arrays, sizes_.begin(), &PackedArray<Pointee>::size);
  }
  std::span<const std::int64_t> all() const { return {sizes_.data(), count_}; }

 private:
  std::array<std::int64_t, kMaxArrays> sizes_;
  std::size_t count_;
};

}  // namespace

std::size_t Workspace::bytes() const { return scratch_ ? scratch_->bytes() + staging_.size() : 0; }

AnyKernel::AnyKernel(std::shared_ptr<const Runner> runner) : runner_(std::move(runner)) {}

const std::string& AnyKernel::algorithm() const { return runner_->signature().name(); }
Dtype AnyKernel::dtype() const { return runner_->signature().dtype; }
Executor AnyKernel::executor() const { return runner_->executor(); }
const std::vector<ArrayInfo>& AnyKernel::inputs() const { return runner_->signature().inputs; }
const std::vector<ArrayInfo>& AnyKernel::outputs() const { return runner_->signature().outputs; }
std::vector<std::string> AnyKernel::size_names() const { return names_of_sizes(runner_->signature()); }

void AnyKernel::prepare(const std::vector<std::int64_t>& batches) const {
  if (std::ranges::any_of(batches, [](std::int64_t batch) { return batch < 1; })) {
    fail(Code::invalid_argument, "{}: the batches to prepare for are [{}]; give sizes from 1 up, or none", algorithm(),
         joined(batches));
  }
  runner_->prepare(batches.empty() ? std::vector{kLargestExtent} : batches);
}

bool AnyKernel::would_compile(std::int64_t batch) const { return batch > 0 && runner_->would_compile(batch); }

void AnyKernel::adapt_to(std::int64_t batch, std::optional<Stream> stream) const {
  checked_capacity(*runner_, Extents{batch});
  if (batch > 0) runner_->adapt_to(batch, stream);
}

void AnyKernel::run(std::span<const InputView> inputs, std::span<const OutputView> outputs, Extents extents) const {
  with_batch(*runner_, inputs, outputs, extents, [&](const Batch& batch) { run_batch(*runner_, batch); });
}

void AnyKernel::run(std::span<const InputView> inputs, std::span<const OutputView> outputs, const Sizes& sizes) const {
  with_batch(*runner_, inputs, outputs, sizes, [&](const Batch& batch) { run_batch(*runner_, batch); });
}

Workspace AnyKernel::workspace(std::int64_t max_batch, std::int64_t max_steps) const {
  return workspace(checked(*runner_, Extents{max_batch, max_steps}));
}

Workspace AnyKernel::workspace(const Sizes& capacity) const {
  Workspace workspace;
  workspace.capacity_ = checked_capacity(*runner_, capacity);
  workspace.runner_ = runner_;
  workspace.scratch_ = allocating(runner_->signature(), workspace.capacity_, [&] {
    workspace.staging_.resize(staging_bytes(*runner_, workspace.capacity_));
    return runner_->make_scratch(with_batch_of(std::max<std::int64_t>(capacity.batch, 1), workspace.capacity_));
  });
  return workspace;
}

void AnyKernel::launch(std::span<const InputView> inputs, std::span<const OutputView> outputs, Extents extents,
                       Workspace& workspace, Stream stream) const {
  check_workspace(*runner_, workspace.runner_.get(), workspace.capacity_, checked(*runner_, extents));
  with_batch(*runner_, inputs, outputs, extents,
             [&](const Batch& batch) { runner_->launch(batch, *workspace.scratch_, stream); });
}

void AnyKernel::launch(std::span<const InputView> inputs, std::span<const OutputView> outputs, const Sizes& sizes,
                       Workspace& workspace, Stream stream) const {
  check_workspace(*runner_, workspace.runner_.get(), workspace.capacity_, checked(*runner_, sizes));
  with_batch(*runner_, inputs, outputs, sizes,
             [&](const Batch& batch) { runner_->launch(batch, *workspace.scratch_, stream); });
}

std::size_t AnyKernel::scratch_bytes(Extents extents) const { return scratch_bytes(checked(*runner_, extents)); }

std::size_t AnyKernel::scratch_bytes(const Sizes& given) const {
  const Sizes sizes = checked(*runner_, given);
  const std::size_t bytes = sizes.batch > 0 ? runner_->scratch_bytes(sizes) : 0;
  return bytes > 0 ? bytes + kScratchAlignment : 0;  // With room to align it.
}

void AnyKernel::launch(std::span<const InputView> inputs, std::span<const OutputView> outputs, Extents extents,
                       ScratchView scratch, Stream stream) const {
  launch(inputs, outputs, checked(*runner_, extents), scratch, stream);
}

void AnyKernel::launch(std::span<const InputView> inputs, std::span<const OutputView> outputs, const Sizes& sizes,
                       ScratchView scratch, Stream stream) const {
  if (scratch.data == nullptr && scratch.bytes > 0) {
    fail(Code::invalid_argument, "{}: the pointer to the scratch is null, but its size is {} bytes", algorithm(),
         scratch.bytes);
  }
  if (std::align(kScratchAlignment, 1, scratch.data, scratch.bytes) == nullptr) scratch = {};
  with_batch(*runner_, inputs, outputs, sizes, [&](const Batch& batch) { runner_->launch(batch, scratch, stream); });
}

Extents AnyKernel::extents_of(std::span<const std::int64_t> input_sizes, std::span<const std::int64_t> output_sizes,
                              std::optional<std::int64_t> steps) const {
  const PackedSizes packed(*runner_, input_sizes, output_sizes);
  if (runner_->size_count() == 1 && !steps) {
    const Signature& signature = runner_->signature();
    if (signature.algorithm != kFunctionAlgorithm && !signature.size_names.empty()) {
      fail(Code::invalid_argument, "{} has the size {}, which the arrays' sizes cannot tell; pass it after the arrays",
           algorithm(), signature.size_names[0]);
    }
    fail(Code::invalid_argument,
         "{} has a time axis, whose length the arrays' sizes cannot tell; pass the steps after the arrays",
         algorithm());
  }
  Sizes sizes = checked(*runner_, Extents{1, steps.value_or(0)});
  sizes.batch = packed.batch(sizes);
  packed.check(sizes);
  return {sizes.batch, sizes.named[0]};
}

void AnyKernel::compute_packed(std::span<const PackedArray<const void>> inputs,
                               std::span<const PackedArray<void>> outputs, std::optional<std::int64_t> steps,
                               Workspace* workspace) const {
  const SizesOfArrays in(runner_->signature(), inputs), out(runner_->signature(), outputs);
  compute_packed(inputs, outputs, extents_of(in.all(), out.all(), steps), workspace);
}

void AnyKernel::compute_packed(std::span<const PackedArray<const void>> inputs,
                               std::span<const PackedArray<void>> outputs, const Sizes& given,
                               Workspace* workspace) const {
  const Signature& signature = runner_->signature();
  const Sizes sizes = checked(*runner_, given);
  const SizesOfArrays in(signature, inputs), out(signature, outputs);
  PackedSizes(*runner_, in.all(), out.all()).check(sizes);

  const MatrixCall call(signature, inputs, outputs, sizes);
  if (workspace != nullptr) {
    check_workspace(*runner_, workspace->runner_.get(), workspace->capacity_, sizes);
    call.compute(workspace->staging_,
                 [&](const Batch& part) { launch(part.inputs, part.outputs, part.sizes, *workspace); });
  } else {
    call.warn_of_guess();
    auto staging = allocating(signature, sizes, [&] { return std::vector<std::byte>(call.staged_bytes()); });
    call.compute(staging, [&](const Batch& part) { run(part.inputs, part.outputs, part.sizes); });
  }
}

}  // namespace dynjit
