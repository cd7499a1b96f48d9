#include "emulator/ptx/decoder.hpp"

#include <algorithm>

#include "emulator/ptx/execution.hpp"
#include "emulator/ptx/lexer.hpp"

namespace dynjit::emulator {
namespace {

constexpr std::string_view kEndLabel = "the end";

void run_trap(Execution&, const Instruction&, Mask) { refuse(Fault::trap, CUDA_ERROR_LAUNCH_FAILED, "trap"); }

void run_warp_barrier(Execution& execution, const Instruction& instruction, Mask mask) {
  const Mask members = execution.row<Mask>(instruction.operands[0])[std::countr_zero(mask)] & execution.warp_lanes;
  if (members != mask) {
    refuse(Fault::divergent_barrier, CUDA_ERROR_LAUNCH_FAILED, "lanes {:#010x} reach a warp barrier of lanes {:#010x}",
           mask, members);
  }
  if (mask == execution.warp_lanes) execution.times.now = execution.memory->tick();
}

void run_async_copy(Execution& execution, const Instruction& instruction, Mask mask) {
  execution.in_flight->start_copy(execution, instruction, mask);
}

void run_wait_for_copies(Execution& execution, const Instruction&, Mask mask) {
  execution.in_flight->wait_for_copies(execution, mask);
}

[[noreturn]] void unknown(const Statement& statement) {
  unsupported("the emulator does not know the instruction '{}' in this form", statement.opcode);
}

void require_arguments(const Statement& statement, std::size_t count) {
  if (statement.arguments.size() != count) unknown(statement);
}

std::string_view word_at(const Statement& statement, std::size_t index) {
  if (index >= statement.arguments.size() || statement.arguments[index].words.size() != 1) unknown(statement);
  return statement.arguments[index].words[0];
}

/// Removes the first of the parts that dots divide, and returns it.
std::string_view take_part(std::string_view& opcode) {
  const std::string_view part = opcode.substr(0, opcode.find('.'));
  opcode.remove_prefix(std::min(part.size() + 1, opcode.size()));
  return part;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace

ModuleScope::ModuleScope(Program& program) : program_(program) {
  open();
  for (std::uint32_t index = 0; index < kSpecialRegisters.size(); ++index) {
    declare(kSpecialRegisters[index], {.operand = {Bank::warp, index * kNarrowRow}});
  }
  declare("WARP_SZ", {.operand = constant(kLanes, false)});
}

const Symbol* ModuleScope::find(std::string_view name) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->find(name); found != scope->end()) return &found->second;
  }
  return nullptr;
}

Symbol ModuleScope::resolve(std::string_view name, FunctionBuilder& builder) {
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->find(name); found != scope->end()) return found->second;
    const auto family = scope->find(name.substr(0, digits));
    if (family == scope->end() || family->second.kind != Symbol::Kind::family) continue;
    if (parse_number(name.substr(digits)) >= family->second.value) continue;
    const bool wide = family->second.wide;
    return (*scope)[name] = {.wide = wide, .operand = builder.new_register(wide)};
  }
  unsupported("'{}' is not declared, or is a special register that the emulator does not know", name);
}

Operand ModuleScope::constant(std::uint64_t bits, bool wide) {
  const auto [entry, is_new] =
      constants_[wide].try_emplace(wide ? bits : bits & 0xffffffff, Bank::constants, constant_bytes_);
  if (is_new) constant_bytes_ += wide ? kWideRow : kNarrowRow;
  return entry->second;
}

Pages ModuleScope::constant_rows() const {
  Pages rows(constant_bytes_);
  for (const auto& [bits, row] : constants_[0])
    std::fill_n(rows.data<std::uint32_t>() + row.offset() / 4, kLanes, bits);
  for (const auto& [bits, row] : constants_[1])
    std::fill_n(rows.data<std::uint64_t>() + row.offset() / 8, kLanes, bits);
  return rows;
}

