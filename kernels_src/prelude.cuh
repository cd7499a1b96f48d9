// Arithmetic and the division of work, for kernels and for inline headers.
// Needs DYNJIT_REAL, and DYNJIT_SAMPLES: how many samples a block works on at once.

using real = DYNJIT_REAL;

// Resolving and inlining fmaf takes NVRTC a third of a large kernel's compile time. The builtin behind it gives the
// same code, but is not documented, so it is used only on versions known to have it.
#if defined(__CUDACC_RTC__) && __CUDACC_VER_MAJOR__ <= 13
#define DJ_FMA32 __nvvm_fma_rn_f
#define DJ_FMA64 __nvvm_fma_rn_d
#else
#define DJ_FMA32 fmaf
#define DJ_FMA64 fma
#endif

// 1 / x, by Newton's method from the hardware's estimate. Division adds a branch for denormals, past which the
// assembler moves nothing. Here a denormal x or result counts as zero. Refining 0 or infinity gives NaN, so those stay
// as they are.
static __device__ __forceinline__ float reciprocal(float x) {
  float estimate;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
  const float error = DJ_FMA32(-x, estimate, 1.0f);
  return fabsf(error) < 1 ? DJ_FMA32(estimate, error, estimate) : estimate;
}

// This estimate has only 20 bits. The first step triples them, and the second rounds the result.
static __device__ __forceinline__ double reciprocal(double x) {
  double estimate;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
  const double error = DJ_FMA64(-x, estimate, 1.0);
  const double closer = DJ_FMA64(estimate, DJ_FMA64(error, error, error), estimate);
  return fabs(error) < 1 ? DJ_FMA64(closer, DJ_FMA64(-x, closer, 1.0), closer) : estimate;
}

// The instructions on the bits of a value, which lib/ir/schedule/instruction.hpp defines.
__device__ __forceinline__ unsigned bits_of(float x) { return __float_as_uint(x); }
__device__ __forceinline__ unsigned long long bits_of(double x) { return __double_as_longlong(x); }
__device__ __forceinline__ float from_bits(unsigned bits) { return __uint_as_float(bits); }
__device__ __forceinline__ double from_bits(unsigned long long bits) { return __longlong_as_double(bits); }

using Bits = decltype(bits_of(real()));
enum { kFractionBits = sizeof(real) == 4 ? 23 : 52 };

__device__ __forceinline__ real sign_bit(real x) { return from_bits(bits_of(x) & ~(~Bits(0) >> 1)); }

__device__ __forceinline__ real from_exponent(real x) {
  return from_bits(bits_of(x) >> kFractionBits | bits_of(real(Bits(1) << kFractionBits)));
}

__device__ __forceinline__ unsigned word_in(real x) { return static_cast<unsigned>(bits_of(x)); }
__device__ __forceinline__ real holding(unsigned word) { return from_bits(Bits(word)); }

__device__ __forceinline__ real to_word(real x) {
  return holding(fabs(x) < real(1u << 31) ? static_cast<unsigned>(static_cast<int>(x)) : 1u << 31);
}

__device__ __forceinline__ real scramble(real x, int shift, unsigned first, unsigned second) {
  unsigned word = word_in(x);
  word = (word ^ word >> shift) * first;
  word = (word ^ word >> shift) * second;
  return holding(word ^ word >> shift);
}

__device__ __forceinline__ real from_word(real x, int bits) {
  return from_bits(Bits(word_in(x) & ((1u << bits) - 1)) << (kFractionBits - bits) | bits_of(real(1)));
}

constexpr int kWarpSize = 32;
constexpr int kRowsPerWarp = kWarpSize / DYNJIT_SAMPLES;

// A thread's share of a phase. Lanes are samples; where there are fewer than 32, they are rows of a loop too.
struct Worker {
  int thread, threads;
  int warp, warps;  // A thread with nothing to compute has a warp past every phase's work.
  int sample, row;

  // For a block of any shape.
  __device__ explicit Worker(int samples)
      : Worker(samples, threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z),
               blockDim.x * blockDim.y * blockDim.z) {}

  __device__ Worker(int samples, int index, int block_size) : thread(index), threads(block_size) {
    warps = static_cast<unsigned>(threads) / kWarpSize;
    sample = thread & (DYNJIT_SAMPLES - 1);
    row = (thread & (kWarpSize - 1)) / DYNJIT_SAMPLES;
    warp = static_cast<unsigned>(thread) / kWarpSize;
    if (warp >= warps || sample >= samples) warp = 1 << 30;
  }
};
