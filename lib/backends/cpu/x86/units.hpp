// The two vector units of x86, and their fixed routines.
#pragma once

#include "backends/cpu/transfers.hpp"
#include "backends/cpu/transpose.hpp"

namespace dynjit::cpu {

inline constexpr int kAvx2Bytes = 32, kAvx512Bytes = 64;

inline bool has_avx512(Lanes lanes) { return lanes.vector_bytes == kAvx512Bytes; }

Transposer x86_transposer(Lanes lanes);
TransferRoutines x86_transfer_routines(Lanes lanes);

}  // namespace dynjit::cpu
