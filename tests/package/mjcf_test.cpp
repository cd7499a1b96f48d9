// MJCF through the module, through a program's own mjModel, and through the C ABI.
#ifdef DYNJIT_TEST_HAS_MUJOCO

#include <memory>

#include "c_checks.hpp"
#include "dynjit/dynjit.hpp"
#include "dynjit/mujoco.hpp"

namespace dynjit {
namespace {

constexpr const char* kHopperFile = DYNJIT_SOURCE_DIR "/examples/robots/hopper.xml";

TEST_CASE("a file and a program's own mjModel both give MuJoCo's dynamics") {
  const std::unique_ptr<mjModel, decltype(&mj_deleteModel)> m(mj_loadXML(kHopperFile, nullptr, nullptr, 0),
                                                              mj_deleteModel);
  REQUIRE(m);
  const std::unique_ptr<mjData, decltype(&mj_deleteData)> d(mj_makeData(m.get()), mj_deleteData);
  const std::vector<double> q = {1, 2, 0.3, -0.4, 0.1}, v = {0.5, -1, 2, 3, -0.2};
  std::copy(q.begin(), q.end(), d->qpos);
  std::copy(v.begin(), v.end(), d->qvel);
  mj_forward(m.get(), d.get());

  const ModelOptions options = {.executor = Executor::reference()};
  for (const Model& model : {Model::load(kHopperFile, options), Model::from_mujoco(mujoco_fields(*m), options)}) {
    const std::vector<double> b = model.evaluate<double>("bias_torque", {q, v})[0];
    for (int i = 0; i < 5; ++i) CHECK(std::abs(b[i] - (d->qfrc_bias[i] - d->qfrc_passive[i])) < 1e-11);
    CHECK(model.warnings().empty());
  }

  MujocoFields fields = mujoco_fields(*m);
  fields.numbers.at("body_pos").pop_back();
  CHECK_THROWS_WITH(Model::from_mujoco(fields), ContainsSubstring("body_pos has no entry 11"));
}

TEST_CASE("C sees an MJCF's actuators, geoms and keyframes") {
  dynjit_model* model = nullptr;
  ok(dynjit_model_load(kHopperFile, nullptr, &model));
  CHECK(dynjit_model_nu(model) == 2);
  CHECK(dynjit_model_timestep(model) == 0.002);
  CHECK(dynjit_model_actuator(model, 1) == std::string("thrust"));
  CHECK(dynjit_model_actuator(model, 2) == nullptr);
  CHECK(dynjit_model_geom(model, 0) == std::string("floor"));
  CHECK(dynjit_model_keyframe_name(model, 0) == std::string("drop"));
  std::array<double, 5> q{}, v{};
  std::array<double, 2> ctrl{};
  ok(dynjit_model_keyframe(model, "drop", q.data(), 5, v.data(), 5, ctrl.data(), 2));
  CHECK(std::array{q[1], v[0], ctrl[0]} == std::array{0.9, 0.5, 0.1});
  refused(dynjit_model_keyframe(model, "drip", q.data(), 5, v.data(), 5, ctrl.data(), 2), DYNJIT_UNKNOWN_NAME, "drop");
  refused(dynjit_model_keyframe(model, "drop", q.data(), 5, v.data(), 5, ctrl.data(), 1), DYNJIT_SHAPE_MISMATCH,
          "ctrl");
  dynjit_model_destroy(model);

  const std::string typo = "<mujoco><wrold/></mujoco>";
  refused(dynjit_model_from_string(typo.data(), typo.size(), nullptr, &model), DYNJIT_INVALID_MODEL, "wrold");
}

}  // namespace
}  // namespace dynjit

#endif
