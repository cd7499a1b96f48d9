// The rules of the Driver API.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "backends/cuda/driver/device.hpp"
#include "backends/cuda/process.hpp"
#include "cache/store.hpp"
#include "emulator/rig.hpp"
#include "support/temporary_folder.hpp"

namespace dynjit::emulator {
namespace {

const std::string kDriverSource = R"(
  KERNEL add(int* value, int amount) { if (threadIdx.x == 0 && blockIdx.x == 0) *value += amount; }
  KERNEL __launch_bounds__(128) bounded() {}
  KERNEL hungry(volatile float* values) {
    float held[100];
    #pragma unroll
    for (int i = 0; i < 100; ++i) held[i] = values[i];
    #pragma unroll
    for (int i = 0; i < 100; ++i) values[i] = held[i];
  }
)";

CUstream new_stream(unsigned flags = CU_STREAM_NON_BLOCKING) {
  CUstream stream = nullptr;
  MUST(cuStreamCreate(&stream, flags));
  return stream;
}

CUevent new_event() {
  CUevent event = nullptr;
  MUST(cuEventCreate(&event, CU_EVENT_DEFAULT));
  return event;
}

template <class Body>
CUresult in_another_thread(const Body& body) {
  CUresult result = CUDA_SUCCESS;
  std::thread([&] { result = body(); }).join();
  return result;
}

TEST_CASE("work runs only when something waits for it") {
  const Rig rig(kDriverSource);
  const CUdeviceptr value = on_device<int>({1});
  const bool blocking = GENERATE(false, true);
  const CUstream stream = new_stream(blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
  MUST(rig.launch("add", {.stream = stream}, value, 2));
  CHECK(on_host<int>(value, 1)[0] == (blocking ? 3 : 1));

  const CUevent event = new_event();
  MUST(cuEventRecord(event, stream));
  MUST(cuStreamWaitEvent(nullptr, event, 0));
  CHECK(on_host<int>(value, 1)[0] == 3);
}

TEST_CASE("a destroyed stream's handle comes back while its work is pending") {
  const Rig rig(kDriverSource);
  const CUdeviceptr value = on_device<int>({0});
  const CUstream old = new_stream();
  unsigned long long old_id = 0, new_id = 0;
  MUST(cuStreamGetId(old, &old_id));
  MUST(rig.launch("add", {.stream = old}, value, 1));
  MUST(cuStreamDestroy(old));

  const CUstream stream = new_stream();
  MUST(cuStreamGetId(stream, &new_id));
  CHECK(stream == old);
  CHECK(new_id != old_id);
  MUST(rig.launch("add", {.stream = stream}, value, 10));
  MUST(cuStreamSynchronize(stream));
  CHECK(on_host<int>(value, 1)[0] == 10);
  MUST(cuCtxSynchronize());
  CHECK(on_host<int>(value, 1)[0] == 11);
}

TEST_CASE("another device's memory is known as such, and reachable only with peer access") {
  using enum cuda::MemoryOwner::Kind;
  const auto place_of = [](CUdeviceptr address) {
    const auto [kind, ordinal, reachable] = cuda::locate_memory(reinterpret_cast<void*>(address));
    return std::tuple(kind, ordinal, reachable);
  };
  const Rig rig(kDriverSource);
  CUcontext other = nullptr, owner = nullptr;
  MUST(cuDevicePrimaryCtxRetain(&other, 1));
  MUST(cuCtxPushCurrent(other));
  const CUdeviceptr foreign = on_device<int>({1});
  CUdeviceptr everywhere = 0;
  MUST(cuMemAllocManaged(&everywhere, 4, CU_MEM_ATTACH_GLOBAL));
  void* pinned = nullptr;
  MUST(cuMemAllocHost(&pinned, 4));
  MUST(cuCtxPopCurrent(nullptr));

  MUST(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, foreign));
  CHECK(owner == other);
  CHECK(place_of(fresh_memory(4)) == std::tuple(device, 0, true));
  CHECK(place_of(foreign) == std::tuple(device, 1, false));
  CHECK(place_of(everywhere) == std::tuple(managed, 1, true));
  CHECK(place_of(reinterpret_cast<CUdeviceptr>(pinned)) == std::tuple(pinned_host, 1, true));
  CHECK(place_of(reinterpret_cast<CUdeviceptr>(&owner)) == std::tuple(unknown, 0, false));
  MUST(cuMemFree(everywhere));

  int can_be_peers = 0;
  MUST(cuDeviceCanAccessPeer(&can_be_peers, 0, 1));
  CHECK(can_be_peers == 1);
  CHECK(cuCtxEnablePeerAccess(rig.context, 0) == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  MUST(cuCtxEnablePeerAccess(other, 0));
  CHECK(place_of(foreign) == std::tuple(device, 1, true));
  MUST(rig.run("add", {}, foreign, 2));
  CHECK(on_host<int>(foreign, 1)[0] == 3);
  MUST(cuCtxDisablePeerAccess(other));
  CHECK(rig.run("add", {}, foreign, 2) == CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_CASE("a pinned buffer is read late, and a pageable one at once") {
  const Rig rig(kDriverSource);
  const CUdeviceptr device = fresh_memory(8);
  int pageable = 1;
  int* pinned = nullptr;
  MUST(cuMemAllocHost(reinterpret_cast<void**>(&pinned), 4));
  *pinned = 1;
  MUST(cuMemcpyHtoDAsync(device, pinned, 4, nullptr));
  MUST(cuMemcpyHtoDAsync(device + 4, &pageable, 4, nullptr));
  *pinned = 2;
  pageable += 1;
  CHECK(on_host<int>(device, 2) == std::vector<int>{pageable, 1});

  MUST(rig.launch("add", {}, pinned, 5));
  CHECK(*pinned == 2);
  CHECK(cuStreamQuery(nullptr) == CUDA_ERROR_NOT_READY);
  MUST(cuStreamQuery(nullptr));
  CHECK(*pinned == 7);
}

TEST_CASE("events see the injected timings") {
  const Rig rig(kDriverSource);
  set_execution(false);
  set_timing([](const Launch& launch) { return launch.block * 0.5; });
  const CUevent start = new_event(), end = new_event();
  const CUdeviceptr nothing = 0;
  MUST(rig.launch("add", {1, 999}, nothing, 0));
  MUST(cuEventRecord(start, nullptr));
  for (const unsigned threads : {32, 64}) MUST(rig.launch("add", {1, threads}, nothing, 0));
  MUST(cuEventRecord(end, nullptr));
  float milliseconds = 0;
  CHECK(cuEventElapsedTime(&milliseconds, start, end) == CUDA_ERROR_NOT_READY);
  MUST(cuEventSynchronize(end));
  MUST(cuEventElapsedTime(&milliseconds, start, end));
  CHECK(milliseconds == 48);
  CHECK(cuEventElapsedTime(&milliseconds, start, new_event()) == CUDA_ERROR_INVALID_HANDLE);
}

TEST_CASE("launches are held to the limits") {
  const Rig rig(kDriverSource, 86);
  set_execution(false);
  const CUdeviceptr nothing = 0;
  MUST(rig.launch("add", {1, 1024, 48 << 10}, nothing, 0));
  CHECK(rig.launch("add", {1, 1025}, nothing, 0) == CUDA_ERROR_INVALID_VALUE);
  CHECK(rig.launch("add", {0, 32}, nothing, 0) == CUDA_ERROR_INVALID_VALUE);
  CHECK(rig.launch("bounded", {1, 129}) == CUDA_ERROR_INVALID_VALUE);
  CHECK(rig.launch("hungry", {1, 1024}, nothing) == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  CHECK(rig.launch("add", {1, 32, (48 << 10) + 1}, nothing, 0) == CUDA_ERROR_INVALID_VALUE);
  const CUfunction_attribute opt_in = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  CHECK(cuFuncSetAttribute(rig.kernel("add"), opt_in, (99 << 10) + 1) == CUDA_ERROR_INVALID_VALUE);
  MUST(cuFuncSetAttribute(rig.kernel("add"), opt_in, 99 << 10));
  MUST(rig.launch("add", {1, 32, 99 << 10}, nothing, 0));
  CHECK(launches().size() == 2);
  CHECK(std::ranges::count(findings(), Fault::launch_limit, &Finding::fault) == 6);

  int number = 0;
  MUST(cuFuncGetAttribute(&number, CU_FUNC_ATTRIBUTE_NUM_REGS, rig.kernel("hungry")));
  CHECK(number == compiled(kDriverSource, 86).usage.registers);
  for (const auto& [threads, shared, blocks] : {std::array{32, 0, 16}, {256, 0, 6}, {32, 25 << 10, 3}}) {
    MUST(cuOccupancyMaxActiveBlocksPerMultiprocessor(&number, rig.kernel("add"), threads, shared));
    CHECK(number == blocks);
  }
}

TEST_CASE("a parameter buffer must have the kernel's size") {
  const Rig rig(kDriverSource);
  std::array<std::uint64_t, 2> buffer = {on_device<int>({1}), 4};
  std::size_t size = 12;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  MUST(cuLaunchKernel(rig.kernel("add"), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  CHECK(on_host<int>(buffer[0], 1)[0] == 5);
  size = 8;
  CHECK(cuLaunchKernel(rig.kernel("add"), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra) == CUDA_ERROR_INVALID_VALUE);
  only_finding(Fault::parameter_size);
}

TEST_CASE("an image must suit the device and the driver") {
  const testing::TemporaryFolder folder;
  const testing::ScopedVariable variable("DYNJIT_CACHE_DIR", folder.path());
  const cuda::Binary& binary = compiled(kDriverSource, 86);
  const auto load = [&](const std::string& image, int architecture, int driver_version, bool registered = true) {
    reset({.devices = {{architecture}}, .driver_version = driver_version});
    if (registered) register_image(binary.cubin, binary.ptx);
    CUcontext context = nullptr;
    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxSetCurrent(context));
    CUmodule module = nullptr;
    return cuModuleLoadData(&module, image.c_str());
  };
  const int version = binary.nvrtc_version;
  MUST(load(binary.cubin, 89, version));
  MUST(load(binary.ptx, 120, version));
  MUST(load(binary.ptx, 87, version));
  CHECK(load(binary.cubin, 87, version) == CUDA_ERROR_NO_BINARY_FOR_GPU);
  CHECK(load(binary.cubin, 80, version) == CUDA_ERROR_NO_BINARY_FOR_GPU);
  CHECK(load(binary.cubin, 90, version) == CUDA_ERROR_NO_BINARY_FOR_GPU);
  CHECK(load(binary.ptx, 80, version) == CUDA_ERROR_NO_BINARY_FOR_GPU);
  CHECK(load(binary.ptx, 86, version - 1000) == CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  CHECK(load(binary.cubin, 86, version - 1000) == CUDA_ERROR_INVALID_IMAGE);
  CHECK(load("neither", 86, version) == CUDA_ERROR_INVALID_IMAGE);
  CHECK(load(binary.cubin, 86, version, false) == CUDA_ERROR_INVALID_IMAGE);
  CHECK_THAT(only_finding(Fault::bad_image), ContainsSubstring("kernel cache"));
  REQUIRE(cache::Store().replace({.variant = "any"}, {.sections = {{"cubin", binary.cubin}, {"ptx", binary.ptx}}}));
  MUST(load(binary.cubin, 86, version, false));
}

TEST_CASE("contexts belong to threads, and kernels and streams to contexts") {
  const Rig rig(kDriverSource);
  const CUfunction kernel = rig.kernel("bounded");
  const auto launch_on = [&](CUstream stream) {
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
  };
  CHECK(in_another_thread([&] { return launch_on(nullptr); }) == CUDA_ERROR_INVALID_CONTEXT);

  CUcontext other = nullptr;
  MUST(cuDevicePrimaryCtxRetain(&other, 1));
  MUST(cuCtxPushCurrent(other));
  const CUstream foreign = new_stream();
  CHECK(launch_on(foreign) == CUDA_ERROR_INVALID_HANDLE);
  MUST(cuCtxPopCurrent(nullptr));
  CHECK(launch_on(foreign) == CUDA_ERROR_INVALID_HANDLE);
  MUST(launch_on(nullptr));
  MUST(cuDevicePrimaryCtxRelease(1));
  CHECK(cuDevicePrimaryCtxRelease(1) == CUDA_ERROR_INVALID_CONTEXT);
  CHECK(std::ranges::count(findings(), Fault::wrong_context, &Finding::fault) == 4);
}

TEST_CASE("a primary context that was reset stays current, and is dead until it is retained again") {
  const Rig rig(kDriverSource);
  unsigned long long before = 0, after = 0;
  MUST(cuCtxGetId(rig.context, &before));
  MUST(cuDevicePrimaryCtxReset(0));
  CUcontext context = nullptr;
  MUST(cuCtxGetCurrent(&context));
  CHECK(context == rig.context);
  CUdevice device = 0;
  CHECK(cuCtxGetDevice(&device) == CUDA_ERROR_CONTEXT_IS_DESTROYED);
  MUST(cuCtxGetId(rig.context, &after));
  CHECK_THAT(only_finding(Fault::wrong_context), ContainsSubstring("undefined"));

  MUST(cuDevicePrimaryCtxRetain(&context, 0));
  MUST(cuCtxGetDevice(&device));
  MUST(cuCtxGetId(rig.context, &after));
  CHECK(after != before);
  CHECK(live_resources().primary_retains == 2);
}

TEST_CASE("the machine that the environment describes", "[.]") {
  MUST(cuInit(0));
  const auto attribute = [](CUdevice_attribute which, int device) {
    int value = 0;
    MUST(cuDeviceGetAttribute(&value, which, device));
    return value;
  };
  CHECK(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0) == 7);
  CHECK(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 2) == 12);
  CHECK(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 1) == 9);
}

TEST_CASE("a process takes its machine from the environment, and stops if that is garbled") {
  const testing::ScopedVariable devices("DYNJIT_EMULATOR_DEVICES", "3"), multiprocessors("DYNJIT_EMULATOR_SMS", "9");
  for (const bool sound : {true, false}) {
    const testing::ScopedVariable architectures("DYNJIT_EMULATOR_ARCH", sound ? "sm_75,120" : "sm_75,120x");
    CHECK(testing::ChildTest("the machine that the environment describes").passed() == sound);
  }
}

TEST_CASE("a forked child cannot use the driver") {
  const Rig rig(kDriverSource);
  const pid_t child = fork();
  if (child == 0) _exit(cuInit(0));
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(WEXITSTATUS(status) == CUDA_ERROR_NOT_INITIALIZED);
}

TEST_CASE("resources are counted until they are freed, or their context ends") {
  const Rig rig(kDriverSource);
  const CUdeviceptr memory = fresh_memory(100);
  void* pinned = nullptr;
  MUST(cuMemAllocHost(&pinned, 8));
  new_stream();
  new_event();
  fresh_memory(20);
  CHECK(live_resources() == Resources{0, 1, 1, 2, 1, 1, 1, 0, 120});
  MUST(cuMemFree(memory));
  CHECK(live_resources().device_bytes == 20);
  CHECK(cuMemFree(memory) == CUDA_ERROR_INVALID_VALUE);
  CUdeviceptr more = 0;
  CHECK(cuMemAlloc(&more, Device().memory_bytes) == CUDA_ERROR_OUT_OF_MEMORY);

  unsigned long long before = 0, after = 0;
  MUST(cuCtxGetId(rig.context, &before));
  MUST(cuDevicePrimaryCtxRelease(0));
  CHECK(live_resources() == Resources());
  CUcontext again = nullptr;
  MUST(cuDevicePrimaryCtxRetain(&again, 0));
  MUST(cuCtxGetId(again, &after));
  CHECK(after != before);
  only_finding(Fault::bad_argument);
}

TEST_CASE("an injected failure happens once, and a sticky one stays in its context") {
  const Rig rig(kDriverSource);
  const CUdeviceptr memory = fresh_memory(4);
  clear_logs();
  fail_call(2, CUDA_ERROR_OUT_OF_MEMORY);
  fail_call("cuMemFree");
  fail_call("cuEventCreate");
  CUdeviceptr more = 0;
  MUST(cuCtxSynchronize());
  CHECK(cuMemAlloc(&more, 4) == CUDA_ERROR_OUT_OF_MEMORY);
  CHECK(cuMemFree(memory) == CUDA_ERROR_UNKNOWN);
  CHECK(live_resources().device_allocations == 0);
  CHECK(cancel_failures() == 1);
  MUST(cuMemAlloc(&more, 4));
  CHECK(count_calls("cuMemAlloc") == 2);
  CHECK(calls().at(1).result == CUDA_ERROR_OUT_OF_MEMORY);

  fail_call(1, CUDA_ERROR_ILLEGAL_ADDRESS);
  for (int i = 0; i < 2; ++i) CHECK(cuCtxSynchronize() == CUDA_ERROR_ILLEGAL_ADDRESS);
  CUcontext other = nullptr;
  MUST(cuDevicePrimaryCtxRetain(&other, 1));
  MUST(cuCtxPushCurrent(other));
  MUST(cuCtxSynchronize());
  CHECK(findings().empty());
}

TEST_CASE("a capture runs nothing, and its graph keeps raw addresses") {
  const Rig rig(kDriverSource);
  const CUdeviceptr value = on_device<int>({0});
  const CUstream stream = new_stream(), side = new_stream();
  const CUevent event = new_event();
  MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  MUST(rig.launch("add", {.stream = stream}, value, 1));
  MUST(cuEventRecord(event, stream));
  MUST(cuStreamWaitEvent(side, event, 0));
  MUST(rig.launch("add", {.stream = side}, value, 10));
  CUgraph graph = nullptr;
  if (GENERATE(false, true)) {
    CHECK(cuStreamEndCapture(stream, &graph) == CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    return;
  }
  MUST(cuEventRecord(event, side));
  MUST(cuStreamWaitEvent(stream, event, 0));
  MUST(cuStreamEndCapture(stream, &graph));
  CHECK(launches().empty());

  CUgraphExec executable = nullptr;
  MUST(cuGraphInstantiateWithFlags(&executable, graph, 0));
  for (int i = 0; i < 2; ++i) MUST(cuGraphLaunch(executable, nullptr));
  CHECK(on_host<int>(value, 1)[0] == 22);
  CHECK(std::ranges::count(launches(), true, &Launch::from_graph) == 4);

  MUST(cuMemFree(value));
  MUST(cuGraphLaunch(executable, stream));
  CHECK(cuStreamSynchronize(stream) == CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_CASE("a call that a capture forbids voids it") {
  const Rig rig(kDriverSource);
  const CUstream stream = new_stream(CU_STREAM_DEFAULT);
  const CUevent event = new_event();
  CUdeviceptr memory = 0;
  const auto allocate_elsewhere = [&](CUstreamCaptureMode mode) {
    return in_another_thread([&] {
      cuCtxPushCurrent(rig.context);
      cuThreadExchangeStreamCaptureMode(&mode);
      return cuMemAlloc(&memory, 4);
    });
  };
  MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  MUST(allocate_elsewhere(CU_STREAM_CAPTURE_MODE_RELAXED));
  MUST(cuEventRecord(event, stream));

  const CUresult unsupported = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  SECTION("allocating") { CHECK(cuMemAlloc(&memory, 4) == unsupported); }
  SECTION("allocating in another thread") { CHECK(allocate_elsewhere(CU_STREAM_CAPTURE_MODE_GLOBAL) == unsupported); }
  SECTION("freeing") { CHECK(cuMemFree(memory) == unsupported); }
  SECTION("unloading") { CHECK(cuModuleUnload(rig.module) == unsupported); }
  SECTION("waiting for the stream") { CHECK(cuStreamSynchronize(stream) == unsupported); }
  SECTION("waiting for the context") { CHECK(cuCtxSynchronize() == unsupported); }
  SECTION("querying an event") { CHECK(cuEventQuery(event) == CUDA_ERROR_CAPTURED_EVENT); }
  SECTION("using the legacy stream") { CHECK(rig.launch("bounded", {}) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT); }

  CHECK(rig.launch("bounded", {.stream = stream}) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  CUgraph graph = nullptr;
  CHECK(cuStreamEndCapture(stream, &graph) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  MUST(rig.run("bounded", {.stream = stream}));
  only_finding(Fault::capture_rule);
}

}  // namespace
}  // namespace dynjit::emulator
