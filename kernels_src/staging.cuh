// Moves a block's rows between the caller's arrays and shared memory, so that global access is coalesced.

struct Array {
  real* data;
  long long stride;
};

// The rows that a block is working on. `Zone` is where they are staged, if they are.
template <int Width, int Zone>
struct Rows {
  real* data;
  long long stride;
  int count;

  __device__ Rows(const Array& array, long long first, int samples, long long step)
      : data(array.data + first * array.stride + step * Width), stride(array.stride), count(samples) {}

  __device__ __forceinline__ InputRow fetch(const Worker& worker) const {
#if DYNJIT_STAGE_INPUTS
    for_each_value(worker, [](real& global, real& staged) { staged = global; });
    return staged_at(worker.sample * Width);
#else
    return data + worker.sample * stride;
#endif
  }

  __device__ __forceinline__ OutputRow output(const Worker& worker) const {
#if DYNJIT_STAGE_OUTPUTS
    return staged_at(worker.sample * Width);
#else
    return data + worker.sample * stride;
#endif
  }

  // No task stores a structural zero. A staging zone keeps its zeros, so it is cleared only once.
  __device__ __forceinline__ void clear(const Worker& worker, bool is_first_use) const {
#if DYNJIT_STAGE_OUTPUTS
    if (is_first_use) for_each_value(worker, [](real&, real& staged) { staged = 0; });
#else
    for_each_value(worker, [](real& global, real&) { global = 0; });
#endif
  }

  __device__ __forceinline__ void flush(const Worker& worker) const {
#if DYNJIT_STAGE_OUTPUTS
    for_each_value(worker, [](real& global, real& staged) { global = staged; });
#endif
  }

 private:
  // Rows of even width would share banks. One value of padding, each time they come round, keeps them apart.
  static __device__ __forceinline__ int staged_at(unsigned value) {
    constexpr unsigned kBanks = 128 / sizeof(real);
    constexpr unsigned kCommon = (Width & -Width) < kBanks ? (Width & -Width) : kBanks;
    return Zone + value + (kCommon == 1 ? 0 : value / (Width / kCommon * kBanks));
  }

  template <class Move>
  __device__ __forceinline__ void for_each_value(const Worker& worker, Move move) const {
    constexpr int kAtOnce = 4;
    const int values = count * Width;
    int at = worker.thread;
    if (stride == Width) {
#pragma unroll 1
      for (; at + (kAtOnce - 1) * worker.threads < values; at += kAtOnce * worker.threads) {
#pragma unroll
        for (int k = 0; k < kAtOnce; ++k)
          move(data[at + k * worker.threads], shared[staged_at(at + k * worker.threads)]);
      }
    }
#pragma unroll 1
    for (; at < values; at += worker.threads) {
      const unsigned row = static_cast<unsigned>(at) / Width;
      move(data[row * (stride - Width) + at], shared[staged_at(at)]);
    }
  }
};

// The grid-stride loop: calls `work(first sample, samples, whether it is this block's first group)`.
template <class Work>
__device__ __forceinline__ void for_each_group(long long batch, Work work) {
  const long long start = static_cast<long long>(blockIdx.x) * DYNJIT_SAMPLES;
  for (long long first = start; first < batch; first += static_cast<long long>(gridDim.x) * DYNJIT_SAMPLES) {
    work(first, batch - first < DYNJIT_SAMPLES ? static_cast<int>(batch - first) : DYNJIT_SAMPLES, first == start);
  }
}
