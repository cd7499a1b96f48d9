// MuJoCo's bodies, joints and sites, as a Description and then a Tree.
#include <algorithm>
#include <set>
#include <utility>

#include "model/description.hpp"
#include "model/frame_names.hpp"
#include "model/geometry.hpp"
#include "model/limits.hpp"
#include "model/mujoco/reading.hpp"

namespace dynjit::model {
namespace {

/// A description has one joint above each link, at the link's origin. MuJoCo's body has any number, anywhere. So each
/// joint gets a link with no name at its anchor, and the body is fixed to the last of those.
class MujocoDescriber {
 public:
  MujocoDescriber(const CompiledModel& m, const std::vector<MujocoJoint>& joints) : m_(m), joints_(joints) {
    robot_.name = m.name("model", 0);
    robot_.root = 0;
    robot_.links.push_back({.name = m.name("body", 0)});
    links_.push_back(0);
    std::vector<int> path = {0};
    for (int body = 1; body < m.integer("nbody"); ++body) {
      const int parent = m.integer("body_parentid", body);
      while (!path.empty() && path.back() != parent) path.pop_back();
      if (path.empty()) m.refuse("body_parentid", "is not in depth-first order");
      path.push_back(body);
      add_body(body, parent);
    }
    if (next_joint_ != std::ssize(joints)) m.refuse("jnt_bodyid", "is not in the order of the bodies");
    add_sites();
  }

  const Description& robot() const { return robot_; }
  /// Those of MuJoCo's bodies, then those of its sites.
  const std::vector<int>& named_links() const { return links_; }

 private:
  int add_link(LinkEntry link, JointEntry joint) {
    joint.child = static_cast<int>(robot_.links.size());
    link.parent_joint = static_cast<int>(robot_.joints.size());
    robot_.walk.push_back(link.parent_joint);
    robot_.links.push_back(std::move(link));
    return robot_.joints.emplace_back(std::move(joint)).child;
  }

  void add_body(int body, int parent) {
    int link = links_[parent];
    Placement origin = m_.placement("body", body);
    for (; next_joint_ < std::ssize(joints_) && m_.integer("jnt_bodyid", next_joint_) == body; ++next_joint_) {
      const MujocoJoint& joint = joints_[next_joint_];
      const bool has_anchor = joint.kind == JointKind::hinge || joint.kind == JointKind::ball;
      const Point anchor = has_anchor ? m_.values<3>("jnt_pos", 3 * next_joint_) : Point{};
      JointEntry entry = joint_entry(next_joint_, compose(origin, {.position = anchor}));
      entry.parent = link;
      link = add_link({}, std::move(entry));
      origin = {.position = {0 - anchor[0], 0 - anchor[1], 0 - anchor[2]}};
    }
    const auto [xx, yy, zz] = m_.values<3>("body_inertia", 3 * body);
    const Placement principal_axes =
        placement_from_wxyz(m_.values<4>("body_iquat", 4 * body), m_.values<3>("body_ipos", 3 * body));
    const InertialParameters central = {m_.number("body_mass", body), 0, 0, 0, xx, 0, yy, 0, 0, zz};
    links_.push_back(add_link({.name = m_.name("body", body), .inertia = expressed_in(principal_axes, central)},
                              {.parent = link, .origin = origin}));
  }

  JointEntry joint_entry(int index, const Placement& origin) const {
    const MujocoJoint& joint = joints_[index];
    JointEntry entry{.name = m_.name("joint", index), .place = {0, m_.subject("joint", index)}, .origin = origin};
    if (joint.kind == JointKind::ball) {
      entry.type = JointType::spherical;
    } else if (joint.kind == JointKind::free) {
      entry.type = JointType::floating;
      if (!joint.is_locked) entry.origin = {};  // Its coordinates are its whole pose.
    } else {
      const bool turns = joint.kind == JointKind::hinge;
      const Range range = m_.range("jnt_limited", "jnt_range", index);
      entry.type = !turns                            ? JointType::prismatic
                   : m_.is_set("jnt_limited", index) ? JointType::revolute
                                                     : JointType::continuous;
      entry.lower = range.lower;
      entry.upper = range.upper;
      const Point axis = m_.values<3>("jnt_axis", 3 * index);
      if (axis == Point{}) m_.refuse("jnt_axis", "is zero for " + entry.place.subject);
      entry.axis = unit_vector(axis);
      // The file shows the body with the joint at its `ref`.
      const double offset = 0 - m_.number("qpos0", joint.qpos);
      if (joint.is_locked) {
        entry.origin = compose(origin, (turns ? turn_about : shift_along)(entry.axis, offset));
      } else {
        entry.offset = offset;
      }
    }
    return entry;
  }

