#include "ir/passes/print.hpp"

#include <algorithm>

#include "ir/passes/liveness.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit::ir {
namespace {

/// Functions get their numbers as they are first mentioned.
class FunctionNumbers {
 public:
  explicit FunctionNumbers(const Function& first) { name(first); }

  std::string name(const Function& function) {
    const auto [entry, is_new] = numbers_.try_emplace(function.identity.hex(), in_order.size());
    if (is_new) in_order.push_back(&function);
    return fmt::format("f{}", entry->second);
  }

  std::vector<const Function*> in_order;

 private:
  std::map<std::string, std::size_t> numbers_;
};

class Printer {
 public:
  Printer(const Function& function, FunctionNumbers& functions, std::span<const std::string> array_names = {},
          std::span<const std::string> size_names = {})
      : function_(function),
        program_(function.program()),
        graph_(program_.graph),
        live_(program_),
        nodes_(live_.nodes_by_region()),
        functions_(functions),
        array_names_(array_names),
        size_names_(size_names),
        numbers_(graph_.nodes.size(), -1) {}

  std::string run() {
    std::vector<std::string> inputs(function_.inputs.size());
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const Port& port = function_.inputs[k];
      inputs[k] = fmt::format("{}[{}{}]", array_name(k), port.rows < 0 ? count(port.rows) + " x " : "", port.width);
    }
    const std::string name = functions_.name(function_);
    const std::string rule = function_.rule ? " with the rule " + functions_.name(*function_.rule) : "";
    line(0, "{}({}){}:", name, joined(inputs), rule);
    print_region(kTop);
    for (std::size_t k = inputs.size(); k < program_.arrays.size(); ++k)
      line(1, "return {} = {}", array_name(k), operand({program_.arrays[k].values, program_.arrays[k].table}));
    return std::move(text_);
  }

 private:
  template <class... Args>
  void line(int depth, fmt::format_string<Args...> format, Args&&... args) {
    text_.append(std::size_t{2} * depth, ' ');
    text_ += fmt::format(format, std::forward<Args>(args)...);
    text_ += '\n';
  }

  std::string array_name(std::size_t k) const {
    if (k < array_names_.size()) return array_names_[k];
    const std::size_t inputs = function_.inputs.size();
    return k < inputs ? fmt::format("in{}", k) : fmt::format("out{}", k - inputs);
  }

  std::string count(Count rows) const {
    if (rows >= 0) return std::to_string(rows);
    const std::size_t index = index_of_size(rows);
    return index < size_names_.size() ? size_names_[index] : fmt::format("size{}", index);
  }

  std::string table(TableId id) const {
    return graph_.tables[id].kind == Table::Kind::input ? array_name(graph_.tables[id].array) : fmt::format("@{}", id);
  }

  /// Nodes get their numbers as they are first mentioned. One that nothing needs is "_".
  std::string value(Value value) {
    if (graph_.is_constant(value)) return fmt::format("{}", graph_.number(value));
    if (!live_[value.node()]) return "_";
    const Node& node = graph_.nodes[value.node()];
    const std::string_view sign = value.negated() ? "-" : "";
    if (node.op == Op::input) return fmt::format("{}{}[{}]", sign, array_name(node.number(0)), node.number(1));
    if (numbers_[value.node()] < 0) numbers_[value.node()] = next_number_++;
    return fmt::format("{}%{}", sign, numbers_[value.node()]);
  }

  std::string values(std::span<const Value> list) {
    std::vector<std::string> words;
    for (const Value each : list) words.push_back(value(each));
    return joined(words);
  }

  std::string operand(const Operand& passed) {
    return passed.table == kNoTable ? "[" + values(passed.values) + "]" : table(passed.table);
  }

  std::string operands(const std::vector<Operand>& list) {
    std::vector<std::string> words;
    words.reserve(list.size());
    for (const Operand& each : list) words.push_back(operand(each));
    return joined(words);
  }

  void print_region(RegionId region) {
    const int depth = graph_.regions[region].depth + 1;
    for (TableId id = 0; id < std::ssize(graph_.tables); ++id) {
      if (live_.tables[id] && graph_.tables[id].home == region) print_table(depth, id);
    }
    RegionId latest_loop = kTop;
    for (const NodeId id : nodes_[region]) {
      const Node& node = graph_.nodes[id];
      if (arity(node.op) > 0) {
        const std::string name = value(Value(id));
        line(depth, "{} = {} {}", name, name_of(node.op), values(node.operands()));
      } else if (node.op == Op::last) {
        const Value carry(graph_.regions[node.number(0)].carries[node.number(1)].node);
        line(depth, "{} = last {}", value(Value(id)), value(carry));
      } else if (node.op == Op::action) {
        print_action(depth, graph_.actions[node.number(0)]);
      } else if (node.op == Op::result && node.number(0) != latest_loop) {
        print_parallel(depth, latest_loop = node.number(0));
      }
    }
  }

