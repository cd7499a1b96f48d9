// A running trace, and the way between the user's values and its graph's.
#pragma once

#include <atomic>

#include "dynjit/trace.hpp"
#include "ir/trace/program.hpp"

namespace dynjit {

struct TensorAccess {
  static Tensor with_handle(Shape shape, Scalar handle) {
    Tensor tensor(handle);
    tensor.shape_ = std::move(shape);
    return tensor;
  }
  /// Its values, or its handle.
  static const std::vector<Scalar>& scalars(const Tensor& tensor) { return tensor.values_; }
};

/// The values in a shape, or in one row of it if it has a named size.
std::int64_t values_in(std::span<const std::int64_t> shape);

class Tracing {
 public:
  /// Makes it this thread's running trace, until it `has_ended`.
  static std::shared_ptr<Tracing> begin(std::vector<std::string> size_names);
  /// This thread's innermost, or null.
  static std::shared_ptr<Tracing> running();
  /// The same, for work on a traced value. Throws if there is none.
  static Tracing& of_traced_value();

  // These check that the value belongs to this trace, and to no loop that has ended.
  ir::Value value_of(Scalar scalar);
  std::vector<ir::Value> values_of(std::span<const Scalar> scalars);
  ir::Operand operand_of(const Tensor& tensor);

  /// A constant comes back as a plain number.
  Scalar scalar_of(ir::Value value) const;
  /// A table of a fixed shape is read.
  Tensor tensor_of(Shape shape, const ir::Operand& operand);

  ir::Graph& graph() { return program.graph; }

  ir::Program program;
  std::vector<std::string> size_names;
  std::vector<ir::TableId> shared_tables;
  std::atomic<bool> has_ended = false;

 private:
  Scalar handle(std::uint32_t payload) const;
  std::uint32_t payload_of(Scalar traced) const;

  std::uint32_t serial_ = 0;
};

}  // namespace dynjit
