// The contents of a saved function. Each `transfer` both writes and reads, and so is the definition of its part of
// format 1: a field cannot change or move without a new version. Choices are only ever appended.
#include "function/saved/format.hpp"
#include "ir/trace/record.hpp"
#include "support/interrupt.hpp"
#include "support/names.hpp"

namespace dynjit::saved {
namespace {

using ir::Action;
using ir::Graph;
using ir::Region;
using ir::Table;
using ir::Value;

constexpr Limit kOperations{256, "kinds of operation"};
constexpr Limit kSizes{kMaxSizes, "named sizes"};
constexpr Limit kArrays{2 * kMaxArrays, "arguments and results"};
constexpr Limit kNodes{Graph::kMaxNodes, "nodes in a function"};
constexpr Limit kRegions{std::uint64_t{1} << 16, "loops in a function"};
constexpr Limit kTables{std::uint64_t{1} << 20, "tables in a function"};
constexpr Limit kActions{std::uint64_t{1} << 20, "calls, loops and uses of tables in a function"};
constexpr Limit kEntries{Graph::kMaxTableValues, "values in a list"};

/// Stands for `Type` when reading, and for `const Type` when writing.
template <class Part, class Type>
concept Is = std::same_as<std::remove_const_t<Part>, Type>;

void transfer(auto& stream, Is<std::vector<Value>> auto& values) {
  Value previous;
  stream.list(values, kEntries, [&](auto& value) {
    stream.value(value, previous);
    previous = value;
  });
}

void transfer(auto& stream, Is<std::vector<double>> auto& numbers) {
  stream.list(numbers, kEntries, [&](auto& number) { stream.real(number); });
}

void transfer(auto& stream, Is<ArrayInfo> auto& array) {
  stream.text(array.name, kNameBytes);
  stream.list(array.shape, kAxes, [&](auto& extent) { stream.number(extent); });
  stream.flag(array.is_list);
  stream.choice(array.space, {Space::plain, Space::configuration, Space::tangent});
  stream.flag(array.shared);
  stream.choice(array.reduction, {Reduction::none, Reduction::sum, Reduction::min, Reduction::max});
}

void transfer(auto& stream, Is<FunctionParts> auto& function) {
  stream.text(function.name, kNameBytes);
  stream.list(function.size_names, kSizes, [&](auto& name) { stream.text(name, kNameBytes); });
  stream.list(function.inputs, kArrays, [&](auto& array) { transfer(stream, array); });
  stream.list(function.outputs, kArrays, [&](auto& array) { transfer(stream, array); });
}

void transfer_nodes(auto& stream, auto& nodes) {
  ir::NodeId id = 0;
  ir::Node previous;
  std::array<std::array<Value, 3>, ir::kOperationCount> previous_leaves{};
  stream.list(nodes, kNodes, [&](auto& node) {
    stream.head(node, previous);
    std::array<Value, 3>& like = previous_leaves[static_cast<std::size_t>(node.op)];
    for (int i = 0; i < ir::arity(node.op); ++i) stream.value(node.arguments[i], Value(id));
    for (int i = 0; i < 3 && ir::arity(node.op) == 0; ++i) stream.value(node.arguments[i], like[i]);
    like = node.arguments;
    previous = node;
    ++id;
  });
}

void transfer(auto& stream, Is<Region> auto& region) {
  stream.choice(region.kind, {Region::Kind::top, Region::Kind::scan, Region::Kind::parallel});
  if (region.kind == Region::Kind::top) return;
  stream.number(region.parent);
  stream.number(region.depth);
  stream.number(region.begin);
  stream.number(region.end);
  if (region.kind == Region::Kind::parallel) {
    stream.number(region.rows);
    stream.list(region.columns, kNodes, [&](auto& column) {
      stream.number(column.node);
      stream.number(column.record);
      transfer(stream, column.rows);
    });
    return transfer(stream, region.yields);
  }
  stream.number(region.turns);
  stream.flag(region.backward);
  stream.flag(region.guarded);
  stream.number(region.turn);
  stream.list(region.carries, kNodes, [&](auto& carry) {
    stream.number(carry.node);
    stream.value(carry.initial, ir::kZero);
    stream.value(carry.next, Value(carry.node));
  });
}

void transfer(auto& stream, Is<Table> auto& table) {
  stream.choice(table.kind, {Table::Kind::input, Table::Kind::constant, Table::Kind::scratch});
  stream.number(table.rows);
  stream.number(table.width);
  if (table.kind == Table::Kind::input) return stream.number(table.array);
  if (table.kind == Table::Kind::constant) return transfer(stream, table.numbers);
  stream.number(table.home);
  stream.flag(table.accumulates);
}

void transfer(auto& stream, Is<Action> auto& action) {
  using enum Action::Kind;
  stream.choice(action.kind, {scan, call, measure, read, write, product, outer});
  stream.number(action.node);
  stream.number(action.outcomes);
  transfer(stream, action.operands);
  if (action.kind == scan) return stream.number(action.body);
  if (action.kind == call) {
    stream.function(action.callee);
    stream.list(action.argument_tables, kArrays, [&](auto& table) { stream.number(table); });
    return stream.list(action.result_tables, kArrays, [&](auto& table) { stream.number(table); });
  }
  stream.number(action.table);
  if (action.kind == measure) return;
  stream.number(action.pitch);
  stream.number(action.grid.rows);
  stream.number(action.grid.columns);
  stream.number(action.grid.row_step);
  stream.number(action.grid.column_step);
}

void transfer(auto& stream, Is<ir::Array> auto& array) {
  stream.choice(array.role, {ir::Array::Role::input, ir::Array::Role::output});
  stream.number(array.rows);
  stream.number(array.width);
  stream.number(array.table);
  transfer(stream, array.values);
}

/// All but the nodes and constants, which come before it.
void transfer_structure(auto& stream, Is<ir::Program> auto& program) {
  const auto each = [&](auto& part) { transfer(stream, part); };
  stream.list(program.graph.regions, kRegions, each);
  stream.list(program.graph.tables, kTables, each);
  stream.list(program.graph.actions, kActions, each);
  stream.list(program.arrays, kArrays, each);
}

class ProgramWriter : public Writer {
 public:
  /// Writes what it calls first, and each function once.
  void add(const ir::FunctionPtr& added, std::uint64_t depth = 0) {
    if (!added || functions.position(*added)) return;
    kCallDepth.check(depth);
    const ir::Program& program = added->program();
    add(added->rule, depth + 1);
    for (const Action& action : program.graph.actions) add(action.callee, depth + 1);
    function(added->rule);
    transfer(*this, program.graph.constants());
    transfer_nodes(*this, program.graph.nodes);
    transfer_structure(*this, program);
    kFileBytes.check(bytes.size());
    functions.add(added);
  }

