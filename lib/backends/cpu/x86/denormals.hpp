#pragma once

#include <xmmintrin.h>

namespace dynjit::cpu {

/// The bits of MXCSR (FTZ and DAZ) that take numbers below the normal range for zero. Many processors would hand each
/// operation on one to microcode, and the squared velocities of a robot that comes to rest are such numbers.
inline constexpr unsigned kDenormalsAsZero = 1U << 15 | 1U << 6;

/// Sets this thread's floating-point mode for as long as it lives.
class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(unsigned mode) { _mm_setcsr(mode); }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() { _mm_setcsr(earlier_); }

 private:
  unsigned earlier_ = _mm_getcsr();
};

}  // namespace dynjit::cpu
