#include <algorithm>
#include <bit>

#include "backends/cuda/architecture.hpp"
#include "backends/cuda/codegen/generate.hpp"
#include "backends/cuda/codegen/ladder.hpp"
#include "backends/cuda/codegen/phases.hpp"

namespace dynjit::cuda {
namespace {

constexpr int kRegistersInBlock = 65536;
constexpr int kRegistersInThread = 255;
constexpr std::size_t kMostConstantBytes = std::size_t{32} * 1024;

struct Plan {
  ir::Schedule schedule;
  Placement placement;
};

/// With fewer samples than lanes, loops still fill their warps but tasks do not. Returns the fewest samples at which
/// the tasks take no longer than the loops, or that waste at most three quarters of a warp.
int fewest_useful_samples(const ir::Schedule& schedule) {
  std::int64_t in_tasks = 0, in_loops = 1;
  for_each_block(schedule, [&](const ir::Block& block) {
    (block.is_loop() ? in_loops : in_tasks) += block.length() * std::max(block.rows, 1);
  });
  return static_cast<int>(
      std::bit_ceil<std::uint64_t>(std::min<std::int64_t>(kWarpSize * in_tasks / in_loops, kWarpSize / 4)));
}

int registers_of(const Layout& layout) {
  return std::min(kRegistersInThread, kRegistersInBlock / launch_bound(layout.tier));
}

bool fits_registers(const ir::Schedule& schedule, const Signature& signature, const Layout& layout) {
  int most = 0;
  for_each_block(schedule, [&](const ir::Block& block) { most = std::max(most, most_alive(block)); });
  return most * static_cast<int>(signature.value_bytes() / sizeof(float)) <= registers_of(layout) * 3 / 4;
}

Plan make_plan(const Signature& signature, const ir::Program& program, const Layout& layout) {
  const std::int64_t budget = layout.shared_budget / static_cast<std::int64_t>(signature.value_bytes());
  if (layout.max_samples == kWarpSize && ir::count_operations(program) <= kSingleTaskSize) {
    Plan plan{per_thread_schedule(program, signature.dtype)};
    plan.placement = place(plan.schedule, kWarpSize, budget);
    if (fits_registers(plan.schedule, signature, layout) && (plan.placement.rung == 0 || budget == 0)) return plan;
  }
  Plan plan{cooperative_schedule(program, signature.dtype)};
  const int fewest = layout.exact_samples ? layout.max_samples : fewest_useful_samples(plan.schedule);
  const bool nothing_to_gain = budget == 0 && fewest == kWarpSize / 4;
  for (int samples = layout.max_samples;; samples /= 2) {
    plan.placement = place(plan.schedule, samples, budget);
    if (plan.placement.rung == 0 || samples <= fewest || nothing_to_gain) return plan;
  }
}

/// The layer that owns placement: it fetches, runs the phases and flushes, for one group of samples.
class DeviceWriter {
 public:
  DeviceWriter(Text& text, const Plan& plan, PhaseWriter& phases) : text_(text), plan_(plan), phases_(phases) {}

  void write(const std::string& name) {
    const ir::Schedule& schedule = plan_.schedule;
    text_.line(
        "static __device__ __forceinline__ void {}_device(const Arguments& arguments, long long first, int samples, "
        "bool is_first_group) {{",
        name);
    text_.line("const Worker worker(samples, threadIdx.x, blockDim.x);");
    text_.line("const Arena arena = place_arena(arguments.workspace, worker);");
    if (schedule.segments.size() > 1) text_.line("const long long steps = arguments.steps;");
    for (const int array : schedule.segments.back().writes) open_output(array);
    for (const ir::Segment& segment : schedule.segments) {
      // What is fetched outside a time loop stays in scope for the later segments.
      if (!segment.repeats) fetch_inputs(segment);
      phases_.open_segment(segment);
      if (segment.repeats) {
        fetch_inputs(segment);
        for (const int array : segment.writes) open_output(array);
      }
      phases_.write_cooperative(segment, plan_.placement.samples);
      for (const int array : segment.writes) {
        if (schedule.arrays[array].width > 0)
          text_.line("{}.flush(worker);", rows(array, plan_.placement.output_zones));
      }
      text_.line("}}");
    }
    text_.line("}}");
  }

 private:
  std::string rows(int array, const std::vector<std::int64_t>& zones) const {
    const ir::ScheduledArray& shape = plan_.schedule.arrays[array];
    return fmt::format("Rows<{}, {}>(arguments.arrays[{}], first, samples, {})", shape.width, zones[array], array,
                       shape.per_step ? "step" : "0");
  }

  void fetch_inputs(const ir::Segment& segment) {
    for (const int array : segment.reads)
      text_.line("const InputRow in_{} = {}.fetch(worker);", array, rows(array, plan_.placement.input_zones));
  }

