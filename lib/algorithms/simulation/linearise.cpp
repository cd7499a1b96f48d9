// The steps run once, and each stage stores its acceleration's Jacobian. The result is then the Jacobian of the same
// steps with each stage replaced by that linear model, so no direction runs the solver.
#include "algorithms/simulation/linearise.hpp"

#include "algorithms/configuration/configuration.hpp"
#include "ir/passes/differentiate.hpp"
#include "ir/trace/record.hpp"

namespace dynjit::algo::simulation {
namespace {

Values slice(const Values& values, int first, int count) {
  return {values.begin() + first, values.begin() + first + count};
}

/// Where the stages are linearised. An offset is a change of q, then of v, then of the control.
class Stages {
 public:
  Stages(const Plant& plant, int controls)
      : plant_(plant),
        skeleton_(plant.skeleton()),
        nq_(skeleton_.tree.nq),
        nv_(skeleton_.tree.nv),
        offsets_(2 * nv_ + controls),
        head_(nq_ + 2 * nv_),
        width_(head_ + nv_ * offsets_),
        table_(ir::Recording::graph().scratch_table(stage_count(plant), width_, false)) {}

  /// A row of the table holds q, v, the acceleration, and its Jacobian.
  Acceleration take(Traced number, const Moment& at, const Values& ctrl) const {
    Acceleration found = accelerate(plant_, at, ctrl);
    const Closure closure(plant_);
    const Closure::Arrays arguments = {Values(offsets_), at.q, at.v, found.a, ctrl};
    const auto nudged =
        std::make_shared<ir::Function>(closure.program(arguments, [&](const Plant& inside, const Closure::Arrays& x) {
          const Moment there = moved_by(x[0], {x[1], x[2], x[3]});
          return Closure::Arrays{accelerate(inside, there, add_scaled(x[4], 1, control_part(x[0]))).over_step};
        }));
    const Values jacobian = closure.call(ir::jacobian_of(nudged, 0), arguments)[0];
    const Values row = concatenated(concatenated(at.q, at.v), concatenated(found.over_step, jacobian));
    ir::Recording::graph().write({table_, number.value, width_}, nodes_of(row));
    return found;
  }

  /// Of the next state by the offset, once all stages are taken.
  Values jacobian(const Moment& start) const {
    const std::vector<ir::Port> ports = {
        {.width = offsets_}, {.width = nq_}, {.width = nv_}, {1, stage_count(plant_) * width_, /*is_table=*/true}};
    const auto steps =
        std::make_shared<ir::Function>(ir::record(ports, ir::kKeepStructure, [&](const std::vector<ir::Operand>& x) {
          const Values change = linear_steps(values_of(x[0].values),
                                             {values_of(x[1].values), values_of(x[2].values), Values(nv_)}, x[3].table);
          return std::vector<ir::Operand>{{nodes_of(change)}};
        }));
    const std::vector<ir::Operand> arguments = {{nodes_of(Values(offsets_))},
                                                {nodes_of(start.q)},
                                                {nodes_of(start.model_velocity(skeleton_))},
                                                {.table = table_}};
    return values_of(ir::Recording::graph().call(ir::jacobian_of(steps, 0), arguments)[0].values);
  }

 private:
  Values control_part(const Values& offset) const { return slice(offset, 2 * nv_, offsets_ - 2 * nv_); }

  Moment moved_by(const Values& offset, const Moment& from) const {
    return {integrate(skeleton_, from.q, slice(offset, 0, nv_)), add_scaled(from.v, 1, slice(offset, nv_, nv_)),
            from.guess};
  }

  Values linear_steps(const Values& offset, const Moment& in_model_convention, ir::TableId table) const {
    ir::Graph& graph = ir::Recording::graph();
    const Moment start = moved_by(offset, in_model_convention);
    const Moment end =
        advance(plant_, Moment::of(skeleton_, start.q, start.v, start.guess), [&](Traced number, const Moment& at) {
          const Values head = values_of(graph.read({table, number.value, width_}, head_));
          const Values dq = difference(skeleton_, slice(head, 0, nq_), at.q);
          const Values dv = add_scaled(at.v, -1, slice(head, nq_, nv_));
          const Values da =
              values_of(graph.product({table, number.value, width_, graph.constant(head_)}, {nv_, offsets_, offsets_},
                                      nodes_of(concatenated(concatenated(dq, dv), control_part(offset)))));
          return Acceleration{at.guess, add_scaled(slice(head, nq_ + nv_, nv_), 1, da)};
        }).next;
    Values reached = end.q;
    for (Traced& entry : reached) entry = stop_gradient(entry);
    return concatenated(difference(skeleton_, reached, end.q), end.model_velocity(skeleton_));
  }

  const Plant& plant_;
  const Skeleton& skeleton_;
  int nq_, nv_, offsets_, head_, width_;
  ir::TableId table_;
};

}  // namespace

LinearAdvance linearise(const Plant& plant, const Moment& start, const Values& ctrl) {
  const int states = 2 * plant.robot.nv(), controls = static_cast<int>(ctrl.size());
  const Stages stages(plant, controls);
  LinearAdvance result{
      advance(plant, start, [&](Traced number, const Moment& at) { return stages.take(number, at, ctrl); }).next,
      Matrix<Traced>(states, states), Matrix<Traced>(states, controls)};
  const Values jacobian = stages.jacobian(start);
  auto entry = jacobian.begin();
  for (int i = 0; i < states; ++i) {
    for (Matrix<Traced>* matrix : {&result.A, &result.B}) {
      for (int j = 0; j < matrix->columns; ++j) (*matrix)(i, j) = *entry++;
    }
  }
  return result;
}

}  // namespace dynjit::algo::simulation
