#include "stopwatch.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace dynjit::probe {
namespace {

constexpr double kTimingSeconds = 1e-3;  // Two thousand times the resolution of an event.
constexpr double kSideSeconds = 0.3;     // A side with long calls sits out the rounds after this.
constexpr int kFewestRounds = 3;

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

std::shared_ptr<CUevent_st> make_event() {
  CUevent event = nullptr;
  cuda::driver().event_create(&event, CU_EVENT_DEFAULT);
  return {event, [](CUevent unused) { cuda::driver().event_destroy.attempt(unused); }};
}

class Stopwatch {
 public:
  Stopwatch(const Gpu& gpu, const Side& side, int most_calls) : gpu_(gpu), side_(side) {
    calls_ = static_cast<int>(std::clamp<double>(kTimingSeconds / seconds_with_waits(), 1, most_calls));
    graph_ = gpu.capture([&] {
      for (int i = 0; i < calls_; ++i) side.enqueue();
    });
  }

  /// An idle GPU runs at a fraction of its clock.
  void warm_up(double seconds) const {
    for (const double end = seconds_now() + seconds; seconds_now() < end; gpu_.wait()) gpu_.replay(graph_);
  }

  void time_a_round() {
    if (std::ssize(waits_) >= kFewestRounds && spent_ > kSideSeconds) return;
    const double start = seconds_now();
    in_graph_.push_back(seconds_in_graph());
    waits_.push_back(seconds_with_waits());
    spent_ += seconds_now() - start;
  }

  Json result() const {
    const double typical = median(in_graph_);
    std::vector<double> deviations = in_graph_;
    for (double& seconds : deviations) seconds = std::abs(seconds - typical);
    return {{"wait_us", median(waits_) * 1e6},
            {"graph_us", typical * 1e6},
            {"spread", median(deviations) / typical},
            {"rounds", waits_.size()},
            {"calls", calls_}};
  }

 private:
  double seconds_with_waits() const {
    const double start = seconds_now();
    for (int i = 0; i < calls_; ++i) {
      side_.enqueue();
      gpu_.wait();
    }
    return (seconds_now() - start) / calls_;
  }

  double seconds_in_graph() const {
    const cuda::Driver& cu = cuda::driver();
    // This replay refills the caches, and keeps the GPU busy while the host submits the one that counts.
    gpu_.replay(graph_);
    cu.event_record(start_.get(), gpu_.stream());
    gpu_.replay(graph_);
    cu.event_record(end_.get(), gpu_.stream());
    cu.event_synchronize(end_.get());
    float milliseconds = 0;
    cu.event_milliseconds(&milliseconds, start_.get(), end_.get());
    return milliseconds * 1e-3 / calls_;
  }

  const Gpu& gpu_;
  const Side& side_;
  int calls_ = 1;
  Graph graph_;
  std::shared_ptr<CUevent_st> start_ = make_event();
  std::shared_ptr<CUevent_st> end_ = make_event();
  std::vector<double> waits_;
  std::vector<double> in_graph_;
  double spent_ = 0;
};

}  // namespace

std::vector<Json> time_in_turn(const Gpu& gpu, const std::vector<Side>& sides, const Json& settings) {
  std::vector<Stopwatch> watches;
  watches.reserve(sides.size());
  for (const Side& side : sides) watches.emplace_back(gpu, side, settings.at("most_calls").get<int>());
  if (!watches.empty()) watches.front().warm_up(settings.at("warm_seconds"));
  for (int round = 0; round < settings.at("rounds").get<int>(); ++round) {
    for (Stopwatch& watch : watches) watch.time_a_round();
  }
  std::vector<Json> results(watches.size());
  std::ranges::transform(watches, results.begin(), &Stopwatch::result);
  return results;
}

}  // namespace dynjit::probe
