// A PTX module, decoded for running.
#pragma once

#include <array>
#include <vector>

#include "emulator/ptx/memory.hpp"

namespace dynjit::emulator {

inline constexpr int kLanes = 32;
using Mask = std::uint32_t;
inline constexpr Mask kAllLanes = ~Mask{0};

/// A value for each lane. Predicates and types of up to 32 bits take a narrow row, whose spare bits mean nothing.
inline constexpr std::uint32_t kNarrowRow = 4 * kLanes;
inline constexpr std::uint32_t kWideRow = 8 * kLanes;

/// The module's immediates; the running function's registers; the warp's special registers, vote and call arguments.
enum class Bank : std::uint32_t { constants, frame, warp };

inline constexpr std::array<std::string_view, 13> kSpecialRegisters = {
    "%tid.x",   "%tid.y",   "%tid.z",    "%ntid.x",   "%ntid.y",   "%ntid.z", "%ctaid.x",
    "%ctaid.y", "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%laneid"};

/// Where a row is. The default is a row of zeros.
class Operand {
 public:
  Operand() = default;
  Operand(Bank bank, std::uint32_t offset) : bits_(offset << 2 | static_cast<std::uint32_t>(bank)) {}

  Bank bank() const { return static_cast<Bank>(bits_ & 3); }
  /// In bytes. Until a function's registers are allocated, those in its frame are numbered instead.
  std::uint32_t offset() const { return bits_ >> 2; }
  explicit operator bool() const { return bits_ != 0; }

 private:
  std::uint32_t bits_ = 0;
};

struct Execution;
struct Instruction;
using Handler = void (*)(Execution&, const Instruction&, Mask);

struct Instruction {
  Handler run = nullptr;
  std::int64_t displacement = 0;
  std::array<Operand, 5> operands;  ///< Results first. A load or store has its values, and its address last.
  Operand guard;
  std::uint32_t line = 0;
  Space space = Space::generic;
  std::uint8_t results = 0;
  std::uint8_t elements = 1;    ///< Of a vector access, or the bytes of a `cp.async`.
  std::uint8_t unused : 4 = 0;  ///< The elements that the compiler loads only to fill a vector.
  bool guard_negated : 1 = false;
  bool wide_address : 1 = false;
  bool read_only : 1 = false;      ///< ld.global.nc
  bool is_arithmetic : 1 = false;  ///< On floating-point values.
};

/// In the warp's bank: whether any thread of the block brought a true predicate to the last barrier.
inline constexpr std::uint32_t kVoteRow = kSpecialRegisters.size();
inline constexpr std::uint32_t kFirstArgumentRow = kVoteRow + 1;

enum class Exit : std::uint8_t { next, branch, indexed_branch, call, barrier, leave };

struct BasicBlock {
  std::uint32_t begin = 0, end = 0;  ///< In the function's code.
  std::uint32_t weight = 0;          ///< PTX instructions, some of which are decoded as several.
  Exit exit = Exit::next;
  bool selector_negated = false;
  Operand selector;  ///< A branch's guard or index, or the predicate that a barrier reduces.
  std::vector<std::uint32_t> targets;
  std::uint32_t join = 0;  ///< Where lanes that part here meet again.
  std::uint32_t callee = 0;
  std::uint32_t line = 0;
};

struct Parameter {
  std::uint32_t offset = 0, bytes = 0;
};

struct Function {
  std::string name;
  std::vector<Instruction> code;
  std::vector<BasicBlock> blocks;  ///< Only the last one leaves. Empty for a mere declaration.
  std::uint32_t frame_bytes = 0;
  std::vector<std::uint32_t> variables;  ///< Shared and local ones, by their index in `Program::scratch`.

  bool is_kernel = false;
  std::vector<Parameter> parameters;
  std::uint32_t parameter_bytes = 0;
  int max_threads = 1024;
  // With everything that the kernel calls:
  std::uint32_t stack_bytes = 0;
  std::int64_t static_shared_bytes = 0;
  std::int64_t local_bytes = 0;
};

/// Each shared or local variable has this many addresses to itself, and starts half way through them.
inline constexpr std::uint64_t kVariableSpan = std::uint64_t{1} << 22;
inline constexpr std::size_t kMostSharedBytes = std::size_t{256} << 10;

struct Program {
  int version = 0;  ///< Of PTX: 10 * major + minor.
  int target = 0;
  std::vector<Function> functions;
  Pages constants;
  std::uint32_t argument_words = 0;  ///< The most that one call passes or returns.
  /// Dynamic shared memory, then the shared and local variables.
  std::vector<std::unique_ptr<Region>> scratch;
  /// Addresses of the global and constant variables, which the address space owns.
  std::map<std::string, std::uint64_t, std::less<>> globals;
};

/// Decodes a module and places its variables in a context. Anything unknown is `Fault::unsupported_ptx`.
Program load_program(std::string_view ptx, AddressSpace& memory, std::uint64_t context);

}  // namespace dynjit::emulator
