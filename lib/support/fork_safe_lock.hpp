#pragma once

#include <pthread.h>

#include <mutex>

namespace dynjit {

/// One process-wide mutex for each `Tag`. `fork` waits for it, so a child never inherits it from a thread that is gone.
/// Hold no two of them at once.
template <class Tag>
class ForkSafeLock {
 public:
  ForkSafeLock() { static_cast<void>(registered_); }  // A template's static member exists only if it is used.

 private:
  static void unlock() { mutex_.unlock(); }

  static inline std::mutex mutex_;
  static inline const int registered_ = pthread_atfork([] { mutex_.lock(); }, unlock, unlock);
  std::lock_guard<std::mutex> lock_{mutex_};
};

}  // namespace dynjit
