// One sample at a time on Eigen's types, with outputs by name. Only this header needs Eigen.
#pragma once

#include <Eigen/Core>
#include <algorithm>

#include "dynjit/dynjit.hpp"

namespace dynjit {

/// A kernel with its own workspace and arrays. On the CPU executor, nothing after the constructor allocates or locks.
/// Keep one for each thread.
///
///   dynjit::EigenKernel gradient(model.compile<double>("forward_dynamics_gradient", {.executor = Executor::cpu()}));
///   gradient(q, v, tau);
///   v += dt * gradient.vector("a");
///   A = gradient.matrix("da_dq");
template <Real T>
class EigenKernel {
 public:
  using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  /// A kernel with a time axis needs `steps`.
  explicit EigenKernel(Kernel<T> kernel, std::optional<std::int64_t> steps = {}) : kernel_(std::move(kernel)) {
    std::vector<std::int64_t> sizes;
    for (const ArrayInfo& input : kernel_.inputs()) sizes.push_back(input.size(steps.value_or(0)));
    steps_ = kernel_.extents_of(sizes, {}, steps).steps;
    for (const ArrayInfo& input : kernel_.inputs())
      input_views_.emplace_back(inputs_.emplace_back(input.size(steps_)).data());
    for (const ArrayInfo& output : kernel_.outputs())
      output_views_.emplace_back(outputs_.emplace_back(output.size(steps_)).data());
    if (kernel_.executor().kind != ExecutorKind::cuda) workspace_ = kernel_.workspace(1, steps_);
  }

  /// Computes the outputs. An input is a number, a contiguous container, or any Eigen expression: a vector of the
  /// input's size, or a matrix of the shape that `matrix` gives an output. It may be a view of an earlier output.
  template <class... Inputs>
  EigenKernel& operator()(const Inputs&... inputs) {
    if (sizeof...(inputs) != inputs_.size()) {
      refuse(Code::shape_mismatch, "it has the inputs " + names_of(kernel_.inputs()) + ", but " +
                                       std::to_string(sizeof...(inputs)) + " were passed");
    }
    std::size_t k = 0;
    (take(k++, inputs), ...);
    if (kernel_.executor().kind == ExecutorKind::cuda) {
      kernel_.run(input_views_, output_views_, {1, steps_});
    } else {
      kernel_.launch(input_views_, output_views_, {1, steps_}, workspace_);
    }
    return *this;
  }

  // Views of an output, which the next call overwrites. With `index` they hold one entry of its first axis, such as
  // one frame's or one step's.

  /// The last axis gives the columns and the others the rows, so `J[F, 6, nv]` is 6F by nv. One axis is a column.
  Eigen::Map<const Matrix> matrix(std::string_view name, std::optional<std::int64_t> index = {}) const {
    const std::size_t k = find_output(name);
    std::span<const std::int64_t> shape = kernel_.outputs()[k].shape;
    if (index) {
      const std::int64_t count = shape.empty() ? 0 : extent(shape[0]);
      if (*index < 0 || *index >= count) {
        refuse(Code::invalid_argument, std::string(name) + " has " + std::to_string(count) +
                                           " entries along its first axis, counted from 0, so none is number " +
                                           std::to_string(*index));
      }
      shape = shape.subspan(1);
    }
    const auto [rows, columns] = rows_and_columns(shape);
    return {outputs_[k].data() + index.value_or(0) * rows * columns, rows, columns};
  }

  /// All the values, row after row.
  Eigen::Map<const Vector> vector(std::string_view name, std::optional<std::int64_t> index = {}) const {
    const Eigen::Map<const Matrix> values = matrix(name, index);
    return {values.data(), values.size()};
  }

  T scalar(std::string_view name) const {
    const Eigen::Map<const Vector> values = vector(name);
    if (values.size() != 1)
      refuse(Code::shape_mismatch, std::string(name) + " is not one number; use vector or matrix");
    return values[0];
  }

 private:
  std::int64_t extent(std::int64_t stated) const { return stated == kSteps ? steps_ : stated; }

  std::pair<Eigen::Index, Eigen::Index> rows_and_columns(std::span<const std::int64_t> shape) const {
    Eigen::Index rows = 1;
    for (const std::int64_t stated : shape.size() < 2 ? shape : shape.first(shape.size() - 1)) rows *= extent(stated);
    return {rows, shape.size() < 2 ? 1 : shape.back()};
  }

  template <class Input>
  void take(std::size_t k, const Input& input) {
    if constexpr (std::is_arithmetic_v<Input>) {
      take(k, Vector::Constant(1, static_cast<T>(input)));
    } else if constexpr (requires { input.matrix(); }) {
      const auto [rows, columns] = rows_and_columns(kernel_.inputs()[k].shape);
      const bool is_vector = input.rows() == 1 || input.cols() == 1;
      if (input.size() != rows * columns || !(is_vector || input.cols() == columns)) {
        refuse(Code::shape_mismatch, kernel_.inputs()[k].name + " is " + std::to_string(input.rows()) + " by " +
                                         std::to_string(input.cols()) + "; make it " + std::to_string(rows) + " by " +
                                         std::to_string(columns));
      }
      Eigen::Map<Matrix>(inputs_[k].data(), input.rows(), input.cols()).noalias() = input.matrix();
    } else {
      take(k, Eigen::Map<const Vector>(std::data(input), std::ssize(input)));
    }
  }

  std::size_t find_output(std::string_view name) const {
    const std::vector<ArrayInfo>& outputs = kernel_.outputs();
    const auto found = std::ranges::find(outputs, name, &ArrayInfo::name);
    if (found == outputs.end())
      refuse(Code::unknown_name, "it has no output '" + std::string(name) + "'; choose from " + names_of(outputs));
    return found - outputs.begin();
  }

  static std::string names_of(const std::vector<ArrayInfo>& arrays) {
    std::string names;
    for (const ArrayInfo& array : arrays) names += (names.empty() ? "" : ", ") + array.name;
    return names;
  }

  [[noreturn]] void refuse(Code code, const std::string& problem) const {
    throw Error(code, kernel_.algorithm() + ": " + problem);
  }

  Kernel<T> kernel_;
  std::int64_t steps_ = 0;
  Workspace workspace_;
  std::vector<std::vector<T>> inputs_, outputs_;
  std::vector<InputView> input_views_;
  std::vector<OutputView> output_views_;
};

}  // namespace dynjit
