#pragma once

#include "backends/cpu/prefetcher.hpp"

namespace dynjit::cpu {

/// Where a schedule's places lie in the scratch, in slots.
struct ScratchMap {
  std::vector<int> arrays;  ///< The start of each array that is read.
  int arena = 0;
  int zero = 0;          ///< Holds 0, for the outputs that are structurally so.
  int row_pointers = 0;  ///< For the prefetches.
  int first_spill = 0;
};

/// Allocates registers for one pass of a listing and emits it. Returns the spill slots that it used.
int compile_listing(const ir::Listing& listing, const ScratchMap& map, int registers, Assembler& assembler,
                    Prefetcher& prefetcher);

}  // namespace dynjit::cpu
