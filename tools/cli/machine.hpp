// What this machine can run, found by trying.
#pragma once

#include <string>
#include <vector>

#include "dynjit/dynjit.hpp"
#include "dynjit/gpu.hpp"

namespace dynjit::cli {

/// A small branching robot with a floating base, hinges and a slide, which needs no file.
Model built_in_robot();

/// The units that the CPU executor can use here, narrowest first.
std::vector<VectorUnit> usable_vector_units();

/// The processor's own name, or empty.
std::string processor_name();

/// Whether the device is the test suite's emulator, whose times say nothing about a GPU.
bool is_emulated(const std::string& device_name);

/// The name of the GPU or processor behind an executor.
std::string hardware_name(const Executor& executor);

}  // namespace dynjit::cli
