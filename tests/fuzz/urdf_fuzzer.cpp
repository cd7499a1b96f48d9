// Any bytes give a sound Tree or a refusal that names the file. Run with:
//   urdf_fuzzer -dict=tests/fuzz/urdf.dict CORPUS_FOLDER tests/model/cases
#include <cstdint>

#include "model/draw.hpp"
#include "model/urdf/load.hpp"
#include "support/tree_invariants.hpp"

namespace {

using namespace dynjit;

void load_and_check(std::string_view bytes, ModelOptions options) {
  const model::Tree tree = model::load_urdf_text(bytes, "fuzzed", options);
  testing::check_invariants(tree);
  testing::require_invariant(draw(tree).starts_with("world"), "it can be drawn");
  if (tree.joints.size() < 2) return;

  // These two options need the robot's own names.
  const JointInfo& last = tree.joints.back();
  options.locked_joints = {{last.name, last.nv == 1 ? 0.5 : 0}};
  for (auto joint = tree.joints.rbegin() + 1; joint != tree.joints.rend(); ++joint) {
    options.joint_order.push_back(joint->name);
  }
  const model::Tree reduced = model::load_urdf_text(bytes, "fuzzed", options);
  testing::check_invariants(reduced);
  testing::require_invariant(reduced.nv == tree.nv - last.nv, "locking removes that joint's coordinates");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // The length picks the options, so that a plain URDF is a valid seed.
  const ModelOptions options = {.floating_base = (size & 1) != 0,
                                .damping = (size & 2) != 0,
                                .friction = (size & 2) != 0,
                                .uncouple_mimic = (size & 12) == 12,
                                .convention = (size & 16) != 0 ? Convention::mujoco : Convention::pinocchio,
                                .lenient = (size & 32) != 0};
  try {
    load_and_check({reinterpret_cast<const char*>(data), size}, options);
  } catch (const Error& error) {
    const bool blames_input = error.code() == Code::invalid_model || error.code() == Code::limit_exceeded;
    if (!blames_input || !std::string_view(error.what()).starts_with("fuzzed:")) throw;
  }
  return 0;
}
