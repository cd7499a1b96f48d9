// The grammar of a PTX module: its directives, variables and functions.
#include <algorithm>
#include <cstdlib>
#include <set>

#include "emulator/failure.hpp"
#include "emulator/ptx/decoder.hpp"
#include "emulator/ptx/lexer.hpp"

namespace dynjit::emulator {
namespace {

constexpr int kMostThreads = 1024;

struct Declaration {
  std::string_view name;
  std::uint64_t alignment = 0;
  std::uint64_t element_bytes = 0;
  std::uint64_t bytes = 0;  ///< 0 for an array with no size.
};

/// Sums what a kernel and everything it calls need.
class Needs {
 public:
  Needs(const Program& program, Function& kernel) : program_(program) {
    kernel.stack_bytes = stack_of(kernel);
    variables_.erase(0);  // Dynamic shared memory.
    for (const std::uint32_t index : variables_) {
      const Region& variable = *program.scratch[index];
      (variable.space == Space::shared ? kernel.static_shared_bytes : kernel.local_bytes) += variable.size;
    }
  }

 private:
  std::uint32_t stack_of(const Function& function) {
    if (function.blocks.empty()) unsupported("{} is called but not defined", function.name);
    const auto [known, is_new] = stacks_.try_emplace(&function);
    std::optional<std::uint32_t>& stack = known->second;
    if (stack) return *stack;
    if (!is_new) unsupported("{} is recursive", function.name);
    variables_.insert(function.variables.begin(), function.variables.end());
    std::uint32_t deepest = 0;
    for (const BasicBlock& block : function.blocks) {
      if (block.exit == Exit::call) deepest = std::max(deepest, stack_of(program_.functions[block.callee]));
    }
    return stack.emplace(function.frame_bytes + deepest);
  }

  const Program& program_;
  std::map<const Function*, std::optional<std::uint32_t>> stacks_;
  std::set<std::uint32_t> variables_;
};

class Parser {
 public:
  Parser(std::string_view ptx, AddressSpace& memory, std::uint64_t context)
      : lexer_(ptx), memory_(memory), context_(context) {}

  Program parse() {
    try {
      add_scratch("dynamic shared memory", Space::shared, kMostSharedBytes);
      if (lexer_.peek() != ".version")
        refuse(Fault::bad_image, CUDA_ERROR_INVALID_IMAGE, "this is no cubin and no PTX");
      while (!lexer_.peek().empty()) parse_directive(lexer_.take());
      for (Function& function : program_.functions) {
        if (function.is_kernel) const Needs needs(program_, function);
      }
    } catch (Failure& failure) {
      for (const auto& [name, address] : program_.globals) memory_.remove(address);
      if (failure.finding) failure.finding->message.insert(0, fmt::format("PTX line {}: ", lexer_.line()));
      throw;
    }
    program_.constants = scope_.constant_rows();
    return std::move(program_);
  }

 private:
  /// The number that the digits of a word such as "9.0" or "sm_90a" spell.
  int take_digits() {
    int number = 0;
    for (const char c : lexer_.take().substr(0, 9)) number = c >= '0' && c <= '9' ? 10 * number + (c - '0') : number;
    return number;
  }

  void parse_directive(std::string_view directive) {
    if (directive == ".version") {
      program_.version = take_digits();
    } else if (directive == ".target") {
      program_.target = take_digits();
      lexer_.skip_line();
    } else if (directive == ".address_size") {
      lexer_.expect("64");
    } else if (directive == ".file") {
      lexer_.skip_line();
    } else if (directive == ".section") {
      while (lexer_.take() != "}") continue;
    } else if (directive == ".entry" || directive == ".func") {
      parse_function(directive == ".entry");
    } else if (const std::optional<Space> space = parse_space(directive.substr(1))) {
      parse_variable(*space);
    } else if (directive != ".visible" && directive != ".extern" && directive != ".weak" && directive != ".common") {
      unsupported("the emulator does not know the directive '{}'", directive);
    }
  }

  Declaration parse_declaration() {
    Declaration declaration;
    while (lexer_.peek().starts_with('.')) {
      const std::string_view word = lexer_.take().substr(1);
      if (word == "align") {
        declaration.alignment = lexer_.take_number();
      } else if (word == "ptr") {  // What follows describes the memory pointed to.
        while (lexer_.peek().starts_with('.')) {
          if (lexer_.take() == ".align") lexer_.take_number();
        }
      } else if (declaration.element_bytes = type_bytes(word); declaration.element_bytes == 0) {
        unsupported("the emulator does not know the type '.{}'", word);
      }
    }
    declaration.name = lexer_.take();
    if (declaration.element_bytes == 0) unsupported("'{}' has no type", declaration.name);
    declaration.alignment = std::max(declaration.alignment, declaration.element_bytes);
    declaration.bytes = declaration.element_bytes;
    for (; lexer_.accept("["); lexer_.expect("]")) declaration.bytes *= lexer_.peek() == "]" ? 0 : lexer_.take_number();
    return declaration;
  }

