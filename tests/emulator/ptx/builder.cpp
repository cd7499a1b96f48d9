#include "emulator/ptx/builder.hpp"

#include <algorithm>
#include <numeric>
#include <queue>
#include <utility>

#include "emulator/failure.hpp"

namespace dynjit::emulator {
namespace {

constexpr std::uint32_t kNone = ~std::uint32_t{0};

using Edges = std::vector<std::vector<std::uint32_t>>;

Edges successors_of(const std::vector<BasicBlock>& blocks) {
  Edges successors;
  for (const BasicBlock& block : blocks) {
    const bool always_jumps = block.exit == Exit::leave || block.exit == Exit::indexed_branch ||
                              (block.exit == Exit::branch && !block.selector);
    successors.push_back(block.targets);
    if (!always_jumps) successors.back().push_back(successors.size());
  }
  return successors;
}

/// The blocks that can reach the last one, in postorder of a walk backwards from it.
std::vector<std::uint32_t> backward_postorder(const Edges& successors) {
  Edges unvisited(successors.size());
  for (std::uint32_t block = 0; block < successors.size(); ++block) {
    for (const std::uint32_t next : successors[block]) unvisited[next].push_back(block);
  }
  std::vector<std::uint32_t> order, stack = {static_cast<std::uint32_t>(successors.size() - 1)};
  std::vector<bool> seen(successors.size());
  while (!stack.empty()) {
    std::vector<std::uint32_t>& predecessors = unvisited[stack.back()];
    if (predecessors.empty()) {
      order.push_back(stack.back());
      stack.pop_back();
      continue;
    }
    if (!seen[predecessors.back()]) stack.push_back(predecessors.back());
    seen[predecessors.back()] = true;
    predecessors.pop_back();
  }
  return order;
}

/// A block's join is its immediate post-dominator, found by iterating to a fixed point.
void find_joins(std::vector<BasicBlock>& blocks) {
  const Edges successors = successors_of(blocks);
  const std::vector<std::uint32_t> order = backward_postorder(successors);
  const std::uint32_t last = order.back();
  std::vector<std::uint32_t> rank(blocks.size()), joins(blocks.size(), kNone);
  for (std::uint32_t i = 0; i < order.size(); ++i) rank[order[i]] = i;
  joins[last] = last;
  for (bool changed = true; std::exchange(changed, false);) {
    for (auto block = order.rbegin() + 1; block != order.rend(); ++block) {
      std::uint32_t join = kNone;
      for (std::uint32_t next : successors[*block]) {
        if (joins[next] == kNone) continue;
        while (join != kNone && join != next) {
          std::uint32_t& earlier = rank[join] < rank[next] ? join : next;
          earlier = joins[earlier];
        }
        join = next;
      }
      changed |= std::exchange(joins[*block], join) != join;
    }
  }
  for (std::size_t block = 0; block < blocks.size(); ++block) blocks[block].join = std::min(joins[block], last);
}

/// The positions between which a register may hold a value. Each instruction and each block's exit has a position.
struct Life {
  std::uint32_t first = kNone, last = 0;
  std::uint32_t block = 0;
  bool within_block = false;  ///< Set afresh in one basic block and used in no other.
  bool is_read = false;
};

/// Calls visit(operand, position, block, is read, is surely written) for each mention of a register, in order.
template <class Visit>
void for_each_register(Function& function, const Visit& visit) {
  for (std::uint32_t index = 0; index < function.blocks.size(); ++index) {
    BasicBlock& block = function.blocks[index];
    const auto mention = [&](Operand& operand, std::uint32_t at, bool reads, bool writes) {
      if (operand.bank() == Bank::frame) visit(operand, at + index, index, reads, writes);
    };
    for (std::uint32_t at = block.begin; at < block.end; ++at) {
      Instruction& instruction = function.code[at];
      mention(instruction.guard, at, true, false);
      for (std::size_t i = instruction.operands.size(); i-- > 0;) {
        const bool is_result = i < instruction.results;
        mention(instruction.operands[i], at, !is_result, is_result && !instruction.guard);
      }
    }
    mention(block.selector, block.end, true, false);
  }
}

/// The spans of positions that backward branches cover, merged and in order.
std::vector<std::pair<std::uint32_t, std::uint32_t>> loop_spans(const std::vector<BasicBlock>& blocks) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> spans;
  for (std::uint32_t index = 0; index < blocks.size(); ++index) {
    for (const std::uint32_t target : blocks[index].targets) {
      if (target > index) continue;
      std::uint32_t first = blocks[target].begin + target;
      for (; !spans.empty() && spans.back().second >= first; spans.pop_back())
        first = std::min(first, spans.back().first);
      spans.emplace_back(first, blocks[index].end + index);
    }
  }
  return spans;
}

std::vector<Life> find_lives(Function& function, std::size_t registers) {
  std::vector<Life> lives(registers);
  for_each_register(function,
                    [&](Operand operand, std::uint32_t position, std::uint32_t block, bool reads, bool writes) {
                      Life& life = lives[operand.offset()];
                      if (life.first == kNone) life = {position, position, block, writes};
                      life.last = position;
                      life.within_block &= life.block == block;
                      life.is_read |= reads;
                    });
  const auto spans = loop_spans(function.blocks);
  for (Life& life : lives) {
    if (life.within_block) continue;
    for (const auto& [first, last] : spans) {
      if (life.first > last || life.last < first) continue;
      life.first = std::min(life.first, first);
      life.last = std::max(life.last, last);
    }
  }
  return lives;
}

/// PTX names a new register for nearly every value. Sharing rows keeps a frame in the host's cache.
void allocate_rows(Function& function, const std::vector<Life>& lives, const std::vector<bool>& wide) {
  std::vector<std::uint32_t> order(lives.size()), offsets(lives.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::uint32_t index) { return lives[index].first; });
  using Ending = std::pair<std::uint32_t, std::uint32_t>;
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> alive;
  // Narrow and wide rows stay apart, or one lane's write could reach the value of another that has diverged.
  std::array<std::vector<std::uint32_t>, 2> free_rows;
  for (const std::uint32_t index : order) {
    if (lives[index].first == kNone) break;
    for (; !alive.empty() && alive.top().first < lives[index].first; alive.pop()) {
      free_rows[wide[alive.top().second]].push_back(offsets[alive.top().second]);
    }
    std::vector<std::uint32_t>& rows = free_rows[wide[index]];
    if (rows.empty()) {
      offsets[index] = function.frame_bytes;
      function.frame_bytes += wide[index] ? kWideRow : kNarrowRow;
    } else {
      offsets[index] = rows.back();
      rows.pop_back();
    }
    alive.emplace(lives[index].last, index);
  }
  for_each_register(function, [&](Operand& operand, auto...) { operand = {Bank::frame, offsets[operand.offset()]}; });
}

