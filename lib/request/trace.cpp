#include "ir/passes/differentiate.hpp"
#include "ir/passes/liveness.hpp"
#include "ir/passes/replay.hpp"
#include "ir/trace/parallel_for.hpp"
#include "ir/trace/record.hpp"
#include "request/parameters.hpp"
#include "request/request.hpp"
#include "support/fail.hpp"

namespace dynjit::request {

template <class T>
std::vector<std::vector<T>> evaluate(const Request& request, const std::vector<ir::Series<T>>& inputs,
                                     std::int64_t steps) {
  std::map<std::string, ir::Series<T>> named;
  for (std::size_t k = 0; k < inputs.size(); ++k) named[request.primal_inputs[k].name] = inputs[k];
  const algo::Robot<T> robot = make_robot(*request.skeleton, request.settings, request.inertia_bodies, named);

  std::vector<std::vector<T>> outputs;
  for (const algo::Algorithm* part : request.parts) {
    algo::Call<T> call{robot, named, steps};
    part->body(call);
    for (std::size_t k = 0; k < part->outputs.size(); ++k) {
      if (!request.gives(part->outputs[k])) continue;
      if (k >= call.outputs.size() ||
          std::ssize(call.outputs[k]) != request.primal_outputs[outputs.size()].size(steps)) {
        fail(Code::internal, "{} does not give {} in the shape that its registry row states", part->name,
             part->outputs[k].name);
      }
      outputs.push_back(std::move(call.outputs[k]));
    }
  }
  return outputs;
}

template std::vector<std::vector<double>> evaluate(const Request&, const std::vector<ir::Series<double>>&,
                                                   std::int64_t);

ir::Program trace(const Request& request, ir::TraceOptions options) {
  const auto primal = [&](std::size_t unroll_limit) {
    return ir::without_calls(
        ir::record(request.primal_inputs, request.primal_outputs,
                   {std::max(options.unroll_limit, unroll_limit), options.strands},
                   [&](const std::vector<ir::Series<ir::Traced>>& inputs) { return evaluate(request, inputs, 1); }),
        ir::Inlining::unless_ruled);
  };
  if (request.mode == Mode::plain) {
    ir::Program program = primal(0);
    ir::keep_outputs(program, request.kept);
    return program;
  }
  using ir::Derivative;
  const Derivative derivative =
      request.mode == Mode::vjp
          ? Derivative{Derivative::Mode::reverse, request.kept, request.differentiated}
          : Derivative{Derivative::Mode::forward, ir::indices(request.primal_inputs.size()), request.kept};
  ir::Program program = primal(ir::kUnrollLimitOfDerivatives);
  const bool has_loops = std::ranges::any_of(ir::Liveness(program).loop_rows, std::ranges::size);
  if (has_loops && ir::count_operations(program) <= options.unrolled_for_derivatives)
    program = primal(ir::Graph::kMaxNodes);
  return ir::differentiate(program, derivative, options);
}

}  // namespace dynjit::request
