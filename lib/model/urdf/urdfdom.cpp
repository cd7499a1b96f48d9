// The only place that calls urdfdom. It sees numbered names, since it uses the file's text as printf formats.
#include <console_bridge/console.h>
#include <urdf_parser/urdf_parser.h>

#include "model/geometry.hpp"
#include "model/urdf/file.hpp"
#include "support/fork_safe_lock.hpp"

namespace dynjit::model {
namespace {

/// urdfdom has only debugging lines to log about a cleaned file, and console_bridge's default handler would print them
/// to stdout. So the level is raised while it runs, if the host has it that low. The host's handlers are never touched.
class QuietUrdfdom {
 public:
  QuietUrdfdom() {
    if (was_debugging_) console_bridge::setLogLevel(console_bridge::CONSOLE_BRIDGE_LOG_INFO);
  }
  QuietUrdfdom(const QuietUrdfdom&) = delete;
  QuietUrdfdom& operator=(const QuietUrdfdom&) = delete;
  ~QuietUrdfdom() {
    if (was_debugging_) console_bridge::setLogLevel(console_bridge::CONSOLE_BRIDGE_LOG_DEBUG);
  }

 private:
  ForkSafeLock<QuietUrdfdom> lock_;  ///< It also keeps a fork away from console_bridge's own mutex.
  bool was_debugging_ = console_bridge::getLogLevel() == console_bridge::CONSOLE_BRIDGE_LOG_DEBUG;
};

std::string cleaned_urdf(const UrdfFile& robot) {
  std::string xml = R"(<robot name="cleaned">)";
  for (int l = 0; l < std::ssize(robot.links); ++l) {
    xml += fmt::format(R"(<link name="{}">{}</link>)", l, robot.links[l].cleaned);
  }
  for (int j = 0; j < std::ssize(robot.joints); ++j) {
    const UrdfJoint& joint = robot.joints[j];
    // These two types carry all that is asked of urdfdom, and need no <limit>.
    xml += fmt::format(R"(<joint name="{}" type="{}"><parent link="{}"/><child link="{}"/>{}</joint>)", j,
                       joint.traits().has_axis ? "continuous" : "fixed", joint.parent, joint.child, joint.cleaned);
  }
  return xml + "</robot>";
}

urdf::ModelInterfaceSharedPtr parsed_by_urdfdom(const std::string& xml) {
  const QuietUrdfdom quiet;
  urdf::ModelInterfaceSharedPtr model = urdf::parseURDF(xml);
  if (model) {
    // Links own their children, so freeing a long chain would otherwise recurse as deep as it is long.
    for (const auto& entry : model->links_) entry.second->child_links.clear();
  }
  return model;
}

Point point_of(const urdf::Vector3& vector) { return {vector.x, vector.y, vector.z}; }

Placement placement_of(const urdf::Pose& pose) {
  return placement_from({pose.rotation.x, pose.rotation.y, pose.rotation.z, pose.rotation.w}, point_of(pose.position));
}

}  // namespace

void read_with_urdfdom(UrdfFile& robot, const Report& report) {
  const urdf::ModelInterfaceSharedPtr model = parsed_by_urdfdom(cleaned_urdf(robot));
  if (!model) report.raise(Code::internal, {}, "urdfdom refused a file that passed every check. Please report this");

  for (int l = 0; l < std::ssize(robot.links); ++l) {
    if (const auto& I = model->links_.at(std::to_string(l))->inertial) {
      robot.links[l].inertia =
          expressed_in(placement_of(I->origin), {I->mass, 0, 0, 0, I->ixx, I->ixy, I->iyy, I->ixz, I->iyz, I->izz});
    }
  }
  for (int j = 0; j < std::ssize(robot.joints); ++j) {
    const urdf::Joint& parsed = *model->joints_.at(std::to_string(j));
    UrdfJoint& joint = robot.joints[j];
    joint.origin = placement_of(parsed.parent_to_joint_origin_transform);
    if (joint.traits().has_axis) joint.axis = unit_vector(point_of(parsed.axis));
  }
}

}  // namespace dynjit::model