void mark_unused_elements(Function& function, const std::vector<Life>& lives) {
  for (Instruction& instruction : function.code) {
    if (instruction.results < 2) continue;
    for (int element = 0; element < instruction.results; ++element) {
      if (!lives[instruction.operands[element].offset()].is_read) instruction.unused |= 1 << element;
    }
  }
}

}  // namespace

Operand FunctionBuilder::new_register(bool wide) {
  wide_.push_back(wide);
  return {Bank::frame, static_cast<std::uint32_t>(wide_.size() - 1)};
}

std::uint32_t FunctionBuilder::label(std::string_view name) {
  const auto [entry, is_new] = labels_.try_emplace(name, label_blocks_.size());
  if (is_new) label_blocks_.push_back(kNone);
  return entry->second;
}

void FunctionBuilder::place(std::string_view name) {
  if (open_.weight != 0 || open_.begin != code_.size()) close({});
  const std::uint32_t number = label(name);
  if (label_blocks_[number] != kNone) unsupported("the label {} is defined twice", name);
  label_blocks_[number] = blocks_.size();
}

void FunctionBuilder::close(BasicBlock ending) {
  ending.begin = open_.begin;
  ending.end = code_.size();
  ending.weight = open_.weight;
  open_ = {.begin = ending.end};
  blocks_.push_back(std::move(ending));
}

void FunctionBuilder::finish(Function& function) {
  close({.exit = Exit::leave});
  for (const auto& [name, number] : labels_) {
    if (label_blocks_[number] == kNone) unsupported("the label {} is not defined", name);
  }
  for (BasicBlock& block : blocks_) {
    for (std::uint32_t& target : block.targets) target = label_blocks_[target];
  }
  find_joins(blocks_);
  function.code = std::move(code_);
  function.blocks = std::move(blocks_);
  const std::vector<Life> lives = find_lives(function, wide_.size());
  mark_unused_elements(function, lives);
  allocate_rows(function, lives, wide_);
}

}  // namespace dynjit::emulator
