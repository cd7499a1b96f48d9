#include "dynjit/math/trace_function.hpp"

#include <algorithm>

#include "dynjit/trace.hpp"

namespace dynjit::flat {

Function trace_function(std::string name, std::vector<ArrayInfo> inputs,
                        const std::function<Tensors(const Tensors&)>& body, std::vector<std::string> output_names) {
  std::vector<std::string> size_names;
  for (const ArrayInfo& input : inputs) {
    const int needed = input.per_step() ? std::min(index_of_size(input.shape[0]) + 1, kMaxSizes) : 0;
    while (std::ssize(size_names) < needed) {
      size_names.push_back(size_names.empty() ? "T" : "T" + std::to_string(size_names.size()));
    }
  }
  Trace trace(std::move(name), std::move(inputs), std::move(size_names));
  const Tensors results = body(trace.arguments());
  if (output_names.empty()) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      output_names.push_back(results.size() == 1 ? "result" : "result." + std::to_string(i));
    }
  }
  return trace.finish(output_names, results);
}

}  // namespace dynjit::flat
