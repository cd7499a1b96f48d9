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
  static constexpr unsigned kBanks = 128 / sizeof(real);
  static constexpr unsigned kCommon = (Width & -Width) < kBanks ? (Width & -Width) : kBanks;
  static constexpr unsigned kPeriod = Width / kCommon * (kCommon == 1 ? kWarpSize : kBanks);

  static __device__ __forceinline__ int staged_at(unsigned value) {
    return Zone + value + (kCommon == 1 ? 0 : value / kPeriod);
  }

  template <class Move>
  __device__ __forceinline__ void for_each_value(const Worker& worker, Move move) const {
    if (stride == Width) return for_each_packed_value(worker, move);
#pragma unroll 1
    for (unsigned at = worker.thread; at < count * Width; at += worker.threads) {
      move(data[at / Width * (stride - Width) + at], shared[staged_at(at)]);
    }
  }

  // A warp takes a chunk that has no padding inside, so that its addresses differ only by constants.
  template <class Move>
  __device__ __forceinline__ void for_each_packed_value(const Worker& worker, Move move) const {
    // Chunks are long enough to repay their addressing, and divide the period with little left over.
    constexpr unsigned kShortest = 2048 / sizeof(real);
    constexpr unsigned kWholeChunks = kPeriod < kShortest ? 1 : kPeriod / kShortest;
    constexpr unsigned kChunk = kPeriod < kWarpSize ? kWarpSize : kPeriod / kWarpSize / kWholeChunks * kWarpSize;
    constexpr unsigned kChunksInPeriod = (kPeriod + kChunk - 1) / kChunk;
    const unsigned values = count * Width, warp = static_cast<unsigned>(worker.thread) / kWarpSize;
    if (warp >= worker.warps) return;
#pragma unroll 1
    for (unsigned chunk = warp;; chunk += worker.warps) {
      const unsigned period = kCommon == 1 ? 0 : chunk / kChunksInPeriod;
      const unsigned begin = period * kPeriod + (chunk - period * kChunksInPeriod) * kChunk;
      if (begin >= values) return;
      const unsigned end = min(min(begin + kChunk, (period + 1) * kPeriod), values);
      unsigned at = begin + (worker.thread & (kWarpSize - 1));
      real* global = data + at;
      real* staged = shared + (Zone + at + period);
      if (end == begin + kChunk) {
#pragma unroll
        for (unsigned k = 0; k < kChunk; k += kWarpSize) move(global[k], staged[k]);
      } else {
#pragma unroll 1
        for (; at < end; at += kWarpSize, global += kWarpSize, staged += kWarpSize) move(*global, *staged);
      }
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
