#include "ir/trace/parallel_for.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace dynjit::ir {
namespace {

static_assert(sizeof(Traced) == sizeof(Value));

std::size_t count_of(std::span<std::byte> record) { return record.size() / sizeof(Value); }

Value get(std::span<std::byte> record, std::size_t index) {
  Value value;
  std::memcpy(&value, &record[index * sizeof value], sizeof value);
  return value;
}

void set(std::span<std::byte> record, std::size_t index, Value value) {
  std::memcpy(&record[index * sizeof value], &value, sizeof value);
}

}  // namespace

void read_operands(std::span<std::byte> record, FunctionRef<std::span<std::byte>(int)> row) {
  Graph& graph = Recording::graph();
  const int rows = graph.regions[graph.open_region()].rows;
  std::vector<std::vector<Value>> columns(count_of(record), std::vector<Value>(rows));
  for (int r = 0; r < rows; ++r) {
    const std::span<std::byte> values = row(r);
    if (values.size() != record.size()) fail(Code::internal, "the records that a loop reads differ in size");
    for (std::size_t c = 0; c < columns.size(); ++c) columns[c][r] = get(values, c);
  }
  const int first_column = static_cast<int>(graph.regions[graph.open_region()].columns.size());
  for (std::size_t c = 0; c < columns.size(); ++c) set(record, c, graph.operand(std::move(columns[c]), first_column));
}

bool trace_loop(int rows, FunctionRef<std::span<std::byte>()> body) {
  Graph& graph = Recording::graph();
  if (rows < 2 || graph.is_parallel(graph.open_region()) || graph.options.unroll_limit >= Graph::kMaxNodes)
    return false;
  const RegionId id = graph.open_parallel(rows);
  const std::span<std::byte> record = body();
  graph.close();

  std::vector<Value> yields;
  for (std::size_t i = 0; i < count_of(record); ++i) {
    if (graph.region_of(get(record, i)) == id) yields.push_back(get(record, i));
  }
  const auto is_work = [&](const Node& node) { return node.region == id && arity(node.op) > 0; };
  const std::size_t work = std::count_if(graph.nodes.begin() + graph.regions[id].begin, graph.nodes.end(), is_work);
  if (rows * std::max(work, yields.size()) <= graph.options.unroll_limit) {
    graph.regions[id].columns.clear();
    return false;
  }
  graph.yield(id, std::move(yields));
  return true;
}

void read_results(int row, std::span<std::byte> record) {
  const Graph& graph = Recording::graph();
  const RegionId id = graph.regions.size() - 1;
  int column = 0;
  for (std::size_t i = 0; i < count_of(record); ++i) {
    if (graph.region_of(get(record, i)) == id) set(record, i, Value(graph.regions[id].result(row, column++)));
  }
}

}  // namespace dynjit::ir
