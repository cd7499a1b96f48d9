// Prints a line of JSON with the counts of each f32 GPU kernel, at the schedule for large batches, on the emulated
// driver.
//   dynjit_kernel_counter URDF fixed|floating ALGORITHM...
#include <iostream>

#include "dynjit/dynjit.hpp"
#include "dynjit/gpu.hpp"
#include "emulator/emulator.hpp"

namespace {

using namespace dynjit;

void count(const Model& model, const std::string& algorithm) {
  // A warp's lanes are samples, so what the warps issue for this batch is what one sample costs.
  constexpr Extents kOneWarp = {.batch = 32};
  const KernelOptions options = {.executor = Executor::cuda(), .gpu = {.autotune = false}};
  const gpu::CompileReport report = gpu::compile(model, algorithm, Dtype::f32, options);
  const AnyKernel kernel = model.compile(algorithm, Dtype::f32, options);
  kernel.prepare();  // Else `run` would take the layout for its small batch.

  std::vector<std::vector<float>> arrays;
  std::vector<InputView> inputs;
  std::vector<OutputView> outputs;
  std::int64_t values = 0;
  for (const ArrayInfo& input : kernel.inputs()) {
    const std::vector<double> rows = model.random(input, kOneWarp, 0);
    inputs.emplace_back(arrays.emplace_back(rows.begin(), rows.end()).data());
    values += input.size();
  }
  for (const ArrayInfo& output : kernel.outputs()) {
    outputs.emplace_back(arrays.emplace_back(output.size() * kOneWarp.batch).data());
    values += output.size();
  }
  emulator::clear_logs();
  kernel.run(inputs, outputs, kOneWarp);
  std::int64_t executed = 0;
  for (const emulator::Launch& launch : emulator::launches()) executed += launch.counters.warp_instructions;

  std::cout << R"({"algorithm":")" << report.algorithm << R"(","nvrtc":")" << gpu::diagnose().nvrtc.version
            << R"(","operations":)" << report.operations << R"(,"values":)" << values << R"(,"instructions":)"
            << report.instructions << R"(,"executed":)" << executed << R"(,"spill_bytes":)" << report.spill_bytes
            << R"(,"samples_per_block":)" << report.samples_per_block << "}\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  emulator::reset();
  const Model model = Model::load(words.at(0), {.floating_base = words.at(1) == "floating"});
  for (std::size_t i = 2; i < words.size(); ++i) count(model, words[i]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
