// What all driver calls share, and the controls that tests use.
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "emulator/driver/state.hpp"
#include "support/hash.hpp"

namespace dynjit::emulator {
namespace {

/// The numbers of a variable such as "sm_75,120"; none if it is not set.
std::vector<int> numbers_in(const char* variable) {
  const char* text = std::getenv(variable);
  std::istringstream items(text != nullptr ? text : "");
  std::vector<int> numbers;
  for (std::string item; std::getline(items, item, ',');) {
    const char* end = item.data() + item.size();
    const auto parsed = std::from_chars(item.data() + (item.starts_with("sm_") ? 3 : 0), end, numbers.emplace_back());
    if (parsed.ec != std::errc() || parsed.ptr != end || numbers.back() < 0) {
      // A test that went on would check another machine than the one it asked for.
      fmt::print(stderr, "emulated driver: {} is '{}', but must hold whole numbers\n", variable, text);
      std::_Exit(EXIT_FAILURE);
    }
  }
  return numbers;
}

int number_in(const char* variable, int otherwise) {
  const std::vector<int> numbers = numbers_in(variable);
  return numbers.empty() ? otherwise : numbers[0];
}

Configuration configuration_from_environment() {
  Configuration configuration;
  std::vector<int> architectures = numbers_in("DYNJIT_EMULATOR_ARCH");
  if (architectures.empty()) architectures = {Device().architecture};
  configuration.devices.resize(number_in("DYNJIT_EMULATOR_DEVICES", architectures.size()));
  for (std::size_t index = 0; index < configuration.devices.size(); ++index) {
    Device& device = configuration.devices[index];
    device.architecture = architectures[std::min(index, architectures.size() - 1)];
    device.multiprocessors = number_in("DYNJIT_EMULATOR_SMS", device.multiprocessors);
  }
  configuration.driver_version = number_in("DYNJIT_EMULATOR_DRIVER_VERSION", configuration.driver_version);
  configuration.execute = number_in("DYNJIT_EMULATOR_EXECUTE", 1) != 0;
  return configuration;
}

bool is_sticky(CUresult error) {
  return error == 700 || error == 702 || error == 710 || (error >= 714 && error <= 719);
}

CUresult take_injection(std::string_view name) {
  CUresult error = CUDA_SUCCESS;
  for (Injection& injection : state().injections) {
    if ((injection.name.empty() || injection.name == name) && --injection.countdown == 0) error = injection.error;
  }
  std::erase_if(state().injections, [](const Injection& injection) { return injection.countdown <= 0; });
  if (Context* context = find_current_context(); context != nullptr && is_sticky(error)) context->sticky_error = error;
  return error;
}

CUresult attempt(std::string_view name, const std::function<void()>& body, CallKind kind) {
  try {
    if (kind != CallKind::before_init && process().initialised_in != getpid()) {
      refuse(Fault::bad_argument, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded in this process");
    }
    body();
    return CUDA_SUCCESS;
  } catch (const Failure& failure) {
    if (failure.finding) report({failure.finding->fault, fmt::format("{}: {}", name, failure.finding->message)});
    return failure.result;
  } catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
}

std::unique_lock<std::mutex> locked() { return std::unique_lock(process().mutex); }

}  // namespace

Process& process() {
  // Leaked, for callers that run while statics are destroyed.
  static auto* const instance = new Process{.state = {.configuration = configuration_from_environment()}};
  return *instance;
}

ThreadState& thread_state() {
  // Not thread_local itself, as that is destroyed before the main thread's statics are.
  static auto* const threads = new std::map<std::uint64_t, ThreadState>;
  thread_local const std::uint64_t number = ++process().last_id;
  ThreadState& thread = (*threads)[number];
  if (thread.generation != process().generation) thread = {.generation = process().generation};
  return thread;
}

CUresult driver_call(std::string_view name, CallKind kind, const std::function<void()>& body) {
  const auto lock = locked();
  CUresult result = take_injection(name);
  if (result == CUDA_SUCCESS) {
    result = attempt(name, body, kind);
  } else if (kind == CallKind::releasing) {
    attempt(name, body, kind);
  }
  state().calls.push_back({std::string(name), result});
  return result;
}

void report(const Finding& finding) {
  fmt::print(stderr, "emulated driver: {}\n", finding.message);
  state().findings.push_back(finding);
}

void require(bool condition, std::string_view what) {
  if (!condition) refuse(Fault::bad_argument, CUDA_ERROR_INVALID_VALUE, "{}", what);
}

void reset(const Configuration& configuration) {
  const auto lock = locked();
  for (const auto& work : state().pending) work->after.clear();  // Or a long chain is destroyed by recursion.
  state() = {.configuration = configuration};
  process().memory.clear();
  ++process().generation;
}

void set_execution(bool enabled) {
  const auto lock = locked();
  state().configuration.execute = enabled;
}

void register_image(std::string_view cubin, std::string_view ptx) {
  const auto lock = locked();
  state().images[Hash::of(cubin).hex()] = ptx.substr(0, ptx.find('\0'));
}

void fail_call(std::int64_t n, CUresult error) { fail_call("", error, n); }

void fail_call(std::string_view name, CUresult error, std::int64_t n) {
  const auto lock = locked();
  state().injections.push_back({std::string(name), n, error});
}

int cancel_failures() {
  const auto lock = locked();
  const int cancelled = state().injections.size();
  state().injections.clear();
  return cancelled;
}

std::vector<Call> calls() {
  const auto lock = locked();
  return state().calls;
}

std::int64_t count_calls(std::string_view name) {
  const auto lock = locked();
  return std::ranges::count(state().calls, name, &Call::name);
}

std::vector<Launch> launches() {
  const auto lock = locked();
  finish_all(nullptr);
  return state().launches;
}

void clear_logs() {
  const auto lock = locked();
  state().calls.clear();
  state().launches.clear();
}

void set_timing(Timing timing) {
  const auto lock = locked();
  state().timing = std::move(timing);
}

Resources live_resources() {
  const auto lock = locked();
  Resources live;
  for (const auto& [handle, context] : state().contexts) {
    live.contexts += !context.is_primary;
    live.primary_retains += context.retains;
    live.device_bytes += context.device_bytes;
  }
  for (const auto& [address, region] : process().memory.regions()) {
    live.device_allocations += !region->in_module && !region->is_host();
  }
  for (const auto& [handle, stream] : state().streams) live.streams += !stream.is_default;
  live.modules = state().modules.size();
  live.host_allocations = state().pinned.size();
  live.events = state().events.size();
  live.graphs = state().graphs.size() + state().executables.size();
  return live;
}

std::vector<Finding> findings() {
  const auto lock = locked();
  finish_all(nullptr);
  return state().findings;
}

}  // namespace dynjit::emulator