  /// Counted from 1; 0 is none.
  void function(const ir::FunctionPtr& callee) { number(callee ? functions.position(*callee).value() + 1 : 0); }

  /// Twice the operation's place among the names, plus 1 if a strand and a region follow.
  void head(const ir::Node& node, const ir::Node& previous) {
    const std::size_t code = std::ranges::find(operations, node.op) - operations.begin();
    if (code == operations.size()) operations.push_back(node.op);
    const bool moves = node.strand != previous.strand || node.region != previous.region;
    number(2 * code + (moves ? 1 : 0));
    if (!moves) return;
    number(node.strand);
    number(node.region);
  }

  CheckedFunctions functions;
  std::vector<ir::Op> operations;  ///< In the order of their first use.
};

class ProgramReader : public Reader {
 public:
  using Reader::Reader;

  void read_operations() {
    list(operations_, kOperations, [&](ir::Op& op) {
      std::string name;
      text(name, kNameBytes);
      op = operation_called(name);
    });
  }

  /// Returns the last.
  ir::FunctionPtr read_functions() {
    for (std::size_t left = count(kFunctions); left > 0; --left) read_function();
    if (functions_.all().empty()) fail(Code::invalid_argument, "it holds no program");
    return functions_.all().back();
  }

  /// Only one that has been read can be named, so calls cannot form a cycle.
  void function(ir::FunctionPtr& callee) {
    const std::size_t position = index(functions_.all().size() + 1);
    if (position > 0) callee = functions_.all()[position - 1];
  }

  void head(ir::Node& node, const ir::Node& previous) {
    const std::size_t code = index(2 * operations_.size());
    node = {operations_[code / 2], previous.strand, previous.region};
    if (code % 2 == 0) return;
    number(node.strand);
    number(node.region);
  }

 private:
  static ir::Op operation_called(std::string_view name) {
    for (std::size_t k = 0; k < ir::kOperationCount; ++k) {
      if (ir::name_of(static_cast<ir::Op>(k)) == name) return static_cast<ir::Op>(k);
    }
    fail(Code::unsupported, "it uses the operation {}, which this release lacks", in_quotes(name));
  }

  void read_function() {
    throw_if_interrupted();
    ir::FunctionPtr rule;
    std::vector<double> constants;
    std::vector<ir::Node> nodes;
    function(rule);
    transfer(*this, constants);
    transfer_nodes(*this, nodes);
    ir::Program program{Graph(std::move(nodes), std::move(constants))};
    program.graph.options = ir::kKeepStructure;
    transfer_structure(*this, program);
    functions_.add(std::make_shared<ir::Function>(std::move(program), std::move(rule)));
  }

  CheckedFunctions functions_;
  std::vector<ir::Op> operations_;
};

}  // namespace

std::string write_contents(const FunctionParts& function) {
  check_signature(function);
  ProgramWriter programs;
  programs.add(function.body);
  Writer start;
  transfer(start, function);
  start.list(programs.operations, kOperations,
             [&](ir::Op op) { start.text(std::string(ir::name_of(op)), kNameBytes); });
  start.number(programs.functions.all().size());
  return start.bytes + programs.bytes;
}

Function read_contents(std::string_view contents) {
  ProgramReader reader(contents);
  FunctionParts function;
  transfer(reader, function);
  reader.read_operations();
  function.body = reader.read_functions();
  if (!reader.rest().empty()) fail(Code::invalid_argument, "{} bytes follow its last program", reader.rest().size());
  check_signature(function);
  return make_function(std::move(function));
}

}  // namespace dynjit::saved
