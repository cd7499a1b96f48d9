// NVRTC, the cache of variants, and bundles.
#include <dlfcn.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "backends/cuda/compile/ahead_of_time.hpp"
#include "backends/cuda/compile/variant.hpp"
#include "backends/cuda/driver/device.hpp"
#include "backends/cuda/driver/diagnosis.hpp"
#include "backends/cuda/emulated_gpu.hpp"
#include "cache/store.hpp"

namespace dynjit::testing {
namespace {

bool nvrtc_is_loaded() {
  return dlopen("libnvrtc.so.13", RTLD_NOW | RTLD_NOLOAD) != nullptr ||
         dlopen("libnvrtc.so.12", RTLD_NOW | RTLD_NOLOAD) != nullptr;
}

/// Changes the details of the cache's only entry, as another release might have written them.
void edit_details(const std::function<void(nlohmann::json&)>& edit) {
  const cache::Store store;
  const cache::Address address = store.all().at(0);
  cache::Entry entry = store.find(address).value();
  nlohmann::json details = nlohmann::json::parse(entry.description.details);
  edit(details);
  entry.description.details = details.dump();
  REQUIRE(store.replace(address, entry));
}

TEST_CASE("compiling ahead of time needs no GPU, and a second time is a hit") {
  const EmulatedGpu gpu({.devices = {}});
  const Toy toy;
  const gpu::CompileReport first = cuda::compile(toy.recipe(), {}, "sm_86");
  CHECK_FALSE(first.cache_hit);
  CHECK(emulator::calls().empty());
  CHECK(first.architecture == "sm_86");
  CHECK(first.registers > 8);
  CHECK(first.spill_bytes == 0);
  CHECK(first.shared_bytes == 32 * 5 * 4);
  CHECK(first.operations == 10);

  const CacheEntry entry = Cache().list().at(0);
  CHECK(entry.key == first.key);
  CHECK(entry.description.robot == "toy robot");
  CHECK_THAT(entry.description.compiler, Catch::Matchers::Matches(R"(NVRTC 1\d\.\d\.\d+)"));
  CHECK(Cache().read(entry, "cubin").starts_with("\177ELF"));
  CHECK_THAT(Cache().read(entry, "ptx"), ContainsSubstring(".target sm_86") && !ContainsSubstring("fma."));

  const ScopedVariable no_nvrtc = without_nvrtc();
  const gpu::CompileReport second = cuda::compile(toy.recipe(), {}, "sm_86");
  CHECK(second.cache_hit);
  CHECK(second.registers == first.registers);
  CHECK(*toy.generations == 1);

  const std::string source = cuda::source_text(toy.recipe(), {}, "sm_86");
  CHECK(source == Cache().read(entry, "source"));
  CHECK(source.starts_with("#define REAL float\n"));
}

TEST_CASE("without an architecture, compiling takes the device's, else sm_80") {
  EmulatedGpu gpu({.devices = {{75}, {120}}});
  const Toy toy;
  CHECK(cuda::compile(toy.recipe(), {.executor = Executor::cuda(1)}, "").architecture == "sm_120");
  CHECK_THAT(message_of(Code::unavailable, [&] { cuda::compile(toy.recipe(), {.executor = Executor::cuda(2)}, ""); }),
             ContainsSubstring("no CUDA device 2: 2 are visible"));
  gpu.restart({.devices = {}});
  CHECK(cuda::compile(toy.recipe(), {}, "").architecture == "sm_80");
  CHECK_THAT(message_of(Code::invalid_argument, [&] { cuda::compile(toy.recipe(), {}, "sm90"); }),
             ContainsSubstring("'sm90'") && ContainsSubstring("sm_89, sm_90"));
}

TEST_CASE("what is compiled ahead of time is what the device asks for, with the same block size") {
  const int architecture = GENERATE(75, 80, 86, 87, 89, 90, cuda::Nvrtc::find().architectures().back());
  const GpuOptions options = {.expected_batch = architecture == 86 ? 300 : 0, .autotune = false};
  const EmulatedGpu gpu({.devices = {{architecture, 2}}, .execute = false});
  const Toy toy{.width = 200};
  const gpu::CompileReport report = cuda::compile(toy.recipe(), {.gpu = options}, fmt::format("sm_{}", architecture));
  CHECK(report.samples_per_block == (architecture == 86 ? 4 : 32));

  const emulator::Launch launch = launch_for(*prepare_toy(toy, options), toy, 1000);
  CHECK(*toy.generations == 1);
  CHECK(launch.block == report.block_size);
  const int threads = cuda::Architecture::named(report.architecture).multiprocessor_threads;
  CHECK(static_cast<double>(launch.grid * launch.block) / 2 / threads == Approx(report.occupancy));
}

TEST_CASE("the assembler's report gives registers, spills and static shared memory") {
  const std::string source = R"(extern "C" __global__ void __launch_bounds__(1024, BLOCKS) crowded(volatile float* x) {
      __shared__ volatile float note[100];
      note[threadIdx.x] = 1;
      float held[60];
      _Pragma("unroll") for (int i = 0; i < 60; ++i) held[i] = x[i];
      _Pragma("unroll") for (int i = 0; i < 60; ++i) x[i] = held[59 - i];
    })";
  const cuda::Usage tight = cuda::Nvrtc::find().compile(source, {"BLOCKS=2"}, 90).usage;
  CHECK(tight.registers == 32);
  CHECK(tight.spill_bytes >= 4 * (60 - 32));
  CHECK(tight.static_shared_bytes == 400);

