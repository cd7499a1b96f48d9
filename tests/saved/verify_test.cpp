// Each rule of the verifier, broken alone.
#include "saved/subjects.hpp"

namespace dynjit::testing {
namespace {

using ir::Action;
using ir::Op;
using ir::Value;

Action& first_action(ir::Program& program, Action::Kind kind) {
  return *std::ranges::find(program.graph.actions, kind, &Action::kind);
}

ir::Node& first_node(ir::Program& program, Op op) { return *std::ranges::find(program.graph.nodes, op, &ir::Node::op); }

ir::Region& first_scan(ir::Program& program) {
  return program.graph.regions[first_action(program, Action::Kind::scan).body];
}

void check_refused(ir::Program program, const std::string& cause, const std::function<void(ir::Program&)>& spoil) {
  CHECK_NOTHROW(ir::verify(program));
  spoil(program);
  CHECK_THAT(refusal(Code::invalid_argument, [&] { ir::verify(program); }), ContainsSubstring(cause));
}

TEST_CASE("the verifier refuses wrong nodes, loops and calls") {
  using Program = ir::Program;
  const Program good = constructs().state().body->program();
  const Value past_the_end(good.graph.nodes.size());
  check_refused(good, "constants 0 and 1", [](Program& p) { p.graph.nodes[1] = p.graph.nodes[0]; });
  check_refused(good, "before its operand", [&](Program& p) { first_node(p, Op::add).arguments[0] = past_the_end; });
  for (const Op op : {Op::fma, Op::negate, Op::subtract})
    check_refused(good, "does not record", [&](Program& p) { first_node(p, Op::add).op = op; });
  check_refused(good, "is not where", [](Program& p) { first_node(p, Op::input).arguments[1] = Value(8); });
  check_refused(good, "impossible parent", [](Program& p) { p.graph.regions[1].parent = 1; });
  check_refused(good, "too many turns", [](Program& p) { first_scan(p).turns = ir::Graph::kMaxTableValues + 1; });
  check_refused(good, "no input has", [](Program& p) { first_scan(p).turns = named_size(2); });
  check_refused(good, "has a guard", [](Program& p) { first_scan(p).guarded = first_scan(p).backward = true; });
  check_refused(good, "before it is computed",
                [](Program& p) { first_scan(p).carries[0].initial = Value(first_scan(p).turn); });
  check_refused(good, "inside another loop", [](Program& p) { p.arrays.back().values[0] = Value(first_scan(p).turn); });
  check_refused(good, "one that is none", [](Program& p) { p.arrays.back().values[0] = Value(first_scan(p).end); });
  check_refused(good, "more or fewer values", [](Program& p) { first_action(p, Action::Kind::call).operands.clear(); });
  check_refused(good, "impossible set", [](Program& p) { first_action(p, Action::Kind::product).grid.row_step = 1; });
  check_refused(good, "no scratch", [](Program& p) { first_action(p, Action::Kind::write).table = 0; });

  const Program loop = parallel_loop().state().body->program();
  check_refused(loop, "a column", [](Program& p) { p.graph.regions[1].columns[0].rows.pop_back(); });
  check_refused(loop, "its results", [](Program& p) { p.graph.regions[1].yields.pop_back(); });
  check_refused(loop, "before it is computed",
                [](Program& p) { p.graph.regions[1].columns[0].rows[0] = Value(p.graph.regions[1].end); });
}

TEST_CASE("the verifier wants all writes to a table before all reads") {
  const auto refusal_of = [](const std::function<void(ir::Graph&, ir::Address)>& body) {
    ir::Program program;
    body(program.graph, {program.graph.scratch_table(1, 1, true)});
    return refusal(Code::invalid_argument, [&] { ir::verify(program); });
  };
  const std::vector one = {ir::kOne};
  const auto read_then_write = [&](ir::Graph& graph, ir::Address at) { graph.write(at, graph.read(at, 1)); };
  const auto in_loop = [&](bool reads_inside) {
    return [&one, reads_inside](ir::Graph& graph, ir::Address at) {
      graph.open_scan(2);
      graph.write(at, one);
      if (reads_inside) graph.read({at.table, graph.turn()}, 1);
      graph.close();
      graph.read(at, 1);
    };
  };
  CHECK_THAT(refusal_of(read_then_write), ContainsSubstring("a table that has been read"));
  CHECK_THAT(refusal_of(in_loop(true)), ContainsSubstring("in the loop that writes it"));
  CHECK(refusal_of(in_loop(false)) == "no error");
}

TEST_CASE("a rule must fit its function, and a signature its program") {
  const ir::FunctionPtr body = parallel_loop().state().body;
  CHECK_THAT(refusal(Code::invalid_argument, [&] { ir::verify(ir::Function(body->program(), body)); }),
             ContainsSubstring("rule does not fit"));
  FunctionParts parts = parallel_loop().state();
  parts.outputs[0].shape = {7};
  CHECK_THAT(refusal(Code::invalid_argument, [&] { saved::check_signature(parts); }),
             ContainsSubstring("not those of its program"));
}

}  // namespace
}  // namespace dynjit::testing
