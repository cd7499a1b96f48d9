#include "backends/cuda/compile/nvrtc.hpp"

#include <nvrtc.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <csignal>
#include <cstring>
#include <future>
#include <map>
#include <memory>
#include <mutex>

#include "backends/cuda/driver/driver.hpp"
#include "backends/cuda/kernel_source.hpp"
#include "support/fail.hpp"
#include "support/interrupt.hpp"

namespace dynjit::cuda {
namespace {

constexpr std::size_t kCompilerStackBytes = std::size_t{256} << 20;  // Only the pages that it touches cost memory.
constexpr std::size_t kLongestLog = 4000;

template <class Signature>
class NvrtcCall;

template <class Result, class... Args>
class NvrtcCall<Result(Args...)> {
 public:
  NvrtcCall(const SharedLibrary& library, const char* name)
      : function_(reinterpret_cast<Result (*)(Args...)>(library.symbol(name))), name_(name) {}

  Result attempt(Args... args) const { return function_(args...); }
  void operator()(Args... args) const {
    if (const Result result = function_(args...); result != NVRTC_SUCCESS) {
      fail(Code::compile_failed, "{} failed with NVRTC error {}; run `dynjit doctor` to check NVRTC", name_,
           static_cast<int>(result));
    }
  }

 private:
  Result (*function_)(Args...);
  const char* name_;
};

/// NVRTC's first compile installs handlers for these two signals, and puts the old ones back with other flags.
class KeptSignalHandlers {
 public:
  KeptSignalHandlers() {
    sigaction(SIGINT, nullptr, &interrupt_);
    sigaction(SIGTERM, nullptr, &terminate_);
  }
  KeptSignalHandlers(const KeptSignalHandlers&) = delete;
  KeptSignalHandlers& operator=(const KeptSignalHandlers&) = delete;
  ~KeptSignalHandlers() {
    sigaction(SIGINT, &interrupt_, nullptr);
    sigaction(SIGTERM, &terminate_, nullptr);
  }

 private:
  struct sigaction interrupt_ {};
  struct sigaction terminate_ {};
};

/// The compiler recurses deeply, the caller's stack may be small, and we forbid NVRTC to lift the process's limit.
/// `interrupted` is set if the caller wants to stop meanwhile.
void on_a_large_stack(std::packaged_task<void()> body, std::atomic<bool>& interrupted) {
  const std::future<void> done = body.get_future();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kCompilerStackBytes);
  const auto start = [](void* argument) -> void* {
    (*static_cast<decltype(body)*>(argument))();
    return nullptr;
  };
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, start, &body);
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    fail(Code::out_of_memory, "cannot start a thread for NVRTC ({}); raise the process's limits on threads and memory",
         std::strerror(error));
  }
  while (done.wait_for(kInterruptInterval) == std::future_status::timeout) interrupted = interrupt_requested();
  pthread_join(thread, nullptr);
}

/// Each number that stands just before `unit`, as 12 does in "12 registers".
std::vector<std::int64_t> numbers_before(std::string_view log, std::string_view unit) {
  std::vector<std::int64_t> numbers;
  for (std::size_t end = log.find(unit); end != std::string_view::npos; end = log.find(unit, end + 1)) {
    const std::size_t begin = log.substr(0, end).find_last_not_of("0123456789") + 1;
    std::from_chars(log.data() + begin, log.data() + end, numbers.emplace_back());
  }
  return numbers;
}

/// Only the PTX tells the patch level: "// Cuda compilation tools, release 13.0, V13.0.88".
std::string compiler_name(std::string_view ptx, int version) {
  const std::size_t mark = ptx.find(", V" + version_text(version) + ".");
  if (mark == std::string_view::npos) return "NVRTC " + version_text(version);
  const std::string_view rest = ptx.substr(mark + 3);
  return fmt::format("NVRTC {}", rest.substr(0, rest.find_first_not_of("0123456789.")));
}

}  // namespace

