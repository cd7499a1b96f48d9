// Abandoning a long call, as on Ctrl-C.
#pragma once

#include <chrono>
#include <exception>

#include "dynjit/error.hpp"

namespace dynjit {

/// Thrown by a call that was abandoned. Its outputs are partly written; the model and its kernels stay usable.
class DYNJIT_API Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "the call was interrupted"; }
};

/// While one lives, compiles and CPU `run`s that its thread calls ask `should_stop`, on that thread, about every 50 ms.
/// Once it says yes they throw `Interrupted`. Short calls never ask.
class DYNJIT_API Interruptible {
 public:
  explicit Interruptible(bool (*should_stop)());
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

 private:
  friend bool interrupt_requested();
  bool (*should_stop_)();
  Interruptible* outer_;
  std::chrono::steady_clock::time_point next_question_;
  bool stopped_ = false;
};

}  // namespace dynjit
