// Planted bugs. Each kernel is sound until it is told to be faulty, so a detector must both fire and stay quiet.
#include "emulator/rig.hpp"

namespace dynjit::emulator {
namespace {

const std::string kPlantedSource = R"(
  // `in` holds 64 values, `out` has room for 256, and `s` for 64.
  #define PLANT(name) KERNEL name(const float* in, float* out, int bug)
  #define T threadIdx.x
  extern __shared__ float s[];
  __device__ const unsigned short table[64] = {1, 2, 3};
  __constant__ int constants[64] = {1, 2, 3};
  __device__ __noinline__ float get(const float* from, int i) { return from[i]; }
  __device__ __noinline__ void put(float* to, int i, float value) { to[i] = value; }

  PLANT(read_past_end) { out[T] = in[T + bug]; }
  PLANT(read_before_start) { out[T] = in[int(T) - bug]; }
  PLANT(write_past_end) { out[4 * T + 3 + bug] = 1; }
  PLANT(null_pointer) { out[T] = get(bug ? nullptr : in, T); }
  PLANT(shared_past_end) { s[T + bug] = 1; }
  PLANT(static_shared_past_end) { __shared__ float own[64]; put(own, T + bug, 1); }
  PLANT(local_past_end) { float own[3]; put(own, 2 + bug, 1); out[T] = get(own, 2 + bug); }
  PLANT(table_past_end) { out[T] = table[T + bug]; }
  PLANT(constant_past_end) { out[T] = constants[T + bug]; }
  PLANT(vector_past_end) { ((float4*)out)[T] = ((const float4*)in)[T % 16 + bug]; }

  PLANT(misaligned_vector) { ((float4*)out)[T] = *(const float4*)(in + bug); }
  PLANT(misaligned_double) { if (T < 16) ((double*)(s + bug))[T] = 1; }

  PLANT(unwritten_global) { out[T] = 1; __syncthreads(); out[128 + T] = out[T + bug]; }
  PLANT(unwritten_shared) { if (T != 40 || !bug) s[T] = 1; __syncthreads(); out[T] = s[63 - T]; }
  PLANT(unwritten_local) { float own[3]; put(own, 1, 1); out[T] = get(own, 1 + bug); }
  PLANT(unwritten_byte) { ((char*)s)[2 * T] = 1; __syncthreads(); out[T] = ((char*)s)[2 * T + bug]; }
  PLANT(shared_of_last_block) {
    if (blockIdx.x == 0 || !bug) s[T] = 1;
    __syncthreads();
    out[64 * blockIdx.x + T] = s[T];
  }

  PLANT(read_after_write) { s[T] = 1; if (!bug) __syncthreads(); out[T] = s[T % 32]; }
  PLANT(write_after_read) { s[T] = 1; __syncthreads(); out[T] = s[T | 32]; if (!bug) __syncthreads(); put(s, T, 2); }
  PLANT(write_after_broadcast) { s[T] = 1; __syncthreads(); if (T < 2) out[T] = s[0]; if (!bug) __syncthreads(); if (T == 1) put(s, 0, 2); }
  PLANT(write_after_write) { s[bug ? T % 32 : T] = T; }
  PLANT(lanes_write_one_word) { s[T >> bug] = T; }
  PLANT(lanes_exchange) { s[T] = T; if (!bug) __syncwarp(); out[T] = get(s, T ^ 1); }
  PLANT(warp_barrier_across_warps) { s[T] = T; __syncwarp(); out[T] = s[bug ? T % 32 : T ^ 1]; }
  PLANT(workspace_race) { out[T] = 1; if (!bug) __syncthreads(); out[128 + T] = get(out, T % 32); }
  PLANT(blocks_overlap) { out[(64 - bug) * blockIdx.x + T] = 1; __syncthreads(); }
  PLANT(block_overwrites_input) { out[64 * blockIdx.x + T] = in[0]; if (bug && blockIdx.x == 1 && T == 0) *(float*)in = 1; }

  PLANT(some_lanes_wait) { if (T % 32 < 32 - bug) __syncthreads(); out[T] = 1; }
  PLANT(one_warp_leaves) { if (T >= 64 - 32 * bug) return; __syncthreads(); out[T] = 1; }
  PLANT(uneven_loop) { for (int i = T; i < 128 + 32 * bug; i += 64) { out[i] = 1; __syncthreads(); } }

  PLANT(traps) { if (T == 64 - bug) __trap(); __syncthreads(); }
  PLANT(never_ends) {
    for (float x = in[T]; x < 1; out[T] = x) {
      #pragma unroll
      for (int i = 0; i < 100; ++i) x = x * x + (1 - bug);
    }
  }

