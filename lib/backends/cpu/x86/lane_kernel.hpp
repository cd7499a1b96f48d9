// A schedule as machine code for one kind of lanes.
#pragma once

#include "backends/cpu/x86/brake.hpp"
#include "backends/cpu/x86/transpose.hpp"
#include "backends/runner.hpp"
#include "ir/schedule/schedule.hpp"

namespace dynjit::cpu {

class Assembler;

/// Memory aligned for the widest registers.
struct alignas(kLineBytes) CacheLine {
  std::byte bytes[kLineBytes];
};

class LaneKernel {
 public:
  LaneKernel(const ir::Schedule& schedule, Lanes lanes);
  ~LaneKernel();

  int lanes() const { return lane_count_; }
  std::size_t scratch_lines(std::int64_t steps) const;
  /// Computes samples [first, end) of the batch, unless the brake stops it. That may be null.
  void run(const Batch& batch, std::int64_t first, std::int64_t end, CacheLine* scratch, Brake* brake) const;

 private:
  struct Read {
    int array;
    bool is_tape;
    int width;
    std::size_t offset;  ///< In the scratch.
  };
  struct Write {
    int array;
    bool is_tape;
    Sources sources;
  };
  struct Stage {
    void (*code)(std::byte*, const std::uint32_t*, const std::byte*);
    bool repeats, backward;
    std::vector<Read> reads;
    std::vector<Write> writes;
  };

  Lanes lanes_;
  int lane_count_;
  Transposer transposer_;
  std::unique_ptr<Assembler> code_;
  std::vector<CacheLine> constants_;
  std::vector<Stage> stages_;
  bool prefetches_ = false;
  std::size_t row_pointers_offset_ = 0;
  std::size_t zero_offset_ = 0;
  std::size_t tape_offset_ = 0;  ///< The tape follows all slots.
  int tape_width_ = 0;
  std::int64_t most_cached_samples_ = 0;
};

}  // namespace dynjit::cpu
