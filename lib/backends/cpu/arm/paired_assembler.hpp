// The instructions for slots of two registers: each is spelt for the first and then for the second.
#pragma once

#include "backends/cpu/arm/assembler.hpp"

namespace dynjit::cpu {

/// Register r is NEON's 2 r and 2 r + 1, and a slot is two of NEON's in the same way.
class PairedAssembler final : public Assembler {
 public:
  static constexpr int kRegisters = NeonAssembler::kRegisters / 2;

  PairedAssembler(Lanes lanes, std::size_t most_instructions) : neon_(lanes.one_part(), 2 * most_instructions) {}

  void seal() { neon_.seal(); }
  std::size_t code_bytes() const { return neon_.code_bytes(); }

  SegmentFunction begin_function() override { return neon_.begin_function(); }
  void end_function() override { neon_.end_function(); }
  void begin_loop(const ir::Listing& loop) override;
  void end_loop(const ir::Listing& loop) override { neon_.end_loop(loop); }
  void begin_branch(Slot guard) override;
  void end_branch() override { neon_.end_branch(); }

  void move(int destination, const Source& source) override;
  void store(Slot destination, int reg) override;
  void unary(ir::Opcode op, int destination, int reg) override;
  void scramble(int destination, int reg, int spare) override;
  void binary(ir::Opcode op, bool subtract, int destination, int reg, const Source& source) override;
  bool takes(ir::Opcode op, const Source& source) const override { return neon_.takes(op, source); }
  bool is_short_of_loads() const override { return neon_.is_short_of_loads(); }
  bool overwrites_factors() const override { return neon_.overwrites_factors(); }
  void fma(const Fma& fma) override;
  void blend(ir::Opcode op, int destination, Test test, const Source& if_true, int otherwise) override;

  void aim_prefetch(int aims, int array) override { neon_.aim_prefetch(2 * aims, array); }
  void advance_prefetch(int lines) override { neon_.advance_prefetch(lines); }
  void prefetch(int line) override { neon_.prefetch(line); }

  const std::vector<std::uint32_t>& tables() const override { return neon_.tables(); }
  const std::vector<std::byte>& constants() const override { return neon_.constants(); }

 private:
  NeonAssembler neon_;
};

}  // namespace dynjit::cpu
