// Turns a list of instructions on numbered registers into a Function.
#pragma once

#include <unordered_map>

#include "emulator/ptx/program.hpp"

namespace dynjit::emulator {

class FunctionBuilder {
 public:
  Operand new_register(bool wide);
  void emit(const Instruction& instruction) { code_.push_back(instruction); }
  /// Counts one PTX instruction in the open basic block.
  void count() { ++open_.weight; }

  /// The number of a label, for `targets`. The name must outlive the builder.
  std::uint32_t label(std::string_view name);
  void place(std::string_view name);
  /// Closes the open basic block with the exit that `ending` describes.
  void close(BasicBlock ending);

  /// Closes the last block, resolves the labels, finds the joins and allocates the registers.
  void finish(Function& function);

 private:
  std::vector<Instruction> code_;
  std::vector<BasicBlock> blocks_;
  BasicBlock open_;
  std::vector<bool> wide_;
  std::unordered_map<std::string_view, std::uint32_t> labels_;
  std::vector<std::uint32_t> label_blocks_;
};

}  // namespace dynjit::emulator
