// DYNJIT_PROGRAMS=FIRST-END chooses the seeds; by default each case takes a quick share.
#include <cstdlib>

#include "compiler/random_program.hpp"

namespace dynjit::testing {
namespace {

std::vector<int> seeds(int by_default) {
  const char* const range = std::getenv("DYNJIT_PROGRAMS");
  const std::string text = range != nullptr ? range : "0-" + std::to_string(by_default);
  const int first = std::stoi(text);
  std::vector<int> all(std::stoi(text.substr(text.find('-') + 1)) - first);
  std::iota(all.begin(), all.end(), first);
  return all;
}

/// A whole group of the widest lanes and a part of one; sizes from 0 up.
Sizes sizes_for(int seed) { return sizes_of(19, seed % 4, (seed / 4 + 2) % 4); }

Arrays plainly(const RandomProgram& program, const Arrays& sample, const Sizes& sizes) {
  Tensors arguments;
  for (ArrayInfo input : RandomProgram::inputs()) {
    input.shape[0] = sizes.of(input.shape[0]);
    const Numbers& numbers = sample[arguments.size()];
    arguments.emplace_back(input.shape, std::vector<Scalar>(numbers.begin(), numbers.end()));
  }
  Arrays results;
  for (const Tensor& result : program(arguments)) {
    Numbers& numbers = results.emplace_back();
    for (const Scalar value : result.values()) numbers.push_back(value.number());
  }
  return results;
}

Arrays joined(Arrays first, const Arrays& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

double dot_of(const Arrays& a, const Arrays& b) {
  double total = 0;
  for (std::size_t k = 0; k < a.size(); ++k) total += dot(a[k], b[k]);
  return total;
}

/// Holds each CPU unit to the reference, and a sample's bits to those that it has alone. Returns the reference's.
Arrays agreed_results(const Function& function, const Arrays& inputs, const Sizes& sizes, Dtype dtype = Dtype::f64) {
  Arrays wanted = run(on(Executor::reference(), function), inputs, sizes);
  for (const Executor& executor : cpu_executors()) {
    const AnyKernel kernel = on(executor, function, dtype);
    const Arrays got = run(kernel, inputs, sizes);
    if (dtype == Dtype::f64) CHECK(error_of(got, wanted) < 1e-9);
    const Arrays alone = run(kernel, sample_of(inputs, function.inputs(), sizes, 5), with_batch_of(1, sizes));
    CHECK(alone == sample_of(got, function.outputs(), sizes, 5));
  }
  return wanted;
}

/// <y_bar, J x_dot> = <J^T y_bar, x_dot>. Returns J x_dot.
Arrays check_modes_agree(const Function& function, const Arrays& x, const Arrays& x_dot, const Sizes& sizes) {
  const Arrays y_bar = noise_for(function.outputs(), sizes, 50);
  Arrays y_dot = agreed_results(function.jvp(), joined(x, x_dot), sizes);
  const Arrays x_bar = agreed_results(function.vjp(), joined(x, y_bar), sizes);
  CHECK(error_of(Numbers{dot_of(y_bar, y_dot)}, Numbers{dot_of(x_bar, x_dot)}) < 1e-8);
  return y_dot;
}

/// Two step sizes disagree where a branch or a kink lies between the points, and then differences say nothing.
void check_against_differences(const RandomProgram& program, const Arrays& x, const Arrays& x_dot, const Arrays& y_dot,
                               const Sizes& sizes, int& judged) {
  const auto slope = [&](double h) {
    Arrays before = x, after = x;
    for (std::size_t k = 0; k < x.size(); ++k) before[k] = plus(x[k], x_dot[k], -h), after[k] = plus(x[k], x_dot[k], h);
    before = plainly(program, before, sizes), after = plainly(program, after, sizes);
    for (std::size_t k = 0; k < after.size(); ++k)
      after[k] = plus(Numbers(after[k].size()), plus(after[k], before[k], -1), 0.5 / h);
    return after;
  };
  const Arrays fine = slope(1e-6);
  if (error_of(slope(3e-6), fine) > 1e-7) return;
  ++judged;
  CHECK(error_of(y_dot, fine) < 1e-6);
}

TEST_CASE("random programs give what plain loops give, and their two derivative modes agree", "[host]") {
  int judged = 0;
  const std::vector<int> all = seeds(60);
  for (const int seed : all) {
    CAPTURE(seed);
    const RandomProgram program(seed);
    const Function function = program.function().per_sample();
    const Sizes sizes = sizes_for(seed);
    const std::vector<ArrayInfo>&in = function.inputs(), &out = function.outputs();
    // With odd seeds each sample has a matrix of its own.
    const Arrays x = noise_for(seed % 2 == 0 ? RandomProgram::inputs() : in, sizes, seed),
                 x_dot = noise_for(in, sizes, 30);
    const Arrays y = agreed_results(function, x, sizes);
    agreed_results(function, x, sizes, Dtype::f32);
    for (const int sample : {0, 18})
      CHECK(error_of(sample_of(y, out, sizes, sample), plainly(program, sample_of(x, in, sizes, sample), sizes)) <
            1e-10);

    const Arrays y_dot = check_modes_agree(function, x, x_dot, sizes);
    check_against_differences(program, sample_of(x, in, sizes, 1), sample_of(x_dot, in, sizes, 1),
                              sample_of(y_dot, out, sizes, 1), sizes, judged);
    if (seed % 5 != 0) continue;
    const Function gradient = function.vjp();
    check_modes_agree(gradient, noise_for(gradient.inputs(), sizes, seed), noise_for(gradient.inputs(), sizes, 70),
                      sizes);
  }
  CHECK(judged >= std::ssize(all) * 9 / 10);
}

TEST_CASE("random programs and their derivatives give the same on CUDA", "[cuda]") {
  for (const int seed : seeds(6)) {
    CAPTURE(seed);
    const EmulatedGpu gpu;
    const Function primal = RandomProgram(seed).function();
    // Each derivative also gives the values.
    const Function function = seed % 3 == 0   ? primal.vjp({.with_value = true})
                              : seed % 3 == 1 ? primal.jvp({.with_value = true})
                                              : primal;
    const Sizes sizes = sizes_for(seed + 1);
    const Arrays x = noise_for(function.inputs(), sizes, seed);
    GpuOptions layout = kUntuned;
    if (seed % 2 == 1) layout = {.tier = Tier::minimal, .samples_per_block = 4, .block_size = 64, .autotune = false};
    CHECK(error_of(run(on(Executor::cuda(), function, Dtype::f64, layout), x, sizes),
                   run(on(Executor::reference(), function), x, sizes)) < 1e-9);
  }
}

}  // namespace
}  // namespace dynjit::testing
