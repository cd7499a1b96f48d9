#include "dynjit/math/shaping.hpp"

#include <algorithm>

#include "dynjit/math/elementwise.hpp"
#include "math/shapes.hpp"

namespace dynjit {
namespace {

using namespace math;

/// Picks values out of a row-major tensor, as a NumPy view does.
struct Window {
  explicit Window(const Tensor& x) : values(x.values()), shape(x.shape()), strides(shape.size(), 1) {
    for (int axis = rank_of(x) - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];
  }

  Tensor copy(std::string_view caller) const {
    std::vector<Scalar> picked;
    picked.reserve(count_of(caller, shape));
    append(picked, 0, offset);
    return {shape, std::move(picked)};
  }

  void append(std::vector<Scalar>& picked, std::size_t axis, std::int64_t at) const {
    if (axis == shape.size()) return picked.push_back(values[at]);
    for (std::int64_t i = 0; i < shape[axis]; ++i) append(picked, axis + 1, at + i * strides[axis]);
  }

  const std::vector<Scalar>& values;
  Shape shape;
  Shape strides;
  std::int64_t offset = 0;
};

void move_entry(Shape& entries, int from, int to) {
  const std::int64_t entry = entries[from];
  entries.erase(entries.begin() + from);
  entries.insert(entries.begin() + to, entry);
}

}  // namespace

Tensor zeros(const Shape& shape) { return {shape, std::vector<Scalar>(count_of("zeros", shape), 0.0)}; }

Tensor ones(const Shape& shape) { return {shape, std::vector<Scalar>(count_of("ones", shape), 1.0)}; }

Tensor eye(std::int64_t size) { return diag(ones({size})); }

Tensor arange(std::int64_t size) {
  std::vector<Scalar> values(count_of("arange", {size}));
  for (std::int64_t i = 0; i < size; ++i) values[i] = static_cast<double>(i);
  return values;
}

Tensor diag(const Tensor& x) {
  Window window(x);
  if (rank_of(x) == 2) {
    window.strides = {window.strides[0] + 1};
    window.shape = {std::min(x.shape()[0], x.shape()[1])};
    return window.copy("diag");
  }
  if (rank_of(x) != 1) wrong_shape("diag", "the shape is " + text_of(x.shape()) + "; pass a vector or a matrix");
  const std::int64_t size = x.shape()[0];
  std::vector<Scalar> values(count_of("diag", {size, size}));
  for (std::int64_t i = 0; i < size; ++i) values[i * (size + 1)] = window.values[i];
  return {{size, size}, std::move(values)};
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  Window window(x);
  const int added = static_cast<int>(shape.size()) - rank_of(x);
  for (int axis = 0; axis < rank_of(x); ++axis) {
    if (added < 0 || (x.shape()[axis] != 1 && x.shape()[axis] != shape[added + axis])) {
      wrong_shape("broadcast_to", "the shape " + text_of(x.shape()) + " does not broadcast to " + text_of(shape) +
                                      "; from the last axis on, each size must be the same or 1");
    }
    if (x.shape()[axis] == 1) window.strides[axis] = 0;
  }
  window.strides.insert(window.strides.begin(), added, 0);
  window.shape = shape;
  return window.copy("broadcast_to");
}

Tensor transpose(const Tensor& x) {
  Window window(x);
  std::reverse(window.shape.begin(), window.shape.end());
  std::reverse(window.strides.begin(), window.strides.end());
  return window.copy("transpose");
}

Tensor moveaxis(const Tensor& x, int from, int to) {
  from = axis_of("moveaxis", from, rank_of(x));
  to = axis_of("moveaxis", to, rank_of(x));
  if (from == to) return x;
  Window window(x);
  move_entry(window.shape, from, to);
  move_entry(window.strides, from, to);
  return window.copy("moveaxis");
}

Tensor slice(const Tensor& x, std::int64_t first, std::int64_t end, int axis) {
  Window window(x);
  axis = axis_of("slice", axis, rank_of(x));
  const std::int64_t size = x.shape()[axis], from = first < 0 ? first + size : first, to = end < 0 ? end + size : end;
  if (from < 0 || from > to || to > size) {
    wrong_shape("slice", "from " + std::to_string(first) + " to " + std::to_string(end) + " is no range within axis " +
                             std::to_string(axis) + " of the shape " + text_of(x.shape()));
  }
  window.shape[axis] = to - from;
  window.offset = from * window.strides[axis];
  return window.copy("slice");
}

Tensor stack(const Tensors& parts, int axis) {
  if (parts.empty()) wrong_shape("stack", "there are no tensors, so the shape is unknown; pass at least one");
  std::vector<Scalar> values;
  for (const Tensor& part : parts) {
    if (part.shape() != parts[0].shape()) {
      wrong_shape("stack", "the shapes " + text_of(parts[0].shape()) + " and " + text_of(part.shape()) +
                               " differ; concatenate joins tensors of different lengths");
    }
    values.insert(values.end(), part.values().begin(), part.values().end());
  }
  Shape shape = parts[0].shape();
  shape.insert(shape.begin(), std::ssize(parts));
  return moveaxis({shape, std::move(values)}, 0, axis_of("stack", axis, rank_of(parts[0]) + 1));
}

Tensor concatenate(const Tensors& parts, int axis) {
  if (parts.empty()) wrong_shape("concatenate", "there are no tensors, so the shape is unknown; pass at least one");
  Shape shape;
  std::vector<Scalar> values;
  for (const Tensor& part : parts) {
    if (rank_of(part) == 0) wrong_shape("concatenate", "a number has the shape (); pass stack({number}) in its place");
    const Tensor rows = moveaxis(part, axis_of("concatenate", axis, rank_of(part)), 0);
    if (shape.empty()) {
      shape = rows.shape();
    } else if (row_shape(rows) == Shape(shape.begin() + 1, shape.end())) {
      shape[0] += rows.shape()[0];
    } else {
      wrong_shape("concatenate", "the shapes " + text_of(parts[0].shape()) + " and " + text_of(part.shape()) +
                                     " may differ only along axis " + std::to_string(axis));
    }
    values.insert(values.end(), rows.values().begin(), rows.values().end());
  }
  return moveaxis({shape, std::move(values)}, 0, axis);
}

Tensor with_row(const Tensor& x, Scalar index, const Tensor& value) {
  if (rank_of(x) == 0) wrong_shape("with_row", "a number has no rows; pass a tensor with at least one axis");
  const Tensor positions = arange(x.shape()[0]);
  // `row` refuses a plain index that is out of range, and would look a traced one up in a table.
  const Scalar position = index.is_traced() ? clip(where(index < 0, index + x.length(), index), 0, x.length() - 1)
                                            : positions.row(index).item();
  Shape column(x.shape().size(), 1);
  column[0] = x.shape()[0];
  return where((positions == position).reshaped(column), broadcast_to(value, row_shape(x)), x);
}

}  // namespace dynjit
