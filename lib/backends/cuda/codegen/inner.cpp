#include "backends/cuda/codegen/inner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "ir/trace/random.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit::cuda {
namespace {

using ir::Opcode;

/// A column that rises or falls evenly is computed, not stored.
bool is_affine(const std::vector<int>& column) {
  if (std::find(column.begin(), column.end(), ir::kNoStore) != column.end()) return false;
  for (std::size_t row = 2; row < column.size(); ++row) {
    if (column[row] - column[row - 1] != column[1] - column[0]) return false;
  }
  return true;
}

int largest(const std::vector<int>& column) { return *std::max_element(column.begin(), column.end()); }
bool fits_short(const std::vector<int>& column) { return largest(column) <= std::numeric_limits<short>::max(); }

/// Loads are made a little before they are needed. When registers run short, the one needed last is dropped and read
/// again.
class InnerWriter {
 public:
  InnerWriter(Text& text, const std::string& name, const ir::Listing& listing, const InnerStyle& style)
      : text_(text),
        name_(name),
        listing_(listing),
        style_(style),
        users_(listing.code.size()),
        names_(listing.code.size()),
        reads_(listing.code.size()),
        has_column_(listing.columns.size()) {
    for (ir::NodeId user = listing.code.size(); user-- > 0;) {
      for (const ir::Value operand : listing.code[user].operands()) users_[operand.node()].push_back(user);
    }
  }

  void write_tables() {
    const std::string_view table = listing_.rows <= kFewRows ? "DJ_SHORT_TABLE" : "DJ_TABLE";
    for (std::size_t c = 0; c < listing_.columns.size(); ++c) {
      const std::vector<int>& column = listing_.columns[c];
      if (is_affine(column)) continue;
      text_.line("{} {} {}_c{}[] = {{{}}};", table, fits_short(column) ? "short" : "int", name_, c,
                 joined(column, ","));
    }
    if (listing_.numbers.empty()) return;
    text_.line("{} real {}_numbers[][{}] = {{", table, name_, listing_.numbers.size());
    for (int row = 0; row < listing_.rows; ++row) {
      std::vector<std::string> literals;
      literals.reserve(listing_.numbers.size());
      for (const std::vector<double>& by_row : listing_.numbers) literals.push_back(literal(by_row[row], style_.dtype));
      text_.line("{{{}}},", joined(literals));
    }
    text_.line("}};");
  }

  void write_body() {
    // The rest are left for addresses and for the assembler's own ordering.
    const int budget = style_.registers / 2 / (style_.dtype == Dtype::f32 ? 1 : 2);
    // Shared memory takes about 30 cycles to answer, and the assembler moves no load above a store that might be to
    // the same address. So loads lead by as many instructions as the registers can afford.
    const std::size_t lead = style_.loads_first ? listing_.code.size() : budget * 2 / 5;
    ir::NodeId loaded = 0;  // The instructions before this one have their loads made.
    for (ir::NodeId id = 0; id < listing_.code.size(); ++id) {
      for (; loaded < listing_.code.size() && loaded - id <= lead; ++loaded) load_operands(loaded);
      if (id == 0 && style_.loads_first) text_.line("DJ_KEEP_LOADS_HERE();");
      const ir::Instruction& instruction = listing_.code[id];
      if (instruction.op == Opcode::constant) names_[id] = literal(instruction.constant, style_.dtype);
      if (instruction.is_source()) continue;
      std::array<std::string, 3> operands;
      for (std::size_t i = 0; i < instruction.operands().size(); ++i) operands[i] = use(instruction.arguments[i]);
      if (instruction.op == Opcode::store) {
        write_store(instruction.place, operands[0]);
      } else {
        text_.line("const real {} = {};", names_[id] = fmt::format("v{}", id), expression(instruction, operands));
        computed_alive_ += users_[id].empty() ? 0 : 1;
      }
      while (!held_loads_.empty() && held_loads_.rbegin()->first >= loaded &&
             computed_alive_ + std::ssize(held_loads_) > budget) {
        names_[held_loads_.extract(std::prev(held_loads_.end())).value().second].clear();
      }
    }
  }

