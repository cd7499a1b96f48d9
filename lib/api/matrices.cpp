#include "api/matrices.hpp"

#include <atomic>

#include "support/log.hpp"

namespace dynjit {
namespace {

/// A matrix in memory: `outer` runs of `inner` values.
struct Storage {
  explicit Storage(const MatrixShape& m)
      : outer(m.is_row_major ? m.rows : m.columns), inner(m.is_row_major ? m.columns : m.rows) {}
  std::int64_t outer, inner;
};

/// Whether the array's last axes, one or more, hold this many values.
bool ends_with_run_of(std::int64_t count, const ArrayInfo& array, const Sizes& sizes) {
  std::int64_t values = 1;
  for (auto extent = array.shape.rbegin(); extent != array.shape.rend() && values < count; ++extent)
    values *= sizes.of(*extent);
  return values == count;
}

/// The ways in which a matrix can hold an array: with the array's last axes along its runs, or across them.
struct Readings {
  Readings(const MatrixShape& matrix, const ArrayInfo& array, const Sizes& sizes)
      : as_stored(matrix.rows == 0 || array.shape.empty() || ends_with_run_of(Storage(matrix).inner, array, sizes)),
        transposed(matrix.rows != 0 && !(matrix.is_row_major && as_stored) &&
                   ends_with_run_of(Storage(matrix).outer, array, sizes)) {}
  bool as_stored, transposed;
};

/// Calls `copy(place in the matrix, place in the range)` for a range of the array's values, in row-major order.
template <class Copy>
void for_each_transposed(const MatrixShape& matrix, std::int64_t first, std::int64_t count, Copy copy) {
  const Storage storage(matrix);
  for (std::int64_t n = 0, run = first % storage.outer, along = first / storage.outer; n < count; ++n) {
    copy(run * storage.inner + along, n);
    if (++run == storage.outer) run = 0, ++along;
  }
}

void copy_value(void* to, std::int64_t to_index, const void* from, std::int64_t from_index, Dtype dtype) {
  if (dtype == Dtype::f32) {
    static_cast<float*>(to)[to_index] = static_cast<const float*>(from)[from_index];
  } else {
    static_cast<double*>(to)[to_index] = static_cast<const double*>(from)[from_index];
  }
}

}  // namespace

std::size_t staging_bytes(const Runner& runner, const Sizes& capacity) {
  constexpr std::int64_t kSamplesToFillLanes = 16, kMostValues = std::int64_t{1} << 22;
  if (runner.executor().kind == ExecutorKind::cuda) return 0;
  const Signature& signature = runner.signature();
  std::int64_t sample = 0, shared = 0;
  for (const auto* arrays : {&signature.inputs, &signature.outputs}) {
    for (const ArrayInfo& array : *arrays)
      (array.shared ? shared : sample) += std::min(capacity.row_size(array), kMostValues);
  }
  // A reduction takes its batch in one piece.
  const std::int64_t samples = std::min(capacity.batch, runner.has_reduction() ? kMostValues : kSamplesToFillLanes);
  return std::min(shared + sample * samples, kMostValues) * signature.value_bytes();
}

MatrixCall::MatrixCall(const Signature& signature, std::span<const PackedArray<const void>> inputs,
                       std::span<const PackedArray<void>> outputs, const Sizes& sizes)
    : signature_(signature), inputs_(inputs), outputs_(outputs), sizes_(sizes) {
  for (std::size_t k = 0; k < array_count(); ++k) {
    is_transposed_[k] = needs_transposing(k);
    if (!is_transposed_[k]) continue;
    if (is_whole(k)) {
      whole_bytes_ += array(k).size * signature.value_bytes();
    } else {
      sample_bytes_ += sizes.row_size(info(k)) * signature.value_bytes();
    }
  }
}

bool MatrixCall::is_whole(std::size_t k) const {
  return k < inputs_.size() ? array(k).size == sizes_.row_size(info(k)) : info(k).reduction != Reduction::none;
}

const ArrayInfo& MatrixCall::info(std::size_t k) const {
  return k < inputs_.size() ? signature_.inputs[k] : signature_.outputs[k - inputs_.size()];
}

PackedArray<const void> MatrixCall::array(std::size_t k) const {
  if (k < inputs_.size()) return inputs_[k];
  const PackedArray<void>& output = outputs_[k - inputs_.size()];
  return {output.data, output.size, output.matrix};
}

bool MatrixCall::needs_transposing(std::size_t k) {
  const MatrixShape matrix = array(k).matrix;
  const ArrayInfo& own = info(k);
  const Readings readings(matrix, own, sizes_);
  if (readings.as_stored != readings.transposed) return readings.transposed;
  if (!readings.as_stored) {
    guessed_ = &own;
    return false;
  }

  // Both fit. One matrix, such as M, is meant as it stands. Several items could be the rows or the columns.
  const std::int64_t samples = array(k).size / sizes_.row_size(own);
  const std::int64_t items = samples > 1 ? samples : sizes_.of(own.shape[0]);
  const bool has_own_shape = own.shape.size() > 2 && matrix.columns == own.shape.back();
  if (samples == 1 && (has_own_shape || !own.is_list || matrix.columns != items)) return true;
  bool others_by_row = false, others_by_column = false;
  for (std::size_t other = 0; other < array_count(); ++other) {
    const MatrixShape shape = array(other).matrix;
    const Readings others(shape, info(other), sizes_);
    if (shape.is_row_major || others.as_stored == others.transposed) continue;
    others_by_row |= others.transposed && shape.rows == items;
    others_by_column |= others.as_stored && shape.columns == items;
  }
  if (others_by_row != others_by_column) return others_by_row;
  if (samples == 1 || matrix.rows == matrix.columns) guessed_ = &own;
  return false;
}

void MatrixCall::warn_of_guess() const {
  static std::atomic_flag has_warned;
  if (guessed_ == nullptr || has_warned.test_and_set()) return;
  log(LogLevel::warning,
      "{}: the shape of the matrix {} does not tell how it holds its values, so they are taken in the order of its "
      "storage; if its rows are the samples or steps, make it Eigen::RowMajor, and if not, pass its reshaped()",
      signature_.name(), guessed_->name);
}

std::int64_t MatrixCall::samples_that_fit(std::size_t bytes) const {
  if (bytes >= staged_bytes()) return sizes_.batch;
  if (bytes < whole_bytes_ + sample_bytes_ || signature_.has_reduction()) {
    fail(Code::limit_exceeded,
         "{}: the matrices are too large for a launch to transpose; make them Eigen::RowMajor, or use run",
         signature_.name());
  }
  return static_cast<std::int64_t>((bytes - whole_bytes_) / sample_bytes_);
}

void MatrixCall::stage(std::int64_t first, std::int64_t count, std::byte* staging, InputView* in,
                       OutputView* out) const {
  const std::size_t value_bytes = signature_.value_bytes();
  for (std::size_t k = 0; k < array_count(); ++k) {
    const PackedArray<const void> given = array(k);
    const std::int64_t sample = sizes_.row_size(info(k));
    const bool is_input = k < inputs_.size(), is_shared = is_whole(k);
    const std::int64_t start = is_shared ? 0 : first * sample, values = is_shared ? given.size : count * sample;
    if (!is_input) {
      auto* own = static_cast<std::byte*>(outputs_[k - inputs_.size()].data) + start * value_bytes;
      out[k - inputs_.size()] = is_transposed_[k] ? staging : own;
    } else if (is_transposed_[k]) {
      for_each_transposed(given.matrix, start, values, [&](std::int64_t place, std::int64_t n) {
        copy_value(staging, n, given.data, place, signature_.dtype);
      });
      in[k] = {staging, is_shared ? 0 : kPacked};
    } else {
      in[k] = {static_cast<const std::byte*>(given.data) + start * value_bytes, is_shared ? 0 : kPacked};
    }
    if (is_transposed_[k]) staging += values * value_bytes;
  }
}

void MatrixCall::unstage(std::int64_t first, std::int64_t count, const OutputView* out) const {
  for (std::size_t k = 0; k < outputs_.size(); ++k) {
    if (!is_transposed_[inputs_.size() + k]) continue;
    const std::int64_t sample = sizes_.row_size(signature_.outputs[k]);
    const std::int64_t values = is_whole(inputs_.size() + k) ? outputs_[k].size : count * sample;
    for_each_transposed(outputs_[k].matrix, first * sample, values, [&](std::int64_t place, std::int64_t n) {
      copy_value(outputs_[k].data, place, out[k].data, n, signature_.dtype);
    });
  }
}

}  // namespace dynjit
