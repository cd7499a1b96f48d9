// The derivatives of a function: their names, shapes and reductions. ir/passes does the rest.
#include <algorithm>

#include "function/state.hpp"
#include "ir/passes/differentiate.hpp"
#include "ir/trace/parallel_for.hpp"
#include "ir/trace/record.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit {
namespace {

using ir::Derivative;

std::vector<int> positions(std::string_view role, const std::vector<std::string>& wanted,
                           const std::vector<ArrayInfo>& arrays) {
  if (wanted.empty()) return ir::indices(arrays.size());
  std::vector<std::string> names(arrays.size());
  std::ranges::transform(arrays, names.begin(), &ArrayInfo::name);
  std::vector<int> found;
  for (const std::string& name : wanted) {
    const int position = index_of(role, name, names);
    if (std::ranges::count(found, position) > 0)
      fail(Code::invalid_argument, "the {} {} is listed twice; list it once", role, in_quotes(name));
    found.push_back(position);
  }
  return found;
}

/// Appends an array like another, under that one's name and the suffix, with a number if that is taken.
ArrayInfo& append_like(std::vector<ArrayInfo>& arrays, ArrayInfo like, std::string_view suffix) {
  const std::string stem = like.name += suffix;
  for (int number = 2; std::ranges::count(arrays, like.name, &ArrayInfo::name) > 0; ++number)
    like.name = stem + std::to_string(number);
  if (!suffix.empty()) like.space = Space::plain;
  return arrays.emplace_back(std::move(like));
}

void check_linear(const FunctionParts& function, const ArrayInfo& output) {
  if (output.reduction == Reduction::none || output.reduction == Reduction::sum) return;
  fail(Code::unsupported,
       "{}: {} is a minimum or maximum over the batch, which has no derivative sample by sample; differentiate the "
       "function before it is reduced",
       function.name, in_quotes(output.name));
}

FunctionParts derivative_parts(const FunctionParts& function, Derivative::Mode mode, const DerivativeOptions& options) {
  const bool is_forward = mode == Derivative::Mode::forward;
  const Derivative derivative{mode, positions("argument", options.inputs, function.inputs),
                              positions("result", options.outputs, function.outputs), options.with_value};
  FunctionParts parts{function.name + (is_forward ? "_jvp" : "_vjp"),
                      function.inputs,
                      {},
                      function.size_names,
                      ir::derivative_of(function.body, derivative)};
  for (const int k : derivative.outputs) {
    check_linear(function, function.outputs[k]);
    if (options.with_value) parts.outputs.push_back(function.outputs[k]);
  }
  if (is_forward) {
    for (const int k : derivative.inputs) append_like(parts.inputs, function.inputs[k], "_dot");
    for (const int k : derivative.outputs) append_like(parts.outputs, function.outputs[k], "_dot");
    return parts;
  }
  for (const int k : derivative.outputs)
    append_like(parts.inputs, function.outputs[k], "_bar").reduction = Reduction::none;
  for (const int k : derivative.inputs)
    append_like(parts.outputs, function.inputs[k], "_bar").reduction =
        function.inputs[k].shared ? Reduction::sum : Reduction::none;
  return parts;
}

Function gradient_of(const FunctionParts& function, const std::vector<std::string>& inputs, bool with_value) {
  const ArrayInfo& output = function.outputs[0];
  if (function.outputs.size() != 1 || output.per_step() || output.size() != 1) {
    fail(Code::shape_mismatch, "{} gives {}, but a gradient needs one number; sum it, or use jacobian", function.name,
         function.outputs.size() == 1 ? "the shape " + shape_text(output.shape, function.size_names)
                                      : fmt::format("{} results", function.outputs.size()));
  }
  FunctionParts parts =
      derivative_parts(function, Derivative::Mode::reverse, {.inputs = inputs, .with_value = with_value});
  parts.name = function.name + "_grad";
  parts.inputs.pop_back();
  const ir::FunctionPtr vjp = parts.body;
  parts.body = std::make_shared<ir::Function>(
      ir::record(function.body->inputs, ir::kKeepStructure, [&](std::vector<ir::Operand> arguments) {
        arguments.push_back({{ir::kOne}});
        return ir::Recording::graph().call(vjp, std::move(arguments));
      }));
  return make_function(std::move(parts));
}

void check_rule(const FunctionParts& function, const FunctionParts& rule) {
  std::vector<ArrayInfo> taken = function.inputs;
  for (int copy = 0; copy < 2; ++copy) taken.insert(taken.end(), function.outputs.begin(), function.outputs.end());
  const auto shapes = [](const std::vector<ArrayInfo>& arrays, const FunctionParts& owner) {
    std::vector<std::string> texts(arrays.size());
    for (std::size_t k = 0; k < arrays.size(); ++k) texts[k] = shape_text(arrays[k].shape, owner.size_names);
    return joined(texts);
  };
  const auto match = [](const std::vector<ArrayInfo>& a, const std::vector<ArrayInfo>& b) {
    return std::ranges::equal(a, b, {}, &ArrayInfo::shape, &ArrayInfo::shape);
  };
  if (match(taken, rule.inputs) && match(function.inputs, rule.outputs)) return;
  fail(Code::shape_mismatch,
       "the rule of {} must take its arguments, its results and their cotangents, of the shapes {}, and give the "
       "arguments' cotangents, of the shapes {}; it takes {} and gives {}",
       function.name, shapes(taken, function), shapes(function.inputs, function), shapes(rule.inputs, rule),
       shapes(rule.outputs, rule));
}

}  // namespace

