#include "backends/cuda/compile/ahead_of_time.hpp"

#include <chrono>

#include "backends/cuda/compile/cubin.hpp"
#include "backends/cuda/compile/layout.hpp"
#include "backends/cuda/run/executor.hpp"
#include "backends/cuda/run/loaded_kernel.hpp"
#include "cache/store.hpp"

namespace dynjit::cuda {
namespace {

constexpr std::string_view kArchitectureWithoutAGpu = "sm_80";

Target chosen_target(const Executor& executor, std::string_view architecture) {
  if (!architecture.empty()) return {Architecture::named(architecture)};
  // A device other than the first was asked for on purpose, so its absence is an error.
  if (executor.device == 0 && why_unavailable(0)) return {Architecture::named(kArchitectureWithoutAGpu)};
  return target_of(query_device(executor.device));
}

double share_of(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

gpu::CompileReport compile(const Recipe& recipe, const KernelOptions& options, std::string_view architecture) {
  const auto start = std::chrono::steady_clock::now();
  check_options(options.gpu);
  const Target target = chosen_target(options.executor, architecture);
  const Variant variant = find_or_compile(recipe, target, layout_for(options.gpu, target.architecture));

  const Counts& counts = variant.counts;
  const Usage& usage = variant.binary.usage;
  const auto resident_blocks = [&](int block_size) {
    return target.architecture.resident_blocks(block_size, usage.registers, variant.block_shared_bytes());
  };
  const int block_size = options.gpu.block_size != 0
                             ? options.gpu.block_size
                             : default_block_size(variant.launch, launch_bound(variant.layout.tier), resident_blocks);
  const auto resident_threads = static_cast<double>(resident_blocks(block_size) * round_up(block_size, kWarpSize));
  return {.algorithm = recipe.signature.name(),
          .key = variant.address.key.hash().hex(),
          .architecture = architecture_name(target.architecture.number),
          .tier = variant.layout.tier,
          .cache_hit = variant.cache_hit,
          .seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
          .operations = counts.operations,
          .instructions = counts.instructions,
          .registers = usage.registers,
          .spill_bytes = usage.spill_bytes,
          .shared_bytes = variant.block_shared_bytes(),
          .workspace_bytes = variant.launch.workspace_bytes,
          .rung = counts.rung,
          .last_rung = counts.last_rung,
          .barriers = counts.barriers,
          .longest_path = counts.longest_path,
          .samples_per_block = variant.launch.samples_per_block,
          .block_size = block_size,
          .occupancy = resident_threads / target.architecture.multiprocessor_threads,
          .code_bytes = code_bytes(variant.binary.cubin),
          .serial_loads = counts.serial_loads,
          .warps_at_work = share_of(counts.issued, counts.longest_path * variant.launch.useful_warps),
          .lanes_at_work = share_of(counts.instructions * variant.launch.samples_per_block, counts.issued * kWarpSize),
          .stored = variant.cache_hit || cache::Store().find(variant.address).has_value()};
}

std::string source_text(const Recipe& recipe, const KernelOptions& options, std::string_view architecture) {
  check_options(options.gpu);
  const Target target = chosen_target(options.executor, architecture);
  return standalone_source(recipe.generate(layout_for(options.gpu, target.architecture)));
}

}  // namespace dynjit::cuda
