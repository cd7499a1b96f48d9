// Brings inputs into their zones. A trip to global memory takes hundreds of cycles, so the loads of all inputs are
// started before any is waited for: `start` each Input, then `finish` each, then `wait_for_inputs`, then a barrier.
// Needs DYNJIT_WARPS: how many a block is expected to have.

#if !DYNJIT_STAGE_INPUTS

// The math reads the caller's own rows.
template <int Width>
struct Input {
  const real* row;

  __device__ __forceinline__ void start(const Worker& worker, const Rows<Width>& rows) { row = rows.own_row(worker); }
  __device__ __forceinline__ InputRow finish(const Worker&) const { return row; }
};

__device__ __forceinline__ void wait_for_inputs() {}

#elif __CUDA_ARCH__ >= 800

// The copies run by themselves, and hold no register.
template <int Width>
struct Input {
  int row;

  __device__ __forceinline__ void start(const Worker& worker, const Rows<Width>& rows) {
    row = rows.staged_row(worker);
    rows.for_each_value(worker, [](real& global, real& staged) {
      const unsigned to = static_cast<unsigned>(__cvta_generic_to_shared(shared)) + (&staged - shared) * sizeof(real);
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(&global), "n"(sizeof(real)) : "memory");
    });
  }
  __device__ __forceinline__ InputRow finish(const Worker&) const { return row; }
};

__device__ __forceinline__ void wait_for_inputs() { asm volatile("cp.async.wait_all;" ::: "memory"); }

#else

// Each thread holds its share in registers. Only a very wide row or a small block leaves a rest, which waits longer.
template <int Width>
struct Input {
  static constexpr int kShare = (DYNJIT_SAMPLES * Width + DYNJIT_WARPS * kWarpSize - 1) / (DYNJIT_WARPS * kWarpSize);
  static constexpr int kMostHeld = 128 / sizeof(real);
  static constexpr int kHeld = kShare < kMostHeld ? kShare : kMostHeld;
  Rows<Width> rows;
  real held[kHeld];

  __device__ __forceinline__ void start(const Worker& worker, const Rows<Width>& wanted) {
    rows = wanted;
#pragma unroll
    for (int k = 0; k < kHeld; ++k) held[k] = rows.global(min(worker.thread + k * worker.threads, rows.values - 1));
  }

  __device__ __forceinline__ InputRow finish(const Worker& worker) const {
    unsigned at = worker.thread;
#pragma unroll
    for (int k = 0; k < kHeld; ++k, at += worker.threads) {
      if (at < rows.values) rows.staged(at) = held[k];
    }
#pragma unroll 1
    for (; at < rows.values; at += worker.threads) rows.staged(at) = rows.global(at);
    return rows.staged_row(worker);
  }
};

__device__ __forceinline__ void wait_for_inputs() {}

#endif
