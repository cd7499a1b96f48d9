#pragma once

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

  Brake(std::atomic<bool>& stopped, const DenormalsFlushed& mode) : stopped_(stopped), mode_(mode) {}

  /// Asked before each pass over a body.
  bool stops_before(std::int64_t work) {
    if ((work_since_look_ += work) < kWorkBetweenLooks) return false;
    work_since_look_ = 0;
    if (mode_.ask_in_callers_mode(interrupt_requested)) stopped_ = true;
    return stopped_;
  }

 private:
  std::atomic<bool>& stopped_;
  const DenormalsFlushed& mode_;
  std::int64_t work_since_look_ = 0;
};

}  // namespace dynjit::cpu