  const cuda::Usage summed = cuda::parse_usage(
      "Function properties for k\n 16 bytes stack frame, 8 bytes spill stores, 24 bytes spill loads\n"
      "Used 255 registers, used 1 barriers\n"
      "Function properties for task\n 0 bytes stack frame, 12 bytes spill stores, 12 bytes spill loads\n");
  CHECK(summed.registers == 255);
  CHECK(summed.spill_bytes == 20);
}

TEST_CASE("source that NVRTC refuses gives its log, and caches nothing") {
  const EmulatedGpu gpu;
  cuda::Recipe recipe = Toy().recipe();
  recipe.generate = [](const cuda::Layout&) {
    return cuda::KernelSource{.text = "__global__ void k() { missing(); }"};
  };
  CHECK_THAT(message_of(Code::compile_failed, [&] { cuda::prepare(recipe, Executor::cuda(), {}); }),
             ContainsSubstring("\"missing\" is undefined"));
  CHECK(Cache().list().empty());
}

TEST_CASE("a change of robot, generator, architecture or layout compiles again") {
  const EmulatedGpu gpu;
  const auto is_hit = [](const Toy& toy, const GpuOptions& options = {}, const char* architecture = "sm_90") {
    return cuda::compile(toy.recipe(), {.gpu = options}, architecture).cache_hit;
  };
  CHECK_FALSE(is_hit({}));
  CHECK_FALSE(is_hit({.gain = 3}));
  CHECK_FALSE(is_hit({.release = 2}));
  CHECK_FALSE(is_hit({}, {.tier = Tier::lite}));
  CHECK_FALSE(is_hit({}, {.tier = Tier::lite}, "sm_80"));
  CHECK_FALSE(is_hit({}, {.shared_budget = 48 * 1024}));
  CHECK_FALSE(is_hit({}, {.samples_per_block = 8}));
  CHECK(is_hit({}, {.tier = Tier::shared, .shared_budget = 1 << 30, .block_size = 64, .expected_batch = 1 << 20}));
}

