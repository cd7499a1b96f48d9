// The interpreter against the host's compiler: the same source runs on both.
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "emulator/rig.hpp"

namespace dynjit::emulator {
namespace {

#define ON_BOTH(name, ...) \
  __VA_ARGS__              \
  constexpr const char* name = #__VA_ARGS__;
#define DEVICE
#define CALLED
#define TABLE const
#define CONSTANT const

using std::ceil, std::copysign, std::fabs, std::floor, std::fma, std::rint, std::sqrt, std::trunc;

// clang-format off
ON_BOTH(kSharedSource,
  using u64 = unsigned long long;

  template <class T> DEVICE void real_functions(T a, T b, T c, T* out) {
    const bool small = fabs(a) < T(1e9);
    const T results[] = {
        a + b, a - b, a * b, a / b, 1 / a, -a, fabs(a), sqrt(a), fma(a, b, c), a * b + c, copysign(a, T(b < 0) - T(0.5)),
        rint(a), floor(a), ceil(a), trunc(a), a < b ? a : c, a <= b ? b : c, !(a > b) ? a : c, !(a >= b) ? b : c,
        a == b ? a : c, a != b ? a : c, a != a ? b : c, T(float(a)), T(double(a) * 0.1),
        small ? T(int(a)) : b, small ? T((long long)(a)) : b, small ? T(unsigned(fabs(a))) : b};
    int i = 0;
    for (const T result : results) out[i++] = result;
  }

  template <class S, class U> DEVICE void integer_functions(U a, U b, U c, u64* out) {
    const S x = S(a), y = S(b);
    const int n = int(c % (8 * sizeof(U)));
    const bool divisible = y != 0 && y != -1;
    const u64 results[] = {
        U(a + b), U(a - b), U(1ULL * a * b), U(1ULL * a * b + c), U(a & b), U(a | b), U(a ^ b), U(~a), U(0 - a),
        U(u64(a) << n), u64(a >> n), u64(x >> n), b != 0 ? u64(a / b) : 0, b != 0 ? u64(a % b) : 0,
        divisible ? u64(x / y) : 0, divisible ? u64(x % y) : 0, u64(a / 7), u64(x / 7), u64(a % 1000), u64(x % 10),
        u64(x < y ? x : y), u64(a > b ? a : b), u64(x >= y), u64(a <= b), u64((a == b) != (x > 5)), U(x < 0 ? 0 - a : a),
        u64((signed char)(a)), u64(short(a)), u64((unsigned char)(a)), u64(a >> 3 & 0x1f), u64(S(a << 2) >> 7),
        u64((long long)(int(a)) * int(b)), u64(unsigned(a)) * unsigned(b), u64((long long)(float(S(x / 2)))),
        u64(double(U(a / 2)))};
    int i = 0;
    for (const u64 result : results) out[i++] = result;
  }

  TABLE unsigned short kWide[7] = {9, 65535, 2, 700, 0, 4, 0};
  CONSTANT signed char kNarrow[5] = {-1, 2, -128, 4, 0};
  struct Mixed { double real; short small; signed char tiny; int whole; };

  CALLED Mixed mix(int seed, signed char tiny, double real) {
    return {real * seed, short(-seed), (signed char)(tiny - 1), kWide[seed % 7] + kNarrow[seed % 5]};
  }
  CALLED int collatz(unsigned n, int* trail) {
    for (int steps = 0;; ++steps) {
      trail[steps % 9] += int(n);
      if (n <= 1) return steps;
      if (steps > 40 && mix(steps, 1, 0).whole > 700) return -steps;
      n = n % 2 != 0 ? 3 * n + 1 : n / 2;
    }
  }
  DEVICE int wander(int seed) {
    int trail[9] = {}, sum = 0;
    for (int i = 0; i < seed % 6; ++i) {
      switch ((seed + i) % 9) {
        case 0: sum += collatz(seed, trail); break;
        case 1: continue;
        case 2: { const Mixed m = mix(seed, -7, 1.5); sum += int(m.real) + m.small * m.tiny + m.whole; break; }
        case 3: sum ^= trail[seed % 9]; break;
        case 4: if (seed % 4 == 0) return sum - 1; break;
        case 5: sum -= collatz(seed / 2, trail); break;
        case 6: sum *= 3; break;
        default: ++trail[i];
      }
      sum += trail[i];
    }
    return sum;
  }
)
// clang-format on

constexpr int kResults = 40;

const std::string kExecutionSource = std::string(R"(
  #define DEVICE __device__
  #define CALLED __device__ __noinline__
  #define TABLE __device__ const
  #define CONSTANT __constant__
)") + kSharedSource + R"(
  #define EACH(name, In, Out, ...) KERNEL name(const In* in, Out* out, int count) { \
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) \
      __VA_ARGS__(in[i], in[count + i], in[2 * count + i], out + 40 * i); }
  EACH(f32, float, float, real_functions)
  EACH(f64, double, double, real_functions)
  EACH(i16, unsigned short, u64, integer_functions<short, unsigned short>)
  EACH(i32, unsigned, u64, integer_functions<int, unsigned>)
  EACH(i64, u64, u64, integer_functions<long long, u64>)

