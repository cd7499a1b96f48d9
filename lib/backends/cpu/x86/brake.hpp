#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "backends/cpu/x86/denormals.hpp"
#include "support/interrupt.hpp"

namespace dynjit::cpu {

/// One thread's way to leave a long call. Only the calling thread hears of an interrupt, and tells the others.
class Brake {
 public:
  /// In vector instructions: about a millisecond.
  static constexpr std::int64_t kWorkBetweenLooks = 2'000'000;

  Brake(std::atomic<bool>& stopped, std::int64_t work_of_a_pass)
      : stopped_(stopped), passes_between_looks_(kWorkBetweenLooks / std::max<std::int64_t>(work_of_a_pass, 1)) {}

  /// Asked before each pass over the generated code.
  bool stops_this_pass() {
    if (++passes_ < passes_between_looks_) return false;
    passes_ = 0;
    const ScopedFloatMode mode(callers_mode_);  // The question runs the caller's code.
    if (interrupt_requested()) stopped_ = true;
    return stopped_;
  }

 private:
  std::atomic<bool>& stopped_;
  std::int64_t passes_between_looks_;
  std::int64_t passes_ = 0;
  unsigned callers_mode_ = _mm_getcsr();
};

}  // namespace dynjit::cpu