  std::uint64_t add_scratch(std::string name, Space space, std::uint64_t bytes) {
    const std::uint64_t address = program_.scratch.size() * kVariableSpan + kVariableSpan / 2;
    if (bytes > kVariableSpan / 2 || address >> 32 != 0) unsupported("there is no room for {}", name);
    const std::uint64_t capacity = space == Space::local ? (bytes + 3) * kMostThreads : bytes;
    Region& region = *program_.scratch.emplace_back(std::make_unique<Region>(std::move(name), space, capacity));
    region.address = window_of(space) + address;
    region.size = bytes;
    return address;
  }

  std::uint64_t take_initial_value() {
    if (parse_number(lexer_.peek())) return lexer_.take_number();
    const bool generic = lexer_.accept("generic");
    if (generic) lexer_.expect("(");
    const Symbol* symbol = scope_.find(lexer_.take());
    if (symbol == nullptr || symbol->kind != Symbol::Kind::variable) unsupported("an initial value is no variable");
    if (generic) lexer_.expect(")");
    return symbol->value + (lexer_.accept("+") ? lexer_.take_number() : 0);
  }

  std::uint64_t add_global(const Declaration& declaration, Space space) {
    std::vector<std::byte> bytes;
    if (lexer_.accept("=")) {
      const bool is_list = lexer_.accept("{");
      do {
        const std::uint64_t value = take_initial_value();
        for (std::uint64_t i = 0; i < declaration.element_bytes; ++i)
          bytes.push_back(static_cast<std::byte>(value >> 8 * i));
      } while (lexer_.accept(","));
      if (is_list) lexer_.expect("}");
    }
    bytes.resize(std::max<std::uint64_t>(bytes.size(), declaration.bytes));
    Region& region = memory_.add(std::make_unique<Region>(std::string(declaration.name), space, bytes.size()));
    region.context = context_;
    region.in_module = true;
    region.upload(0, bytes);
    program_.globals[region.name] = region.address;
    return region.address;
  }

  void parse_variable(Space space) {
    const Declaration declaration = parse_declaration();
    Symbol symbol{.kind = Symbol::Kind::variable, .space = space};
    if (!has_window(space)) {
      symbol.value = add_global(declaration, space);
    } else if (space == Space::shared && declaration.bytes == 0) {
      symbol.value = program_.scratch.front()->address - window_of(space);
    } else {
      symbol.value = add_scratch(std::string(declaration.name), space, declaration.bytes);
    }
    scope_.declare(declaration.name, symbol);
    lexer_.expect(";");
  }

  std::vector<Declaration> parse_parameters() {
    std::vector<Declaration> parameters;
    if (!lexer_.accept("(")) return parameters;
    while (!lexer_.accept(")")) {
      if (!parameters.empty()) lexer_.expect(",");
      lexer_.expect(".param");
      parameters.push_back(parse_declaration());
    }
    return parameters;
  }

  std::size_t declare_function(std::string_view name) {
    if (const Symbol* known = scope_.find(name); known != nullptr && known->kind == Symbol::Kind::function) {
      return known->value;
    }
    scope_.declare(name, {.kind = Symbol::Kind::function, .value = program_.functions.size()});
    program_.functions.push_back({.name = std::string(name)});
    return program_.functions.size() - 1;
  }

  void parse_attributes(Function& function) {
    while (lexer_.peek().starts_with('.')) {
      const std::string_view attribute = lexer_.take();
      if (attribute == ".maxntid") {
        function.max_threads = lexer_.take_number();
        while (lexer_.accept(",")) function.max_threads *= lexer_.take_number();
      } else if (attribute == ".minnctapersm" || attribute == ".maxnreg") {
        lexer_.take_number();
      } else if (attribute != ".noreturn") {
        unsupported("the emulator does not know the directive '{}'", attribute);
      }
    }
  }

