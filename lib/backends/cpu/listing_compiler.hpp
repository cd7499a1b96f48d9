#pragma once

#include "backends/cpu/conveyor.hpp"
#include "backends/cpu/prefetcher.hpp"
#include "backends/cpu/scratch_map.hpp"

namespace dynjit::cpu {

/// Of all the listings, with their entries and exits.
std::size_t most_instructions(const ir::Schedule& schedule);

/// Allocates registers for one pass of a listing and emits it. Returns the spill slots that it used.
int compile_listing(const ir::Listing& listing, const ScratchMap& map, int registers, Assembler& assembler,
                    Prefetcher& prefetcher, std::span<const Stop> stops = {});

}  // namespace dynjit::cpu
