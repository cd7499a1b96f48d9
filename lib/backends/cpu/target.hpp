// All that the CPU back end asks of a family of processors. Each family has a folder, and a build takes one of them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "backends/cpu/assembler.hpp"
#include "backends/cpu/transfers.hpp"
#include "backends/cpu/transpose.hpp"

namespace dynjit::cpu {

/// The bits of a thread's floating-point control register.
using FloatMode = std::uint64_t;

class Target {
 public:
  virtual ~Target() = default;

  /// Why this processor cannot run the unit's code, with the remedy.
  virtual std::optional<std::string> why_unavailable(VectorUnit unit) const = 0;
  /// What `VectorUnit::automatic` stands for.
  virtual VectorUnit widest_unit() const = 0;
  virtual Lanes lanes(VectorUnit unit, Dtype dtype) const = 0;
  /// The same with two registers for a slot, if the target has that.
  virtual std::optional<Lanes> paired_lanes(Lanes /*lanes*/) const { return std::nullopt; }

  /// Hands a new assembler to `write`, and then makes its code executable and no longer writable. Slots from
  /// `first_spill` on belong to the register allocator.
  virtual std::unique_ptr<Assembler> assemble(Lanes lanes, int first_spill, std::size_t most_instructions,
                                              const std::function<void(Assembler&)>& write) const = 0;
  virtual Transposer transposer(Lanes lanes) const = 0;
  virtual TransferRoutines transfer_routines(Lanes lanes) const = 0;

  /// Makes this thread take numbers below the normal range for zero, and returns the mode that it had. Many processors
  /// would hand each operation on one to microcode, and the squared velocities of a robot at rest are such numbers.
  virtual FloatMode flush_denormals() const = 0;
  virtual void restore(FloatMode mode) const = 0;
};

/// Null on a processor for which there is none.
const Target* host_target();

/// Takes denormals for zero on this thread for as long as it lives.
class DenormalsFlushed {
 public:
  explicit DenormalsFlushed(const Target& target) : target_(target), callers_mode_(target.flush_denormals()) {}
  DenormalsFlushed(const DenormalsFlushed&) = delete;
  DenormalsFlushed& operator=(const DenormalsFlushed&) = delete;
  ~DenormalsFlushed() { target_.restore(callers_mode_); }

  /// For a question that runs the caller's code, which expects its own mode.
  bool ask_in_callers_mode(bool (*question)()) const {
    target_.restore(callers_mode_);
    const bool answer = question();
    target_.flush_denormals();
    return answer;
  }

 private:
  const Target& target_;
  FloatMode callers_mode_;
};

}  // namespace dynjit::cpu