  void lay_out_parameters(const std::vector<Declaration>& parameters, Function& kernel) {
    for (const auto& [name, alignment, element_bytes, bytes] : parameters) {
      const std::uint64_t offset = (kernel.parameter_bytes + alignment - 1) / alignment * alignment;
      kernel.parameters.push_back({static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(bytes)});
      kernel.parameter_bytes = offset + bytes;
      scope_.declare(name, {.kind = Symbol::Kind::variable, .space = Space::parameter, .value = offset});
    }
  }

  void parse_function(bool is_kernel) {
    const std::vector<Declaration> results = parse_parameters();
    Function& function = program_.functions[declare_function(lexer_.take())];
    const std::vector<Declaration> parameters = parse_parameters();
    parse_attributes(function);
    if (lexer_.accept(";")) return;

    scope_.open();
    Decoder decoder(scope_);
    const auto declare_all = [&](const std::vector<Declaration>& declarations) {
      std::vector<std::string_view> names;
      for (const Declaration& declaration : declarations) {
        decoder.declare_words(names.emplace_back(declaration.name), declaration.bytes);
      }
      return names;
    };
    function.is_kernel = is_kernel;
    if (is_kernel) {
      lay_out_parameters(parameters, function);
    } else {
      decoder.begin(declare_all(parameters));
    }
    const std::vector<std::string_view> result_names = declare_all(results);
    lexer_.expect("{");
    parse_scope(decoder);
    decoder.finish(result_names, function);
    scope_.close();
  }

  void parse_registers(Decoder& decoder) {
    const std::string_view type = lexer_.take().substr(1);
    if (type != "pred" && type_bytes(type) == 0) unsupported("the emulator does not know the type '.{}'", type);
    const bool wide = type_bytes(type) == 8;
    do {
      const std::string_view name = lexer_.take();
      if (lexer_.accept("<")) {
        scope_.declare(name, {.kind = Symbol::Kind::family, .wide = wide, .value = lexer_.take_number()});
        lexer_.expect(">");
      } else {
        decoder.declare_register(name, wide);
      }
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  std::vector<std::string_view> parse_list(std::string_view end) {
    std::vector<std::string_view> words;
    while (!lexer_.accept(end)) {
      if (!words.empty()) lexer_.expect(",");
      words.push_back(lexer_.take());
    }
    return words;
  }

  Argument parse_argument() {
    if (lexer_.accept("{")) return {parse_list("}")};
    if (lexer_.accept("(")) return {parse_list(")")};
    const bool is_address = lexer_.accept("[");
    Argument argument{{lexer_.take()}};
    if (lexer_.accept("+") || lexer_.peek().starts_with('-')) argument.displacement = lexer_.take_number();
    if (is_address) lexer_.expect("]");
    return argument;
  }

  void parse_statement(std::string_view first, Decoder& decoder) {
    Statement statement{.opcode = first, .line = lexer_.line()};
    if (first == "@") {
      statement.guard_negated = lexer_.accept("!");
      statement.guard = lexer_.take();
      statement.opcode = lexer_.take();
    }
    statement.arguments.reserve(4);
    while (!lexer_.accept(";")) {
      if (!statement.arguments.empty() && !lexer_.accept(",")) {
        unsupported("the emulator does not know the instruction '{}' in this form", statement.opcode);
      }
      statement.arguments.push_back(parse_argument());
    }
    decoder.decode(statement);
  }

  void parse_scope(Decoder& decoder) {
    for (std::string_view first = lexer_.take(); first != "}"; first = lexer_.take()) {
      if (first == "{") {
        scope_.open();
        parse_scope(decoder);
        scope_.close();
      } else if (first == ".reg") {
        parse_registers(decoder);
      } else if (first == ".param") {
        const Declaration declaration = parse_declaration();
        decoder.declare_words(declaration.name, declaration.bytes);
        lexer_.expect(";");
      } else if (first == ".local" || first == ".shared") {
        parse_variable(first == ".local" ? Space::local : Space::shared);
      } else if (first == ".pragma" || first == ".loc") {
        lexer_.skip_line();
      } else if (!lexer_.accept(":")) {
        parse_statement(first, decoder);
      } else if (lexer_.accept(".branchtargets")) {
        decoder.declare_targets(first, parse_list(";"));
      } else {
        decoder.place(first);
      }
    }
  }

  Lexer lexer_;
  AddressSpace& memory_;
  std::uint64_t context_;
  Program program_;
  ModuleScope scope_{program_};
};

}  // namespace

Program load_program(std::string_view ptx, AddressSpace& memory, std::uint64_t context) {
  return Parser(ptx, memory, context).parse();
}

}  // namespace dynjit::emulator
