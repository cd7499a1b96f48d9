// Time steps. MuJoCo keeps a free joint's linear velocity in its parent's axes, and its steps depend on that choice. So
// the steps here do too, whatever the model's convention, which applies only to what comes in and goes out.
#pragma once

#include "algorithms/simulation/plant.hpp"

namespace dynjit::algo::simulation {

/// A state with the solver's next guess, in the steps' own convention.
struct Moment {
  Values q, v, guess;

  /// From and to the model's convention.
  static Moment of(const Skeleton& skeleton, const Values& q, const Values& v, const Values& a);
  Values model_velocity(const Skeleton& skeleton) const;
  Values model_acceleration(const Skeleton& skeleton, const Values& a) const;

  Variables variables() { return Variables::of(q, v, guess); }
};

struct Acceleration {
  Values a;
  Values over_step;  ///< What the stepper applies.
  Traced residual;

  Variables variables() { return Variables::of(a, over_step, residual); }
};

Acceleration accelerate(const Plant& plant, const Moment& at, const Values& ctrl);

/// For each of the settings' frames, the contact force on its link while the robot accelerates at a.
Values contact_forces(const Plant& plant, const Moment& at, const Values& a);

/// The number of accelerations in one control's steps.
int stage_count(const Plant& plant);

struct Advance {
  Moment next;
  Values first_a;
  Traced residual;  ///< The largest of any stage.
};

/// The steps of one control, in which `stage(number, moment)` gives each acceleration.
Advance advance(const Plant& plant, const Moment& start,
                const std::function<Acceleration(Traced, const Moment&)>& stage);
Advance advance(const Plant& plant, const Moment& start, const Values& ctrl);

}  // namespace dynjit::algo::simulation