TEST_CASE("an entry that cannot be used is compiled again and replaced") {
  using nlohmann::json;
  const EmulatedGpu gpu;
  const Toy toy;
  prepare_toy(toy);
  SECTION("a missing field") {
    edit_details([](json& details) { details.erase("launch"); });
  }
  SECTION("no samples") {
    edit_details([](json& details) { details["launch"]["samples_per_block"] = 0; });
  }
  SECTION("a negative size") {
    edit_details([](json& details) { details["launch"]["workspace_bytes"] = -4; });
  }
  SECTION("too many named sizes") {
    edit_details([](json& details) { details["launch"]["workspace_per_size"].push_back(4); });
  }
  SECTION("an unknown tier") {
    edit_details([](json& details) { details["layout"]["tier"] = "huge"; });
  }
  SECTION("other arrays") {
    edit_details([](json& details) { details["outputs"].push_back("z[1]"); });
  }
  SECTION("an image that the driver refuses") { emulator::fail_call("cuModuleLoadData", CUDA_ERROR_INVALID_IMAGE); }
  CHECK(computes(*prepare_toy(toy), toy));
  CHECK(computes(*prepare_toy(toy), toy));
  CHECK(*toy.generations == 2);
}

TEST_CASE("an entry of format 2 still runs, with its tape") {
  const EmulatedGpu gpu;
  const Toy toy{.timed = true};
  prepare_toy(toy);
  edit_details([](nlohmann::json& details) {
    details["format"] = 2;
    REQUIRE(details["launch"].erase("workspace_per_size") + details["launch"].erase("reduction_entry") == 2);
  });
  const ScopedVariable no_nvrtc = without_nvrtc();
  CHECK(computes(*prepare_toy(toy), toy));
}

TEST_CASE("a bundle runs where there is no NVRTC") {
  EmulatedGpu gpu({.devices = {}});
  const TemporaryFolder elsewhere;
  const Toy built;
  cuda::compile(built.recipe(), {}, "sm_80");
  Cache().export_bundle(elsewhere.path() / "bundle");

  const ScopedVariable other_cache("DYNJIT_CACHE_DIR", elsewhere.path() / "cache");
  const ScopedVariable no_nvrtc = without_nvrtc();
  gpu.restart({.devices = {{80}}});
  const Toy toy;
  CHECK_THAT(message_of(Code::unavailable, [&] { prepare_toy(toy); }),
             ContainsSubstring("no NVRTC") && ContainsSubstring("dynjit compile --arch sm_80"));
  Cache().import_bundle(elsewhere.path() / "bundle");

  SECTION("as built, and it can be tuned") { CHECK(computes(*prepare_toy(toy, {}), toy)); }
  SECTION("under a later release") { CHECK(computes(*prepare_toy({.release = 2}), toy)); }
  SECTION("for another expected batch") { CHECK(computes(*prepare_toy(toy, {.expected_batch = 16}), toy)); }
  SECTION("on a later minor version, and as PTX on a later major") {
    gpu.restart({.devices = {{GENERATE(86, 120)}}});
    CHECK(computes(*prepare_toy(toy), toy));
  }

  const auto refusal = [&](const Toy& wanted, const GpuOptions& options = kUntuned) {
    return message_of(Code::unavailable, [&] { prepare_toy(wanted, options); });
  };
  SECTION("but not for another robot") {
    CHECK_THAT(refusal({.gain = 3}), ContainsSubstring("not in the kernel cache"));
  }
  SECTION("nor against an option") {
    const GpuOptions options =
        GENERATE(GpuOptions{.tier = Tier::lite}, GpuOptions{.shared_budget = 100}, GpuOptions{.samples_per_block = 4});
    CHECK_THAT(refusal(toy, options), ContainsSubstring("it holds sm_80-shared"));
  }
  SECTION("nor on an older GPU") {
    gpu.restart({.devices = {{75}}});
    CHECK_THAT(refusal(toy), ContainsSubstring("--arch sm_75"));
  }
  SECTION("nor on a driver older than its compiler") {
    edit_details([](nlohmann::json& details) { details["binary"]["nvrtc_version"] = 13000; });
    gpu.restart({.devices = {{80}}, .driver_version = 12040});
    CHECK_THAT(refusal(toy), ContainsSubstring("the driver supports only CUDA 12.4") && ContainsSubstring("-cu12"));
  }
  SECTION("nor in a format that this release does not know") {
    edit_details([](nlohmann::json& details) { details["format"] = 99; });
    CHECK_THAT(refusal({.release = 2}), ContainsSubstring("not in the kernel cache"));
  }
  CHECK(*toy.generations == 0);
}

