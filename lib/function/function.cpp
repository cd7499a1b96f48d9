#include <set>

#include "function/state.hpp"
#include "ir/passes/replay.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit {
namespace {

/// The most values in one sample, and one step, of an argument or a result.
constexpr std::int64_t kMostValuesInArray = std::int64_t{1} << 21;

void check_shape(std::string_view function, const ArrayInfo& array, std::size_t sizes) {
  std::int64_t values = 1;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    const std::int64_t extent = array.shape[axis];
    if (extent < 0 && (axis > 0 || extent < named_size(static_cast<int>(sizes) - 1))) {
      fail(Code::invalid_argument, "{}: axis {} of {} is {}; only the first can be a named size, and it needs a name",
           function, axis, in_quotes(array.name), extent);
    }
    if (extent > kMostValuesInArray || (values *= std::max<std::int64_t>(extent, 1)) > kMostValuesInArray) {
      fail(Code::limit_exceeded, "{}: {} has the shape {}, past the limit of {} values; use a named size, or the batch",
           function, in_quotes(array.name), shape_text(array.shape), kMostValuesInArray);
    }
  }
}

}  // namespace

std::string shape_text(const Shape& shape, std::span<const std::string> size_names) {
  std::vector<std::string> words;
  for (const std::int64_t extent : shape) {
    const bool has_name = extent < 0 && extent >= named_size(static_cast<int>(size_names.size()) - 1);
    words.push_back(has_name ? size_names[index_of_size(extent)] : extent == kSteps ? "T" : std::to_string(extent));
  }
  return fmt::format("({}{})", joined(words), shape.size() == 1 ? "," : "");
}

void check_arrays(std::string_view function, std::string_view role, const std::vector<ArrayInfo>& arrays,
                  std::size_t sizes) {
  if (arrays.empty() || arrays.size() > kMaxArrays) {
    fail(arrays.empty() ? Code::invalid_argument : Code::limit_exceeded, "{} has {} {}s, but a function needs 1 to {}",
         function, arrays.size(), role, kMaxArrays);
  }
  if (sizes > kMaxSizes)
    fail(Code::limit_exceeded, "{} has {} named sizes, past the limit of {}", function, sizes, kMaxSizes);
  std::set<std::string_view> names;
  for (const ArrayInfo& array : arrays) {
    if (array.name.empty() || !names.insert(array.name).second)
      fail(Code::invalid_argument, "{}: each {} needs a name of its own, but one is called {}", function, role,
           in_quotes(array.name));
    check_shape(function, array, sizes);
  }
}

Function make_function(FunctionParts parts) {
  check_arrays(parts.name, "argument", parts.inputs, parts.size_names.size());
  check_arrays(parts.name, "result", parts.outputs, parts.size_names.size());
  return Function(std::make_shared<Function::State>(std::move(parts)));
}

Hash Function::State::identity() const {
  Hasher hasher;
  hasher.add(body->identity, inputs.size(), size_names.size());
  for (const auto* arrays : {&inputs, &outputs}) {
    for (const ArrayInfo& array : *arrays) hasher.add(array.shape, array.shared, array.reduction);
  }
  return hasher.hash();
}

const reference::Interpreter& Function::State::interpreter() const {
  const std::lock_guard lock(making_);
  if (!interpreter_) interpreter_.emplace(ir::flatten(body, reference::kTraceOptions));
  return *interpreter_;
}

const std::string& Function::name() const { return state_->name; }
const std::vector<ArrayInfo>& Function::inputs() const { return state_->inputs; }
const std::vector<ArrayInfo>& Function::outputs() const { return state_->outputs; }
const std::vector<std::string>& Function::size_names() const { return state_->size_names; }
std::string Function::identity() const { return state_->identity().hex(); }

Function Function::reduced(Reduction reduction) const {
  FunctionParts parts = *state_;
  for (ArrayInfo& output : parts.outputs) {
    if (output.reduction != Reduction::none && reduction != Reduction::none) {
      fail(Code::invalid_argument, "{}: {} is already reduced over the batch; reduce its `per_sample()` form", name(),
           in_quotes(output.name));
    }
    output.reduction = reduction;
    output.shared = false;
  }
  return make_function(std::move(parts));
}

Function Function::per_sample() const {
  FunctionParts parts = *state_;
  for (auto* arrays : {&parts.inputs, &parts.outputs}) {
    for (ArrayInfo& array : *arrays) {
      array.shared = false;
      array.reduction = Reduction::none;
    }
  }
  return make_function(std::move(parts));
}

}  // namespace dynjit
