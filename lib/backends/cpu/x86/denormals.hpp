#pragma once

#include <xmmintrin.h>

namespace dynjit::cpu {

/// While it lives, this thread takes numbers below the normal range for zero. The processor would otherwise hand each
/// operation on one to microcode, and the squared velocities of a robot that comes to rest are such numbers.
class DenormalsAsZero {
 public:
  DenormalsAsZero() : callers_mode_(_mm_getcsr()) { _mm_setcsr(callers_mode_ | kFlushResults | kFlushOperands); }
  DenormalsAsZero(const DenormalsAsZero&) = delete;
  DenormalsAsZero& operator=(const DenormalsAsZero&) = delete;
  ~DenormalsAsZero() { _mm_setcsr(callers_mode_); }

 private:
  static constexpr unsigned kFlushResults = 1U << 15, kFlushOperands = 1U << 6;  // FTZ and DAZ, in MXCSR.
  unsigned callers_mode_;
};

}  // namespace dynjit::cpu