  KERNEL wandering(int* out) {
    __shared__ int results[300];
    results[threadIdx.x] = wander(threadIdx.x);
    __syncthreads();
    out[threadIdx.x] = results[blockDim.x - 1 - threadIdx.x];
  }

  KERNEL voting(const int* wanted, int* out) {
    __shared__ int turns_of[80];
    int turns = 0;
    turns_of[threadIdx.x] = wanted[threadIdx.x];
    while (__syncthreads_or(turns < wanted[threadIdx.x])) ++turns;
    out[threadIdx.x] = 100 * turns + turns_of[blockDim.x - 1 - threadIdx.x];
  }

  CALLED void scale(float* to, const float* from, int i) { to[i] = 2 * from[i]; }
  struct Arrays { const float* in; float* out; long long stride; };
  KERNEL spaces(const __grid_constant__ Arrays arrays) {
    extern __shared__ float staged[];
    float own[2];
    scale(staged, arrays.in, threadIdx.x);
    scale(own, staged + threadIdx.x, 0);
    scale(arrays.out + threadIdx.x * arrays.stride, own, 0);
  }

  KERNEL vectors(const float4* __restrict__ in, double2* out) {
    const float4 v = in[threadIdx.x];
    out[threadIdx.x] = {double(v.x) + v.y, double(v.z) * v.w};
  }

  KERNEL intrinsics(u64* out, unsigned a, unsigned b, double real, float nan) {
    const u64 results[] = {
        __umulhi(a, b), u64(__mulhi(a, b)), __umul64hi(u64(a) << 32, b), u64(__popc(a)), u64(__clz(b)), __brev(a),
        __byte_perm(a, b, 0x4321), __funnelshift_l(a, b, 8), __funnelshift_r(a, b, 8), u64(__double2hiint(real)),
        u64(__double_as_longlong(__hiloint2double(a, b))), u64(__double2int_rn(real)), u64(__double2int_rz(real * 1e20)),
        u64(__float2int_rn(nan)), __float_as_uint(nan + 1), __float_as_uint(fminf(nan, real)),
        __float_as_uint(fmaxf(real, nan))};
    int i = 0;
    for (const u64 result : results) out[i++] = result;
  }
)";

template <class T>
std::vector<T> edge_values() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_integral_v<T>) {
    return {0, 1, 2, 7, Limits::max(), T(Limits::max() / 2), T(Limits::max() / 2 + 1), T(Limits::max() - 6)};
  } else {
    return {0,
            -T(0),
            1,
            -2.5,
            0.5,
            Limits::max(),
            Limits::min(),
            Limits::denorm_min(),
            -Limits::infinity(),
            Limits::quiet_NaN()};
  }
}