/// The modifiers of a load or store.
struct Decoder::Transfer {
  bool is_store = false;
  Space space = Space::generic;
  int bytes = 0;
  int elements = 1;
  bool is_signed = false;
  bool read_only = false;

  Transfer(const Statement& statement, bool is_store) : is_store(is_store) {
    std::string_view rest = statement.opcode;
    for (take_part(rest); !rest.empty();) {
      const std::string_view part = take_part(rest);
      if (const std::optional<Space> named = parse_space(part)) {
        space = *named;
      } else if (part == "v2" || part == "v4") {
        elements = part[1] - '0';
      } else if (part == "nc") {
        read_only = true;
      } else if (rest.empty()) {
        bytes = type_bytes(part);
        is_signed = part.starts_with('s');
      } else if (!is_one_of(part, {"volatile", "weak", "ca", "cg", "cs", "lu", "cv", "wb", "wt"})) {
        unknown(statement);
      }
    }
    if (bytes == 0) unknown(statement);
  }
};

void Decoder::declare_register(std::string_view name, bool wide) {
  scope_.declare(name, {.wide = wide, .operand = builder_.new_register(wide)});
}

void Decoder::declare_words(std::string_view name, std::uint64_t bytes) {
  const Symbol symbol{.kind = Symbol::Kind::words, .operand = builder_.new_register(false), .value = (bytes + 3) / 4};
  for (std::uint64_t word = 1; word < symbol.value; ++word) builder_.new_register(false);
  scope_.declare(name, symbol);
}

void Decoder::declare_targets(std::string_view name, const std::vector<std::string_view>& labels) {
  for (const std::string_view label : labels) target_lists_[name].push_back(builder_.label(label));
}

void Decoder::begin(const std::vector<std::string_view>& parameters) { pass(parameters, false); }

void Decoder::finish(const std::vector<std::string_view>& results, Function& function) {
  guard_ = {};
  builder_.place(kEndLabel);
  pass(results, true);
  builder_.finish(function);
  function.variables = std::move(variables_);
}

void Decoder::emit(Instruction instruction) {
  instruction.guard = guard_;
  instruction.guard_negated = guard_negated_;
  instruction.line = line_;
  builder_.emit(instruction);
}

void Decoder::compute(std::string_view opcode, Operand result, std::initializer_list<Operand> sources) {
  Instruction instruction{.run = find_operation(opcode)->run, .operands = {result}, .results = 1};
  std::ranges::copy(sources, instruction.operands.begin() + 1);
  emit(instruction);
}

std::uint64_t Decoder::address_of(const Symbol& variable) {
  if (variable.space == Space::shared || variable.space == Space::local) {
    variables_.push_back(variable.value / kVariableSpan);
  }
  return variable.value;
}

Operand Decoder::source(std::string_view word, bool wide, std::int64_t displacement) {
  if (const std::optional<std::uint64_t> number = parse_number(word)) return scope_.constant(*number, wide);
  const Symbol symbol = scope_.resolve(word, builder_);
  if (symbol.kind == Symbol::Kind::variable && (wide || has_window(symbol.space))) {
    return scope_.constant(address_of(symbol) + displacement, wide);
  }
  if (symbol.kind != Symbol::Kind::row || (wide && !symbol.wide) || displacement != 0) {
    unsupported("the emulator cannot use '{}' as a value of this width", word);
  }
  if (wide == symbol.wide) return symbol.operand;
  const Operand low = builder_.new_register(false);
  compute("cvt.u32.u64", low, {symbol.operand});
  return low;
}

Decoder::Value Decoder::destination(std::string_view word) {
  if (word == "_") return {builder_.new_register(true), true};
  const Symbol symbol = scope_.resolve(word, builder_);
  if (symbol.kind != Symbol::Kind::row || symbol.operand.bank() != Bank::frame)
    unsupported("'{}' is no register", word);
  return {symbol.operand, symbol.wide};
}

