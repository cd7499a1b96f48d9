// Running a kernel on host arrays: the batch goes through pinned memory in chunks, on several streams at once.
#pragma once

#include "backends/cuda/run/launch_plan.hpp"

namespace dynjit::cuda {

void run_on_host_arrays(const SharedContext& context, const Signature& signature, const LaunchPlan& plan,
                        const Batch& batch);

/// Retires the streams and buffers that finished runs left for the next one.
void retire_idle_staging();

}  // namespace dynjit::cuda
