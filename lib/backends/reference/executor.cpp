#include "backends/reference/executor.hpp"

#include <optional>

#include "backends/reference/interpreter.hpp"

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
    for (std::int64_t sample = 0; sample < batch.extents.batch; ++sample) {
      signature().dtype == Dtype::f32 ? run_sample<float>(batch, sample) : run_sample<double>(batch, sample);
    }
  }
  std::unique_ptr<Scratch> make_scratch(Extents) const override { return std::make_unique<NoScratch>(); }
  void launch(const Batch& batch, Scratch&, Stream) const override { run(batch); }

 private:
  using Arrays = std::vector<std::vector<double>>;

  template <class T>
  void run_sample(const Batch& batch, std::int64_t sample) const {
    const std::int64_t steps = batch.extents.steps;
    Arrays inputs;
    for (std::size_t k = 0; k < batch.inputs.size(); ++k) {
      const T* row = static_cast<const T*>(batch.inputs[k].data) + sample * batch.inputs[k].stride;
      inputs.emplace_back(row, row + signature().inputs[k].size(steps));
    }
    const Arrays outputs =
        derivative_ ? interpret(*derivative_, std::move(inputs), steps) : run_algorithm(std::move(inputs), steps);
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

  request::Request request_;
  std::optional<ir::Program> derivative_;  ///< Differentiation is a pass over a program, so it has no form on double.
};

}  // namespace

std::shared_ptr<Runner> prepare(Signature signature, request::Request request) {
  return std::make_shared<ReferenceRunner>(std::move(signature), std::move(request));
}

}  // namespace dynjit::reference
