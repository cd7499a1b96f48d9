// Prints a line of JSON with the counts of each f32 GPU kernel, in the layout for a batch, on the emulated driver.
//   dynjit_kernel_counter URDF fixed|floating BATCH ALGORITHM...
#include <iostream>

#include "dynjit/dynjit.hpp"
#include "dynjit/gpu.hpp"
#include "emulator/emulator.hpp"

namespace {

using namespace dynjit;

void count(const Model& model, const std::string& algorithm, std::int64_t expected_batch) {
  // A warp's lanes are samples, so what the warps issue for this batch is what one sample costs.
  constexpr Extents kOneWarp = {.batch = 32};
  const KernelOptions options = {.executor = Executor::cuda(),
                                 .gpu = {.expected_batch = expected_batch, .autotune = false}};
  const gpu::CompileReport report = gpu::compile(model, algorithm, Dtype::f32, options);
  const AnyKernel kernel = model.compile(algorithm, Dtype::f32, options);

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
  const emulator::Counters counters = emulator::launches().at(0).counters;

  std::cout << R"({"algorithm":")" << report.algorithm << R"(","nvrtc":")" << gpu::diagnose().nvrtc.version
            << R"(","operations":)" << report.operations << R"(,"values":)" << values << R"(,"instructions":)"
            << report.instructions << R"(,"executed":)" << counters.warp_instructions << R"(,"spill_bytes":)"
            << report.spill_bytes << R"(,"samples_per_block":)" << report.samples_per_block << R"(,"code_bytes":)"
            << report.code_bytes << R"(,"serial_loads":)" << counters.serial_loads << R"(,"warps_at_work":)"
            << report.warps_at_work << R"(,"lanes_at_work":)" << report.lanes_at_work << "}\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  emulator::reset();
  const Model model = Model::load(words.at(0), {.floating_base = words.at(1) == "floating"});
  for (std::size_t i = 3; i < words.size(); ++i) count(model, words[i], std::stoll(words[2]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
