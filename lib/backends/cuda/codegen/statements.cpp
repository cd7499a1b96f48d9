#include "backends/cuda/codegen/statements.hpp"

#include <algorithm>

#include "backends/cuda/architecture.hpp"
#include "backends/cuda/codegen/slot_flow.hpp"
#include "support/names.hpp"

namespace dynjit::cuda {

using ir::Transfer;

namespace {

/// Whether it is a read that depends on nothing in the arena.
bool needs_no_slot(const ir::Statement& statement) {
  const auto* read = statement.as<Transfer>();
  return read != nullptr && read->kind == Transfer::Kind::read && read->row == ir::kNoSlot &&
         read->column == ir::kNoSlot && read->mask == ir::kNoSlot;
}

}  // namespace

int items_of(const Transfer& transfer, int samples) {
  constexpr int kValuesWorthAThread = 16;
  const std::int64_t threads = transfer.kind == Transfer::Kind::product
                                   ? ceil_div(transfer.grid.rows, kRowsAtOnce)
                                   : ceil_div(transfer.work(), kValuesWorthAThread);
  return static_cast<int>(ceil_div(threads * samples, kWarpSize));
}

std::string count_text(ir::Count count) {
  if (count >= 0) return std::to_string(count);
  return count == kSteps ? "steps" : fmt::format("size_{}", index_of_size(count));
}

std::string amount_text(const ir::Amount& amount) {
  std::string text = std::to_string(amount.fixed);
  for (int k = 0; k < kMaxSizes; ++k) {
    if (amount.per_size[k] != 0) text += fmt::format(" + {} * {}", amount.per_size[k], count_text(named_size(k)));
  }
  return text;
}

std::string step_in(const ir::Repeat& repeat, std::string_view pass) {
  return repeat.backward ? fmt::format("{} - 1 - ({})", count_text(repeat.turns), pass) : std::string(pass);
}

bool uses_tables(const ir::Schedule& schedule) {
  bool found = false;
  ir::for_each<Transfer>(schedule.top, [&](const Transfer&) { found = true; });
  ir::for_each<ir::Repeat>(schedule.top, [&](const ir::Repeat& repeat) {
    found |= repeat.guard != ir::kNoSlot || repeat.turn != ir::kNoSlot || repeat.ahead > 0;
  });
  return found;
}

void write_constant_tables(Text& text, const std::string& name, const ir::Schedule& schedule, Dtype dtype) {
  for (std::size_t id = 0; id < schedule.tables.size(); ++id) {
    const std::vector<double>& numbers = schedule.tables[id].table.numbers;
    if (numbers.empty()) continue;
    std::vector<std::string> literals(numbers.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) literals[i] = literal(numbers[i], dtype);
    text.line("static __device__ const real {}_table{}[] = {{{}}};", name, id, joined(literals, ","));
  }
}

void StatementWriter::write() {
  if (uses_tables(schedule_)) text_.line("const Share share = {};", samples_ > 0 ? "share_of(worker)" : "{0, 1}");
  barrier();
  write_statements(schedule_.top.statements);
  for (const int array : schedule_.top.writes) {
    const ir::ScheduledArray& output = schedule_.arrays[array];
    if (output.table == ir::kNoTable) continue;
    text_.line("for (int at = share.first; at < {}; at += share.step) {{", output.width);
    text_.line("DJ_OUTPUT(out_{}, at) = {}.entries[at * DYNJIT_SAMPLES];", array, table_text(output.table));
    text_.line("}}");
    barrier();
  }
}

void StatementWriter::barrier() {
  if (samples_ > 0) text_.line("__syncthreads();");
}

void StatementWriter::write_statements(std::span<const ir::Statement> statements) {
  for (const ir::Statement& statement : statements) {
    if (const auto* repeat = statement.as<ir::Repeat>()) {
      repeat->ahead > 0 ? write_repeat_that_works_ahead(*repeat) : write_repeat(*repeat);
      continue;
    }
    if (const auto* transfer = statement.as<Transfer>()) write_transfer(*transfer);
    if (const auto* phase = statement.as<ir::Phase>())
      samples_ > 0 ? phases_.write_cooperative(*phase, is_ahead_ ? kWarpSize : samples_)
                   : phases_.write_sequential(*phase);
    barrier();
  }
}

void StatementWriter::write_repeat(const ir::Repeat& repeat) {
  const bool has_arrays = !repeat.body.reads.empty() || !repeat.body.writes.empty();
  if (has_arrays) arrays_.before(repeat);
  if (!has_arrays) text_.line("#pragma unroll 1");
  text_.line("for (long long pass = 0; pass < {}; ++pass) {{", count_text(repeat.turns));
  if (repeat.guard != ir::kNoSlot) {
    const std::string test = slot_text(repeat.guard) + " < 0";
    text_.line("if (!({})) break;",
               samples_ > 0 ? fmt::format("in_any_sample(worker, [&] {{ return {}; }})", test) : test);
  }
  text_.line("const long long step = {};", step_in(repeat, "pass"));
  std::span<const ir::Statement> statements = repeat.body.statements;
  // A tape's row is waited for together with the step's inputs, and shares their barrier.
  for (; has_arrays && !statements.empty() && needs_no_slot(statements[0]); statements = statements.subspan(1))
    write_transfer(*statements[0].as<Transfer>());
  if (has_arrays || repeat.turn != ir::kNoSlot) {
    if (has_arrays) arrays_.begin_turn(repeat);
    begin_turn(repeat);
    barrier();
  }
  write_statements(statements);
  if (has_arrays) arrays_.end_turn(repeat);
  text_.line("}}");
}

void StatementWriter::begin_turn(const ir::Repeat& repeat) {
  if (repeat.turn != ir::kNoSlot) text_.line("if (share.first == 0) {} = step;", slot_text(repeat.turn));
}

/// Each pass of the outer loop takes `kRowsPerWarp` turns: first all their work ahead, then the rest of each in order.
void StatementWriter::write_repeat_that_works_ahead(const ir::Repeat& repeat) {
  const auto rest = std::span(repeat.body.statements).subspan(repeat.ahead);
  SlotFlow ahead(ir::statements_ahead(repeat));
  ahead.needed.erase(repeat.turn);
  std::vector<int> results;
  std::ranges::set_intersection(ahead.written, SlotFlow(rest).needed, std::back_inserter(results));
  const std::string turns = count_text(repeat.turns);

  text_.line("{{");
  if (!ahead.needed.empty()) {
    text_.line("static const int invariants[] = {{{}}};", joined(ahead.needed, ","));
    text_.line("hand_ahead(worker, invariants, arena, ahead);");
    barrier();
  }
  text_.line("#pragma unroll 1");
  text_.line("for (long long base = 0; base < {}; base += kRowsPerWarp) {{", turns);
  write_ahead(repeat);
  if (!rest.empty()) {
    text_.line("#pragma unroll 1");
    text_.line("for (long long pass = base; pass < {} && pass < base + kRowsPerWarp; ++pass) {{", turns);
    text_.line("const long long step = {};", step_in(repeat, "pass"));
    if (!results.empty()) {
      text_.line("static const int results[] = {{{}}};", joined(results, ","));
      text_.line("take_from_ahead(share, results, arena, ahead, pass - base);");
    }
    begin_turn(repeat);
    barrier();
    write_statements(rest);
    text_.line("}}");
  }
  text_.line("}}");
  text_.line("}}");
}

/// In a scope whose names hide the kernel's, so that the statements read as they would for 32 samples.
void StatementWriter::write_ahead(const ir::Repeat& repeat) {
  is_ahead_ = true;
  text_.line("const long long own_pass = base + worker.row;");
  text_.line("const Worker own_worker = with_own_turn(worker, own_pass < {});", count_text(repeat.turns));
  text_.line("{{");
  text_.line("real* const arena = ahead + worker.row * DYNJIT_SAMPLES;");
  text_.line("const long long step = {};", step_in(repeat, "own_pass"));
  text_.line("const Worker& worker = own_worker;");
  text_.line("const Share share = {{worker.warp, worker.warps}};");
  text_.line("constexpr int kRowsPerWarp = 1;");
  begin_turn(repeat);
  if (repeat.turn != ir::kNoSlot) barrier();
  write_statements(ir::statements_ahead(repeat));
  text_.line("}}");
  is_ahead_ = false;
}

std::string StatementWriter::slot_text(int slot) const {
  return is_ahead_ ? fmt::format("arena[{} * kWarpSize]", slot) : fmt::format("DJ_SLOT({})", slot);
}

std::string StatementWriter::table_text(int id) const {
  const auto& [table, start, is_ahead] = schedule_.tables[id];
  const std::string size = fmt::format("{} * {}LL", count_text(table.rows), table.width);
  if (is_ahead)
    return fmt::format("Table<real, kWarpSize>{{&{}, {}}}", slot_text(schedule_.slots + static_cast<int>(start.fixed)),
                       size);
  if (table.kind == ir::Table::Kind::scratch) {
    return fmt::format("Table<real, DYNJIT_SAMPLES>{{scratch_tables + ({}) * DYNJIT_SAMPLES, {}}}", amount_text(start),
                       size);
  }
  const bool is_input = table.kind == ir::Table::Kind::input;
  return fmt::format("Table<const real, 1>{{{}, {}}}",
                     is_input ? arrays_.sample_row(table.array) : fmt::format("{}_table{}", name_, id), size);
}

void StatementWriter::write_transfer(const Transfer& transfer) {
  const ir::Table& table = schedule_.tables[transfer.table].table;
  const ir::Grid& grid = transfer.grid;
  const auto slots = [&](int first, int count) {
    return is_ahead_ ? fmt::format("SlotsAhead<{}>{{arena}}", first)
                     : fmt::format("Slots<{}, {}>{{arena}}", first, count);
  };
  std::string routine, operands = slots(transfer.values, grid.columns);
  switch (transfer.kind) {
    case Transfer::Kind::clear:
      return text_.line("clear_table(share, {});", table_text(transfer.table));
    case Transfer::Kind::measure:
      return text_.line("if (share.first == 0) {} = {};", slot_text(transfer.values), count_text(table.rows));
    case Transfer::Kind::read:
      routine = "read";
      break;
    case Transfer::Kind::write:
      routine = table.accumulates ? "add" : "write";
      break;
    case Transfer::Kind::product:
    case Transfer::Kind::outer:
      routine = transfer.kind == Transfer::Kind::outer ? "outer" : fmt::format("product<{}>", kRowsAtOnce);
      operands = slots(transfer.values, grid.rows) + ", " + slots(transfer.factors, grid.columns);
  }
  std::string start = fmt::format("{}LL", transfer.offset);
  if (transfer.row_is_turn) start += fmt::format(" + step * {}", transfer.pitch);
  if (transfer.row != ir::kNoSlot)
    start += fmt::format(" + whole_index({}) * {}", slot_text(transfer.row), transfer.pitch);
  if (transfer.column != ir::kNoSlot) start += fmt::format(" + whole_index({})", slot_text(transfer.column));
  const std::string is_on = transfer.mask == ir::kNoSlot ? "true" : slot_text(transfer.mask) + " < 0";
  text_.line("if (share.first < share.step) {{");
  text_.line("using Entries = Grid<{}, {}, {}, {}>;", grid.rows, grid.columns, grid.row_step, grid.column_step);
  text_.line("Entries::{}(share, Entries::at({}, {}, {}), {});", routine, table_text(transfer.table), start, is_on,
             operands);
  text_.line("}}");
}

}  // namespace dynjit::cuda