Operand Decoder::staging(Value target, bool wide) {
  if (wide && !target.wide) unsupported("a register is too narrow for its result");
  return wide == target.wide ? target.operand : builder_.new_register(false);
}

void Decoder::extend(Value target, Operand staged, bool is_signed) {
  if (staged.offset() == target.operand.offset()) return;
  compute(is_signed ? "cvt.s64.s32" : "cvt.u64.u32", target.operand, {staged});
}

/// Arguments and results cross a call in the warp's own rows.
void Decoder::pass(const std::vector<std::string_view>& names, bool outward) {
  std::uint32_t passed = 0;
  for (const std::string_view name : names) {
    const Symbol symbol = scope_.resolve(name, builder_);
    if (symbol.kind != Symbol::Kind::words) unsupported("'{}' is passed in a call but is no parameter", name);
    for (std::uint32_t word = 0; word < symbol.value; ++word) {
      const Operand own(Bank::frame, symbol.operand.offset() + word);
      const Operand shared(Bank::warp, (kFirstArgumentRow + passed++) * kNarrowRow);
      compute("mov.b32", outward ? shared : own, {outward ? own : shared});
    }
  }
  scope_.program().argument_words = std::max(scope_.program().argument_words, passed);
}

void Decoder::decode(const Statement& statement) {
  builder_.count();
  line_ = statement.line;
  guard_ = {};
  if (!statement.guard.empty()) guard_ = source(statement.guard, false);
  guard_negated_ = statement.guard_negated;

  const std::string_view stem = statement.opcode.substr(0, statement.opcode.find('.'));
  const auto is_list = [](const Argument& argument) { return argument.words.size() > 1; };
  if (stem == "ld" || stem == "ldu" || stem == "st") {
    decode_transfer(statement, stem == "st");
  } else if (stem == "cp") {
    decode_async_copy(statement);
  } else if (stem == "cvta") {
    decode_address_conversion(statement);
  } else if (stem == "mov" && std::ranges::any_of(statement.arguments, is_list)) {
    decode_packing(statement);
  } else if (!decode_control(statement, stem)) {
    decode_operation(statement);
  }
}

bool Decoder::decode_control(const Statement& statement, std::string_view stem) {
  if (stem == "bra" || stem == "ret") {
    builder_.close({.exit = Exit::branch,
                    .selector_negated = guard_negated_,
                    .selector = guard_,
                    .targets = {builder_.label(stem == "bra" ? word_at(statement, 0) : kEndLabel)},
                    .line = line_});
  } else if (stem == "trap") {
    emit({.run = run_trap});
    // The lanes that go on need not wait for these, so no path leads from here to the end.
    if (!guard_) builder_.close({.exit = Exit::indexed_branch, .line = line_});
  } else if (statement.opcode == "bar.warp.sync") {
    emit({.run = run_warp_barrier, .operands = {source(word_at(statement, 0), false)}});
  } else if (guard_ && is_one_of(stem, {"call", "brx", "bar", "barrier"})) {
    unknown(statement);
  } else if (stem == "call") {
    decode_call(statement);
  } else if (stem == "brx") {
    const auto targets = target_lists_.find(word_at(statement, 1));
    if (targets == target_lists_.end()) unknown(statement);
    const Operand index = source(word_at(statement, 0), false);
    builder_.close({.exit = Exit::indexed_branch, .selector = index, .targets = targets->second, .line = line_});
  } else if (is_one_of(statement.opcode, {"bar.sync", "bar.cta.sync", "barrier.sync", "barrier.sync.aligned",
                                          "barrier.cta.sync", "barrier.cta.sync.aligned"})) {
    require_arguments(statement, 1);
    builder_.close({.exit = Exit::barrier, .line = line_});
  } else if (is_one_of(statement.opcode,
                       {"bar.red.or.pred", "bar.cta.red.or.pred", "barrier.red.or.pred", "barrier.red.or.aligned.pred",
                        "barrier.cta.red.or.pred", "barrier.cta.red.or.aligned.pred"})) {
    require_arguments(statement, 3);
    builder_.close({.exit = Exit::barrier, .selector = source(word_at(statement, 2), false), .line = line_});
    compute("mov.pred", destination(word_at(statement, 0)).operand, {{Bank::warp, kVoteRow * kNarrowRow}});
  } else {
    return false;
  }
  return true;
}

