// Making a Function from a lambda.
#pragma once

#include <functional>
#include <utility>

#include "dynjit/function.hpp"
#include "dynjit/math/tree.hpp"

namespace dynjit {

/// An input that the whole batch shares, such as a network's weights.
inline ArrayInfo shared(std::string name, Shape shape) {
  return {.name = std::move(name), .shape = std::move(shape), .shared = true};
}

namespace flat {

DYNJIT_API Function trace_function(std::string name, std::vector<ArrayInfo> inputs,
                                   const std::function<Tensors(const Tensors&)>& body,
                                   std::vector<std::string> output_names);

}  // namespace flat

/// Runs `body` once, with a Tensor for each input, and records what it does. It returns a tree, whose leaves are the
/// outputs. Unless named, a single one is "result", and several are "result.0", "result.1" and so on. The named sizes
/// are called "T", "T1", "T2" and "T3".
template <std::size_t N, class Body>
Function trace_function(const std::string& name, const ArrayInfo (&inputs)[N], const Body& body,
                        const std::vector<std::string>& output_names = {}) {
  const auto on_list = [&](const Tensors& arguments) {
    const auto spread = [&]<std::size_t... I>(std::index_sequence<I...>) { return body(arguments[I]...); };
    return detail::leaves_of(spread(std::make_index_sequence<N>{}));
  };
  return flat::trace_function(name, {inputs, inputs + N}, on_list, output_names);
}

}  // namespace dynjit
