// The CPU back end, as the rest of the library sees it.
#pragma once

#include <optional>

#include "backends/cpu/lanes.hpp"
#include "backends/runner.hpp"
#include "ir/schedule/schedule.hpp"

namespace dynjit::cpu {

inline constexpr ir::TraceOptions kTraceOptions{.unroll_limit = 4000, .unrolled_for_derivatives = 500'000};

/// The schedule from which these lanes' code is made.
ir::Schedule schedule_for(const ir::Program& program, Lanes lanes);

/// Compiles an optimised program to machine code for this processor.
std::shared_ptr<Runner> prepare(Signature signature, const ir::Program& program, Executor executor);

/// Why this processor cannot run that code, with the remedy.
std::optional<std::string> why_unavailable(VectorUnit unit = VectorUnit::automatic);

}  // namespace dynjit::cpu