  void add_sites() {
    std::set<std::string> bodies;
    for (const int link : links_) bodies.insert(robot_.links[link].name);
    for (int site = 0; site < m_.integer("nsite"); ++site) {
      const std::string& name = m_.name("site", site);
      const bool is_ambiguous = bodies.contains(name) || name.starts_with(kSitePrefix);
      links_.push_back(
          add_link({.name = is_ambiguous ? std::string(kSitePrefix) + name : name},
                   {.parent = links_[m_.id("site_bodyid", site, "nbody")], .origin = m_.placement("site", site)}));
    }
  }

  const CompiledModel& m_;
  const std::vector<MujocoJoint>& joints_;
  Description robot_;
  std::vector<int> links_;
  int next_joint_ = 0;
};

/// Drops the frames of the links that have no name. The links were made in the order of the walk, as the frames were.
void keep_named_frames(Tree& tree, const MujocoDescriber& described, const CompiledModel& m) {
  const std::size_t links = described.robot().links.size();
  const int bodies = m.integer("nbody");
  std::vector<int> owner(links, kWorld);
  std::vector<Frame> frames;
  for (const int link : described.named_links()) {
    const int index = static_cast<int>(frames.size());
    Frame& frame = frames.emplace_back(tree.frames[link]);
    frame.link = owner[link] = index < bodies ? index : m.integer("site_bodyid", index - bodies);
    if (frame.body != kWorld && tree.bodies[frame.body].link.empty()) tree.bodies[frame.body].link = frame.name;
  }
  for (std::size_t extra = links; extra < tree.frames.size(); ++extra) {
    frames.emplace_back(tree.frames[extra]).link = owner[tree.frames[extra].link];
  }
  tree.frames = std::move(frames);
}

/// The options as `build_tree` needs them, which knows neither MuJoCo's defaults nor its sites.
ModelOptions options_for_tree(ModelOptions options, const MujocoDescriber& described, const CompiledModel& m) {
  options.convention = Convention::mujoco;
  options.floating_base = false;
  // These would only bring warnings about the scene that it makes for a URDF, which is replaced.
  options.timestep.reset();
  options.self_collision.reset();
  options.skip_unsupported_pairs = false;
  if (options.gravity == ModelOptions().gravity) {
    options.gravity = m.disables("mjDSBL_GRAVITY") ? Point{} : m.values<3>("opt.gravity", 0);
  }
  for (ExtraFrame& extra : options.extra_frames) {
    for (int site = 0; site < m.integer("nsite"); ++site) {
      if (extra.link != std::string(kSitePrefix) + m.name("site", site)) continue;
      extra.link = described.robot().links[described.named_links()[m.integer("nbody") + site]].name;
      break;
    }
    if (extra.link.empty()) fail(Code::unknown_name, "extra_frames: a link's name is empty. Name a body or a site");
  }
  return options;
}

}  // namespace

void MujocoReading::read_joints() {
  if (m_.integer("nbody") > kMaxLinks || m_.integer("nv") > kMaxDegreesOfFreedom) {
    report_.raise(
        Code::limit_exceeded, {},
        fmt::format("it has {} bodies and {} degrees of freedom, and the limits are {} and {}. Split the model",
                    m_.integer("nbody"), m_.integer("nv"), kMaxLinks, kMaxDegreesOfFreedom));
  }
  int dofs = 0;
  for (int j = 0; j < m_.integer("njnt"); ++j) {
    MujocoJoint joint{.qpos = m_.id("jnt_qposadr", j, "nq"), .dof = m_.id("jnt_dofadr", j, "nv")};
    if (m_.is("jnt_type", j, "mjJNT_FREE")) {
      joint.kind = JointKind::free;
    } else if (m_.is("jnt_type", j, "mjJNT_BALL")) {
      joint.kind = JointKind::ball;
    } else if (m_.is("jnt_type", j, "mjJNT_SLIDE")) {
      joint.kind = JointKind::slide;
    } else if (!m_.is("jnt_type", j, "mjJNT_HINGE")) {
      m_.refuse("jnt_type", "is unknown for " + m_.subject("joint", j));
    }
    joint.nq = Joint{.kind = joint.kind}.nq();
    joint.nv = Joint{.kind = joint.kind}.nv();
    if (std::exchange(dofs, dofs + joint.nv) != joint.dof) m_.refuse("jnt_dofadr", "does not match jnt_type");
    if (const auto locked = options_.locked_joints.find(m_.name("joint", j)); locked != options_.locked_joints.end()) {
      joint.is_locked = true;
      joint.locked_at = locked->second;
    }
    joints_.push_back(joint);
  }
  if (options_.floating_base && (joints_.empty() || joints_[0].kind != JointKind::free)) {
    report_.raise(Code::invalid_argument, {},
                  "floating_base cannot add a joint to a MuJoCo model. Put a <freejoint/> in its root body, or leave "
                  "the option out");
  }
}

void MujocoReading::read_bodies() {
  const MujocoDescriber described(m_, joints_);
  tree_ = build_tree(described.robot(), options_for_tree(options_, described, m_), report_);
  keep_named_frames(tree_, described, m_);

  std::map<std::string_view, JointInfo*> infos;
  for (JointInfo& info : tree_.joints) infos[info.name] = &info;
  std::map<std::string_view, int> last_bodies;
  for (int body = 0; body < std::ssize(tree_.bodies); ++body) last_bodies[tree_.bodies[body].joint.name] = body;
  if (infos.size() != tree_.joints.size()) m_.refuse("list of names", "has two joints of one name");
  for (int j = 0; j < std::ssize(joints_); ++j) {
    MujocoJoint& joint = joints_[j];
    if (joint.is_locked) continue;
    JointInfo& info = *infos.at(m_.name("joint", j));
    const int body = m_.integer("jnt_bodyid", j);
    info.link = m_.name("body", body);
    info.parent = m_.name("body", m_.integer("body_parentid", body));
    joint.q_index = info.q_index;
    joint.v_index = info.v_index;
    joint.body = last_bodies.at(info.name);
  }
  tree_.neutral = positions("qpos0", 0);
}

Frame MujocoReading::frame_on(int body, const Placement& placement) const {
  const Frame& link = tree_.frames[body];
  return {.body = link.body, .placement = compose(link.placement, placement), .link = body};
}

Frame MujocoReading::site_frame(int site) const { return tree_.frames[m_.integer("nbody") + site]; }

std::vector<double> MujocoReading::positions(std::string_view field, int row) const {
  std::vector<double> q(tree_.nq);
  for (const MujocoJoint& joint : joints_) {
    for (int k = 0; k < joint.nq && !joint.is_locked; ++k) {
      q[joint.q_index + k] = m_.number(field, row * m_.integer("nq") + joint.qpos + k);
    }
  }
  return q;
}

std::vector<double> MujocoReading::velocities(std::string_view field, int row) const {
  std::vector<double> v(tree_.nv);
  for (const MujocoJoint& joint : joints_) {
    for (int k = 0; k < joint.nv && !joint.is_locked; ++k) {
      v[joint.v_index + k] = m_.number(field, row * m_.integer("nv") + joint.dof + k);
    }
  }
  return v;
}

MujocoLength MujocoReading::joint_length(int joint) const {
  const MujocoJoint& found = joints_[joint];
  if (found.nv != 1) m_.refuse("jnt_type", "must be a hinge or a slide for " + m_.subject("joint", joint));
  if (found.is_locked) return {.constant = found.locked_at};
  return {.terms = {{found.q_index, found.v_index, 1}}};
}

std::optional<MujocoLength> MujocoReading::tendon_length(int tendon) {
  MujocoLength length;
  const int first = m_.id("tendon_adr", tendon, "nwrap");
  for (int k = 0; k < m_.integer("tendon_num", tendon); ++k) {
    if (!m_.is("wrap_type", first + k, "mjWRAP_JOINT")) {
      omit("a spatial tendon that exerts force", m_.subject("tendon", tendon), "Remove it, or use a fixed tendon");
      return std::nullopt;
    }
    const double coefficient = m_.number("wrap_prm", first + k);
    const MujocoLength part = joint_length(m_.id("wrap_objid", first + k, "njnt"));
    length.constant += coefficient * part.constant;
    for (const Term& term : part.terms) {
      const auto same = std::ranges::find(length.terms, term.v_index, &Term::v_index);
      if (same == length.terms.end()) {
        length.terms.push_back({term.q_index, term.v_index, coefficient});
      } else {
        same->coefficient += coefficient;
      }
    }
  }
  return length;
}

}  // namespace dynjit::model
