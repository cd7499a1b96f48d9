// Turns the statements of one function into instructions.
#pragma once

#include "emulator/ptx/builder.hpp"

namespace dynjit::emulator {

struct Symbol {
  enum class Kind : std::uint8_t {
    row,       ///< A register.
    family,    ///< Registers declared as NAME<value>.
    words,     ///< A parameter of a call, kept in `value` narrow registers from `operand` on.
    variable,  ///< At the address `value` of its space.
    function,  ///< Number `value`.
  };
  Kind kind = Kind::row;
  bool wide = false;
  Space space = Space::generic;
  Operand operand;
  std::uint64_t value = 0;
};

/// What the functions of a module share while it is read.
class ModuleScope {
 public:
  explicit ModuleScope(Program& program);

  Program& program() { return program_; }
  void open() { scopes_.emplace_back(); }
  void close() { scopes_.pop_back(); }
  void declare(std::string_view name, const Symbol& symbol) { scopes_.back()[name] = symbol; }
  const Symbol* find(std::string_view name) const;
  /// Gives a member of a family its register when it is first named.
  Symbol resolve(std::string_view name, FunctionBuilder& builder);

  Operand constant(std::uint64_t bits, bool wide);
  Pages constant_rows() const;

 private:
  Program& program_;
  std::vector<std::unordered_map<std::string_view, Symbol>> scopes_;
  std::array<std::unordered_map<std::uint64_t, Operand>, 2> constants_;
  std::uint32_t constant_bytes_ = kWideRow;
};

struct Argument {
  std::vector<std::string_view> words;  ///< One, or those of a list.
  std::int64_t displacement = 0;
};

struct Statement {
  std::string_view guard;
  bool guard_negated = false;
  std::string_view opcode;
  std::vector<Argument> arguments;
  std::uint32_t line = 0;
};

class Decoder {
 public:
  explicit Decoder(ModuleScope& scope) : scope_(scope) {}

  void declare_register(std::string_view name, bool wide);
  /// A parameter or result of a call, on either side of it.
  void declare_words(std::string_view name, std::uint64_t bytes);
  void declare_targets(std::string_view name, const std::vector<std::string_view>& labels);

  void begin(const std::vector<std::string_view>& parameters);
  void place(std::string_view label) { builder_.place(label); }
  void decode(const Statement& statement);
  void finish(const std::vector<std::string_view>& results, Function& function);

 private:
  struct Value {
    Operand operand;
    bool wide = false;
  };
  struct Transfer;

  void emit(Instruction instruction);
  void compute(std::string_view opcode, Operand result, std::initializer_list<Operand> sources);
  Operand narrow(std::uint64_t bits) { return scope_.constant(bits, false); }
  std::uint64_t address_of(const Symbol& variable);
  Operand source(std::string_view word, bool wide, std::int64_t displacement = 0);
  Value destination(std::string_view word);
  /// Where an instruction puts a result that `extend` then takes to its register, which may be wider.
  Operand staging(Value target, bool wide);
  void extend(Value target, Operand staged, bool is_signed);
  void pass(const std::vector<std::string_view>& names, bool outward);

  bool decode_control(const Statement& statement, std::string_view stem);
  void decode_async_copy(const Statement& statement);
  void decode_call(const Statement& statement);
  void decode_operation(const Statement& statement);
  void decode_packing(const Statement& statement);
  void decode_address_conversion(const Statement& statement);
  void decode_transfer(const Statement& statement, bool is_store);
  void transfer_words(const Transfer& transfer, const Symbol& words, std::uint64_t offset, Operand value);

  ModuleScope& scope_;
  FunctionBuilder builder_;
  std::unordered_map<std::string_view, std::vector<std::uint32_t>> target_lists_;
  std::vector<std::uint32_t> variables_;
  Operand guard_;
  bool guard_negated_ = false;
  std::uint32_t line_ = 0;
};

}  // namespace dynjit::emulator
