// Where long work notices an `Interruptible`. Each of these may read the clock.
#pragma once

#include "dynjit/interrupt.hpp"

namespace dynjit {

/// How long a wait may last without asking.
inline constexpr std::chrono::milliseconds kInterruptInterval{50};

/// Whether this thread's call is to be abandoned. Once true, it stays so.
bool interrupt_requested();

inline void throw_if_interrupted() {
  if (interrupt_requested()) throw Interrupted();
}

}  // namespace dynjit
