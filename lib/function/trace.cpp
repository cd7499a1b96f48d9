// Recording a function, and calls in it.
#include <algorithm>

#include "function/state.hpp"
#include "function/tracing.hpp"
#include "ir/passes/replay.hpp"
#include "ir/trace/record.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit {
namespace {

/// Checks a call's arguments. Returns what each of the function's named sizes is in it: a number, or the caller's own.
Shape sizes_in_call(const FunctionParts& function, const std::vector<Tensor>& arguments,
                    std::span<const std::string> callers_sizes) {
  if (arguments.size() != function.inputs.size()) {
    std::vector<std::string> names(function.inputs.size());
    std::ranges::transform(function.inputs, names.begin(), &ArrayInfo::name);
    fail(Code::shape_mismatch, "{} takes {}, but {} arguments were given", function.name, joined(names),
         arguments.size());
  }
  std::vector<std::optional<std::int64_t>> sizes(function.size_names.size());
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const Shape& given = arguments[k].shape();
    Shape wanted = function.inputs[k].shape;
    const bool is_named = function.inputs[k].per_step() && !given.empty();
    if (is_named) {
      std::optional<std::int64_t>& size = sizes[index_of_size(wanted[0])];
      wanted[0] = *(size = size.value_or(given[0]));
    }
    if (given == wanted) continue;
    fail(Code::shape_mismatch, "{}: {} has the shape {}, but needs {}", function.name, function.inputs[k].name,
         shape_text(given, callers_sizes), shape_text(wanted, is_named ? callers_sizes : function.size_names));
  }
  Shape found(sizes.size());
  std::ranges::transform(sizes, found.begin(), [](auto size) { return size.value_or(0); });
  return found;
}

Shape shape_in_call(const ArrayInfo& array, const Shape& sizes) {
  Shape shape = array.shape;
  if (array.per_step()) shape[0] = sizes[index_of_size(shape[0])];
  return shape;
}

std::vector<Tensor> compute_now(const Function::State& function, const std::vector<Tensor>& arguments) {
  reference::Interpreter::Arrays inputs;
  for (const Tensor& argument : arguments) {
    std::vector<double>& numbers = inputs.emplace_back();
    for (const Scalar value : TensorAccess::scalars(argument)) {
      if (value.is_traced()) Tracing::of_traced_value();
      numbers.push_back(value.number());
    }
  }
  const Shape found = sizes_in_call(function, arguments, {});
  Sizes sizes{Extents{}};
  std::ranges::copy(found, sizes.named.begin());
  std::vector<Tensor> results;
  for (const std::vector<double>& numbers : function.interpreter()(inputs, sizes))
    results.emplace_back(shape_in_call(function.outputs[results.size()], found),
                         std::vector<Scalar>(numbers.begin(), numbers.end()));
  return results;
}

}  // namespace

std::vector<Tensor> Function::operator()(const std::vector<Tensor>& arguments) const {
  for (const ArrayInfo& output : outputs()) {
    if (output.reduction == Reduction::none) continue;
    fail(Code::unsupported,
         "{}: {} is reduced over the batch, but a body sees one sample; call its `per_sample()` form", name(),
         in_quotes(output.name));
  }
  const std::shared_ptr<Tracing> tracing = Tracing::running();
  if (!tracing) return compute_now(*state_, arguments);
  const Shape sizes = sizes_in_call(*state_, arguments, tracing->size_names);
  std::vector<ir::Operand> operands;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const ir::Port& port = state_->body->inputs[k];
    ir::Operand operand = tracing->operand_of(arguments[k]);
    if (port.rows < 0 && operand.table == ir::kNoTable)
      operand = {.table = tracing->graph().rows_of(operand.values, arguments[k].shape()[0], port.width)};
    operands.push_back(std::move(operand));
  }
  std::vector<Tensor> results;
  for (const ir::Operand& result : tracing->graph().call(state_->body, std::move(operands)))
    results.push_back(tracing->tensor_of(shape_in_call(outputs()[results.size()], sizes), result));
  return results;
}

struct Trace::State {
  FunctionParts parts;
  std::shared_ptr<Tracing> tracing;
  std::vector<Tensor> arguments;

  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { end(); }

  void end() const {
    if (tracing) tracing->has_ended = true;
    Tracing::running();  // Which lets go of it.
  }
};

Trace::Trace(std::string name, std::vector<ArrayInfo> inputs, std::vector<std::string> size_names)
    : state_(std::make_unique<State>()) {
  const auto has_size = [&](std::int64_t extent) {
    return std::ranges::any_of(inputs,
                               [&](const ArrayInfo& input) { return input.per_step() && input.shape[0] == extent; });
  };
  if (size_names.empty() && has_size(kSteps)) size_names = {"T"};
  check_arrays(name, "argument", inputs, size_names.size());
  for (int k = 0; k < std::ssize(size_names); ++k) {
    if (!has_size(named_size(k)))
      fail(Code::invalid_argument, "{}: no argument has the size {}; leave it out", name, in_quotes(size_names[k]));
  }
  for (ArrayInfo& input : inputs) input.reduction = Reduction::none;
  state_->tracing = Tracing::begin(size_names);
  Tracing& tracing = *state_->tracing;
  const std::vector<ir::Operand> operands = ir::add_inputs(tracing.program, ir::input_ports(inputs));
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    state_->arguments.push_back(tracing.tensor_of(inputs[k].shape, operands[k]));
    if (inputs[k].shared) tracing.shared_tables.push_back(operands[k].table);
  }
  state_->parts = {std::move(name), std::move(inputs), {}, std::move(size_names)};
}

Trace::~Trace() = default;

bool Trace::is_running() { return Tracing::running() != nullptr; }

const std::vector<Tensor>& Trace::arguments() const { return state_->arguments; }

Function Trace::finish(const std::vector<std::string>& names, const std::vector<Tensor>& results) {
  FunctionParts parts = state_->parts;
  Tracing& tracing = *state_->tracing;
  if (Tracing::running() != state_->tracing || tracing.graph().open_region() != ir::kTop)
    fail(Code::invalid_argument, "the trace of {} has ended, or a loop or a trace inside it has not; finish that first",
         parts.name);
  if (names.size() != results.size())
    fail(Code::invalid_argument, "{} has {} results, but {} names for them", parts.name, results.size(), names.size());
  std::vector<ir::Operand> operands;
  for (std::size_t k = 0; k < results.size(); ++k) {
    parts.outputs.push_back({names[k], results[k].shape()});
    operands.push_back(tracing.operand_of(results[k]));
  }
  check_arrays(parts.name, "result", parts.outputs, parts.size_names.size());
  for (ir::Operand& operand : operands) ir::add_output(tracing.program, std::move(operand));
  state_->end();
  parts.body = std::make_shared<ir::Function>(ir::pruned(tracing.program));
  return make_function(std::move(parts));
}

}  // namespace dynjit
