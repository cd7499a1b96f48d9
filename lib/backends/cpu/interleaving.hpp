// Tracing writes one chain of dependent operations after another, and a processor looks only so far ahead for others to
// run meanwhile. This brings the operations with the longest way to go forward. It changes no bit of the results.
#pragma once

#include "ir/schedule/schedule.hpp"

namespace dynjit::cpu {

/// More operations at once hold more values, so it leaves the schedule alone where registers are few.
void interleave(ir::Schedule& schedule, int registers);

}  // namespace dynjit::cpu
