#include "backends/cpu/executor.hpp"

#include <atomic>
#include <bit>
#include <cmath>
#include <utility>

#include "backends/cpu/cores.hpp"
#include "backends/cpu/interleaving.hpp"
#include "backends/cpu/lane_kernel.hpp"
#include "backends/cpu/pairing.hpp"
#include "backends/cpu/shared_tests.hpp"
#include "backends/cpu/work.hpp"
#include "support/fail.hpp"
#include "support/progress.hpp"
#include "support/thread_pool.hpp"

namespace dynjit::cpu {
namespace {

struct CpuScratch : Scratch {
  explicit CpuScratch(std::size_t count) : lines(count) {}
  std::size_t bytes() const override { return lines.size() * sizeof(CacheLine); }
  std::vector<CacheLine> lines;
};

/// Scratch that a thread keeps from call to call, since touching fresh pages would cost more than most kernels.
class ThreadMemory {
 public:
  /// Exit handlers and static destructors run after the thread's own memory is gone, and get the fallback.
  static std::vector<CacheLine>& or_else(std::vector<CacheLine>& fallback) {
    if (current != nullptr) return *current;
    if (is_gone) return fallback;
    thread_local ThreadMemory memory;
    return *(current = &memory.lines_);
  }
  static std::vector<CacheLine>* if_made() { return current; }
  ~ThreadMemory() {
    current = nullptr;
    is_gone = true;
  }

 private:
  /// Each thread-local variable that a shared library reads costs a call, so a short kernel reads only this one.
  static inline thread_local std::vector<CacheLine>* current = nullptr;
  static inline thread_local bool is_gone = false;
  std::vector<CacheLine> lines_;
};

class CpuRunner : public Runner {
 public:
  CpuRunner(Signature signature, Executor executor, const Target& target, Lanes lanes, const ir::Schedule& schedule)
      : Runner(std::move(signature), executor),
        target_(target),
        wide_(target, schedule, lanes),
        single_(target, schedule, lanes.only_one()),
        pairs_(try_pairs(target, this->signature(), schedule, lanes, wide_)),
        work_(schedule) {}

  void run(const Batch& batch) const override {
    std::vector<CacheLine>* const memory = ThreadMemory::if_made();
    if (is_one_straight(batch) && memory != nullptr && memory->size() >= single_.scratch_lines(batch.sizes))
      return compute_at_once(batch, memory->data());
    run_any(batch);
  }

  std::unique_ptr<Scratch> make_scratch(const Sizes& capacity) const override {
    return std::make_unique<CpuScratch>(std::max(lines_for_groups(capacity), single_.scratch_lines(capacity)));
  }

  void launch(const Batch& batch, Scratch& scratch, Stream) const override {
    compute_at_once(batch, static_cast<CpuScratch&>(scratch).lines.data());
  }

  std::size_t scratch_bytes(const Sizes& sizes) const override { return scratch_lines(sizes) * sizeof(CacheLine); }

  void launch(const Batch& batch, ScratchView scratch, Stream) const override {
    if (scratch.bytes < scratch_bytes(batch.sizes)) refuse_scratch(signature(), batch.sizes);
    compute_at_once(batch, static_cast<CacheLine*>(scratch.data));
  }

 private:
  static constexpr double kWorkToWakeAThread = 40'000;

  bool is_one_straight(const Batch& batch) const { return batch.sizes.batch == 1 && single_.is_straight(); }

  [[gnu::noinline]] void run_any(const Batch& batch) const {
    const int threads = threads_for(batch.sizes);
    const std::size_t lines = scratch_lines(batch.sizes);
    std::vector<CacheLine> own;
    std::vector<CacheLine>& memory = ThreadMemory::or_else(own);
    if (memory.size() < lines * threads) memory = std::vector<CacheLine>(lines * threads);
    if (threads == 1 && work_of(batch.sizes) < Brake::kWorkBetweenLooks) return compute_at_once(batch, memory.data());
    // The question whether to stop runs the caller's code, which may itself run a kernel on this thread.
    std::vector<CacheLine> taken = std::exchange(memory, {});
    compute_in_chunks(batch, threads, taken.data(), lines);
    memory = std::move(taken);
  }

  /// It does not depend on which lanes win their trial, since a caller may keep the size for another process.
  std::size_t lines_for_groups(const Sizes& sizes) const {
    return std::max(wide_.scratch_lines(sizes), pairs_.kernel ? pairs_.kernel->scratch_lines(sizes) : 0);
  }

  std::size_t scratch_lines(const Sizes& sizes) const {
    return std::max(sizes.batch > 1 ? lines_for_groups(sizes) : 0, single_.scratch_lines(sizes));
  }

