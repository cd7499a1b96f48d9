#pragma once

#include <thread>

#include "blocking_calls.h"
#include "support/catch.hpp"

namespace dynjit {

inline constexpr const char* kArm = DYNJIT_SOURCE_DIR "/examples/robots/arm.urdf";

/// In a new thread, so that what a thread sets up on its first call counts too.
template <class Work>
BlockingCalls calls_made_by(Work work) {
  BlockingCalls made{};
  std::thread([&] {
    const BlockingCalls before = blocking_calls();
    work();
    const BlockingCalls after = blocking_calls();
    made = {after.allocations - before.allocations, after.locks - before.locks, after.threads - before.threads};
  }).join();
  return made;
}

template <class Work>
void check_real_time(Work work) {
  const BlockingCalls made = calls_made_by(work);
  CHECK(made.allocations == 0);
  CHECK(made.locks == 0);
  CHECK(made.threads == 0);
}

}  // namespace dynjit
