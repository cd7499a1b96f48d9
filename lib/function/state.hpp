#pragma once

#include <mutex>

#include "backends/reference/interpreter.hpp"
#include "dynjit/function.hpp"
#include "ir/trace/function.hpp"

namespace dynjit {

/// What the user sees of a function. The body has none of the user's names, and knows nothing of the batch.
struct FunctionParts {
  std::string name;
  std::vector<ArrayInfo> inputs;
  std::vector<ArrayInfo> outputs;
  std::vector<std::string> size_names;
  ir::FunctionPtr body;
};

struct Function::State : FunctionParts {
  explicit State(FunctionParts parts) : FunctionParts(std::move(parts)) {}

  /// Of all that decides the results, and of no name.
  Hash identity() const;
  /// For calls on plain numbers. It is made on first use.
  const reference::Interpreter& interpreter() const;

 private:
  mutable std::mutex making_;
  mutable std::optional<reference::Interpreter> interpreter_;
};

/// Checks the names and shapes, and their limits.
Function make_function(FunctionParts parts);
/// The part of that check which can be made before there is a body. `role` is "argument" or "result".
void check_arrays(std::string_view function, std::string_view role, const std::vector<ArrayInfo>& arrays,
                  std::size_t sizes);

/// Such as "(T, 3)".
std::string shape_text(const Shape& shape, std::span<const std::string> size_names = {});

}  // namespace dynjit
