#include "request/parameters.hpp"

#include "model/frame_names.hpp"
#include "model/scene.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit::request {

using namespace algo;

namespace {

constexpr std::int64_t kInertialParameters = std::tuple_size_v<model::InertialParameters>;

}  // namespace

std::vector<Frame> frames_of(const Skeleton& skeleton, const std::vector<std::string>& links) {
  std::vector<Frame> frames;
  frames.reserve(links.size());
  for (const std::string& link : links) frames.push_back(skeleton.frame(model::find_frame(skeleton.tree, link)));
  return frames;
}

std::vector<int> bodies_of(const Skeleton& skeleton, const std::vector<std::string>& links) {
  if (links.empty()) return skeleton.linked_bodies();
  std::vector<int> bodies;
  for (const Frame& frame : frames_of(skeleton, links)) {
    if (frame.body == kWorld) {
      fail(Code::invalid_argument,
           "the link {} is fixed to the world, so its inertia has no effect; remove it from inertia_bodies",
           in_quotes(frame.name));
    }
    if (std::find(bodies.begin(), bodies.end(), frame.body) != bodies.end()) {
      fail(Code::invalid_argument,
           "inertia_bodies names the body of {} twice, the second time as {}; links that are fixed together are one "
           "body",
           in_quotes(skeleton.tree.bodies[frame.body].link), in_quotes(frame.name));
    }
    bodies.push_back(frame.body);
  }
  return bodies;
}

std::vector<Parameter> parameters_of(const Skeleton& skeleton, const std::vector<int>& inertia_bodies) {
  const model::Tree& tree = skeleton.tree;
  const model::Scene& scene = *tree.scene;
  std::vector<double> inertias;
  for (const int body : inertia_bodies)
    inertias.insert(inertias.end(), tree.bodies[body].inertia.begin(), tree.bodies[body].inertia.end());
  const auto by_coordinate = [&](const char* name, const std::vector<double>& values) {
    return Parameter{{.name = name, .shape = {tree.nv}, .space = Space::tangent}, values, Domain::small_positive};
  };
  return {
      {{"inertia", {std::ssize(inertia_bodies), kInertialParameters}, /*is_list=*/true}, inertias, Domain::inertias},
      by_coordinate("armature", tree.armature),
      by_coordinate("damping", tree.damping),
      by_coordinate("friction", tree.friction),
      {{"gravity", {3}}, {tree.gravity.begin(), tree.gravity.end()}, Domain::gravity},
      {{"geom_friction", {std::ssize(scene.geoms), 3}}, geom_frictions(scene), Domain::near_own},
      by_coordinate("friction_loss", joint_friction_losses(scene, tree.nv)),
      {{"actuator_gain", {std::ssize(scene.actuators)}}, actuator_gains(scene), Domain::near_own},
      {{"actuator_bias", {std::ssize(scene.actuators), 3}}, actuator_biases(scene), Domain::near_own}};
}

Parameter find_parameter(const Skeleton& skeleton, std::string_view name, const std::vector<int>& inertia_bodies) {
  const std::vector<Parameter> all = parameters_of(skeleton, inertia_bodies);
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const Parameter& parameter : all) names.push_back(parameter.array.name);
  return all[index_of("parameter", name, names)];
}

template <class T>
Robot<T> make_robot(const Skeleton& skeleton, const Settings& settings, const std::vector<int>& inertia_bodies,
                    const std::map<std::string, ir::Series<T>>& inputs) {
  const model::Tree& tree = skeleton.tree;
  const auto input_or = [&](const char* name, std::span<const double> constants) {
    const auto input = inputs.find(name);
    return input != inputs.end() ? input->second.values : Vector<T>(constants.begin(), constants.end());
  };
  const Vector<T> gravity = input_or("gravity", tree.gravity);
  Robot<T> robot{.skeleton = skeleton,
                 .settings = settings,
                 .gravity = {gravity[0], gravity[1], gravity[2]},
                 .armature = input_or("armature", tree.armature),
                 .damping = input_or("damping", tree.damping),
                 .friction = input_or("friction", tree.friction)};
  for (const double rotor : tree.armature) robot.has_armature.push_back(rotor != 0 || inputs.contains("armature"));

  // Dynamics is linear in the inertias, so the constant ones regroup by themselves and the inputs add to that.
  std::vector<Inertia<double>> constant;
  constant.reserve(skeleton.bodies.size());
  for (const Body& body : skeleton.bodies) constant.push_back(body.inertia);
  for (const int body : inertia_bodies) constant[body] = {};
  for (const Inertia<double>& inertia : constant) robot.inertia.push_back(lift<T>(inertia));
  for (const Inertia<double>& inertia : skeleton.regrouped(constant)) robot.regrouped.push_back(lift<T>(inertia));
  for (std::size_t n = 0; n < inertia_bodies.size(); ++n) {
    const int B = inertia_bodies[n];
    robot.inertia[B] = lift<T>(skeleton.bodies[B].X_BL) *
                       Inertia<T>::from_parameters(&inputs.at("inertia").values[n * kInertialParameters]);
    robot.regrouped[B] = robot.regrouped[B] + robot.inertia[B];
  }

  robot.set_wrenches(input_or("f_ext", {}));
  return robot;
}

template Robot<double> make_robot(const Skeleton&, const Settings&, const std::vector<int>&,
                                  const std::map<std::string, ir::Series<double>>&);
template Robot<ir::Traced> make_robot(const Skeleton&, const Settings&, const std::vector<int>&,
                                      const std::map<std::string, ir::Series<ir::Traced>>&);

}  // namespace dynjit::request