Function Function::jvp(const DerivativeOptions& options) const {
  return make_function(derivative_parts(*state_, Derivative::Mode::forward, options));
}

Function Function::vjp(const DerivativeOptions& options) const {
  return make_function(derivative_parts(*state_, Derivative::Mode::reverse, options));
}

Function Function::grad(const std::vector<std::string>& inputs) const { return gradient_of(*state_, inputs, false); }

Function Function::value_and_grad(const std::vector<std::string>& inputs) const {
  return gradient_of(*state_, inputs, true);
}

Function Function::jacobian(std::string_view input) const {
  const int position = positions("argument", {std::string(input)}, inputs())[0];
  const ArrayInfo& by = inputs()[position];
  FunctionParts parts = *state_;
  parts.name += "_jacobian";
  for (ArrayInfo& output : parts.outputs) {
    check_linear(*state_, output);
    if (by.per_step() && !output.shape.empty()) {
      fail(Code::unsupported,
           "{}: the Jacobian of {} by {} would have a named size after its first axis; give {} a fixed shape, or "
           "differentiate one number",
           name(), in_quotes(output.name), in_quotes(by.name), in_quotes(by.name));
    }
    // Each column of such a result takes a scan of its own.
    constexpr std::int64_t kMostColumnsOfNamedResult = 1024;
    if (output.per_step() && by.size() > kMostColumnsOfNamedResult) {
      fail(Code::limit_exceeded,
           "{}: {} has a named size, so its Jacobian can be by at most {} values, but {} has {}; give the function "
           "fixed shapes, or use a gradient",
           name(), in_quotes(output.name), kMostColumnsOfNamedResult, in_quotes(by.name), by.size());
    }
    output.shape.insert(output.shape.end(), by.shape.begin(), by.shape.end());
    output.space = Space::plain;
    // A sum depends on a sample's own argument through that sample alone.
    if (!by.shared) output = {output.name, output.shape};
  }
  check_arrays(parts.name, "result", parts.outputs, parts.size_names.size());
  parts.body = ir::jacobian_of(parts.body, position);
  return make_function(std::move(parts));
}

Function Function::hessian(std::string_view input) const {
  FunctionParts parts = jacobian(input).jacobian(input).state();
  parts.name = name() + "_hessian";
  return make_function(std::move(parts));
}

Function Function::with_vjp(const Function& rule) const {
  check_rule(*state_, rule.state());
  FunctionParts parts = *state_;
  ir::Program call = ir::record(parts.body->inputs, ir::kKeepStructure, [&](std::vector<ir::Operand> arguments) {
    return ir::Recording::graph().call(parts.body, std::move(arguments));
  });
  parts.body = std::make_shared<ir::Function>(std::move(call), rule.state().body);
  return make_function(std::move(parts));
}

}  // namespace dynjit