  void open_output(int array) {
    const ir::ScheduledArray& shape = plan_.schedule.arrays[array];
    if (shape.width == 0) return;
    const std::string output = rows(array, plan_.placement.output_zones);
    text_.line("const OutputRow out_{} = {}.output(worker);", array, output);
    if (shape.has_zeros)
      text_.line("{}.clear(worker, is_first_group{});", output, shape.per_step ? " && pass == 0" : "");
  }

  Text& text_;
  const Plan& plan_;
  PhaseWriter& phases_;
};

std::string write_kernel(const Signature& signature, const Plan& plan, const Layout& layout) {
  const std::string name = identifier_of(signature);
  Text text;
  text.line("// {}, generated by dynjit for one robot.", signature.algorithm);
  int array = 0;
  for (const auto* arrays : {&signature.inputs, &signature.outputs}) {
    for (const ArrayInfo& info : *arrays) text.line("//   array {} is {}", array++, info.name);
  }
  text.line("");
  for (const std::string_view file : {"prelude.cuh", "placement.cuh", "staging.cuh"}) text.paste(embedded_source(file));
  text.line("struct Arguments {{");
  text.line("Array arrays[{}];", plan.schedule.arrays.size());
  text.line("real* workspace;");
  text.line("long long batch, steps;");
  text.line("}};");
  text.line("");

  PhaseWriter phases(text, name, plan.schedule, {signature.dtype, registers_of(layout)});
  DeviceWriter(text, plan, phases).write(name);
  text.line("");
  // Asking for one block stops the assembler from spilling to fit more.
  text.line(
      "extern \"C\" __global__ void __launch_bounds__(DYNJIT_LAUNCH_BOUND, 1) {}_kernel(const Arguments arguments) {{",
      name);
  text.line("for_each_group(arguments.batch, [&](long long first, int samples, bool is_first_group) {{");
  text.line("{}_device(arguments, first, samples, is_first_group);", name);
  text.line("}});");
  text.line("}}");
  return text.take();
}

std::vector<std::string> macros_for(const Signature& signature, const Plan& plan, const Layout& layout) {
  const Placement& placement = plan.placement;
  std::size_t tables = 0;
  for_each_block(plan.schedule, [&](const ir::Block& block) { tables += table_bytes(block); });
  const bool constant_tables = placement.samples >= kWarpSize / 4 && tables <= kMostConstantBytes;
  return {fmt::format("DYNJIT_REAL={}", signature.dtype == Dtype::f32 ? "float" : "double"),
          fmt::format("DYNJIT_TIER={}", name_of(layout.tier)),
          fmt::format("DYNJIT_RUNG={}", placement.rung),
          fmt::format("DYNJIT_SAMPLES={}", placement.samples),
          fmt::format("DYNJIT_LAUNCH_BOUND={}", launch_bound(layout.tier)),
          fmt::format("DYNJIT_STAGE_INPUTS={:d}", placement.stages_inputs),
          fmt::format("DYNJIT_STAGE_OUTPUTS={:d}", placement.stages_outputs),
          fmt::format("DYNJIT_ARENA_START={}", placement.arena_start),
          fmt::format("DYNJIT_SLOTS={}", plan.schedule.slots),
          fmt::format("DYNJIT_SHARED_SLOTS={}", placement.shared_slots),
          fmt::format("DYNJIT_CONSTANT_TABLES={:d}", constant_tables)};
}

}  // namespace

std::string identifier_of(const Signature& signature) {
  std::string name = signature.algorithm;
  std::replace(name.begin(), name.end(), '+', '_');
  return name;
}

KernelSource generate_kernel(const Signature& signature, const ir::Program& program, const Layout& layout) {
  const Plan plan = make_plan(signature, program, layout);
  const Placement& placement = plan.placement;
  const auto bytes = static_cast<std::int64_t>(signature.value_bytes());
  const ir::ScheduledArray& last_array = plan.schedule.arrays.back();
  KernelSource source{.text = write_kernel(signature, plan, layout), .macros = macros_for(signature, plan, layout)};
  source.launch = {
      .entry = identifier_of(signature) + "_kernel",
      .samples_per_block = placement.samples,
      .shared_bytes = placement.shared_values() * bytes,
      .workspace_bytes = std::int64_t{plan.schedule.slots - placement.shared_slots} * placement.samples * bytes,
      .tape_values = last_array.role == ir::Array::Role::tape ? last_array.width : 0};
  source.counts = {.operations = ir::count_operations(program), .rung = placement.rung, .last_rung = last_rung()};

  const int most_warps = launch_bound(layout.tier) / kWarpSize;
  for (const ir::Segment& segment : plan.schedule.segments) {
    source.counts.barriers += 1 + static_cast<int>(segment.phases.size());
    for (const ir::Phase& phase : segment.phases) {
      int items = 0;
      for (const ir::Block& block : phase) {
        items += items_of(block, placement.samples);
        source.counts.instructions += block.length() * std::max(block.rows, 1);
      }
      source.launch.useful_warps = std::max(source.launch.useful_warps, std::min(items, most_warps));
      source.counts.longest_path += longest_path(phase, placement.samples, most_warps);
    }
  }
  return source;
}

}  // namespace dynjit::cuda
