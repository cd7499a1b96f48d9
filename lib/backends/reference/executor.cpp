#include "backends/reference/executor.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <optional>

#include "backends/reference/interpreter.hpp"
#include "support/interrupt.hpp"

namespace dynjit::reference {
namespace {

struct NoScratch : Scratch {
  std::size_t bytes() const override { return 0; }
};

class ReferenceRunner : public Runner {
 public:
  ReferenceRunner(Signature signature, request::Request request)
      : Runner(std::move(signature), Executor::reference()), request_(std::move(request)) {
    if (request_.mode != request::Mode::plain) derivative_ = request::trace(request_, {});
  }

  void run(const Batch& batch) const override {
    for (std::int64_t sample = 0; sample < batch.sizes.batch; ++sample) {
      throw_if_interrupted();
      signature().dtype == Dtype::f32 ? run_sample<float>(batch, sample) : run_sample<double>(batch, sample);
    }
  }
  std::unique_ptr<Scratch> make_scratch(const Sizes&) const override { return std::make_unique<NoScratch>(); }
  void launch(const Batch& batch, Scratch&, Stream) const override { run(batch); }
  std::size_t scratch_bytes(const Sizes&) const override { return 0; }
  void launch(const Batch& batch, ScratchView, Stream) const override { run(batch); }

 private:
  using Arrays = std::vector<std::vector<double>>;

  template <class T>
  void run_sample(const Batch& batch, std::int64_t sample) const {
    const std::int64_t steps = batch.sizes.named[0];
    Arrays inputs;
    for (std::size_t k = 0; k < batch.inputs.size(); ++k) {
      const T* row = static_cast<const T*>(batch.inputs[k].data) + sample * batch.inputs[k].stride;
      inputs.emplace_back(row, row + signature().inputs[k].size(steps));
    }
    Arrays outputs =
        derivative_ ? interpret(*derivative_, std::move(inputs), steps) : run_algorithm(std::move(inputs), steps);
    if (!derivative_ && std::ranges::any_of(outputs, has_nan)) restore_zeros(outputs);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      std::copy(outputs[k].begin(), outputs[k].end(),
                static_cast<T*>(batch.outputs[k].data) + sample * batch.outputs[k].stride);
    }
  }

  Arrays run_algorithm(Arrays inputs, std::int64_t steps) const {
    std::vector<ir::Series<double>> series;
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      series.push_back({.width = static_cast<int>(signature().inputs[k].size()), .values = std::move(inputs[k])});
    }
    Arrays all = request::evaluate(request_, series, steps), kept;
    for (const int output : request_.kept) kept.push_back(std::move(all[output]));
    return kept;
  }

  static bool has_nan(const std::vector<double>& values) {
    return std::ranges::any_of(values, [](double value) { return std::isnan(value); });
  }

  /// On double, zero times NaN is NaN. Only tracing knows which outputs are zero whatever the inputs.
  void restore_zeros(Arrays& outputs) const {
    std::call_once(traced_once_, [&] {
      try {
        traced_arrays_ = request::trace(request_, {}).arrays;
      } catch (const Error& error) {
        if (error.code() != Code::limit_exceeded) throw;  // One bad sample must not fail the batch.
      }
    });
    auto output = outputs.begin();
    for (const ir::Array& array : traced_arrays_) {
      if (array.role != ir::Array::Role::output) continue;
      for (std::size_t i = 0; i < output->size(); ++i) {
        if (array.values[i % array.width] == ir::kZero) (*output)[i] = 0;
      }
      ++output;
    }
  }

  request::Request request_;
  mutable std::once_flag traced_once_;
  mutable std::vector<ir::Array> traced_arrays_;
  std::optional<ir::Program> derivative_;  ///< Differentiation is a pass over a program, so it has no form on double.
};

}  // namespace

std::shared_ptr<Runner> prepare(Signature signature, request::Request request) {
  return std::make_shared<ReferenceRunner>(std::move(signature), std::move(request));
}

}  // namespace dynjit::reference