  void print_table(int depth, TableId id) {
    const Table& held = graph_.tables[id];
    if (held.kind == Table::Kind::input) return;
    const std::string contents = held.kind == Table::Kind::constant ? fmt::format(" of [{}]", joined(held.numbers))
                                 : held.accumulates                 ? " of zeros, to which writes add"
                                                                    : "";
    line(depth, "{} = table[{} x {}]{}", table(id), count(held.rows), held.width, contents);
  }

  void print_parallel(int depth, RegionId id) {
    const Region& loop = graph_.regions[id];
    const auto of_live_rows = [&](auto value_in) {
      std::vector<Value> list;
      for (const int row : live_.loop_rows[id]) list.push_back(value_in(row));
      return values(list);
    };
    line(depth, "for each of {} rows:", live_.loop_rows[id].size());
    for (const Region::Column& column : loop.columns) {
      if (!live_[column.node]) continue;
      const std::string name = value(Value(column.node));
      line(depth + 1, "{} = one of [{}]", name, of_live_rows([&](int row) { return column.rows[row]; }));
    }
    print_region(id);
    for (const int yield : live_.loop_yields[id]) {
      const std::string results = of_live_rows([&](int row) { return Value(loop.result(row, yield)); });
      line(depth + 1, "yield {} as [{}]", value(loop.yields[yield]), results);
    }
  }

  void print_scan(int depth, RegionId id) {
    const Region& scan = graph_.regions[id];
    const std::string turn = value(Value(scan.turn));
    line(depth, "for {} in {} turns{}{}:", turn, count(scan.turns), scan.backward ? ", backward" : "",
         scan.guarded ? ", while " + value(Value(scan.carries[0].node)) + " < 0" : "");
    for (const Region::Carry& carry : scan.carries) {
      if (live_[carry.node]) line(depth + 1, "{} = carry from {}", value(Value(carry.node)), value(carry.initial));
    }
    print_region(id);
    for (const Region::Carry& carry : scan.carries) {
      if (live_[carry.node]) line(depth + 1, "next {} = {}", value(Value(carry.node)), value(carry.next));
    }
  }

  /// Such as "@2[%7 * 3 + 1]".
  std::string place(const Action& access) {
    const Address at = access.address();
    const std::string row = at.row == kZero ? "" : fmt::format("{} * {} + ", value(at.row), at.pitch);
    return fmt::format("{}[{}{}]", table(at.table), row, value(at.column));
  }

  std::string matrix(const Action& access) {
    const Grid& grid = access.grid;
    return fmt::format("matrix({}, {} x {}, steps {} and {})", place(access), grid.rows, grid.columns, grid.row_step,
                       grid.column_step);
  }

  void print_action(int depth, const Action& action) {
    if (action.kind == Action::Kind::scan) return print_scan(depth, action.body);
    if (action.kind == Action::Kind::call) {
      const std::string results = operands(action.results());
      return line(depth, "{} = call {}({})", results, functions_.name(*action.callee), operands(action.arguments()));
    }
    std::vector<Value> outcomes(action.outcomes);
    for (int i = 0; i < action.outcomes; ++i) outcomes[i] = action.outcome(i);
    const std::string given = values(outcomes);
    if (action.kind == Action::Kind::measure) return line(depth, "{} = rows of {}", given, table(action.table));
    if (action.kind == Action::Kind::read) return line(depth, "[{}] = read {}", given, place(action));
    const std::span data = action.data();
    if (action.kind == Action::Kind::write) return line(depth, "write [{}] to {}", values(data), place(action));
    if (action.kind == Action::Kind::product)
      return line(depth, "[{}] = {} times [{}]", given, matrix(action), values(data));
    line(depth, "add the outer product of [{}] and [{}] to {}", values(data.first(action.grid.rows)),
         values(data.subspan(action.grid.rows)), matrix(action));
  }

  const Function& function_;
  const Program& program_;
  const Graph& graph_;
  const Liveness live_;
  const std::vector<std::vector<NodeId>> nodes_;  ///< By region.
  FunctionNumbers& functions_;
  std::span<const std::string> array_names_;
  std::span<const std::string> size_names_;
  std::vector<int> numbers_;  ///< By node.
  int next_number_ = 0;
  std::string text_;
};

}  // namespace

std::string print(const Function& function, std::span<const std::string> array_names,
                  std::span<const std::string> size_names) {
  FunctionNumbers functions(function);
  std::string text = Printer(function, functions, array_names, size_names).run();
  for (std::size_t k = 1; k < functions.in_order.size(); ++k)
    text += "\n" + Printer(*functions.in_order[k], functions).run();
  return text;
}

}  // namespace dynjit::ir
