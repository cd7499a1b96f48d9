#include "emulator/ptx/machine.hpp"

#include <algorithm>
#include <bit>
#include <cfenv>

#include "emulator/ptx/execution.hpp"

namespace dynjit::emulator {
namespace {

/// A warp that runs this many instructions without a barrier is taken to be in an endless loop.
constexpr std::int64_t kRunawayInstructions = 100'000'000;
constexpr std::uint32_t kNoJoin = ~std::uint32_t{0};

/// Lanes that run together, until they reach the basic block `join`.
struct Path {
  std::uint32_t block = 0;
  std::uint32_t join = kNoJoin;
  Mask mask = 0;
};

struct Activation {
  const Function* function = nullptr;
  std::byte* frame = nullptr;
  Path path;
};

struct Warp {
  std::byte* rows = nullptr;
  Mask lanes = 0;
  Activation running;
  std::vector<Path> waiting;
  std::vector<Activation> callers;
  InFlight in_flight;
  const BasicBlock* barrier = nullptr;  ///< Where it stopped; null once it has ended.
};

/// The host's rounding mode and flushing of denormals must not reach a kernel.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

std::array<std::uint32_t, 3> coordinates(std::uint64_t index, const std::array<std::uint32_t, 3>& extent) {
  return {static_cast<std::uint32_t>(index % extent[0]), static_cast<std::uint32_t>(index / extent[0] % extent[1]),
          static_cast<std::uint32_t>(index / extent[0] / extent[1])};
}

class Machine {
 public:
  Machine(const Program& program, const Function& kernel, const Shape& shape, std::span<const std::uint8_t> parameters,
          AddressSpace& memory, std::uint64_t context)
      : kernel_(kernel),
        shape_(shape),
        parameters_("the parameters", Space::parameter, parameters.size()),
        warps_((shape.threads() + kLanes - 1) / kLanes),
        warp_bank_bytes_((kFirstArgumentRow + program.argument_words) * kNarrowRow),
        registers_(warps_.size() * (warp_bank_bytes_ + kernel.stack_bytes)) {
    parameters_.address = window_of(Space::parameter);
    parameters_.upload(0, std::as_bytes(parameters));
    program.scratch.front()->size = shape.shared_bytes;
    execution_.banks[static_cast<int>(Bank::constants)] = program.constants.data();
    execution_.program = &program;
    execution_.memory = &memory;
    execution_.parameters = &parameters_;
    execution_.context = context;
    execution_.times.launch = memory.tick();
    for (std::size_t index = 0; index < warps_.size(); ++index) {
      Warp& warp = warps_[index];
      warp.rows = registers_.data() + index * (warp_bank_bytes_ + kernel.stack_bytes);
      warp.lanes =
          kAllLanes >> std::max<std::int64_t>(0, static_cast<std::int64_t>(index + 1) * kLanes - shape.threads());
      for (int lane = 0; lane < kLanes; ++lane) {
        set_special(warp, "%tid.x", lane, coordinates(index * kLanes + lane, shape.block));
        set_special(warp, "%ntid.x", lane, shape.block);
        set_special(warp, "%nctaid.x", lane, shape.grid);
        special(warp, "%laneid")[lane] = lane;
      }
    }
  }

  Counters run() {
    const DefaultFloatingPoint floating_point;
    for (std::int64_t block = 0; block < shape_.blocks(); ++block) {
      try {
        run_block(block);
      } catch (Failure& failure) {
        if (failure.finding) {
          failure.finding->message.insert(
              0, fmt::format("kernel {}, block {}, PTX line {}: ", kernel_.name, block, line_));
        }
        throw;
      }
    }
    return execution_.counters;
  }

 private:
  static std::uint32_t* special(const Warp& warp, std::string_view name) {
    const auto index = std::ranges::find(kSpecialRegisters, name) - kSpecialRegisters.begin();
    return reinterpret_cast<std::uint32_t*>(warp.rows + index * kNarrowRow);
  }

  static void set_special(const Warp& warp, std::string_view x, int lane, const std::array<std::uint32_t, 3>& value) {
    for (int axis = 0; axis < 3; ++axis) special(warp, x)[axis * kLanes + lane] = value[axis];
  }

