#include "ir/trace/program.hpp"

#include <algorithm>

namespace dynjit::ir {

int Program::input_count() const {
  return static_cast<int>(std::ranges::count(arrays, Array::Role::input, &Array::role));
}

std::vector<Port> Program::ports(Array::Role role) const {
  std::vector<Port> found;
  for (const Array& array : arrays) {
    if (array.role == role) found.push_back({array.rows, array.width, array.table != kNoTable});
  }
  return found;
}

Counts::Counts(const Graph& caller, std::span<const Port> ports, std::span<const Operand> arguments) {
  for (int index = 0; index < kMaxSizes; ++index) named_[index] = named_size(index);
  for (std::size_t k = 0; k < ports.size(); ++k) {
    if (ports[k].rows < 0) named_[index_of_size(ports[k].rows)] = caller.tables[arguments[k].table].rows;
  }
}

void keep_outputs(Program& program, const std::vector<int>& kept) {
  const int inputs = program.input_count();
  std::vector<Array> arrays(program.arrays.begin(), program.arrays.begin() + inputs);
  for (const int output : kept) arrays.push_back(program.arrays[inputs + output]);
  program.arrays = std::move(arrays);
}

}  // namespace dynjit::ir