 private:
  std::string expression(const ir::Instruction& instruction, const std::array<std::string, 3>& x) const {
    const std::string_view suffix = style_.dtype == Dtype::f32 ? "f" : "";
    switch (instruction.op) {
      case Opcode::sqrt:
        return fmt::format("sqrt{}({})", suffix, x[0]);
      case Opcode::add:
        return x[1].starts_with('-') ? fmt::format("{} - {}", x[0], x[1].substr(1))
                                     : fmt::format("{} + {}", x[0], x[1]);
      case Opcode::mul:
        return fmt::format("{} * {}", x[0], x[1]);
      case Opcode::div:
        return is_unit(instruction.arguments[0]) ? fmt::format("{} * reciprocal({})", x[0], x[1])
                                                 : fmt::format("{} / {}", x[0], x[1]);
      case Opcode::fma:
        return fmt::format("DJ_FMA{}({}, {}, {})", style_.dtype == Dtype::f32 ? 32 : 64, x[0], x[1], x[2]);
      case Opcode::select:
        return fmt::format("{} < 0 ? {} : {}", x[0], x[1], x[2]);
      case Opcode::choose:
        return fmt::format("{} != 0 ? {} : {}", x[0], x[1], x[2]);
      case Opcode::lesser:
        return fmt::format("{0} < {1} ? {0} : {1}", x[0], x[1]);
      case Opcode::greater:
        return fmt::format("{0} > {1} ? {0} : {1}", x[0], x[1]);
      case Opcode::less:
        return fmt::format("real({} < {})", x[0], x[1]);
      case Opcode::less_equal:
        return fmt::format("real({} <= {})", x[0], x[1]);
      case Opcode::equal:
        return fmt::format("real({} == {})", x[0], x[1]);
      case Opcode::abs:
        return fmt::format("fabs{}({})", suffix, x[0]);
      case Opcode::floor:
        return fmt::format("floor{}({})", suffix, x[0]);
      case Opcode::sign_bit:
        return fmt::format("sign_bit({})", x[0]);
      case Opcode::bit_or:
        return fmt::format("from_bits(bits_of({}) | bits_of({}))", x[0], x[1]);
      case Opcode::to_exponent:
        return fmt::format("from_bits(bits_of({}) << kFractionBits)", x[0]);
      case Opcode::from_exponent:
        return fmt::format("from_exponent({})", x[0]);
      case Opcode::to_word:
        return fmt::format("to_word({})", x[0]);
      case Opcode::add_words:
        return fmt::format("holding(word_in({}) + word_in({}))", x[0], x[1]);
      case Opcode::scramble:
        return fmt::format("scramble({}, {}, {:#x}u, {:#x}u)", x[0], ir::kScrambleShift, ir::kScrambleFirst,
                           ir::kScrambleSecond);
      case Opcode::from_word:
        return fmt::format("from_word({}, {})", x[0], ir::kRandomBits);
      case Opcode::constant:
      case Opcode::load:
      case Opcode::store:
        break;
    }
    fail(Code::internal, "only arithmetic has an expression");
  }

  bool is_unit(ir::Value value) const { return std::abs(listing_.code[value.node()].constant) == 1; }

  void load_operands(ir::NodeId user) {
    for (const ir::Value operand : listing_.code[user].operands()) {
      const ir::NodeId id = operand.node();
      if (listing_.code[id].op != Opcode::load || !names_[id].empty()) continue;
      write_load(id, listing_.code[id].place);
      held_loads_.emplace(users_[id].back(), id);
    }
  }

  std::string use(ir::Value value) {
    const ir::NodeId id = value.node();
    const ir::Instruction& source = listing_.code[id];
    std::vector<ir::NodeId>& users = users_[id];
    if (source.op == Opcode::load) held_loads_.erase({users.back(), id});
    users.pop_back();
    if (source.op == Opcode::load) {
      if (!users.empty()) held_loads_.emplace(users.back(), id);
    } else if (source.op != Opcode::constant && users.empty()) {
      --computed_alive_;
    }
    return value.negated() ? "-" + names_[id] : names_[id];
  }

  void write_load(ir::NodeId id, ir::Place place) {
    const std::string from = location(place, "DJ_INPUT(in");
    const int earlier = reads_[id]++;
    names_[id] = earlier == 0 ? fmt::format("v{}", id) : fmt::format("v{}_{}", id, earlier);
    text_.line("const real {} = {};", names_[id],
               earlier == 0 || place.array == ir::Place::kNumbers ? from : "DJ_AGAIN(" + from + ")");
  }

  void write_store(ir::Place place, const std::string& value) {
    const std::string to = location(place, "DJ_OUTPUT(out");
    const bool has_gaps =
        place.column != ir::Place::kFixed && std::ranges::count(listing_.columns[place.column], ir::kNoStore) > 0;
    text_.line("{}{} = {};", has_gaps ? fmt::format("if (c{} >= 0) ", place.column) : "", to, value);
  }

