// Drives the arm to a target with the controller that design.py saved, for two seconds at 1 kHz.
//   control_loop controller.dynjit plant.dynjit [TARGET_POSITION...]
#include <cstdio>
#include <stdexcept>
#include <string>

#include "control_loop.hpp"

namespace {

constexpr int kTicks = 2000;

void print_row(const char* name, const std::vector<double>& values) {
  std::printf("%s", name);
  for (const double value : values) std::printf(" %.17g", value);
  std::printf("\n");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("usage: control_loop CONTROLLER.dynjit PLANT.dynjit [TARGET_POSITION...]");
  ControlLoop loop(argv[1], argv[2]);
  std::vector<double> target;
  for (int i = 3; i < argc; ++i) target.push_back(std::stod(argv[i]));
  if (target.empty()) target.assign(loop.q().size(), 0.5);

  for (int tick = 0; tick < kTicks; ++tick) loop.tick(target);

  print_row("q", loop.q());
  print_row("tau", loop.tau());
} catch (const std::exception& error) {
  std::fprintf(stderr, "control_loop: %s\n", error.what());
  return 1;
}
