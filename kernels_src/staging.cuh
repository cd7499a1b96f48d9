// Moves a block's rows between the caller's arrays and shared memory, so that global access is coalesced.

struct Array {
  real* data;
  long long stride;
};

// The rows that a block is working on, and the zone of shared memory where they are staged, if they are.
//
// A zone holds the rows one after another, so a warp copies neighbouring values to neighbouring banks. But the math
// reads one element of every row at once, and rows of an even width come round to the same bank too soon. With 32
// banks and a width of 12, rows 0 to 7 start in banks 0, 12, 24, 4, 16, 28, 8 and 20, and row 8 would start in bank 0
// again. So one value of padding follows each period of 8 rows, or 96 values, and rows 8 to 15 start in 1, 13, 25...
template <int Width>
struct Rows {
  real* data;
  long long stride;
  unsigned values;
  int zone;

  Rows() = default;
  __device__ Rows(const Array& array, long long first, int samples, long long step, int zone_start)
      : data(array.data + first * array.stride + step * Width),
        stride(array.stride),
        values(samples * Width),
        zone(zone_start) {}

  __device__ __forceinline__ real* own_row(const Worker& worker) const { return data + worker.sample * stride; }
  __device__ __forceinline__ int staged_row(const Worker& worker) const { return staged_at(worker.sample * Width); }

  // Both count the values of all the rows, without gaps or padding.
  __device__ __forceinline__ real& global(unsigned value) const {
    return data[value / Width * (stride - Width) + value];
  }
  __device__ __forceinline__ real& staged(unsigned value) const { return shared[staged_at(value)]; }

  // Calls `move(global, staged)` once for each value, on some thread of the block.
  template <class Move>
  __device__ __forceinline__ void for_each_value(const Worker& worker, Move move) const {
    if (stride == Width) return for_each_packed_value(worker, move);
#pragma unroll 1
    for (unsigned at = worker.thread; at < values; at += worker.threads) move(global(at), staged(at));
  }

 private:
  static constexpr unsigned kBanks = 128 / sizeof(real);
  // The greatest common divisor of the width and the banks. Where it is 1, a zone needs no padding.
  static constexpr unsigned kCommon = (Width & -Width) < kBanks ? (Width & -Width) : kBanks;
  static constexpr unsigned kPeriod = Width / kCommon * (kCommon == 1 ? kWarpSize : kBanks);

  __device__ __forceinline__ int staged_at(unsigned value) const {
    return zone + value + (kCommon == 1 ? 0 : value / kPeriod);
  }

  // A warp takes a chunk that has no padding inside, so that its addresses differ only by constants.
  template <class Move>
  __device__ __forceinline__ void for_each_packed_value(const Worker& worker, Move move) const {
    // Long chunks repay their addressing, but few samples need short ones to give every warp some.
    // They divide the period with little left over.
    constexpr unsigned kShortest = (DYNJIT_SAMPLES < 8 ? 256 * DYNJIT_SAMPLES : 2048) / sizeof(real);
    constexpr unsigned kWholeChunks = kPeriod < kShortest ? 1 : kPeriod / kShortest;
    constexpr unsigned kChunk = kPeriod < kWarpSize ? kWarpSize : kPeriod / kWarpSize / kWholeChunks * kWarpSize;
    constexpr unsigned kChunksInPeriod = (kPeriod + kChunk - 1) / kChunk;
    const unsigned warp = static_cast<unsigned>(worker.thread) / kWarpSize;
    if (warp >= worker.warps) return;
#pragma unroll 1
    for (unsigned chunk = warp;; chunk += worker.warps) {
      const unsigned period = kCommon == 1 ? 0 : chunk / kChunksInPeriod;
      const unsigned begin = period * kPeriod + (chunk - period * kChunksInPeriod) * kChunk;
      if (begin >= values) return;
      const unsigned end = min(min(begin + kChunk, (period + 1) * kPeriod), values);
      unsigned at = begin + (worker.thread & (kWarpSize - 1));
      real* outside = data + at;
      real* inside = shared + (zone + at + period);
      if (kChunk <= DYNJIT_SAMPLES * Width && end == begin + kChunk) {
#pragma unroll
        for (unsigned k = 0; k < kChunk; k += kWarpSize) move(outside[k], inside[k]);
      } else {
#pragma unroll 1
        for (; at < end; at += kWarpSize, outside += kWarpSize, inside += kWarpSize) move(*outside, *inside);
      }
    }
  }
};

template <int Width>
struct Output {
  Rows<Width> rows;

#if DYNJIT_STAGE_OUTPUTS
  __device__ __forceinline__ OutputRow row(const Worker& worker) const { return rows.staged_row(worker); }

  // No task stores a structural zero. A staging zone keeps its zeros, so it is cleared only once.
  __device__ __forceinline__ void clear(const Worker& worker, bool is_first_use) const {
    if (is_first_use) rows.for_each_value(worker, [](real&, real& staged) { staged = 0; });
  }

  __device__ __forceinline__ void flush(const Worker& worker) const {
    rows.for_each_value(worker, [](real& global, real& staged) { global = staged; });
  }
#else
  __device__ __forceinline__ OutputRow row(const Worker& worker) const { return rows.own_row(worker); }

  __device__ __forceinline__ void clear(const Worker& worker, bool) const {
    rows.for_each_value(worker, [](real& global, real&) { global = 0; });
  }

  __device__ __forceinline__ void flush(const Worker&) const {}
#endif
};

// The grid-stride loop: calls `work(first sample, samples, whether it is this block's first group)`.
template <class Work>
__device__ __forceinline__ void for_each_group(long long batch, Work work) {
  const long long start = static_cast<long long>(blockIdx.x) * DYNJIT_SAMPLES;
  for (long long first = start; first < batch; first += static_cast<long long>(gridDim.x) * DYNJIT_SAMPLES) {
    work(first, batch - first < DYNJIT_SAMPLES ? static_cast<int>(batch - first) : DYNJIT_SAMPLES, first == start);
  }
}