  void run_block(std::int64_t block) {
    const std::array<std::uint32_t, 3> place = coordinates(block, shape_.grid);
    for (Warp& warp : warps_) {
      for (int axis = 0; axis < 3; ++axis) std::fill_n(special(warp, "%ctaid.x") + axis * kLanes, kLanes, place[axis]);
      warp.running = {&kernel_, warp.rows + warp_bank_bytes_, {.mask = warp.lanes}};
      warp.in_flight = {};
    }
    execution_.times.block = execution_.memory->tick();
    Counters& counters = execution_.counters;
    std::int64_t path = 0, waits = 0;
    for (bool has_computed = false;; ++counters.barriers) {
      execution_.times.interval = execution_.memory->tick();
      std::int64_t busiest = 0, most_waits = 0;
      const bool had_computed = has_computed;
      for (std::size_t index = 0; index < warps_.size(); ++index) {
        const std::int64_t earlier_waits = warps_[index].in_flight.waits();
        seeks_arithmetic_ = !had_computed;
        const std::int64_t instructions = run_warp(index);
        if (!had_computed && !seeks_arithmetic_) {
          has_computed = true;
          counters.serial_loads = std::max(counters.serial_loads, waits + waits_at_arithmetic_ - earlier_waits);
        }
        most_waits = std::max(most_waits, warps_[index].in_flight.waits() - earlier_waits);
        counters.warp_instructions += instructions;
        busiest = std::max(busiest, instructions);
        if (warps_[index].barrier != warps_[0].barrier) {
          line_ = (warps_[0].barrier != nullptr ? warps_[0] : warps_[index]).barrier->line;
          refuse(Fault::divergent_barrier, CUDA_ERROR_LAUNCH_FAILED, "warp 0 {}, but warp {} {}", stop_of(warps_[0]),
                 index, stop_of(warps_[index]));
        }
      }
      path += busiest;
      waits += most_waits;
      if (warps_[0].barrier == nullptr) break;
      if (warps_[0].barrier->selector) announce_vote();
    }
    counters.longest_path = std::max(counters.longest_path, path);
    counters.warp_slots += path * std::ssize(warps_);
    counters.load_waits = std::max(counters.load_waits, waits);
  }

  void announce_vote() {
    for (const Warp& warp : warps_) {
      std::fill_n(reinterpret_cast<std::uint32_t*>(warp.rows) + std::size_t{kVoteRow} * kLanes, kLanes, vote_ ? 1 : 0);
    }
    vote_ = false;
  }

  static std::string stop_of(const Warp& warp) {
    return warp.barrier == nullptr ? "has ended" : fmt::format("waits at the barrier of line {}", warp.barrier->line);
  }

  Mask lanes_where(Operand predicate, bool negated) const {
    const std::uint32_t* row = execution_.row<std::uint32_t>(predicate);
    Mask lanes = 0;
    for (int lane = 0; lane < kLanes; ++lane) lanes |= -row[lane] & kLaneBit[lane];
    return negated ? ~lanes : lanes;
  }

  void run_instructions(const Instruction* instruction, const Instruction* end, Mask active) {
    try {
      for (; instruction != end; ++instruction) {
        if (execution_.in_flight->has_loads()) execution_.in_flight->before(execution_, *instruction);
        if (seeks_arithmetic_ && instruction->is_arithmetic) {
          seeks_arithmetic_ = false;
          waits_at_arithmetic_ = execution_.in_flight->waits();
        }
        if (!instruction->guard) [[likely]] {
          instruction->run(execution_, *instruction, active);
        } else if (const Mask mask = active & lanes_where(instruction->guard, instruction->guard_negated)) {
          instruction->run(execution_, *instruction, mask);
        }
      }
    } catch (const Failure&) {
      line_ = instruction->line;
      throw;
    }
  }

  void branch(Warp& warp, const BasicBlock& block) const {
    Path& path = warp.running.path;
    const Mask taken = block.selector ? path.mask & lanes_where(block.selector, block.selector_negated) : path.mask;
    if (taken == path.mask) {
      path.block = block.targets[0];
    } else if (taken != 0) {
      warp.waiting.push_back({block.join, path.join, path.mask});
      warp.waiting.push_back({block.targets[0], block.join, taken});
      path = {path.block, block.join, path.mask & ~taken};
    }
  }

