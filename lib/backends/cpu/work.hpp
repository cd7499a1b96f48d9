// How long a kernel takes, roughly, in vector instructions. It decides on threads, and on when to look for an
// interrupt.
#pragma once

#include "ir/schedule/schedule.hpp"

namespace dynjit::cpu {

/// Of one pass over a body, without its repeats.
std::int64_t work_of_a_pass(const ir::Schedule& schedule, const ir::Body& body);

/// For one group of lanes. A guarded repeat is taken to run to its limit.
class WorkEstimate {
 public:
  explicit WorkEstimate(const ir::Schedule& schedule) { add(schedule, schedule.top, 1, 1); }

  double at(const Sizes& sizes) const {
    double work = fixed_;
    for (int k = 0; k < size_count_; ++k) work += per_size_[k] * static_cast<double>(sizes.named[k]);
    return work;
  }

 private:
  void add(const ir::Schedule& schedule, const ir::Body& body, ir::Count count, double times);

  double fixed_ = 0;
  std::array<double, kMaxSizes> per_size_{};
  int size_count_ = 0;
};

}  // namespace dynjit::cpu
