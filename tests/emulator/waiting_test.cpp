// Copies that run by themselves, and the counts of waiting and idling.
#include "emulator/rig.hpp"

namespace dynjit::emulator {
namespace {

const std::string kWaitingSource = R"(
  #define T threadIdx.x
  extern __shared__ float s[];
  __device__ void copy(int to, const float* from) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(unsigned(__cvta_generic_to_shared(s + to))), "l"(from) : "memory");
  }
  __device__ void wait() { asm volatile("cp.async.wait_all;" ::: "memory"); }

  KERNEL reverse(const float* in, float* out, int waits, int meets) {
    copy(T, in + T);
    if (waits) wait();
    if (meets) __syncthreads();
    out[T] = s[63 - T];
  }
  KERNEL waits_after_barrier(const float* in, float* out) { copy(T, in + T); __syncthreads(); wait(); out[T] = s[63 - T]; }

  KERNEL one_by_one(const float* in, float* out, int n) {
    _Pragma("unroll 1") for (int i = 0; i < n; ++i) s[64 * i + T] = in[64 * i + T];
    __syncthreads();
    out[T] = 2 * s[T];
    out[T] = out[T] + ((volatile float*)in)[T];
  }
  KERNEL all_at_once(const float* in, float* out, int n) {
    _Pragma("unroll 1") for (int i = 0; i < n; ++i) copy(64 * i + T, in + 64 * i + T);
    wait();
    __syncthreads();
    out[T] = 2 * s[T];
  }
  KERNEL in_registers(const float* in, float* out, int) {
    const float a = in[T], b = in[64 + T], c = in[128 + T];
    out[T] = a * b + c;
  }
)";

CUdeviceptr counting_up(int count) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<float>(i);
  return on_device(values);
}

TEST_CASE("an asynchronous copy lands at its wait, and others see it after a barrier") {
  const Rig rig(kWaitingSource);
  const CUdeviceptr in = counting_up(64), out = fresh_memory(256);
  const Grid grid = {1, 64, 256};
  SECTION("with both") {
    MUST(rig.run("reverse", grid, in, out, 1, 1));
    CHECK(on_host<float>(out, 2) == std::vector<float>{63, 62});
    CHECK(launches().at(0).counters.shared_accesses == 4);
  }
  SECTION("without the wait") {
    MUST(rig.run("reverse", grid, in, out, 0, 1));
    CHECK(std::isnan(on_host<float>(out, 1)[0]));
  }
  SECTION("with the wait after the barrier") {
    CHECK(rig.run("waits_after_barrier", grid, in, out) == CUDA_ERROR_LAUNCH_FAILED);
    only_finding(Fault::race);
  }
}

TEST_CASE("loads are serial only where one is needed before the next is made") {
  const auto [kernel, serial, in_all] =
      GENERATE(table<const char*, int, int>({{"one_by_one", 5, 6}, {"all_at_once", 1, 1}, {"in_registers", 1, 1}}));
  CAPTURE(kernel);
  const Rig rig(kWaitingSource);
  MUST(rig.run(kernel, {1, 64, 5 * 256}, counting_up(5 * 64), fresh_memory(256), 5));
  CHECK(launches().at(0).counters.serial_loads == serial);
  CHECK(launches().at(0).counters.load_waits == in_all);
}

TEST_CASE("warps that wait at a barrier and lanes that skip a branch are idle") {
  const Rig rig(R"(.version 8.0
    .entry few() {
      .reg .pred %idle; .reg .b32 %r;
      setp.ge.u32 %idle, %tid.x, 8;
      @%idle bra wait;
      mov.u32 %r, 1; mov.u32 %r, 2; mov.u32 %r, 3; mov.u32 %r, 4;
    wait: bar.sync 0;
    })");
  MUST(rig.run("few", {3, 64}));
  const Counters counters = launches().at(0).counters;
  CHECK(counters.warps_at_work() == (7 + 3) / 14.0);
  CHECK(counters.lanes_at_work() == (6 + 4 / 4.0) / 10);
}

}  // namespace
}  // namespace dynjit::emulator