void Decoder::decode_async_copy(const Statement& statement) {
  if (statement.opcode == "cp.async.wait_all") return emit({.run = run_wait_for_copies});
  require_arguments(statement, 3);
  const std::uint64_t bytes = parse_number(word_at(statement, 2)).value_or(0);
  if (statement.opcode != "cp.async.ca.shared.global" || (bytes != 4 && bytes != 8)) unknown(statement);
  const auto address = [&](std::size_t index, bool wide) {
    const Operand sum = builder_.new_register(wide);
    compute(wide ? "add.u64" : "add.u32", sum,
            {source(word_at(statement, index), wide), scope_.constant(statement.arguments[index].displacement, wide)});
    return sum;
  };
  emit({.run = run_async_copy,
        .operands = {address(0, false), address(1, true)},
        .elements = static_cast<std::uint8_t>(bytes)});
}

void Decoder::decode_call(const Statement& statement) {
  const auto callee_at = [&](std::size_t index) -> const Symbol* {
    if (index >= statement.arguments.size() || statement.arguments[index].words.size() != 1) return nullptr;
    const Symbol* symbol = scope_.find(statement.arguments[index].words[0]);
    return symbol != nullptr && symbol->kind == Symbol::Kind::function ? symbol : nullptr;
  };
  const std::size_t position = callee_at(0) != nullptr ? 0 : 1;
  const Symbol* callee = callee_at(position);
  if (callee == nullptr) unsupported("the emulator makes no indirect calls");
  if (position + 1 < statement.arguments.size()) pass(statement.arguments[position + 1].words, true);
  builder_.close({.exit = Exit::call, .callee = static_cast<std::uint32_t>(callee->value), .line = line_});
  if (position == 1) pass(statement.arguments[0].words, false);
}

void Decoder::decode_operation(const Statement& statement) {
  const Operation* operation = find_operation(statement.opcode);
  if (operation == nullptr) unknown(statement);
  require_arguments(statement, operation->arity + 1);
  Instruction instruction{.run = operation->run, .results = 1};
  std::string_view modifiers = statement.opcode;
  instruction.is_arithmetic = is_one_of(take_part(modifiers), {"add", "sub", "mul", "fma", "div", "rcp", "sqrt"}) &&
                              (modifiers.ends_with("f32") || modifiers.ends_with("f64"));
  for (int i = 1; i <= operation->arity; ++i) {
    instruction.operands[i] =
        source(word_at(statement, i), operation->wide_source[i - 1], statement.arguments[i].displacement);
  }
  const Value target = destination(word_at(statement, 0));
  instruction.operands[0] = staging(target, operation->wide_result);
  emit(instruction);
  extend(target, instruction.operands[0], operation->signed_result);
}

void Decoder::decode_packing(const Statement& statement) {
  require_arguments(statement, 2);
  const bool wide = statement.opcode == "mov.b64";
  const bool packs = statement.arguments[1].words.size() > 1;
  const std::vector<std::string_view>& halves = statement.arguments[packs].words;
  if ((!wide && statement.opcode != "mov.b32") || halves.size() != 2) unknown(statement);
  const std::string_view whole = word_at(statement, !packs);
  const auto compute_into = [&](std::string_view word, std::string_view part, std::initializer_list<Operand> sources) {
    const Value target = destination(word);
    const Operand staged = staging(target, packs && wide);
    compute(fmt::format("mov {}.{}", part, wide ? "b64" : "b32"), staged, sources);
    extend(target, staged, false);
  };
  if (packs) return compute_into(whole, "join", {source(halves[0], false), source(halves[1], false)});
  compute_into(halves[0], "low", {source(whole, wide)});
  compute_into(halves[1], "high", {source(whole, wide)});
}

