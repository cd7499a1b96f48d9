#include "workload.hpp"

#include <algorithm>
#include <cstring>

#include "dynjit/function.hpp"
#include "support/fail.hpp"

namespace dynjit::probe {

Workload::Workload(const Json& request)
    : algorithm(request.at("algorithm")),
      dtype(parse<Dtype>(request.at("dtype").get<std::string>())),
      steps(request.at("steps")),
      states(request.at("states")),
      tolerance(request.at("tolerance")),
      wanted(states) {
  request.contains("function") ? read_for_function(request) : draw_for_robot(request);
}

void Workload::read_for_function(const Json& request) {
  const Function function = Function::load(request.at("function").get<std::string>());
  compile = [function, dtype = dtype](Executor executor, const GpuOptions& gpu) {
    return function.compile(dtype, {.executor = executor, .gpu = gpu});
  };
  request.at("inputs").get_to(inputs);
  request.at("wanted").get_to(wanted);
  std::int64_t row_size = 0;
  for (const ArrayInfo& output : function.outputs()) row_size += output_sizes.emplace_back(output.size(steps));
  const auto holds_input = [&](const auto& rows, const ArrayInfo& input) {
    return std::ssize(rows) == states * input.size(steps);
  };
  if (!std::ranges::equal(inputs, function.inputs(), holds_input) || std::ssize(wanted) != states ||
      !std::ranges::all_of(wanted, [&](const auto& row) { return std::ssize(row) == row_size; })) {
    fail(Code::invalid_argument, "the stored arrays do not fit the function {}; pack the bundle again",
         function.name());
  }
}

void Workload::draw_for_robot(const Json& request) {
  const Model model = Model::load(request.at("urdf").get<std::string>(), {.floating_base = request.at("floating")});
  const KernelOptions options = {.executor = Executor::reference(), .outputs = request.at("outputs")};
  nq = model.nq();
  nv = model.nv();
  compile = [model, algorithm = algorithm, dtype = dtype, options](Executor executor, const GpuOptions& gpu) {
    KernelOptions chosen = options;
    chosen.executor = executor;
    chosen.gpu = gpu;
    return model.compile(algorithm, dtype, chosen);
  };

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
