// How much loads, stores, spills and moves add to the arithmetic in NEON code. The test prints each figure.
// DYNJIT_ROBOTS="FILE FILE:floating ..." replaces the example robots.
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "api/recipe.hpp"
#include "backends/cpu/arm/assembler.hpp"
#include "backends/cpu/executor.hpp"
#include "backends/cpu/listing_compiler.hpp"
#include "backends/cpu/target.hpp"
#include "support/catch.hpp"

namespace dynjit::testing {
namespace {

/// Of those that are executed, with a loop's body counted for each row.
double instructions_for_each_arithmetic_one(const ir::Schedule& schedule, Dtype dtype) {
  constexpr double kInstructionBytes = 4;
  const cpu::Lanes lanes = cpu::host_target()->lanes(VectorUnit::neon, dtype);
  const cpu::ScratchMap map = cpu::map_scratch(schedule, lanes);
  double all = 0, arithmetic = 0;
  cpu::NeonAssembler assembler(lanes, cpu::most_instructions(schedule));
  cpu::Prefetcher prefetcher(schedule, lanes, map.aims, assembler);
  assembler.begin_function();
  for_each_listing(schedule, [&](const ir::Listing& listing) {
    const std::size_t before = assembler.code_bytes();
    prefetcher.begin_listing(listing);
    cpu::compile_listing(listing, map, lanes.registers, assembler, prefetcher);
    const double passes = std::max(listing.rows, 1);
    all += passes * static_cast<double>(assembler.code_bytes() - before) / kInstructionBytes;
    arithmetic += passes * static_cast<double>(std::ranges::count_if(listing.code, &ir::Instruction::is_arithmetic));
  });
  assembler.seal();
  return all / arithmetic;
}

TEST_CASE("the first-order kernels have at most 1.8 instructions for each arithmetic one") {
  const char* const chosen = std::getenv("DYNJIT_ROBOTS");
  std::istringstream robots(chosen != nullptr ? chosen
                                              : "examples/robots/arm.urdf examples/robots/quadruped.urdf:floating");
  for (std::string robot; robots >> robot;) {
    const auto file = std::filesystem::path(DYNJIT_SOURCE_DIR) / robot.substr(0, robot.find(':'));
    const Model model = Model::load(file, {.floating_base = robot.ends_with(":floating")});
    for (const char* algorithm : {"inverse_dynamics", "forward_dynamics", "mass_matrix", "mass_matrix_inverse",
                                  "inverse_dynamics_gradient", "forward_dynamics_gradient"}) {
      for (const Dtype dtype : {Dtype::f32, Dtype::f64}) {
        const ir::Program program = Source(model, algorithm, dtype, {}).program(cpu::kTraceOptions);
        const double ratio = instructions_for_each_arithmetic_one(ir::make_schedule(program, {.dtype = dtype}), dtype);
        std::cout << file.stem().string() << ' ' << algorithm << ' ' << name_of(dtype) << ' ' << ratio << '\n';
        CHECK(ratio <= 1.8);
      }
    }
  }
}

}  // namespace
}  // namespace dynjit::testing
