#include "workload.hpp"

#include <cstring>

namespace dynjit::probe {

Workload::Workload(const Json& request)
    : model(Model::load(request.at("urdf").get<std::string>(), {.floating_base = request.at("floating")})),
      algorithm(request.at("algorithm")),
      dtype(parse<Dtype>(request.at("dtype").get<std::string>())),
      options{.executor = Executor::reference(), .outputs = request.at("outputs")},
      steps(request.at("steps")),
      states(request.at("states")),
      tolerance(request.at("tolerance")),
      wanted(states) {
  const AnyKernel reference = model.compile(algorithm, Dtype::f64, options);
  const Extents extents = {.batch = states, .steps = steps};
  std::vector<InputView> input_views;
  for (const ArrayInfo& input : reference.inputs()) {
    std::vector<double>& rows = inputs.emplace_back(model.random(input, extents, inputs.size() + 1, options));
    if (dtype == Dtype::f32) {
      for (double& value : rows) value = static_cast<float>(value);  // Both precisions then see the same numbers.
    }
    input_views.emplace_back(rows.data());
  }

  std::int64_t row_size = 0;
  for (const ArrayInfo& output : reference.outputs()) row_size += output_sizes.emplace_back(output.size(steps));
  std::vector<double> joined(states * row_size);
  std::vector<OutputView> output_views;
  for (double* column = joined.data(); const std::int64_t size : output_sizes) {
    output_views.emplace_back(column, row_size);
    column += size;
  }
  reference.run(input_views, output_views, extents);
  for (std::int64_t state = 0; state < states; ++state) {
    wanted[state].assign(joined.begin() + state * row_size, joined.begin() + (state + 1) * row_size);
  }
}

Bytes Workload::repeated(const std::vector<double>& rows, std::int64_t batch) const {
  const std::vector<float> narrow(rows.begin(), rows.end());
  const auto period = dtype == Dtype::f32 ? std::as_bytes(std::span(narrow)) : std::as_bytes(std::span(rows));
  Bytes bytes(period.size() / states * batch);
  for (std::size_t at = 0; at < bytes.size(); at += period.size()) {
    std::memcpy(&bytes[at], period.data(), std::min(period.size(), bytes.size() - at));
  }
  return bytes;
}

}  // namespace dynjit::probe