TEST_CASE("a substitute must fit the device's shared memory") {
  const EmulatedGpu gpu({.devices = {{86}}});
  const Toy toy{.width = 1000};
  CHECK(cuda::compile(toy.recipe(), {}, "sm_80").shared_bytes == 128000);
  cuda::compile(toy.recipe(), {.gpu = {.tier = Tier::minimal}}, "sm_80");
  const ScopedVariable no_nvrtc = without_nvrtc();
  CHECK(launch_for(*prepare_toy(toy), toy, 3).shared_bytes == 0);
}

TEST_CASE("Tegra and desktop GPUs take each other's PTX, never each other's cubins") {
  EmulatedGpu gpu;
  const Toy toy;
  const auto runs_without_nvrtc = [&](int architecture) {
    gpu.restart({.devices = {{architecture}}});
    const ScopedVariable no_nvrtc = without_nvrtc();
    return computes(*prepare_toy(toy), toy);
  };
  SECTION("an Orin is given sm_80") {
    cuda::compile(toy.recipe(), {}, "sm_80");
    CHECK(runs_without_nvrtc(87));
  }
  SECTION("an RTX 4090 is given sm_87") {
    cuda::compile(toy.recipe(), {}, "sm_87");
    CHECK(runs_without_nvrtc(89));
  }
  SECTION("an RTX 4090 is given sm_87 and sm_80, and prefers the cubin") {
    cuda::compile(toy.recipe(), {}, "sm_87");
    cuda::compile(toy.recipe(), {.gpu = {.samples_per_block = 8}}, "sm_80");
    CHECK(runs_without_nvrtc(89));
    CHECK(emulator::launches().at(0).shared_bytes == 8 * 5 * 4);
  }
  SECTION("an Orin whose driver cannot read that PTX is told what to compile") {
    cuda::compile(toy.recipe(), {}, "sm_80");
    edit_details([](nlohmann::json& details) { details["binary"]["nvrtc_version"] = 13020; });
    CHECK_THAT(message_of(Code::unavailable, [&] { runs_without_nvrtc(87); }), ContainsSubstring("--arch sm_87"));
  }
}

TEST_CASE("a device that NVRTC does not know is compiled for as the newest that it can run") {
  const std::array known = {75, 80, 86, 87, 90, 100, 101, 120};
  CHECK(cuda::architecture_to_compile(known, 87) == 87);
  CHECK(cuda::architecture_to_compile(known, 89) == 86);
  CHECK(cuda::architecture_to_compile(known, 103) == 100);
  CHECK(cuda::architecture_to_compile(known, 150) == 120);
  CHECK_FALSE(cuda::architecture_to_compile(known, 72));
}

TEST_CASE("layouts that generate the same source share one compile") {
  const EmulatedGpu gpu;
  const Toy toy;
  const auto registers = [&](const GpuOptions& options, const char* architecture = "sm_90") {
    return cuda::compile(toy.recipe(), {.gpu = options}, architecture).registers;
  };
  registers({});
  edit_details([](nlohmann::json& details) { details["resources"]["registers"] = 201; });  // No compile gives this.
  CHECK(registers({.samples_per_block = 32}) == 201);
  CHECK(registers({.samples_per_block = 16}) != 201);
  CHECK(registers({}, "sm_80") != 201);
}

TEST_CASE("a cubin that the driver refuses gives way to its PTX") {
  const EmulatedGpu gpu;
  const Toy toy;
  emulator::fail_call("cuModuleLoadData", CUDA_ERROR_NO_BINARY_FOR_GPU);
  CHECK(computes(*prepare_toy(toy), toy));

  const ScopedVariable no_nvrtc = without_nvrtc();
  emulator::fail_call("cuModuleLoadData", CUDA_ERROR_NO_BINARY_FOR_GPU);
  CHECK(computes(*prepare_toy(toy), toy));

  for (const int call : {1, 2}) emulator::fail_call("cuModuleLoadData", CUDA_ERROR_INVALID_IMAGE, call);
  CHECK_THAT(message_of(Code::unavailable, [&] { prepare_toy(toy); }),
             ContainsSubstring("CUDA_ERROR_INVALID_IMAGE") && ContainsSubstring("no NVRTC"));
}

