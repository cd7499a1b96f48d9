// The checking and cleaning pass. urdfdom zeroes what it cannot read and refuses much that does not matter, so it is
// given only elements that are written here, from numbers that were checked here.
#include <algorithm>
#include <cmath>
#include <set>

#include "model/description.hpp"
#include "model/element.hpp"
#include "model/encoding.hpp"
#include "model/geometry.hpp"
#include "model/limits.hpp"
#include "model/markup.hpp"
#include "support/names.hpp"

namespace dynjit::model {
namespace {

std::string spaced(const Point& point) { return fmt::format("{} {} {}", point[0], point[1], point[2]); }

/// Beside a full set of attributes an unknown one is an extension. In place of one, it is probably that one misspelt.
void check_unknown_attributes(const Element& element, Words known, bool is_complete) {
  const auto unknown = element.unknown_attribute(known);
  if (!unknown) return;
  if (!is_complete) {
    const std::vector<std::string> names(known.begin(), known.end());
    element.refuse("<{}> has the unknown attribute {}. Rename it to one of {}, or remove it", element.tag(),
                   in_quotes(*unknown), joined(names));
  }
  element.warn("the attribute {} of <{}> is not URDF, and is ignored", in_quotes(*unknown), element.tag());
}

/// SDF gives values as content, which a URDF reader would pass over.
void check_has_no_content(const Element& element) {
  if (element.has_content()) {
    element.refuse("<{}> has content, which would be ignored. Give its values as attributes", element.tag());
  }
}

/// With `tag` absent its default applies, so another element that gives a position or direction probably meant it.
void check_has_no_stand_in(const Element& owner, std::string_view tag) {
  owner.for_each_child([&](const Element& child) {
    if (is_one_of(child.tag(), {"origin", "axis"}) || !(child.has("xyz") || child.has("rpy"))) return;
    child.refuse("the element {} would be ignored. Rename it to <{}>, or remove it", in_quotes(child.tag()), tag);
  });
}

Point checked_rotation(const Element& origin) {
  if (!origin.has("quat_xyzw")) return origin.has("rpy") ? origin.numbers<3>("rpy") : Point{};
  if (origin.has("rpy")) origin.refuse("<origin> has both rpy and quat_xyzw. Keep one of them");
  const Quaternion quaternion = origin.numbers<4>("quat_xyzw");
  if (quaternion == Quaternion{}) origin.refuse("quat_xyzw of <origin> is zero. Write \"0 0 0 1\" for no rotation");
  return roll_pitch_yaw(quaternion);
}

std::string cleaned_origin(const Element& owner) {
  const auto origin = owner.only_child("origin");
  if (!origin) {
    check_has_no_stand_in(owner, "origin");
    return R"(<origin xyz="0 0 0" rpy="0 0 0"/>)";
  }
  check_has_no_content(*origin);
  check_unknown_attributes(*origin, {"xyz", "rpy", "quat_xyzw"},
                           origin->has("xyz") && (origin->has("rpy") || origin->has("quat_xyzw")));
  const Point position = origin->has("xyz") ? origin->numbers<3>("xyz") : Point{};
  return fmt::format(R"(<origin xyz="{}" rpy="{}"/>)", spaced(position), spaced(checked_rotation(*origin)));
}

double product_of_inertia(const Element& inertia, const char* name, const char* mirrored) {
  const double value = inertia.number_or(name, inertia.number_or(mirrored, 0));
  if (std::abs(inertia.number_or(mirrored, value) - value) > 1e-6 * std::abs(value)) {
    inertia.refuse("{} and {} of <inertia> differ, but the tensor is symmetric. Keep only {}", name, mirrored, name);
  }
  return value;
}

void check_is_physical(const Element& inertia, const SymmetricMatrix& tensor) {
  // Rounding a rod's or a plate's entries to three digits moves its moments by a few thousandths of the largest.
  constexpr double kBeyondRounding = 1e-2;
  constexpr double kNegligibleMoment = 1e-12;
  const Point moments = principal_moments(tensor);
  const auto [smallest, middle, largest] = moments;
  const auto listed = [&] { return fmt::format("{:.4g}, {:.4g}, {:.4g}", moments[0], moments[1], moments[2]); };
  if (smallest < -kBeyondRounding * largest - kNegligibleMoment) {
    inertia.refuse("the inertia has a negative principal moment ({}), which no body has. Check its signs and entries",
                   listed());
  }
  if (smallest < -1e-6 * largest) {
    inertia.warn("the inertia has a slightly negative principal moment ({}); it is used as written", listed());
  } else if (smallest + middle < (1 - kBeyondRounding) * largest) {
    inertia.warn("the principal moments ({}) break the triangle inequality; they are used as written", listed());
  }
}

SymmetricMatrix checked_tensor(const Element& inertia) {
  check_unknown_attributes(inertia, {"ixx", "ixy", "ixz", "iyy", "iyz", "izz", "iyx", "izx", "izy"},
                           inertia.has("ixy") && inertia.has("ixz") && inertia.has("iyz"));
  const SymmetricMatrix tensor = {inertia.number("ixx"),
                                  product_of_inertia(inertia, "ixy", "iyx"),
                                  inertia.number("iyy"),
                                  product_of_inertia(inertia, "ixz", "izx"),
                                  product_of_inertia(inertia, "iyz", "izy"),
                                  inertia.number("izz")};
  check_is_physical(inertia, tensor);
  return tensor;
}

std::string cleaned_inertial(const Element& inertial) {
  inertial.check_children({"origin", "mass", "inertia"}, {"pose", "inertial", "link", "joint"});
  if (inertial.has("xyz") || inertial.has("rpy")) {
    inertial.refuse("xyz and rpy would be ignored on <inertial>. Move them to an <origin> inside it");
  }
  const Element mass_element = inertial.required_child("mass", R"(<mass value="1.5"/>)");
  const double mass = mass_element.number("value");
  check_unknown_attributes(mass_element, {"value"}, /*is_complete=*/true);
  if (mass < 0) mass_element.refuse("the mass is negative ({}). Give it in kilograms, from 0 up", mass);
  const auto [xx, xy, yy, xz, yz, zz] =
      checked_tensor(inertial.required_child("inertia", R"(<inertia ixx="0" iyy="0" izz="0"/> for a point mass)"));
  return fmt::format(
      R"(<inertial>{}<mass value="{}"/><inertia ixx="{}" ixy="{}" ixz="{}" iyy="{}" iyz="{}" izz="{}"/></inertial>)",
      cleaned_origin(inertial), mass, xx, xy, xz, yy, yz, zz);
}

/// Recursion is bounded by the limit on nesting.
void check_no_buried_inertial(const Element& holder) {
  holder.for_each_child([&](const Element& child) {
    if (is_one_of(child.tag(), {"inertial", "mass", "inertia"})) {
      child.refuse("<{}> is inside {}, where it would be ignored. Give the link an <inertial> of its own", child.tag(),
                   in_quotes(holder.tag()));
    }
    check_no_buried_inertial(child);
  });
}

LinkEntry checked_link(const Element& unnamed) {
  LinkEntry entry{.name = unnamed.name("name")};
  const Element link = unnamed.about("link " + in_quotes(entry.name));
  entry.place = link.place();
  link.check_children({"inertial"}, {"mass", "inertia", "link", "joint"});
  if (const auto inertial = link.only_child("inertial")) {
    entry.cleaned = cleaned_inertial(*inertial);
  } else {
    check_no_buried_inertial(link);
  }
  return entry;
}

JointType checked_type(const Element& joint) {
  const std::string type = joint.text("type").value_or("");
  std::vector<std::string> known;
  for (const JointTraits& traits : kJointTraits) {
    if (type == traits.name) return static_cast<JointType>(known.size());
    known.emplace_back(traits.name);
  }
  if (type.starts_with('$')) joint.refuse("the type {} is a xacro expression. {}", in_quotes(type), kXacroRemedy);
  joint.refuse("the type is {}. Set it to one of {}", type.empty() ? "missing" : in_quotes(type), joined(known));
}

std::string cleaned_axis(const Element& joint) {
  Point direction = {1, 0, 0};
  if (const auto axis = joint.only_child("axis")) {
    direction = axis->numbers<3>("xyz");
    if (direction == Point{}) axis->refuse("the axis is zero. Give it a direction, or make the joint fixed");
    check_unknown_attributes(*axis, {"xyz"}, /*is_complete=*/true);
  } else {
    check_has_no_stand_in(joint, "axis");
  }
  return fmt::format(R"(<axis xyz="{}"/>)", spaced(direction));
}

/// Limits do not enter the dynamics, so nothing in them blocks a load.
std::optional<double> limit_value(const Element& limit, const char* attribute) {
  const auto written = limit.text(attribute);
  if (!written) return std::nullopt;
  if (const auto value = parse_number(*written); value && !std::isnan(*value)) return value;
  limit.warn("the {} limit {} is not a number, and is ignored", attribute, in_quotes(*written));
  return std::nullopt;
}

void read_limits(const Element& limit, JointEntry& entry) {
  // Gazebo's files write -1 for no limit.
  if (const auto effort = limit_value(limit, "effort"); effort && *effort >= 0) entry.effort = *effort;
  if (const auto velocity = limit_value(limit, "velocity"); velocity && *velocity >= 0) entry.velocity = *velocity;
  if (entry.type == JointType::continuous) return;
  entry.lower = limit_value(limit, "lower").value_or(entry.lower);
  entry.upper = limit_value(limit, "upper").value_or(entry.upper);
  if (entry.lower > entry.upper) limit.warn("the lower limit {} is above the upper, {}", entry.lower, entry.upper);
}

double checked_drag(const Element& joint, const char* attribute) {
  const auto dynamics = joint.only_child("dynamics");
  if (!dynamics) return 0;
  dynamics->check_attribute_spelling({attribute});
  const double value = dynamics->number_or(attribute, 0);
  if (value < 0) dynamics->refuse("the {} is negative ({}), which would add energy. Give 0 or more", attribute, value);
  return value;
}

void read_mimic(const Element& mimic, JointEntry& entry) {
  if (entry.traits().nv != 1) {
    mimic.refuse("a {} joint cannot mimic another. Remove <mimic>, or load with uncouple_mimic", entry.traits().name);
  }
  check_has_no_content(mimic);
  check_unknown_attributes(mimic, {"joint", "multiplier", "offset"}, mimic.has("multiplier") && mimic.has("offset"));
  entry.leader_name = mimic.name("joint");
  entry.scale = mimic.number_or("multiplier", 1);
  entry.offset = mimic.number_or("offset", 0);
}

JointEntry checked_joint(const Element& unnamed, const ModelOptions& options) {
  JointEntry entry{.name = unnamed.name("name")};
  const Element joint = unnamed.about("joint " + in_quotes(entry.name));
  entry.place = joint.place();
  entry.type = checked_type(joint);
  joint.check_children({"origin", "axis", "parent", "child", "mimic"}, {"pose", "inertial", "link", "joint"});
  for (const char* attribute : {"xyz", "rpy", "origin", "axis"}) {
    if (joint.has(attribute)) {
      joint.refuse("the attribute {} would be ignored on <joint>. Use <origin> and <axis> inside it", attribute);
    }
  }
  entry.parent_name = joint.required_child("parent", R"(<parent link="..."/>)").name("link");
  entry.child_name = joint.required_child("child", R"(<child link="..."/>)").name("link");
  entry.cleaned = cleaned_origin(joint);
  if (entry.type == JointType::fixed) return entry;

  if (entry.traits().has_axis) entry.cleaned += cleaned_axis(joint);
  if (entry.traits().nv == 1) {
    if (const auto limit = joint.first_child("limit")) read_limits(*limit, entry);
  }
  if (options.damping || options.friction) joint.check_children({"dynamics"}, {});
  if (options.damping) entry.damping = checked_drag(joint, "damping");
  if (options.friction) entry.friction = checked_drag(joint, "friction");
  if (!options.uncouple_mimic) {
    if (const auto mimic = joint.only_child("mimic")) read_mimic(*mimic, entry);
  }
  return entry;
}

/// Extensions such as <gazebo> and <transmission> are free to have links and joints of their own kinds.
void check_extension(const Element& extension) {
  if (is_one_of(extension.tag(), {"loop_joint", "constraint", "drake:ball_constraint", "drake:linear_bushing_rpy"})) {
    extension.warn("<{}> is ignored: the robot is modelled as a tree, with no closed loop", extension.tag());
  }
  if (extension.tag() == "drake:joint") {
    extension.refuse("<drake:joint> is not URDF. Write it as <joint>, with the type spherical in place of ball");
  }
  if (is_one_of(extension.tag(), {"gazebo", "xacro:macro", "xacro:property"})) return;
  const auto joint = extension.first_child("joint");
  if (joint && joint->first_child("child") && extension.first_child("link")) {
    joint->refuse("the links and joints inside {} would be ignored. Move them directly into <robot>",
                  in_quotes(extension.tag()));
  }
}

/// Early xacro called a macro by its bare name, which looks like an extension.
void check_no_macro_call(const Element& holder, const std::set<std::string, std::less<>>& macros) {
  holder.for_each_child([&](const Element& child) {
    if (is_one_of(child.tag(), {"link", "joint", "inertial"})) {
      check_no_macro_call(child, macros);
    } else if (macros.contains(child.tag())) {
      child.refuse("the xacro macro {} is unexpanded, so part of the robot may be missing. {}", in_quotes(child.tag()),
                   kXacroRemedy);
    }
  });
}

std::set<std::string, std::less<>> macro_names(const Element& robot) {
  std::set<std::string, std::less<>> names;
  robot.for_each_child([&](const Element& child) {
    if (child.tag() == "xacro:macro") names.insert(child.text("name").value_or(""));
  });
  return names;
}

void check_count(std::size_t count, std::size_t limit, std::string_view what, const Place& place,
                 const Report& report) {
  if (count <= limit) return;
  report.raise(Code::limit_exceeded, place,
               fmt::format("the robot passes the limit of {} {}. Split it into smaller models; many copies of one "
                           "robot belong in a batch",
                           limit, what));
}

}  // namespace

Description check_urdf(std::string_view bytes, const ModelOptions& options, Report& report) {
  const RobotDocument document(decode_text(bytes, report), report);
  const Element robot(document.robot(), "", report);
  robot.check_children({"link", "joint"}, {"inertial"});
  check_no_macro_call(robot, macro_names(robot));

  Description description;
  description.name = robot.text("name").value_or("").empty() ? "robot" : robot.name("name");
  std::size_t degrees_of_freedom = 0;
  robot.for_each_child([&](const Element& child) {
    if (child.tag() == "link") {
      const LinkEntry& link = description.links.emplace_back(checked_link(child));
      check_count(description.links.size(), kMaxLinks, "links", link.place, report);
    } else if (child.tag() == "joint") {
      const JointEntry& joint = description.joints.emplace_back(checked_joint(child, options));
      degrees_of_freedom += joint.traits().nv;
      check_count(description.joints.size(), kMaxLinks, "joints", joint.place, report);
      check_count(degrees_of_freedom, kMaxDegreesOfFreedom, "degrees of freedom", joint.place, report);
    } else {
      check_extension(child);
    }
  });

  if (description.links.empty()) {
    if (robot.first_child("xacro:macro")) {
      robot.refuse("the file only defines xacro macros. Find the file that uses them. {}", kXacroRemedy);
    }
    if (robot.first_child("group") || robot.first_child("disable_collisions")) {
      robot.refuse("this is an SRDF (MoveIt) file, which has no links. Load the URDF that it goes with");
    }
    robot.refuse("<robot> has no links. Add at least one <link name=\"...\"/>");
  }
  return description;
}

}  // namespace dynjit::model