  KERNEL strided_global(const float* in, float* out, int stride) { out[T] = in[int(T) * stride] + table[T]; }
  template <class V> __device__ void strided(int stride) {
    for (int i = T; i < 1024; i += 32) ((volatile float*)s)[i] = 0;
    __syncthreads();
    __shared__ V sink[32];
    asm volatile("" :: "l"(sink) : "memory");
    sink[T] = ((V*)s)[T * stride];
  }
  KERNEL strided_4(int stride) { strided<float>(stride); }
  KERNEL strided_8(int stride) { strided<double>(stride); }
  KERNEL strided_16(int stride) { strided<float4>(stride); }
)";

struct Planted {
  const char* kernel;
  Fault fault;
  const char* said;
  unsigned blocks = 1;
};

const std::vector<Planted> kPlanted = {
    {"read_past_end", Fault::out_of_bounds, "thread 63 reads 4 bytes at offset 256 of an allocation (256 bytes)"},
    {"read_before_start", Fault::out_of_bounds, "offset -4 "},
    {"write_past_end", Fault::out_of_bounds, "thread 63 writes"},
    {"null_pointer", Fault::out_of_bounds, "not device memory"},
    {"shared_past_end", Fault::out_of_bounds, "dynamic shared memory"},
    {"static_shared_past_end", Fault::out_of_bounds, "own"},
    {"local_past_end", Fault::out_of_bounds, "local"},
    {"table_past_end", Fault::out_of_bounds, "table"},
    {"constant_past_end", Fault::out_of_bounds, "constants"},
    {"vector_past_end", Fault::out_of_bounds, "16 bytes"},
    {"misaligned_vector", Fault::misaligned, "16 bytes at offset 4"},
    {"misaligned_double", Fault::misaligned, "8 bytes at offset 4"},
    {"unwritten_global", Fault::uninitialised_read, "thread 63"},
    {"unwritten_shared", Fault::uninitialised_read, "thread 23"},
    {"unwritten_local", Fault::uninitialised_read, "local"},
    {"unwritten_byte", Fault::uninitialised_read, "offset 1 "},
    {"shared_of_last_block", Fault::uninitialised_read, "block 1", 2},
    {"read_after_write", Fault::race, "thread 32 reads"},
    {"write_after_read", Fault::race, "thread 32 writes"},
    {"write_after_broadcast", Fault::race, "several threads"},
    {"write_after_write", Fault::race, "thread 0 wrote with no barrier between"},
    {"lanes_write_one_word", Fault::race, "thread 1 writes"},
    {"lanes_exchange", Fault::race, "thread 0 reads"},
    {"warp_barrier_across_warps", Fault::race, "thread 32 reads"},
    {"workspace_race", Fault::race, "an allocation"},
    {"blocks_overlap", Fault::race, "thread 63 wrote in another block", 2},
    {"block_overwrites_input", Fault::race, "read in another block", 2},
    {"some_lanes_wait", Fault::divergent_barrier, "0x7fffffff"},
    {"one_warp_leaves", Fault::divergent_barrier, "warp 1 has ended"},
    {"uneven_loop", Fault::divergent_barrier, "warp 1 has ended"},
    {"traps", Fault::trap, "trap"},
    {"never_ends", Fault::runaway, "without a barrier"},
};

TEST_CASE("each planted bug is found, and only when it is there") {
  const Planted planted = GENERATE(from_range(kPlanted));
  CAPTURE(planted.kernel);
  const Rig rig(kPlantedSource);
  const CUdeviceptr in = on_device(std::vector<float>(64));
  const Grid grid{planted.blocks, 64, 256};
  for (int again = 0; again < 2; ++again) MUST(rig.run(planted.kernel, grid, in, fresh_memory(1024), 0));
  REQUIRE(findings().empty());

  const CUresult result = rig.run(planted.kernel, grid, in, fresh_memory(1024), 1);
  CHECK_THAT(only_finding(planted.fault), ContainsSubstring(planted.said) && ContainsSubstring(planted.kernel));
  CHECK(result == (planted.fault == Fault::out_of_bounds ? CUDA_ERROR_ILLEGAL_ADDRESS
                   : planted.fault == Fault::misaligned  ? CUDA_ERROR_MISALIGNED_ADDRESS
                   : planted.fault == Fault::runaway     ? CUDA_ERROR_LAUNCH_TIMEOUT
                                                         : CUDA_ERROR_LAUNCH_FAILED));
  CUdeviceptr more = 0;
  CHECK(cuMemAlloc(&more, 4) == result);
}

TEST_CASE("a kernel cannot use the host's memory, freed memory or another context's") {
  const Rig rig(kPlantedSource);
  std::vector<float> host(64);
  auto in = reinterpret_cast<CUdeviceptr>(host.data());
  SECTION("the host's") {}
  SECTION("freed") {
    in = on_device(host);
    MUST(cuMemFree(in));
  }
  SECTION("another context's") {
    CUcontext other = nullptr;
    MUST(cuDevicePrimaryCtxRetain(&other, 1));
    MUST(cuCtxPushCurrent(other));
    in = on_device(host);
    MUST(cuCtxPopCurrent(nullptr));
  }
  CHECK(rig.run("read_past_end", {}, in, fresh_memory(256), 0) == CUDA_ERROR_ILLEGAL_ADDRESS);
  only_finding(Fault::out_of_bounds);
}

TEST_CASE("fresh memory is poison, and copying it does not make it written") {
  const Rig rig(kPlantedSource);
  const CUdeviceptr partly = fresh_memory(256), copy = on_device(std::vector<float>(64));
  MUST(cuMemsetD8(partly, 0, 5));
  MUST(cuMemcpyDtoD(copy, partly, 256));
  CHECK(on_host<unsigned>(copy, 3) == std::vector<unsigned>{0, 0xffffff00, 0xffffffff});
  CHECK(rig.run("read_past_end", {}, copy, fresh_memory(256), 0) == CUDA_ERROR_LAUNCH_FAILED);
  CHECK_THAT(only_finding(Fault::uninitialised_read), ContainsSubstring("thread 1 "));
}

TEST_CASE("the unused part of a vector load may be unwritten") {
  const Rig rig(R"(.version 8.0
    .entry padded(.param .u64 p) {
      .reg .b32 %r<2>; .reg .b64 %rd;
      ld.param.u64 %rd, [p];
      ld.global.v2.u32 {%r0, %r1}, [%rd];
      st.global.u32 [%rd+8], %r0;
    })");
  const CUdeviceptr memory = fresh_memory(12);
  MUST(cuMemsetD32(memory, 7, 1));
  MUST(rig.run("padded", {1, 1}, memory));
  CHECK(on_host<int>(memory, 3) == std::vector<int>{7, -1, 7});
}

TEST_CASE("sectors are counted for each access") {
  const auto [stride, shift, sectors] =
      GENERATE(table<int, int, int>({{0, 0, 1}, {1, 0, 4}, {1, 4, 5}, {2, 0, 8}, {9, 0, 32}, {-1, 124, 4}}));
  const Rig rig(kPlantedSource);
  MUST(rig.run("strided_global", {}, on_device(std::vector<float>(300)) + shift, fresh_memory(128), stride));
  const Counters counters = launches().at(0).counters;
  CHECK(counters.table_sectors == 2);
  CHECK(counters.global_load_sectors == sectors + 2);
  CHECK(counters.global_store_sectors == 4);
}

TEST_CASE("bank passes are counted by warp, half-warp or quarter-warp") {
  const auto [bytes, stride, passes] = GENERATE(table<int, int, int>({{4, 0, 1},
                                                                      {4, 1, 1},
                                                                      {4, 2, 2},
                                                                      {4, 3, 1},
                                                                      {4, 32, 32},
                                                                      {8, 1, 2},
                                                                      {8, 2, 4},
                                                                      {8, 3, 2},
                                                                      {16, 1, 4},
                                                                      {16, 4, 16}}));
  CAPTURE(bytes, stride);
  const Rig rig(kPlantedSource);
  MUST(rig.run(("strided_" + std::to_string(bytes)).c_str(), {1, 32, 4096}, stride));
  const Counters counters = launches().at(0).counters;
  CHECK(counters.shared_accesses == 32 + 2);
  CHECK(counters.shared_ideal_passes == 32 + 2 * bytes / 4);
  CHECK(counters.shared_passes == 32 + passes + bytes / 4);
}

TEST_CASE("the longest path takes the busiest warp between each two barriers") {
  const Rig rig(R"(.version 8.0
    .entry turns() {
      .reg .pred %first; .reg .b32 %r;
      setp.lt.u32 %first, %tid.x, 32;
      @%first bra wait;
      mov.u32 %r, 1; mov.u32 %r, 2; mov.u32 %r, 3;
    wait: bar.sync 0;
      @!%first ret;
      mov.u32 %r, 1; mov.u32 %r, 2;
    })");
  MUST(rig.run("turns", {3, 64}));
  const Counters counters = launches().at(0).counters;
  CHECK(counters.longest_path == 6 + 3);
  CHECK(counters.warp_instructions == 3 * (6 + 7));
  CHECK(counters.barriers == 3);
}

}  // namespace
}  // namespace dynjit::emulator