TEST_CASE("Thor's first name and sm_107 are architectures, with the limits that their devices report") {
  const int number = GENERATE(101, 107);
  const EmulatedGpu gpu({.devices = {{number}}});
  const cuda::Architecture named = cuda::Architecture::named(fmt::format("sm_{}", number));
  const cuda::Architecture reported = cuda::query_device(0).architecture;
  CHECK(named.block_shared == reported.block_shared);
  CHECK(named.multiprocessor_threads == reported.multiprocessor_threads);
  CHECK(named.multiprocessor_blocks == reported.multiprocessor_blocks);
  CHECK(computes(*prepare_toy({}), {}));
}

TEST_CASE("a substitute is of this release if it can be, then of the very layout, the nearest samples or class") {
  using enum cuda::BatchClass;
  const EmulatedGpu gpu;
  const cuda::Target target = {cuda::Architecture::named("sm_90"), 13000};
  const auto layout = [](int samples, cuda::BatchClass batch_class, bool exact = false) {
    return cuda::Layout{Tier::shared, 4096, samples, exact, batch_class};
  };
  for (const cuda::Layout& stored : {layout(4, small), layout(32, small), layout(32, medium)}) {
    cuda::find_or_compile(Toy{.release = 2}.recipe(), target, stored);
  }
  cuda::find_or_compile(Toy{.release = 1}.recipe(), target, layout(4, medium, true));

  const ScopedVariable no_nvrtc = without_nvrtc();
  const auto substitute_for = [&](const cuda::Layout& wanted, int release = 2) {
    return cuda::find_compile_or_substitute(Toy{.release = release}.recipe(), target, wanted, {}).layout;
  };
  CHECK(substitute_for(layout(4, medium, true)) == layout(4, small));
  CHECK(substitute_for(layout(4, medium, true), 3) == layout(4, medium, true));
  CHECK(substitute_for(layout(16, medium)) == layout(32, medium));
  CHECK(substitute_for(layout(32, large)) == layout(32, medium));
  CHECK(substitute_for(layout(32, small, true)) == layout(32, small));
}

TEST_CASE("a device newer than NVRTC gets PTX") {
  const EmulatedGpu gpu({.devices = {{150}}, .driver_version = 15000});
  const Toy toy;
  CHECK(computes(*prepare_toy(toy), toy));
  const ScopedVariable no_nvrtc = without_nvrtc();
  CHECK(cuda::compile(toy.recipe(), {}, "").cache_hit);
}

TEST_CASE("threads that want one kernel compile it once") {
  const EmulatedGpu gpu;
  const Toy toy;
  std::atomic<int> correct = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads)
      thread = std::jthread([&] { correct += computes(*prepare_toy(toy, {}), toy); });
  }
  CHECK(correct == 4);
  CHECK(*toy.generations == 1);
}

TEST_CASE("child: prepare the toy", "[.]") {
  const Toy toy;
  CHECK(computes(*prepare_toy(toy), toy));
  if (*toy.generations > 0) std::ofstream(Cache().folder() / "compiles", std::ios::app) << '+';
}

TEST_CASE("child: a hit does not open NVRTC", "[.]") {
  CHECK_FALSE(cuda::why_unavailable(0));
  CHECK(computes(*prepare_toy({}), {}));
  CHECK_FALSE(nvrtc_is_loaded());
}

TEST_CASE("processes that want one kernel compile it once, and later ones do not open NVRTC") {
  const EmulatedGpu gpu;
  std::vector<ChildTest> children;
  children.reserve(4);
  for (int i = 0; i < 4; ++i) children.emplace_back("child: prepare the toy");
  for (const ChildTest& child : children) CHECK(child.passed());
  CHECK(std::filesystem::file_size(gpu.cache_folder() / "compiles") == 1);
  CHECK(ChildTest("child: a hit does not open NVRTC").passed());
}

