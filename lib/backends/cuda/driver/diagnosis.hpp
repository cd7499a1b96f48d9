#pragma once

#include "dynjit/gpu.hpp"

namespace dynjit::cuda {

/// See `gpu::diagnose`.
gpu::Diagnosis diagnose();

}  // namespace dynjit::cuda
