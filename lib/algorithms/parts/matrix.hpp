// Arrays whose size depends on the robot.
#pragma once

#include <algorithm>
#include <vector>

#include "ir/trace/traced.hpp"

namespace dynjit::algo {

template <class T>
using Vector = std::vector<T>;

/// Row-major, and zero until written.
template <class T>
struct Matrix {
  Matrix() = default;
  Matrix(int row_count, int column_count)
      : rows(row_count), columns(column_count), values(static_cast<std::size_t>(rows) * columns) {}

  static Matrix from_columns(int row_count, const std::vector<Vector<T>>& list) {
    Matrix matrix(row_count, static_cast<int>(list.size()));
    for (int j = 0; j < matrix.columns; ++j) matrix.set_column(j, list[j]);
    return matrix;
  }

  T& operator()(int i, int j) { return values[static_cast<std::size_t>(i) * columns + j]; }
  const T& operator()(int i, int j) const { return values[static_cast<std::size_t>(i) * columns + j]; }

  Vector<T> column(int j) const {
    Vector<T> result(rows);
    for (int i = 0; i < rows; ++i) result[i] = (*this)(i, j);
    return result;
  }
  void set_column(int j, const Vector<T>& column) {
    for (int i = 0; i < rows; ++i) (*this)(i, j) = column[i];
  }

  int rows = 0;
  int columns = 0;
  Vector<T> values;
};

template <class T>
Vector<T> unit_vector(int size, int index) {
  Vector<T> unit(size);
  unit[index] = 1;
  return unit;
}

template <class T>
bool is_folded_zero(const Vector<T>& x) {
  return std::all_of(x.begin(), x.end(), ir::is_folded_zero<T>);
}

/// x + k y.
template <class T>
Vector<T> add_scaled(Vector<T> x, const std::type_identity_t<T>& k, const Vector<T>& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] += k * y[i];
  return x;
}

template <class T>
Vector<T> scaled(const std::type_identity_t<T>& k, const Vector<T>& x) {
  return add_scaled(Vector<T>(x.size()), k, x);
}

template <class T>
T inner_product(const Vector<T>& x, const Vector<T>& y) {
  T total{};
  for (std::size_t i = 0; i < x.size(); ++i) total += x[i] * y[i];
  return total;
}

/// y + A x.
template <class T>
Vector<T> add_product(Vector<T> y, const Matrix<T>& A, const Vector<T>& x) {
  for (int i = 0; i < A.rows; ++i) {
    for (int j = 0; j < A.columns; ++j) y[i] += A(i, j) * x[j];
  }
  return y;
}

/// A^T x.
template <class T>
Vector<T> transposed_product(const Matrix<T>& A, const Vector<T>& x) {
  Vector<T> y(A.columns);
  for (int j = 0; j < A.columns; ++j) {
    for (int i = 0; i < A.rows; ++i) y[j] += A(i, j) * x[i];
  }
  return y;
}

template <class T>
Vector<T> concatenated(Vector<T> first, const Vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace dynjit::algo