TEST_CASE("child: the first compile", "[.]") {
  struct sigaction ours {};
  ours.sa_sigaction = [](int, siginfo_t*, void*) {};
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &ours, nullptr);
  rlimit before{};
  getrlimit(RLIMIT_STACK, &before);
  REQUIRE_FALSE(nvrtc_is_loaded());

  std::atomic<bool> limit_moved = false;
  {
    const std::jthread watcher([&](const std::stop_token& stop) {
      for (rlimit now{}; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
        if (getrlimit(RLIMIT_STACK, &now) != 0 || now.rlim_cur != before.rlim_cur) limit_moved = true;
      }
    });
    CHECK_FALSE(cuda::compile(Toy().recipe(), {}, "sm_90").cache_hit);
  }
  CHECK_FALSE(limit_moved);
  CHECK(emulator::count_calls("cuInit") == 0);
  for (const int number : {SIGINT, SIGTERM}) {
    struct sigaction now {};
    sigaction(number, nullptr, &now);
    CHECK(now.sa_sigaction == ours.sa_sigaction);
    CHECK((now.sa_flags & (SA_SIGINFO | SA_ONSTACK | SA_RESTART)) == ours.sa_flags);
  }
}

TEST_CASE("the first compile leaves signals, the stack limit and the driver alone") {
  const EmulatedGpu gpu;
  CHECK(ChildTest("child: the first compile").passed());
}

TEST_CASE("the diagnosis says what was found") {
  EmulatedGpu gpu({.devices = {{90, 6}, {75}}});
  gpu::Diagnosis found = cuda::diagnose();
  CHECK((found.driver.usable && found.nvrtc.usable));
  CHECK(found.driver.version == "13.0");
  CHECK_THAT(found.nvrtc.path, ContainsSubstring("/libnvrtc.so"));
  CHECK(std::count(found.architectures.begin(), found.architectures.end(), "sm_90") == 1);
  REQUIRE(found.devices.size() == 2);
  CHECK(found.devices[0].multiprocessors == 6);
  CHECK(found.devices[1].architecture == "sm_75");
  CHECK(found.devices[1].shared_bytes == 65536);
  CHECK(emulator::count_calls("cuDevicePrimaryCtxRetain") == 0);

  const ScopedVariable no_nvrtc = without_nvrtc();
  gpu.restart({.devices = {}});
  found = cuda::diagnose();
  CHECK_FALSE((found.driver.usable || found.nvrtc.usable));
  CHECK_THAT(found.driver.problem, ContainsSubstring("No GPU is visible"));
  CHECK_THAT(found.nvrtc.problem, ContainsSubstring("DYNJIT_NVRTC_LIBRARY") && ContainsSubstring("pip install"));

  gpu.restart({.driver_version = 11080});
  CHECK_THAT(cuda::why_unavailable(0).value_or(""), ContainsSubstring("supports CUDA 11.8"));
  emulator::fail_call("cuInit", CUDA_ERROR_STUB_LIBRARY);
  CHECK_THAT(cuda::why_unavailable(0).value_or(""), ContainsSubstring("link-time stub"));
}

TEST_CASE("child: no driver", "[.]") {
  CHECK_THAT(cuda::why_unavailable(0).value_or(""), ContainsSubstring("no CUDA driver"));
  CHECK_THAT(message_of(Code::unavailable, [] { prepare_toy({}); }), ContainsSubstring("use the cpu executor"));
  CHECK(cuda::diagnose().driver.path.empty());
  CHECK_NOTHROW(cuda::release_unused());
}

TEST_CASE("a missing driver is explained") {
  const ScopedVariable no_driver("DYNJIT_DRIVER_LIBRARY", "/no/such/libcuda.so.1");
  CHECK(ChildTest("child: no driver").passed());
}

}  // namespace
}  // namespace dynjit::testing