void Decoder::decode_address_conversion(const Statement& statement) {
  const bool from_generic = statement.opcode.starts_with("cvta.to.");
  std::string_view rest = statement.opcode.substr(from_generic ? 7 : 4);
  take_part(rest);
  const std::optional<Space> space = parse_space(take_part(rest));
  if (!space || rest != "u64") unknown(statement);
  const Operand address = source(word_at(statement, 1), true, statement.arguments.back().displacement);
  compute(from_generic ? "sub.u64" : "add.u64", staging(destination(word_at(statement, 0)), true),
          {address, scope_.constant(window_of(*space), true)});
}

void Decoder::transfer_words(const Transfer& transfer, const Symbol& words, std::uint64_t offset, Operand value) {
  if (offset % transfer.bytes != 0 || offset / 4 >= words.value || offset + transfer.bytes > 4 * words.value) {
    unsupported("an access is outside its parameter, or misaligned");
  }
  const Operand word(Bank::frame, words.operand.offset() + offset / 4);
  const Operand next(Bank::frame, word.offset() + 1);
  if (transfer.bytes == 8) {
    if (!transfer.is_store) return compute("mov join.b64", value, {word, next});
    compute("mov low.b64", word, {value});
    compute("mov high.b64", next, {value});
  } else if (transfer.bytes == 4) {
    compute("mov.b32", transfer.is_store ? word : value, {transfer.is_store ? value : word});
  } else if (transfer.is_store) {
    compute("bfi.b32", word, {value, word, narrow(offset % 4 * 8), narrow(transfer.bytes * 8)});
  } else {
    compute(transfer.is_signed ? "bfe.s32" : "bfe.u32", value,
            {word, narrow(offset % 4 * 8), narrow(transfer.bytes * 8)});
  }
}

void Decoder::decode_transfer(const Statement& statement, bool is_store) {
  require_arguments(statement, 2);
  const Transfer transfer(statement, is_store);
  const std::vector<std::string_view>& values = statement.arguments[is_store].words;
  if (std::ssize(values) != transfer.elements) unknown(statement);

  Instruction instruction{
      .run = is_store ? store_handler(transfer.bytes) : load_handler(transfer.bytes, transfer.is_signed),
      .displacement = statement.arguments[!is_store].displacement,
      .space = transfer.space,
      .results = static_cast<std::uint8_t>(is_store ? 0 : transfer.elements),
      .elements = static_cast<std::uint8_t>(transfer.elements),
      .read_only = transfer.read_only};
  std::array<Value, 4> targets;
  for (int i = 0; i < transfer.elements; ++i) {
    if (!is_store) targets[i] = destination(values[i]);
    instruction.operands[i] =
        is_store ? source(values[i], transfer.bytes == 8) : staging(targets[i], transfer.bytes == 8);
  }

  const std::string_view base_word = word_at(statement, !is_store);
  const std::optional<std::uint64_t> number = parse_number(base_word);
  const Symbol base =
      number ? Symbol{.kind = Symbol::Kind::variable, .value = *number} : scope_.resolve(base_word, builder_);
  if (base.kind == Symbol::Kind::words) {
    for (int i = 0; i < transfer.elements; ++i) {
      transfer_words(transfer, base, instruction.displacement + i * transfer.bytes, instruction.operands[i]);
    }
  } else {
    if (base.kind == Symbol::Kind::variable) {
      instruction.displacement += address_of(base) + (transfer.space == Space::generic ? window_of(base.space) : 0);
    } else {
      instruction.operands.back() = source(base_word, base.wide);
      instruction.wide_address = base.wide;
    }
    emit(instruction);
  }
  for (int i = 0; i < instruction.results; ++i) extend(targets[i], instruction.operands[i], transfer.is_signed);
}

}  // namespace dynjit::emulator