/// Three columns: every pair of edge values, and then random values of many sizes.
template <class T>
std::vector<T> operands(int count) {
  std::mt19937_64 random(7);
  std::vector<T> values(3 * count);
  for (T& value : values) {
    if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(static_cast<std::int64_t>(random()) >> random() % 64);
    } else {
      value = std::ldexp(static_cast<T>(static_cast<std::int64_t>(random())), static_cast<int>(random() % 40) - 75);
    }
  }
  const std::vector<T> edges = edge_values<T>();
  for (std::size_t i = 0; i < edges.size() * edges.size(); ++i) {
    values[i] = edges[i % edges.size()];
    values[count + i] = edges[i / edges.size()];
  }
  return values;
}

template <class In, class Out>
void check_against_host(const Rig& rig, const char* kernel, void (*on_the_host)(In, In, In, Out*)) {
  constexpr int kCount = 333;
  const std::vector<In> in = operands<In>(kCount);
  std::vector<Out> expected(kCount * kResults);
  const CUdeviceptr out = on_device(expected);
  for (int i = 0; i < kCount; ++i) on_the_host(in[i], in[kCount + i], in[2 * kCount + i], &expected[kResults * i]);

  std::fesetround(FE_UPWARD);  // The host's mode must not reach the kernel.
  const CUresult result = rig.run(kernel, {2, 72}, on_device(in), out, kCount);
  std::fesetround(FE_TONEAREST);
  MUST(result);
  const std::vector<Out> actual = on_host<Out>(out, expected.size());
  const auto same = [](Out a, Out b) {
    return (a == b && std::signbit(a) == std::signbit(b)) || (std::isnan(a) && std::isnan(b));
  };
  const std::size_t at = std::ranges::mismatch(actual, expected, same).in1 - actual.begin();
  if (at < actual.size()) {
    FAIL(kernel << ": result " << at % kResults << " of " << in[at / kResults] << " and " << in[kCount + at / kResults]
                << " is " << actual[at] << ", not " << expected[at]);
  }
}

TEST_CASE("arithmetic gives the host's bits") {
  const Rig rig(kExecutionSource, GENERATE(from_range(both_compilers())));
  check_against_host(rig, "f32", real_functions<float>);
  check_against_host(rig, "f64", real_functions<double>);
  check_against_host(rig, "i16", integer_functions<short, unsigned short>);
  check_against_host(rig, "i32", integer_functions<int, unsigned>);
  check_against_host(rig, "i64", integer_functions<long long, u64>);
}

TEST_CASE("intrinsics give their documented values") {
  const Rig rig(kExecutionSource, GENERATE(from_range(both_compilers())));
  const std::vector<u64> expected = {
      0xf1234,    -u64{0xedcc},       0xf1234, 16,         11, 0xe6a2c48f, 0x00f12345, 0x100000f1, 0x00f12345,
      0x40040000, 0xf123456700100000, 2,       0x7fffffff, 0,  0x7fffffff, 0x40200000, 0x40200000};
  const CUdeviceptr out = fresh_memory(8 * expected.size());
  MUST(rig.run("intrinsics", {1, 1}, out, 0xf1234567U, 0x00100000U, 2.5, std::nanf("5")));
  CHECK(on_host<u64>(out, expected.size()) == expected);
}

TEST_CASE("lanes that take different loops, cases and calls meet again at the barrier") {
  const Rig rig(kExecutionSource, GENERATE(from_range(both_compilers())));
  std::vector<int> expected;
  for (int seed = 299; seed >= 0; --seed) expected.push_back(wander(seed));
  const CUdeviceptr out = fresh_memory(4 * expected.size());
  MUST(rig.run("wandering", {1, 300}, out));
  CHECK(on_host<int>(out, expected.size()) == expected);
  CHECK(launches().at(0).counters.local_accesses > 0);
}

