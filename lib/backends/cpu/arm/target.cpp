#include "backends/cpu/target.hpp"

#include "backends/cpu/arm/assembler.hpp"
#include "backends/cpu/arm/isa.hpp"
#include "backends/cpu/arm/paired_assembler.hpp"
#include "backends/cpu/transferring.hpp"
#include "backends/cpu/transposing.hpp"

namespace dynjit::cpu {
namespace {

class ArmTarget final : public Target {
 public:
  /// Every 64-bit Arm that runs Linux has NEON.
  std::optional<std::string> why_unavailable(VectorUnit unit) const override {
    if (unit == VectorUnit::automatic || unit == VectorUnit::neon) return std::nullopt;
    return "this processor is an Arm, and has no AVX; leave the vector unit on auto, or choose neon";
  }

  VectorUnit widest_unit() const override { return VectorUnit::neon; }

  Lanes lanes(VectorUnit /*unit*/, Dtype dtype) const override {
    return {.dtype = dtype, .vector_bytes = kNeonBytes, .registers = NeonAssembler::kRegisters};
  }

  std::optional<Lanes> paired_lanes(Lanes lanes) const override {
    return Lanes{
        .dtype = lanes.dtype, .vector_bytes = kNeonBytes, .registers = PairedAssembler::kRegisters, .parts = 2};
  }

  std::unique_ptr<Assembler> assemble(Lanes lanes, int /*first_spill*/, std::size_t most_instructions,
                                      const std::function<void(Assembler&)>& write) const override {
    const auto written = [&](auto assembler) -> std::unique_ptr<Assembler> {
      write(*assembler);
      assembler->seal();
      return assembler;
    };
    if (lanes.parts == 2) return written(std::make_unique<PairedAssembler>(lanes, most_instructions));
    return written(std::make_unique<NeonAssembler>(lanes, most_instructions));
  }

  Transposer transposer(Lanes lanes) const override {
    return with_isa(lanes, []<class Isa>(Isa) { return transposer_for<Isa>(); });
  }
  TransferRoutines transfer_routines(Lanes lanes) const override {
    return with_isa(lanes, []<class Isa>(Isa) { return transfer_routines_for<Isa>(); });
  }

  FloatMode flush_denormals() const override {
    constexpr FloatMode kFlushToZero = 1U << 24;
    FloatMode earlier = 0;
    asm volatile("mrs %0, fpcr" : "=r"(earlier));
    restore(earlier | kFlushToZero);
    return earlier;
  }
  void restore(FloatMode mode) const override { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
};

}  // namespace

const Target* host_target() {
  static const Target* const target = new ArmTarget;  // Never destroyed, since exit handlers may still run kernels.
  return target;
}

}  // namespace dynjit::cpu
