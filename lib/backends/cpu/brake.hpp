#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "backends/cpu/target.hpp"
#include "support/interrupt.hpp"

namespace dynjit::cpu {

/// One thread's way to leave a long call. Only the calling thread hears of an interrupt, and tells the others.
class Brake {
 public:
  /// In vector instructions: about a millisecond.
  static constexpr std::int64_t kWorkBetweenLooks = 2'000'000;

  Brake(std::atomic<bool>& stopped, const DenormalsFlushed& mode, std::int64_t work_of_a_pass)
      : stopped_(stopped),
        mode_(mode),
        passes_between_looks_(kWorkBetweenLooks / std::max<std::int64_t>(work_of_a_pass, 1)) {}

  /// Asked before each pass over the generated code.
  bool stops_this_pass() {
    if (++passes_ < passes_between_looks_) return false;
    passes_ = 0;
    if (mode_.ask_in_callers_mode(interrupt_requested)) stopped_ = true;
    return stopped_;
  }

 private:
  std::atomic<bool>& stopped_;
  const DenormalsFlushed& mode_;
  std::int64_t passes_between_looks_;
  std::int64_t passes_ = 0;
};

}  // namespace dynjit::cpu