TEST_CASE("a barrier that reduces tells every thread whether any is not done, and orders memory") {
  const Rig rig(kExecutionSource, GENERATE(from_range(both_compilers())));
  for (const int slowest : {0, 40, 79}) {
    std::vector<int> wanted(80, 1), expected(80, 701);
    wanted[slowest] = 7;
    expected[79 - slowest] = 707;
    const CUdeviceptr out = fresh_memory(4 * expected.size());
    MUST(rig.run("voting", {1, 80}, on_device(wanted), out));
    CHECK(on_host<int>(out, expected.size()) == expected);
  }
}

TEST_CASE("a generic pointer reaches shared, local and global memory, also past 4 GiB") {
  const Rig rig(kExecutionSource, GENERATE(from_range(both_compilers())));
  constexpr std::uint64_t kStride = 1ULL << 30;
  const std::array<std::uint64_t, 3> arrays = {on_device<float>({1, 2, 3}), fresh_memory(8 * kStride + 4), kStride};
  MUST(rig.run("spaces", {1, 3, 12}, arrays));
  for (int i = 0; i < 3; ++i) CHECK(on_host<float>(arrays[1] + 4 * kStride * i, 1)[0] == 8 * (i + 1));
}

TEST_CASE("vectors are loaded and stored") {
  const Rig rig(kExecutionSource, GENERATE(from_range(both_compilers())));
  const CUdeviceptr out = fresh_memory(32);
  MUST(rig.run("vectors", {1, 2}, on_device<float>({1, 2, 3, 4, 5, 6, 7, 8}), out));
  CHECK(on_host<double>(out, 4) == std::vector<double>{3, 12, 11, 56});
}

TEST_CASE("indexed branches and guards act on each lane") {
  const Rig rig(R"(.version 8.0
    .target sm_75
    .address_size 64
    .visible .entry choose(.param .u64 out) {
      .reg .pred %p; .reg .b32 %r<3>; .reg .b64 %rd<2>;
      ld.param.u64 %rd0, [out];
      mov.u32 %r0, %tid.x;
      mad.wide.u32 %rd1, %r0, 4, %rd0;
      rem.u32 %r1, %r0, 3;
      cases: .branchtargets zero, one, done;
      brx.idx %r1, cases;
    zero: mov.u32 %r1, 10; bra done;
    one: mov.u32 %r1, 11;
    done: bar.sync 0;
      setp.eq.u32 %p, %r0, 3;
      @%p add.u32 %r1, %r1, 100;
      setp.eq.u32 %p, %r0, 4;
      @!%p st.global.u32 [%rd1], %r1;
    })");
  const CUdeviceptr out = fresh_memory(24);
  MUST(rig.run("choose", {1, 6}, out));
  CHECK(on_host<int>(out, 6) == std::vector<int>{10, 11, 2, 110, -1, 2});
  const Counters counters = launches().at(0).counters;
  CHECK(counters.warp_instructions == 5 + 3 + 5);
  CHECK(counters.thread_instructions == 6 * 5 + 2 * 3 + 6 * 5);
}

TEST_CASE("PTX that the emulator cannot run exactly is refused by name") {
  const auto [body, named] = GENERATE(table<std::string, std::string>({
      {"sin.approx.f32 %f, %f;", "sin.approx.f32"},
      {"add.rz.f32 %f, %f, %f;", "add.rz.f32"},
      {"ld.acquire.gpu.f32 %f, [0];", "ld.acquire"},
      {"bar.sync 1, 64;", "bar.sync"},
      {"mov.u32 %f, %clock;", "%clock"},
      {"bra nowhere;", "nowhere"},
      {"call f;", "recursive"},
      {"/* unclosed", "ends too soon"},
  }));
  const Rig rig(".version 8.0");
  const std::string ptx = ".version 8.0\n.func f() {\n.reg .f32 %f; " + body + " }\n.entry k() { call f; }";
  CUmodule module = nullptr;
  CHECK(cuModuleLoadData(&module, ptx.c_str()) == CUDA_ERROR_INVALID_PTX);
  CHECK_THAT(only_finding(Fault::unsupported_ptx), ContainsSubstring(named) && ContainsSubstring("PTX line"));
}

}  // namespace
}  // namespace dynjit::emulator
