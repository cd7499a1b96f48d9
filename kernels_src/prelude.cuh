// Arithmetic and the division of work, for kernels and for inline headers.
// Needs DYNJIT_REAL, and DYNJIT_SAMPLES: how many samples a block works on at once.

using real = DYNJIT_REAL;

constexpr int kWarpSize = 32;
constexpr int kRowsPerWarp = kWarpSize / DYNJIT_SAMPLES;

// A thread's share of a phase. Lanes are samples; where there are fewer than 32, they are rows of a loop too.
struct Worker {
  int thread, threads;
  int warp, warps;  // A thread with nothing to compute has a warp past every phase's work.
  int sample, row;

  __device__ explicit Worker(int samples) {
    thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    threads = blockDim.x * blockDim.y * blockDim.z;
    warps = static_cast<unsigned>(threads) / kWarpSize;
    sample = thread & (DYNJIT_SAMPLES - 1);
    row = (thread & (kWarpSize - 1)) / DYNJIT_SAMPLES;
    warp = static_cast<unsigned>(thread) / kWarpSize;
    if (warp >= warps || sample >= samples) warp = 1 << 30;
  }
};
