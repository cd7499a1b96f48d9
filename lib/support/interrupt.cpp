#include "support/interrupt.hpp"

#include <utility>

namespace dynjit {
namespace {

thread_local Interruptible* innermost_interruptible = nullptr;

}  // namespace

Interruptible::Interruptible(bool (*should_stop)())
    : should_stop_(should_stop), outer_(std::exchange(innermost_interruptible, this)) {}

Interruptible::~Interruptible() { innermost_interruptible = outer_; }

bool interrupt_requested() {
  Interruptible* const scope = innermost_interruptible;
  if (scope == nullptr) return false;
  if (scope->stopped_) return true;
  const auto now = std::chrono::steady_clock::now();
  if (now < scope->next_question_) return false;
  // The first visit starts the clock, so that making a scope need not read it.
  if (std::exchange(scope->next_question_, now + kInterruptInterval).time_since_epoch().count() == 0) return false;

  scope->stopped_ = scope->should_stop_();
  return scope->stopped_;
}

}  // namespace dynjit
