// How much loads, stores, spills and moves add to the arithmetic in NEON code. The test prints each figure, and
// then that of two registers for a slot, if the kernel may take them.
// DYNJIT_ROBOTS="FILE FILE:floating ..." replaces the example robots.
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "api/recipe.hpp"
#include "backends/cpu/arm/paired_assembler.hpp"
#include "backends/cpu/executor.hpp"
#include "backends/cpu/listing_compiler.hpp"
#include "backends/cpu/pairing.hpp"
#include "support/catch.hpp"

namespace dynjit::testing {
namespace {

/// Of those that are executed, with a loop's body counted for each row.
template <class Assembler>
double instructions_for_each_arithmetic_one(const ir::Schedule& schedule, cpu::Lanes lanes) {
  constexpr double kInstructionBytes = 4;
  const cpu::ScratchMap map = cpu::map_scratch(schedule, lanes);
  double all = 0, arithmetic = 0;
  Assembler assembler(lanes, cpu::most_instructions(schedule));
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
  return all / arithmetic / lanes.parts;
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
        const cpu::Lanes lanes = cpu::host_target()->lanes(VectorUnit::neon, dtype);
        const ir::Schedule schedule = cpu::schedule_for(program, lanes);
        std::vector ratios = {instructions_for_each_arithmetic_one<cpu::NeonAssembler>(schedule, lanes)};
        if (const auto paired = cpu::host_target()->paired_lanes(lanes); paired && cpu::might_gain_from_pairs(schedule))
          ratios.push_back(instructions_for_each_arithmetic_one<cpu::PairedAssembler>(schedule, *paired));
        std::cout << file.stem().string() << ' ' << algorithm << ' ' << name_of(dtype);
        for (const double ratio : ratios) std::cout << ' ' << ratio;
        std::cout << '\n';
        CHECK(std::ranges::max(ratios) <= 1.8);
      }
    }
  }
}

}  // namespace
}  // namespace dynjit::testing
