#include <barrier>
#include <future>

#include "dynjit/dynjit.hpp"
#include "support/catch.hpp"

namespace dynjit {
namespace {

constexpr int kRacingThreads = 6;
constexpr const char* kRacedRobot = DYNJIT_SOURCE_DIR "/examples/robots/arm.urdf";

using Results = std::vector<std::vector<double>>;

/// Starts `work(i)` in all threads at once, and compares with what it gives alone afterwards.
template <class Work>
void check_same_together_and_alone(Work work) {
  std::barrier start(kRacingThreads);
  std::vector<std::future<Results>> futures(kRacingThreads);
  for (int i = 0; i < kRacingThreads; ++i) {
    futures[i] = std::async(std::launch::async, [&, i] {
      start.arrive_and_wait();
      return work(i);
    });
  }
  for (const auto& future : futures) future.wait();
  for (int i = 0; i < kRacingThreads; ++i) CHECK((futures[i].get() == work(i)));
}

std::vector<double> rows_of(const Model& model, const char* input, std::int64_t batch, int seed) {
  return model.random({input, {model.nv()}}, {.batch = batch}, seed);
}

TEST_CASE("threads share one Model, from before its first kernel exists") {
  const Executor executor = GENERATE(Executor::cpu(), Executor::reference());
  const Model model = Model::load(kRacedRobot, {.executor = executor});
  check_same_together_and_alone([&](int seed) {
    const std::vector<double> q = rows_of(model, "q", 19, seed);
    const std::vector<double> v = rows_of(model, "v", 19, seed);
    return Results{model.inverse_dynamics(q, v, v), model.mass_matrix(q), Model(model).forward_dynamics(q, v, v)};
  });
}

TEST_CASE("threads load and compile at once") {
  check_same_together_and_alone([](int seed) {
    const Model model = Model::load(kRacedRobot, {.armature = {0.1 * seed}, .executor = Executor::cpu()});
    return Results{model.mass_matrix_inverse(rows_of(model, "q", 3, seed))};
  });
}

TEST_CASE("threads share one kernel, on batches that it spreads over threads of its own") {
  constexpr std::int64_t kBatch = 20'000;
  const Model model = Model::load(kRacedRobot);
  const auto kernel = model.compile<double>("forward_dynamics", {.executor = Executor::cpu(3)});
  check_same_together_and_alone([&](int seed) {
    const std::vector<double> q = rows_of(model, "q", kBatch, seed);
    Results a(2, std::vector<double>(q.size()));
    kernel.run({q, q, q}, {a[0]});
    Workspace workspace = kernel.workspace(kBatch);
    kernel.launch({q, q, q}, {a[1]}, workspace);
    return a;
  });
}

}  // namespace
}  // namespace dynjit

TEST_CASE("a kernel runs from a destructor while its thread is ending") {
  struct LastCall {
    const dynjit::Model& model;
    std::vector<double>& result;
    ~LastCall() { result = model.mass_matrix(model.neutral()); }
  };
  const dynjit::Model model =
      dynjit::Model::load(DYNJIT_SOURCE_DIR "/examples/robots/arm.urdf", {.executor = dynjit::Executor::cpu()});
  std::vector<double> first, last;
  std::thread([&] {
    thread_local const LastCall at_exit{model, last};  // Made before the library's own, so destroyed after them.
    first = model.mass_matrix(model.neutral());
  }).join();
  CHECK(first.size() == 49);
  CHECK(last == first);
}
