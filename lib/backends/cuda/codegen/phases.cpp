#include "backends/cuda/codegen/phases.hpp"

#include <algorithm>

#include "backends/cuda/architecture.hpp"

namespace dynjit::cuda {
namespace {

/// Longest first, so that no warp is left with a long item at the end.
std::vector<const ir::Block*> in_turn(const ir::Phase& phase) {
  std::vector<const ir::Block*> blocks;
  blocks.reserve(phase.size());
  for (const ir::Block& block : phase) blocks.push_back(&block);
  std::stable_sort(blocks.begin(), blocks.end(),
                   [](const ir::Block* a, const ir::Block* b) { return a->length() > b->length(); });
  return blocks;
}

}  // namespace

ir::Schedule cooperative_schedule(const ir::Program& program, Dtype dtype) {
  return ir::make_schedule(program, {.dtype = dtype,
                                     .side_by_side = true,
                                     .task_size = kTaskSize,
                                     .split_ways = kWarpSchedulers,
                                     .stores_in_place = true});
}

ir::Schedule per_thread_schedule(const ir::Program& program, Dtype dtype, std::size_t task_size) {
  return ir::make_schedule(program, {.dtype = dtype, .task_size = task_size, .stores_in_place = true});
}

int items_of(const ir::Block& block, int samples) {
  return block.is_loop() ? static_cast<int>(ceil_div(std::int64_t{block.rows} * samples, kWarpSize)) : 1;
}

int items_of(const ir::Phase& phase, int samples) {
  int items = 0;
  for (const ir::Block& block : phase) items += items_of(block, samples);
  return items;
}

std::int64_t longest_path(const ir::Phase& phase, int samples, int warps) {
  std::vector<std::int64_t> loads(warps);
  int item = 0;
  for (const ir::Block* block : in_turn(phase)) {
    const std::int64_t length = block->length();
    for (int left = items_of(*block, samples); left > 0; --left) loads[item++ % warps] += length;
  }
  return *std::max_element(loads.begin(), loads.end());
}

PhaseWriter::PhaseWriter(Text& text, const std::string& name, const ir::Schedule& schedule, const InnerStyle& style)
    : text_(text) {
  int blocks = 0;
  for_each_block(schedule, [&](const ir::Block&) { ++blocks; });
  InnerStyle own = style;
  own.may_inline = blocks == 1;
  for_each_block(schedule, [&](const ir::Block& block) {
    calls_.emplace(&block, write_inner(text, fmt::format("{}_inner{}", name, calls_.size()), block, own));
  });
}

void PhaseWriter::write_cooperative(const ir::Phase& phase, int samples) {
  text_.line("#pragma unroll 1");
  text_.line("for (int item = worker.warp; item < {}; item += worker.warps) {{", items_of(phase, samples));
  int first = 0;
  for (const ir::Block* block : in_turn(phase)) {
    const int end = first + items_of(*block, samples);
    text_.line("{}if (item < {}) {{", first == 0 ? "" : "} else ", end);
    if (block->is_loop()) {
      text_.line("const int row = (item - {}) * kRowsPerWarp + worker.row;", first);
      text_.line("if (row < {}) {}", block->rows, calls_.at(block));
    } else {
      text_.line("if (worker.row == 0) {}", calls_.at(block));
    }
    first = end;
  }
  text_.line("}}");
  text_.line("}}");
}

void PhaseWriter::write_sequential(const ir::Phase& phase) {
  for (const ir::Block& block : phase) {
    if (block.is_loop()) text_.line("#pragma unroll 1");
    text_.line("{}{}", block.is_loop() ? fmt::format("for (int row = 0; row < {}; ++row) ", block.rows) : "",
               calls_.at(&block));
  }
}

}  // namespace dynjit::cuda