  std::int64_t groups(const Sizes& sizes) const {
    return (sizes.batch + wide_.lanes() - 1) >> std::countr_zero(static_cast<unsigned>(wide_.lanes()));
  }

  double work_of(const Sizes& sizes) const { return work_.at(sizes) * static_cast<double>(groups(sizes)); }

  /// Threads are woken one after another, so n of them take work / n + n wake, which is least at the square root.
  int threads_for(const Sizes& sizes) const {
    if (sizes.batch <= wide_.lanes() || executor().threads == 1) return 1;
    const double most = std::min<double>(executor().threads, groups(sizes));
    return static_cast<int>(std::clamp(std::sqrt(work_of(sizes) / kWorkToWakeAThread), 1.0, most));
  }

  void compute_at_once(const Batch& batch, CacheLine* scratch) const {
    const DenormalsFlushed mode(target_);
    if (is_one_straight(batch)) return single_.run_straight(batch, scratch);
    compute(batch, 0, batch.sizes.batch, scratch, nullptr);
  }

  void compute(const Batch& batch, std::int64_t first, std::int64_t end, CacheLine* scratch, Brake* brake) const {
    if (pairs_.is_quicker && end - first >= pairs_.kernel->lanes()) {
      const std::int64_t rest = end - (end - first) % pairs_.kernel->lanes();
      pairs_.kernel->run(batch, std::exchange(first, rest), rest, scratch, brake);
    }
    const bool leaves_one = ((end - first) & (wide_.lanes() - 1)) == 1;
    if (end - first > 1) wide_.run(batch, first, leaves_one ? end - 1 : end, scratch, brake);
    if (leaves_one) single_.run(batch, end - 1, end, scratch, brake);
  }

  /// Chunks shrink as the batch runs out, so that few are handed out and yet the threads end together.
  void compute_in_chunks(const Batch& batch, int threads, CacheLine* memory, std::size_t lines) const {
    constexpr std::int64_t kChunksPerThread = 16;
    const std::int64_t all = groups(batch.sizes), lanes = wide_.lanes();
    // Within a chunk, moving rows overlaps with arithmetic. So it holds several groups where those are quick.
    constexpr double kLeastWorkInAChunk = 16'000;
    const auto fewest_groups = static_cast<std::int64_t>(std::ceil(kLeastWorkInAChunk / work_.at(batch.sizes)));
    const bool takes_even_chunks = pairs_.is_quicker && all >= std::int64_t{4} * threads;
    std::atomic<std::int64_t> next = 0;
    std::atomic<bool> stopped = false;
    ProgressCounter progress(signature().name(), all);
    share_work(threads, stopped, [&](int thread) {
      const DenormalsFlushed mode(target_);
      Brake brake(stopped, mode);
      while (!stopped) {
        const std::int64_t share = std::max<std::int64_t>((all - next) / (threads * kChunksPerThread), fewest_groups);
        const std::int64_t chunk = takes_even_chunks ? share + share % 2 : share;
        const std::int64_t first = next.fetch_add(chunk);
        if (first >= all) return;
        compute(batch, first * lanes, std::min((first + chunk) * lanes, batch.sizes.batch), memory + thread * lines,
                &brake);
        progress.add(std::min(chunk, all - first));
      }
    });
  }

  const Target& target_;
  LaneKernel wide_;
  LaneKernel single_;
  Pairing pairs_;
  WorkEstimate work_;
};

}  // namespace

std::optional<std::string> why_unavailable(VectorUnit unit) {
  if (host_target() != nullptr) return host_target()->why_unavailable(unit);
  return "the cpu executor generates code only for x86-64 and 64-bit Arm; choose the cuda or the reference executor";
}

ir::Schedule schedule_for(const ir::Program& program, Lanes lanes) {
  ir::Schedule schedule = ir::make_schedule(program, {.dtype = lanes.dtype});
  for_each_listing(schedule, [&](ir::Listing& listing) {
    if (std::optional<ir::Listing> shared = with_shared_tests(listing)) listing = std::move(*shared);
  });
  interleave(schedule, lanes.registers);
  return schedule;
}

std::shared_ptr<Runner> prepare(Signature signature, const ir::Program& program, Executor executor) {
  if (const auto problem = why_unavailable(executor.vector_unit)) fail(Code::unavailable, "{}", *problem);
  const Target& target = *host_target();
  if (executor.vector_unit == VectorUnit::automatic) executor.vector_unit = target.widest_unit();
  const Lanes lanes = target.lanes(executor.vector_unit, signature.dtype);
  if (executor.threads == 0) executor.threads = usable_cores();
  executor.kind = ExecutorKind::cpu;
  const ir::Schedule schedule = schedule_for(program, lanes);
  return std::make_shared<CpuRunner>(std::move(signature), executor, target, lanes, schedule);
}

}  // namespace dynjit::cpu