  void indexed_branch(Warp& warp, const BasicBlock& block) const {
    Path& path = warp.running.path;
    const std::uint32_t* indices = execution_.row<std::uint32_t>(block.selector);
    warp.waiting.push_back({block.join, path.join, path.mask});
    for (Mask rest = path.mask; rest != 0; rest &= ~warp.waiting.back().mask) {
      const std::uint32_t index = indices[std::countr_zero(rest)];
      if (index >= block.targets.size()) {
        refuse(Fault::trap, CUDA_ERROR_INVALID_PC, "branch to target {} of {}", index, block.targets.size());
      }
      Mask same = 0;
      for (int lane = 0; lane < kLanes; ++lane) same |= indices[lane] == index ? kLaneBit[lane] : 0;
      warp.waiting.push_back({block.targets[index], block.join, same & rest});
    }
    path = warp.waiting.back();
    warp.waiting.pop_back();
  }

  /// Up to the next barrier or the kernel's end. Returns how many instructions that took.
  std::int64_t run_warp(std::size_t index) {
    Warp& warp = warps_[index];
    auto& [function, frame, path] = warp.running;
    execution_.banks[static_cast<int>(Bank::warp)] = warp.rows;
    execution_.first_thread = index * kLanes;
    execution_.warp_lanes = warp.lanes;
    execution_.in_flight = &warp.in_flight;
    execution_.times.now = execution_.times.warp = execution_.memory->tick();
    for (std::int64_t instructions = 0; instructions < kRunawayInstructions;) {
      for (; path.block == path.join; warp.waiting.pop_back()) path = warp.waiting.back();
      const BasicBlock& block = function->blocks[path.block++];
      execution_.banks[static_cast<int>(Bank::frame)] = frame;
      run_instructions(function->code.data() + block.begin, function->code.data() + block.end, path.mask);
      instructions += block.weight;
      execution_.counters.thread_instructions += std::int64_t{block.weight} * std::popcount(path.mask);
      line_ = block.line;
      switch (block.exit) {
        case Exit::next:
          break;
        case Exit::branch:
          branch(warp, block);
          break;
        case Exit::indexed_branch:
          indexed_branch(warp, block);
          break;
        case Exit::call:
          warp.callers.push_back(warp.running);
          warp.running = {
              &execution_.program->functions[block.callee], frame + function->frame_bytes, {.mask = path.mask}};
          break;
        case Exit::barrier:
          if (path.mask != warp.lanes) {
            refuse(Fault::divergent_barrier, CUDA_ERROR_LAUNCH_FAILED, "only lanes {:#010x} of warp {} reach a barrier",
                   path.mask, index);
          }
          if (block.selector && (path.mask & lanes_where(block.selector, false)) != 0) vote_ = true;
          warp.barrier = &block;
          return instructions;
        case Exit::leave:
          if (warp.callers.empty()) {
            warp.barrier = nullptr;
            return instructions;
          }
          warp.running = warp.callers.back();
          warp.callers.pop_back();
      }
    }
    refuse(Fault::runaway, CUDA_ERROR_LAUNCH_TIMEOUT, "warp {} ran {} instructions without a barrier", index,
           kRunawayInstructions);
  }

  const Function& kernel_;
  Shape shape_;
  Region parameters_;
  std::vector<Warp> warps_;
  std::size_t warp_bank_bytes_;
  Pages registers_;
  Execution execution_;
  std::uint32_t line_ = 0;
  bool vote_ = false;              ///< Of the warps that have reached a barrier that reduces.
  bool seeks_arithmetic_ = false;  ///< The running warp's first, in a block that has done none before this barrier.
  std::int64_t waits_at_arithmetic_ = 0;
};

}  // namespace

Counters run_kernel(const Program& program, const Function& kernel, const Shape& shape,
                    std::span<const std::uint8_t> parameters, AddressSpace& memory, std::uint64_t context) {
  return Machine(program, kernel, shape, parameters, memory, context).run();
}

}  // namespace dynjit::emulator