struct Nvrtc::Api {
  SharedLibrary library;
  NvrtcCall<decltype(nvrtcVersion)> version{library, "nvrtcVersion"};
  NvrtcCall<decltype(nvrtcGetErrorString)> error_name{library, "nvrtcGetErrorString"};
  NvrtcCall<decltype(nvrtcGetNumSupportedArchs)> architecture_count{library, "nvrtcGetNumSupportedArchs"};
  NvrtcCall<decltype(nvrtcGetSupportedArchs)> architectures{library, "nvrtcGetSupportedArchs"};
  NvrtcCall<decltype(nvrtcCreateProgram)> create{library, "nvrtcCreateProgram"};
  NvrtcCall<decltype(nvrtcDestroyProgram)> destroy{library, "nvrtcDestroyProgram"};
  NvrtcCall<decltype(nvrtcCompileProgram)> compile{library, "nvrtcCompileProgram"};
  NvrtcCall<decltype(nvrtcGetProgramLogSize)> log_size{library, "nvrtcGetProgramLogSize"};
  NvrtcCall<decltype(nvrtcGetProgramLog)> log{library, "nvrtcGetProgramLog"};
  NvrtcCall<decltype(nvrtcGetPTXSize)> ptx_size{library, "nvrtcGetPTXSize"};
  NvrtcCall<decltype(nvrtcGetPTX)> ptx{library, "nvrtcGetPTX"};
  NvrtcCall<decltype(nvrtcGetCUBINSize)> cubin_size{library, "nvrtcGetCUBINSize"};
  NvrtcCall<decltype(nvrtcGetCUBIN)> cubin{library, "nvrtcGetCUBIN"};

  struct Outcome {
    nvrtcResult result = NVRTC_SUCCESS;
    std::string log;
    std::string ptx;
    std::string cubin;
  };

  /// NVRTC reads the flag between its passes.
  void cancel_when(nvrtcProgram program, std::atomic<bool>& flag) const {
    const auto is_set = [](void* given, void*) { return *static_cast<std::atomic<bool>*>(given) ? 1 : 0; };
    try {
      using Callback = int (*)(void*, void*);
      NvrtcCall<nvrtcResult(nvrtcProgram, Callback, void*)>(library, "nvrtcSetFlowCallback")(program, is_set, &flag);
    } catch (const Error& error) {
      if (error.code() != Code::unavailable) throw;  // Early releases of 12 lack the call, and run to their end.
    }
  }

  Outcome run(const std::string& source, const std::vector<std::string>& options) const {
    nvrtcProgram program = nullptr;
    create(&program, source.c_str(), "dynjit.cu", 0, nullptr, nullptr);
    const auto end_program = [this](nvrtcProgram* finished) { destroy.attempt(finished); };
    const std::unique_ptr<nvrtcProgram, decltype(end_program)> owner(&program, end_program);

    std::vector<const char*> words;
    words.reserve(options.size());
    for (const std::string& option : options) words.push_back(option.c_str());
    Outcome outcome;
    std::atomic<bool> interrupted = false;
    cancel_when(program, interrupted);
    const auto body = [&] { outcome.result = compile.attempt(program, static_cast<int>(words.size()), words.data()); };
    on_a_large_stack(std::packaged_task<void()>(body), interrupted);
    if (interrupted) throw Interrupted();

    const auto read = [&](const auto& size_call, const auto& read_call) {
      std::size_t size = 0;
      size_call(program, &size);
      std::string bytes(size, '\0');
      if (size > 0) read_call(program, bytes.data());
      return bytes;
    };
    const auto read_text = [&](const auto& size_call, const auto& read_call) {
      std::string text = read(size_call, read_call);
      text.resize(std::strlen(text.c_str()));
      return text;
    };
    outcome.log = read_text(log_size, log);
    if (outcome.result == NVRTC_SUCCESS) {
      outcome.ptx = read_text(ptx_size, ptx);
      outcome.cubin = read(cubin_size, cubin);
    }
    return outcome;
  }
};

Usage parse_usage(std::string_view whole_log) {
  // The second stage is launched by itself, so its registers must not count as the kernel's.
  constexpr std::string_view kNextKernel = "Compiling entry function";
  std::string log(whole_log);
  const std::size_t start = log.find(fmt::format("{} '{}'", kNextKernel, kReductionEntry));
  if (start != std::string::npos) log.erase(start, log.find(kNextKernel, start + 1) - start);

  Usage usage;
  for (const std::int64_t count : numbers_before(log, " registers")) {
    usage.registers = std::max(usage.registers, static_cast<int>(count));
  }
  for (const std::int64_t bytes : numbers_before(log, " bytes spill stores")) usage.spill_bytes += bytes;
  for (const std::int64_t bytes : numbers_before(log, " bytes smem")) {
    usage.static_shared_bytes = std::max(usage.static_shared_bytes, bytes);
  }
  return usage;
}

