#include "request.hpp"

#include "terminal.hpp"

namespace dynjit::cli {

Model load_model(const Request& request) {
  ModelOptions options = request.model;
  options.executor = request.kernel.executor;
  Model model = Model::load(request.robot.value(), options);
  if (const std::size_t count = model.warnings().size(); count > 0) {
    note("the robot has {} warning{}; see `dynjit info`", count, count == 1 ? "" : "s");
  }
  return model;
}

std::string describe(const Executor& executor) {
  if (executor.kind == ExecutorKind::cuda) return fmt::format("cuda device {}", executor.device);
  if (executor.kind == ExecutorKind::cpu && executor.vector_unit != VectorUnit::automatic) {
    return fmt::format("cpu ({})", name_of(executor.vector_unit));
  }
  return std::string(name_of(executor.kind));
}

}  // namespace dynjit::cli
