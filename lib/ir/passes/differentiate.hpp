// Differentiation. Both modes keep a program's loops, and can be applied to their own results.
#pragma once

#include "ir/trace/function.hpp"

namespace dynjit::ir {

/// A program that is to be differentiated unrolls its parallel loops up to this size at least, so that their zeros
/// fold.
inline constexpr std::size_t kUnrollLimitOfDerivatives = 4000;

/// Inputs and outputs are counted from the first of each. The derivative takes all of the function's inputs, and then:
///   forward: a tangent for each of `inputs`, and gives one for each of `outputs`;
///   reverse: a cotangent for each of `outputs`, and gives one for each of `inputs`.
struct Derivative {
  enum class Mode : std::uint8_t { forward, reverse };
  Mode mode = Mode::forward;
  std::vector<int> inputs;
  std::vector<int> outputs;
  bool with_value = false;  ///< It first gives `outputs` themselves.
};

/// The program may call only functions that have a rule.
Program differentiate(const Program& program, const Derivative& derivative, TraceOptions options);

FunctionPtr derivative_of(const FunctionPtr& function, const Derivative& derivative);

/// For each output, its derivative by the input, row-major. An input with a named size needs outputs of one value.
FunctionPtr jacobian_of(const FunctionPtr& function, int input);

// Each traces the derivative's body. `seeds` are its tangents or cotangents.
std::vector<Operand> forward_mode(const Program& program, const Derivative& derivative, std::vector<Operand> arguments,
                                  std::vector<Operand> seeds);
std::vector<Operand> reverse_mode(const Program& program, const Derivative& derivative, std::vector<Operand> arguments,
                                  const std::vector<Operand>& seeds);

}  // namespace dynjit::ir
