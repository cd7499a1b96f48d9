// With two registers for a slot, twice as many operations are ready at once, but half as many values fit. Which counts
// for more depends on the kernel and on the core, and Arm's cores have from one pipeline to four. So both are timed.
#pragma once

#include "backends/cpu/lane_kernel.hpp"

namespace dynjit::cpu {

/// Whether a trial is worth its time.
bool might_gain_from_pairs(const ir::Schedule& schedule);

struct Pairing {
  /// Null if the target has no pairs, or there was no trial.
  std::unique_ptr<const LaneKernel> kernel;
  bool is_quicker = false;
};

/// `plain` is the kernel in these lanes. The variable DYNJIT_CPU_PAIRS, as 0 or 1, answers instead of a trial.
Pairing try_pairs(const Target& target, const Signature& signature, const ir::Schedule& schedule, Lanes lanes,
                  const LaneKernel& plain);

}  // namespace dynjit::cpu
