#include <algorithm>
#include <chrono>
#include <functional>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "host_batch.hpp"
#include "machine.hpp"
#include "messages.hpp"
#include "subject.hpp"
#include "terminal.hpp"

namespace dynjit::cli {
namespace {

double seconds_taken(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Timing {
  std::string label;
  std::string json_prefix;
  std::vector<double> ns_per_call;  ///< Ascending.

  double quantile(double share) const {
    return ns_per_call[static_cast<std::size_t>(share * static_cast<double>(ns_per_call.size()))];
  }
};

/// Times groups of calls, each long enough to hide the clock's cost. `finish` ends a group.
template <class Call, class Finish>
std::vector<double> time_calls(double seconds, Call call, Finish finish) {
  constexpr double kShortestGroup = 500e-6;
  constexpr std::size_t kFewestGroups = 3;
  std::int64_t calls = 1;
  const std::function<void()> group = [&] {
    for (std::int64_t i = 0; i < calls; ++i) call();
    finish();
  };
  group();  // Touches the outputs and wakes the threads.
  while (seconds_taken(group) < kShortestGroup) calls *= 2;

  std::vector<double> times;
  for (double spent = 0; spent < seconds || times.size() < kFewestGroups;) {
    const double taken = seconds_taken(group);
    spent += taken;
    times.push_back(taken * 1e9 / static_cast<double>(calls));
  }
  std::sort(times.begin(), times.end());
  return times;
}

/// `launch` on arrays that stay on the device.
void time_on_device(const AnyKernel& kernel, const HostBatch& batch, double seconds, std::vector<Timing>& timings) {
  const int device = kernel.executor().device;
  std::vector<gpu::DeviceBuffer> buffers;
  const auto allocate = [&](const HostArray& array) -> gpu::DeviceBuffer& {
    return buffers.emplace_back(std::max<std::size_t>(array.bytes(), 1), device);
  };
  std::vector<InputView> inputs;
  for (const HostArray& array : batch.inputs) {
    gpu::DeviceBuffer& buffer = allocate(array);
    buffer.upload(array.data(), array.bytes());
    inputs.emplace_back(buffer.data());
  }
  std::vector<OutputView> outputs;
  for (const HostArray& array : batch.outputs) outputs.emplace_back(allocate(array).data());

  Workspace workspace = kernel.workspace(batch.sizes);
  const auto launch = [&] { kernel.launch(inputs, outputs, batch.sizes, workspace); };
  const auto wait = [&] { buffers.front().synchronize(); };
  const auto launch_and_wait = [&] {
    launch();
    wait();
  };
  timings.push_back({"on the device, launch and wait", "resident_", time_calls(seconds, launch_and_wait, [] {})});
  timings.push_back({"on the device, launches queued", "queued_", time_calls(seconds, launch, wait)});
}

JsonValue sizes_as_json(const AnyKernel& kernel, const Sizes& sizes) {
  JsonValue named = JsonValue::object();
  for (int k = 0; const std::string& name : kernel.size_names()) named[name] = sizes.named.at(k++);
  return named;
}

/// Such as "batch 8, 10 steps" or "batch 8, T = 10, N = 3".
std::string sizes_text(const AnyKernel& kernel, const Sizes& sizes) {
  std::string text = fmt::format("batch {}", sizes.batch);
  for (int k = 0; const std::string& name : kernel.size_names()) {
    const std::int64_t length = sizes.named.at(k++);
    text += name == "steps" ? fmt::format(", {} steps", length) : fmt::format(", {} = {}", printable(name), length);
  }
  return text;
}

}  // namespace

void bench_command(const Request& request) {
  const Subject subject = load_subjects(request).front();
  Request sized = request;
  if (sized.kernel.gpu.expected_batch == 0) sized.kernel.gpu.expected_batch = request.extents.batch;
  std::optional<AnyKernel> kernel;
  const double prepare_seconds = seconds_taken([&] { kernel = subject.prepare(sized); });
  const Executor executor = kernel->executor();
  const bool on_gpu = executor.kind == ExecutorKind::cuda;
  const std::string hardware = hardware_name(executor);
  const bool emulated = on_gpu && is_emulated(hardware);

  HostBatch batch = subject.random_batch(*kernel, request);
  std::vector<Timing> timings = {{on_gpu ? "host arrays, with copies" : "host arrays", "",
                                  time_calls(
                                      request.bench_seconds, [&] { batch.run(*kernel); }, [] {})}};
  if (on_gpu) time_on_device(*kernel, batch, request.bench_seconds, timings);

  const auto samples = static_cast<double>(batch.sizes.batch);
  constexpr std::string_view kEmulated = "the device is emulated: these times say nothing about a GPU";
  if (request.json) {
    JsonValue result = {{"robot", subject.model() ? JsonValue(subject.model()->name()) : JsonValue()},
                        {"algorithm", kernel->algorithm()},
                        {"dtype", name_of(request.dtype)},
                        {"executor", name_of(executor.kind)},
                        {"hardware", hardware},
                        {"emulated", emulated},
                        {"batch", batch.sizes.batch},
                        {"steps", batch.sizes.named[0]},
                        {"sizes", sizes_as_json(*kernel, batch.sizes)},
                        {"prepare_seconds", prepare_seconds}};
    if (executor.kind == ExecutorKind::cpu) {
      result["threads"] = executor.threads;
      result["vector_unit"] = name_of(executor.vector_unit);
    }
    for (const Timing& timing : timings) {
      result[timing.json_prefix + "ns_per_sample"] = timing.quantile(0.5) / samples;
      result[timing.json_prefix + "ns_per_call"] = timing.quantile(0.5);
      result[timing.json_prefix + "ns_per_call_p10"] = timing.quantile(0.1);
      result[timing.json_prefix + "ns_per_call_p90"] = timing.quantile(0.9);
      result[timing.json_prefix + "timings"] = timing.ns_per_call.size();
    }
    if (emulated) note("{}", kEmulated);
    return print_json_value(result);
  }

  print_line("{}{}, {}, {}", printable(kernel->algorithm()),
             subject.model() ? " on " + printable(subject.model()->name()) : "", name_of(request.dtype),
             sizes_text(*kernel, batch.sizes));
  std::string threads;
  if (executor.kind == ExecutorKind::cpu) {
    threads = executor.threads == 0 ? ", threads: one per core" : fmt::format(", threads: {}", executor.threads);
  }
  print_line("{}{}, {}; prepared in {:.3f} s", describe(executor), threads, hardware, prepare_seconds);
  if (emulated) print_line("{}", kEmulated);
  TextTable table = {{"median", "ns/sample", "us/call", "p10-p90 us/call", "samples/s"}};
  for (const Timing& timing : timings) {
    const double median = timing.quantile(0.5);
    table.push_back({timing.label, fmt::format("{:.2f}", median / samples), fmt::format("{:.3f}", median / 1e3),
                     fmt::format("{:.3f}-{:.3f}", timing.quantile(0.1) / 1e3, timing.quantile(0.9) / 1e3),
                     fmt::format("{:.0f}", samples * 1e9 / median)});
  }
  print_text_table(table);
}

}  // namespace dynjit::cli
