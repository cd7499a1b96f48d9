// Making tensors and moving their values about, which costs nothing in the kernel. A negative axis or position counts
// from the end.
#pragma once

#include "dynjit/tensor.hpp"

namespace dynjit {

using Tensors = std::vector<Tensor>;

DYNJIT_API Tensor zeros(const Shape& shape);
DYNJIT_API Tensor ones(const Shape& shape);
DYNJIT_API Tensor eye(std::int64_t size);
/// 0, 1, ..., size - 1.
DYNJIT_API Tensor arange(std::int64_t size);
/// A matrix with this vector on its diagonal, or the diagonal of a matrix.
DYNJIT_API Tensor diag(const Tensor& x);

DYNJIT_API Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// With its axes in reverse order.
DYNJIT_API Tensor transpose(const Tensor& x);
DYNJIT_API Tensor moveaxis(const Tensor& x, int from, int to);
/// The positions from `first` up to but not including `end`, along an axis.
DYNJIT_API Tensor slice(const Tensor& x, std::int64_t first, std::int64_t end, int axis = 0);

/// Joins tensors of one shape along a new axis.
DYNJIT_API Tensor stack(const Tensors& parts, int axis = 0);
/// Joins tensors along an axis that they have.
DYNJIT_API Tensor concatenate(const Tensors& parts, int axis = 0);

/// A copy whose `row(index)` is `value`. A traced index costs a choice for each element of x.
DYNJIT_API Tensor with_row(const Tensor& x, Scalar index, const Tensor& value);

}  // namespace dynjit
