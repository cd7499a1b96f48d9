#include "backends/cpu/x86/lane_kernel.hpp"

#include <xmmintrin.h>

#include <cstring>

#include "backends/cpu/x86/block_compiler.hpp"

namespace dynjit::cpu {
namespace {

/// Outputs past this size will have left the caches before anyone reads them.
constexpr std::int64_t kMostCachedBytes = std::int64_t{8} << 20;
constexpr std::ptrdiff_t kShortestStreamedRow = 1024;

std::size_t lines_for(std::size_t bytes) { return (bytes + sizeof(CacheLine) - 1) / sizeof(CacheLine); }

ScratchMap map_scratch(const ir::Schedule& schedule, Lanes lanes) {
  ScratchMap map;
  for (const ir::ScheduledArray& array : schedule.arrays) {
    map.arrays.push_back(map.arena);
    if (array.role != ir::Array::Role::output)
      map.arena += (array.width + lanes.count() - 1) / lanes.count() * lanes.count();
  }
  map.zero = map.arena + schedule.slots;
  map.row_pointers = map.zero + kLineBytes / lanes.slot_bytes();
  map.first_spill = map.row_pointers + static_cast<int>(lines_for(schedule.arrays.size() * sizeof(void*))) *
                                           kLineBytes / lanes.slot_bytes();
  return map;
}

std::size_t most_instructions(const ir::Schedule& schedule) {
  constexpr std::size_t kForEntryAndExit = 4;
  std::size_t count = kForEntryAndExit * schedule.segments.size();
  for_each_block(schedule, [&](const ir::Block& block) { count += block.code.size() + (block.is_loop() ? 1 : 0); });
  return count;
}

}  // namespace

LaneKernel::LaneKernel(const ir::Schedule& schedule, Lanes lanes)
    : lanes_(lanes), lane_count_(lanes.count()), transposer_(lanes) {
  const ScratchMap map = map_scratch(schedule, lanes);
  const std::size_t slot_bytes = lanes.slot_bytes();
  code_ = std::make_unique<Assembler>(lanes, map.first_spill, most_instructions(schedule));
  Prefetcher prefetcher(schedule, lanes, map.row_pointers, *code_);
  int spill_slots = 0;
  std::int64_t output_bytes = 1;
  const auto is_tape = [&](int array) { return schedule.arrays[array].role == ir::Array::Role::tape; };
  for (const ir::Segment& segment : schedule.segments) {
    Stage& stage = stages_.emplace_back(Stage{code_->begin_function(), segment.repeats, segment.backward});
    for (const ir::Phase& phase : segment.phases) {
      for (const ir::Block& block : phase) {
        throw_if_interrupted();
        prefetcher.begin_block(block);
        if (block.is_loop()) code_->begin_loop(block);
        spill_slots = std::max(spill_slots, compile_block(block, map, lanes.registers(), *code_, prefetcher));
        prefetcher.end_pass();
        if (block.is_loop()) code_->end_loop(block);
      }
    }
    code_->end_function();
    for (const int array : segment.reads) {
      stage.reads.push_back({array, is_tape(array), schedule.arrays[array].width, map.arrays[array] * slot_bytes});
    }
    for (const int array : segment.writes) {
      std::vector<int> slots = schedule.arrays[array].sources;
      for (int& slot : slots) slot = slot == ir::ScheduledArray::kZero ? map.zero : map.arena + slot;
      stage.writes.push_back({array, is_tape(array), Sources(slots, map.zero, lanes)});
      output_bytes += std::ssize(slots) * lanes.value_bytes();
    }
  }
  code_->seal();
  prefetches_ = prefetcher.is_active();
  row_pointers_offset_ = map.row_pointers * slot_bytes;
  most_cached_samples_ = kMostCachedBytes / output_bytes;
  constants_.resize(lines_for(code_->constants().size()) + 1);
  std::copy(code_->constants().begin(), code_->constants().end(), reinterpret_cast<std::byte*>(constants_.data()));
  zero_offset_ = map.zero * slot_bytes;
  tape_offset_ = (map.first_spill + spill_slots) * slot_bytes;
  if (schedule.arrays.back().role == ir::Array::Role::tape) tape_width_ = schedule.arrays.back().width;
}

LaneKernel::~LaneKernel() = default;

std::size_t LaneKernel::scratch_lines(std::int64_t steps) const {
  return lines_for(tape_offset_ + steps * tape_width_ * lanes_.slot_bytes());
}

void LaneKernel::run(const Batch& batch, std::int64_t first, std::int64_t end, CacheLine* lines, Brake* brake) const {
  std::byte* const scratch = reinterpret_cast<std::byte*>(lines);
  const std::ptrdiff_t bytes = lanes_.value_bytes();
  const std::int64_t steps = batch.sizes.named[0];
  const bool is_large = !prefetches_ && batch.sizes.batch * std::max<std::int64_t>(steps, 1) > most_cached_samples_;
  const std::size_t inputs = batch.inputs.size();
  std::byte* const tape = scratch + tape_offset_;
  const std::ptrdiff_t tape_stride = steps * tape_width_ * bytes;

  std::memset(scratch + zero_offset_, 0, sizeof(CacheLine));
  for (; first < end; first += lane_count_) {
    const int count = static_cast<int>(std::min<std::int64_t>(lane_count_, end - first));
    for (std::size_t k = 0; prefetches_ && k < batch.outputs.size(); ++k) {
      const std::byte* rows = static_cast<std::byte*>(batch.outputs[k].data) + first * batch.outputs[k].stride * bytes;
      std::memcpy(scratch + row_pointers_offset_ + k * sizeof rows, &rows, sizeof rows);
    }
    for (const Stage& stage : stages_) {
      const std::int64_t passes = stage.repeats ? steps : 1;
      for (std::int64_t pass = 0; pass < passes; ++pass) {
        if (brake != nullptr && brake->stops_this_pass()) return _mm_sfence();
        const std::int64_t step = stage.backward ? passes - 1 - pass : pass;
        for (const Read& read : stage.reads) {
          const std::ptrdiff_t stride = read.is_tape ? tape_stride : batch.inputs[read.array].stride * bytes;
          const std::byte* rows =
              read.is_tape ? tape : static_cast<const std::byte*>(batch.inputs[read.array].data) + first * stride;
          transposer_.to_slots(rows + step * read.width * bytes, stride, count, read.width, scratch + read.offset);
        }
        stage.code(scratch, code_->tables().data(), reinterpret_cast<const std::byte*>(constants_.data()));
        for (const Write& write : stage.writes) {
          const std::ptrdiff_t stride =
              write.is_tape ? tape_stride : batch.outputs[write.array - inputs].stride * bytes;
          std::byte* rows =
              write.is_tape ? tape : static_cast<std::byte*>(batch.outputs[write.array - inputs].data) + first * stride;
          const std::ptrdiff_t row_bytes = write.sources.width * bytes;
          const bool streams = is_large && row_bytes >= kShortestStreamedRow && !write.is_tape;
          (streams ? transposer_.stream_to_rows : transposer_.to_rows)(scratch, write.sources, rows + step * row_bytes,
                                                                       stride, count);
        }
      }
    }
  }
  if (is_large) _mm_sfence();
}

}  // namespace dynjit::cpu
