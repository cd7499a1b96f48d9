// MuJoCo at its best: only the stages that an algorithm needs, without collisions, constraints or sensors, and the mass
// matrix left sparse. Its derivatives are finite differences, so they are left out.
#include <mujoco/mujoco.h>

#include <array>
#include <map>
#include <stdexcept>

#include "peer.hpp"

namespace benchmark {
namespace {

enum class Algorithm { inverse_dynamics, forward_dynamics, mass_matrix };

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<mjModel> load(const std::string& urdf, bool floating_base) {
  std::array<char, 1000> error{};
  const Owned<mjSpec> spec(mj_parseXML(urdf.c_str(), nullptr, error.data(), error.size()), mj_deleteSpec);
  if (!spec) throw std::runtime_error(error.data());
  if (floating_base) mjs_addFreeJoint(mjs_asBody(mjs_firstChild(mjs_findBody(spec.get(), "world"), mjOBJ_BODY, 0)));
  Owned<mjModel> model(mj_compile(spec.get(), nullptr), mj_deleteModel);
  if (!model) throw std::runtime_error(mjs_getError(spec.get()));
  return model;
}

class Mujoco final : public Peer {
 public:
  Mujoco(Owned<mjModel> model, Algorithm algorithm)
      : model_(std::move(model)),
        data_(mj_makeData(model_.get()), mj_deleteData),
        algorithm_(algorithm),
        nq_(static_cast<int>(model_->nq)),
        nv_(static_cast<int>(model_->nv)) {}

  std::vector<double> configuration(const double* q) const override { return {q, q + nq_}; }

  void compute(const double* q, const double* v, const double* x) override {
    const mjModel* m = model_.get();
    mjData* d = data_.get();
    mju_copy(d->qpos, q, nq_);
    mj_kinematics(m, d);
    mj_comPos(m, d);
    if (algorithm_ != Algorithm::inverse_dynamics) mj_makeM(m, d);
    if (algorithm_ == Algorithm::mass_matrix) return;

    mju_copy(d->qvel, v, nv_);
    mj_comVel(m, d);
    if (algorithm_ == Algorithm::inverse_dynamics) {
      mju_copy(d->qacc, x, nv_);
      mj_rne(m, d, 1, d->qfrc_inverse);
      return;
    }
    mj_rne(m, d, 0, d->qfrc_bias);
    mju_sub(d->qfrc_smooth, x, d->qfrc_bias, nv_);
    mj_factorM(m, d);
    mj_solveM(m, d, d->qacc, d->qfrc_smooth, 1);
  }

  std::vector<double> result() const override {
    if (algorithm_ == Algorithm::inverse_dynamics) return {data_->qfrc_inverse, data_->qfrc_inverse + nv_};
    if (algorithm_ == Algorithm::forward_dynamics) return {data_->qacc, data_->qacc + nv_};
    std::vector<double> dense(static_cast<std::size_t>(nv_) * nv_);
    mj_fullM(model_.get(), data_.get(), dense.data());
    return dense;
  }

 private:
  Owned<mjModel> model_;
  Owned<mjData> data_;
  Algorithm algorithm_;
  int nq_;
  int nv_;
};

}  // namespace

std::string peer_version() { return std::string("MuJoCo ") + mj_versionString(); }

std::unique_ptr<Peer> open_peer(const std::string& urdf, bool floating_base, const std::string& algorithm) {
  const std::map<std::string, Algorithm> known = {{"inverse_dynamics", Algorithm::inverse_dynamics},
                                                  {"forward_dynamics", Algorithm::forward_dynamics},
                                                  {"mass_matrix", Algorithm::mass_matrix}};
  if (!known.contains(algorithm)) return nullptr;
  mju_user_warning = [](const char*) {};  // They would go to standard output and a log file.
  return std::make_unique<Mujoco>(load(urdf, floating_base), known.at(algorithm));
}

}  // namespace benchmark