  std::string location(ir::Place place, std::string_view array_macro) {
    if (place.array == ir::Place::kNumbers) return fmt::format("{}_numbers[row][{}]", name_, place.offset);
    std::string index = std::to_string(place.offset);
    if (place.column != ir::Place::kFixed) {
      read_column(place.column);
      index += fmt::format(" + c{}", place.column);
    }
    if (place.is_in_array()) return fmt::format("{}_{}, {})", array_macro, place.array, index);
    if (style_.is_ahead) return fmt::format("arena[({}) * kWarpSize]", index);
    if (place.column == ir::Place::kFixed) return fmt::format("DJ_SLOT({})", index);
    return fmt::format("DJ_SLOT_AT({}, {}, {})", index, place.offset,
                       place.offset + largest(listing_.columns[place.column]));
  }

  void read_column(int c) {
    if (has_column_[c]) return;
    has_column_[c] = true;
    const std::vector<int>& column = listing_.columns[c];
    if (!is_affine(column)) return text_.line("const int c{0} = {1}_c{0}[row];", c, name_);
    text_.line("const int c{} = {} + row * {};", c, column[0], column.size() > 1 ? column[1] - column[0] : 0);
  }

  Text& text_;
  const std::string& name_;
  const ir::Listing& listing_;
  const InnerStyle& style_;
  std::vector<std::vector<ir::NodeId>> users_;  ///< By value, those still to come, the next last.
  std::vector<std::string> names_;              ///< By value; empty for a load that is not held.
  std::vector<int> reads_;
  std::vector<bool> has_column_;
  std::set<std::pair<ir::NodeId, ir::NodeId>> held_loads_;  ///< With their next users.
  int computed_alive_ = 0;
};

}  // namespace

std::string literal(double number, Dtype dtype) {
  // NVRTC has no name for these that a table's initialiser could use.
  if (std::isnan(number)) return fmt::format("({0} / {0})", literal(0, dtype));
  if (std::isinf(number)) return fmt::format("({} / {})", literal(number < 0 ? -1 : 1, dtype), literal(0, dtype));
  std::string digits = dtype == Dtype::f32 ? fmt::format("{}", static_cast<float>(number)) : fmt::format("{}", number);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  if (dtype == Dtype::f32) digits += 'f';
  return number < 0 ? "(" + digits + ")" : digits;
}

std::string write_inner(Text& text, const std::string& name, const ir::Listing& listing, const InnerStyle& style) {
  std::set<std::pair<bool, int>> rows;
  for (const ir::Instruction& instruction : listing.code) {
    if (instruction.touches_memory() && instruction.place.is_in_array()) {
      rows.emplace(instruction.op == Opcode::store, instruction.place.array);
    }
  }
  std::string parameters = style.is_ahead ? "real* arena" : "Arena arena", arguments = "arena";
  for (const auto& [is_output, array] : rows) {
    parameters += fmt::format(", {}_{}", is_output ? "OutputRow out" : "InputRow in", array);
    arguments += fmt::format(", {}_{}", is_output ? "out" : "in", array);
  }
  if (listing.is_loop()) parameters += ", int row", arguments += ", row";

  // Compile time and register pressure grow faster than a function does, so big listings stay apart.
  constexpr int kAlwaysInlined = 48;
  const bool inlined = style.may_inline || listing.length() <= kAlwaysInlined;
  InnerWriter writer(text, name, listing, style);
  writer.write_tables();
  text.line("static __device__ {} void {}({}) {{", inlined ? "__forceinline__" : "__noinline__", name, parameters);
  text.line("DJ_ASSUME_GLOBAL(arena);");
  for (const auto& [is_output, array] : rows) text.line("DJ_ASSUME_GLOBAL({}_{});", is_output ? "out" : "in", array);
  writer.write_body();
  text.line("}}");
  text.line("");
  return fmt::format("{}({});", name, arguments);
}

int most_alive(const ir::Listing& listing) {
  std::vector<bool> alive(listing.code.size());
  int count = 0, most = 0;
  for (std::size_t id = listing.code.size(); id-- > 0;) {
    if (alive[id]) --count;
    for (const ir::Value operand : listing.code[id].operands()) {
      if (listing.code[operand.node()].is_source() || alive[operand.node()]) continue;
      alive[operand.node()] = true;
      most = std::max(most, ++count);
    }
  }
  return most;
}

std::size_t table_bytes(const ir::Listing& listing, Dtype dtype) {
  std::size_t bytes = listing.numbers.size() * listing.rows * (dtype == Dtype::f32 ? sizeof(float) : sizeof(double));
  for (const std::vector<int>& column : listing.columns) {
    if (!is_affine(column)) bytes += column.size() * (fits_short(column) ? sizeof(short) : sizeof(int));
  }
  return bytes;
}

}  // namespace dynjit::cuda