const Nvrtc& Nvrtc::find(int highest_major) {
  struct Opened {
    std::mutex mutex;
    std::map<std::filesystem::path, Nvrtc> by_path;
  };
  static auto* const opened = new Opened;  // Leaked, like the libraries themselves.

  LibrarySearch search{"DYNJIT_NVRTC_LIBRARY"};
  for (const int major : kNvrtcMajors) {
    if (major <= highest_major) search.sonames.push_back(fmt::format("libnvrtc.so.{}", major));
  }
  const std::string remedy =
      fmt::format("Install it (`pip install {}`, or the CUDA toolkit), or set DYNJIT_NVRTC_LIBRARY to its file",
                  highest_major < 13 ? "nvidia-cuda-nvrtc-cu12" : "nvidia-cuda-nvrtc");
  std::string problem;
  const std::optional<SharedLibrary> library = open_library(search, problem);
  if (!library) fail(Code::unavailable, "no NVRTC: {}. {}", problem, remedy);

  const std::lock_guard lock(opened->mutex);
  auto found = opened->by_path.find(library->path());
  if (found == opened->by_path.end()) found = opened->by_path.emplace(library->path(), Nvrtc(*library)).first;
  const Nvrtc& nvrtc = found->second;
  if (const int major = nvrtc.version() / 1000; major > highest_major || major < kNvrtcMajors.back()) {
    fail(Code::unavailable, "'{}' is NVRTC {}, but NVRTC {} is needed. {}", nvrtc.path().native(),
         version_text(nvrtc.version()), std::min(highest_major, kNvrtcMajors.front()), remedy);
  }
  return nvrtc;
}

const Nvrtc& Nvrtc::for_driver(int driver_version) {
  const int major = driver_version / 1000;
  try {
    return find(std::min(major, kNvrtcMajors.front()));
  } catch (const Error& error) {
    if (major >= kNvrtcMajors.front()) throw;
    fail(error.code(), "the driver supports only CUDA {}: {}", version_text(driver_version), error.what());
  }
}

Nvrtc::Nvrtc(const SharedLibrary& library) : api_(new Api{library}) {
  int major = 0;
  int minor = 0;
  api_->version(&major, &minor);
  version_ = 1000 * major + 10 * minor;
  // NVRTC asks the loader for this by name, and the wheels give the loader no path to it.
  preload(path().parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor));

  int count = 0;
  api_->architecture_count(&count);
  architectures_.resize(count);
  api_->architectures(architectures_.data());
  std::sort(architectures_.begin(), architectures_.end());
  warm_up();
}

/// Takes the side effects of a first compile now, while no other thread compiles.
void Nvrtc::warm_up() {
  // Its own cache would initialise the driver, and a hit there has no report of registers.
  if (version_ >= 12090) host_options_.emplace_back("--no-cache");
  host_options_.emplace_back("--modify-stack-limit=false");

  const KeptSignalHandlers handlers;
  const std::string source = "__global__ void nothing() {}";
  Api::Outcome outcome = api_->run(source, host_options_);
  if (outcome.result == NVRTC_ERROR_INVALID_OPTION) {  // Early releases of 12 lack the last one.
    host_options_.pop_back();
    outcome = api_->run(source, host_options_);
  }
  if (outcome.result != NVRTC_SUCCESS) {
    fail(Code::unavailable, "'{}' cannot compile an empty kernel ({}: {}); install NVRTC again, with its builtins",
         path().native(), api_->error_name.attempt(outcome.result), outcome.log.substr(0, kLongestLog));
  }
}

const std::filesystem::path& Nvrtc::path() const { return api_->library.path(); }

Binary Nvrtc::compile(const std::string& source, const std::vector<std::string>& macros, int architecture) const {
  std::vector<std::string> options = host_options_;
  options.insert(options.end(), kNvrtcOptions.begin(), kNvrtcOptions.end());
  options.push_back(fmt::format("--gpu-architecture=sm_{}", architecture));
  for (const std::string& macro : macros) options.push_back("-D" + macro);

  Api::Outcome outcome = api_->run(source, options);
  if (outcome.result == NVRTC_ERROR_OUT_OF_MEMORY) {
    fail(Code::out_of_memory,
         "NVRTC ran out of host memory; free some, or compile on another machine and import the "
         "kernel with `dynjit cache import`");
  }
  if (outcome.result != NVRTC_SUCCESS) {
    fail(
        Code::compile_failed,
        "NVRTC {} refused a generated kernel for sm_{} ({}). Please report this, with the output of `dynjit emit`:\n{}",
        version_text(version_), architecture, api_->error_name.attempt(outcome.result),
        outcome.log.substr(0, kLongestLog));
  }
  Binary binary{.architecture = architecture,
                .nvrtc_version = version_,
                .compiler = compiler_name(outcome.ptx, version_),
                .usage = parse_usage(outcome.log)};
  binary.cubin = std::move(outcome.cubin);
  binary.ptx = std::move(outcome.ptx);
  return binary;
}

}  // namespace dynjit::cuda
