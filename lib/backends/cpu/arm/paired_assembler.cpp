#include "backends/cpu/arm/paired_assembler.hpp"

namespace dynjit::cpu {
namespace {

constexpr std::array kParts = {0, 1};

int part_of(int reg, int part) { return 2 * reg + part; }
Slot part_of(Slot slot, int part) { return {2 * slot.index + part, slot.column}; }

Source part_of(const Source& source, int part) {
  if (const auto* reg = std::get_if<Register>(&source)) return Register{part_of(reg->index, part)};
  if (const auto* slot = std::get_if<Slot>(&source)) return part_of(*slot, part);
  return source;
}

}  // namespace

void PairedAssembler::begin_loop(const ir::Listing& loop) {
  ir::Listing in_neon_slots{.rows = loop.rows, .columns = loop.columns};
  for (std::vector<int>& column : in_neon_slots.columns) {
    for (int& entry : column) entry *= 2;
  }
  neon_.begin_loop(in_neon_slots);
}

void PairedAssembler::begin_branch(Slot guard) { neon_.begin_branch({{part_of(guard, 0), part_of(guard, 1)}}); }

void PairedAssembler::move(int destination, const Source& source) {
  if (const auto* slot = std::get_if<Slot>(&source))
    return neon_.pair_moves()->load_pair(part_of(destination, 0), part_of(destination, 1), part_of(*slot, 0));
  for (const int part : kParts) neon_.move(part_of(destination, part), part_of(source, part));
}

void PairedAssembler::store(Slot destination, int reg) {
  neon_.pair_moves()->store_pair(part_of(destination, 0), part_of(reg, 0), part_of(reg, 1));
}

void PairedAssembler::unary(ir::Opcode op, int destination, int reg) {
  for (const int part : kParts) neon_.unary(op, part_of(destination, part), part_of(reg, part));
}

void PairedAssembler::scramble(int destination, int reg, int spare) {
  for (const int part : kParts) neon_.scramble(part_of(destination, part), part_of(reg, part), part_of(spare, part));
}

void PairedAssembler::binary(ir::Opcode op, bool subtract, int destination, int reg, const Source& source) {
  for (const int part : kParts)
    neon_.binary(op, subtract, part_of(destination, part), part_of(reg, part), part_of(source, part));
}

void PairedAssembler::fma(const Fma& fma) {
  const bool is_in_slot = std::holds_alternative<Slot>(fma.overwritten);
  if (is_in_slot) move(fma.destination, fma.overwritten);
  const Source overwritten = is_in_slot ? Register{fma.destination} : fma.overwritten;
  for (const int part : kParts) {
    neon_.fma({fma.form, fma.negates_product, fma.negates_addend, part_of(fma.destination, part),
               part_of(overwritten, part), part_of(fma.reg, part), part_of(fma.source, part)});
  }
}

void PairedAssembler::blend(ir::Opcode op, int destination, Test test, const Source& if_true, int otherwise) {
  for (const int part : kParts) {
    neon_.blend(op, part_of(destination, part), {part_of(test.reg, part), test.is_told_by_sign}, part_of(if_true, part),
                part_of(otherwise, part));
  }
}

}  // namespace dynjit::cpu
