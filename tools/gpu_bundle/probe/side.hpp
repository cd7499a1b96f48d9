// A side is one way to put work on the GPU. The sides of a group share their arrays, and are timed in turn.
#pragma once

#include "workload.hpp"

namespace dynjit::probe {

struct Side {
  /// Puts one call on the GPU's stream.
  std::function<void()> enqueue;
  /// Computes afresh and fails unless the result is right. It answers with what it found.
  std::function<Json()> check;
};

/// Makes the side that a request describes.
using SideMaker = std::function<Side(const Json&)>;

/// Fields: `layout`, with those of GpuOptions, and `via`, which is "launch", "run" or "capture".
SideMaker dynjit_sides(Gpu& gpu, const Workload& work, std::int64_t batch);

/// Fields: `image`, `entry`, `threads` and `shared_bytes`. `model` is what grid/tables.cu printed.
SideMaker grid_sides(Gpu& gpu, const Workload& work, std::int64_t batch, const Json& model);

/// A kernel of fma_code.py. Fields: `image`, `entry`, `blocks`, `threads`, `passes`, and the `fmas` that each thread
/// must count, unless the kernel is the empty one.
Side fma_side(Gpu& gpu, const Json& request);

}  // namespace dynjit::probe
