// Times the peer that it is linked with. Requests:
//   version
//   open URDF fixed|floating ALGORITHM STATES    null if the peer lacks the algorithm
#include "peer.hpp"
#include "timer.hpp"

namespace benchmark {
namespace {

class PeerCase final : public Case {
 public:
  PeerCase(std::unique_ptr<Peer> peer, States states)
      : Case(1, true), peer_(std::move(peer)), states_(std::move(states)) {
    const std::vector<double>& q = states_.inputs.front();
    for (std::size_t at = 0; at < q.size(); at += q.size() / States::kRows) {
      const std::vector<double> own = peer_->configuration(&q[at]);
      q_.insert(q_.end(), own.begin(), own.end());
    }
    states_.inputs.resize(3, q_);  // The mass matrix reads neither v nor x.
    nq_ = std::ssize(q_) / States::kRows;
    nv_ = std::ssize(states_.inputs[1]) / States::kRows;
  }

  void call(std::int64_t row) override {
    peer_->compute(&q_[row * nq_], &states_.inputs[1][row * nv_], &states_.inputs[2][row * nv_]);
  }

  double error() {
    double worst = 0;
    for (std::size_t i = 0; i < states_.expected.size(); ++i) {
      call(states_.checked_row(i));
      worst = std::max(worst, states_.error(i, peer_->result()));
    }
    return worst;
  }

 private:
  std::unique_ptr<Peer> peer_;
  States states_;
  std::vector<double> q_;
  std::int64_t nq_ = 0;
  std::int64_t nv_ = 0;
};

void answer(const Words& words, Cases& cases, std::ostream& reply) {
  if (words.at(0) == "version") {
    reply << '"' << peer_version() << '"';
  } else if (auto peer = open_peer(words.at(1), words.at(2) == "floating", words.at(3))) {
    auto made = std::make_unique<PeerCase>(std::move(peer), States::read(words.at(4)));
    const double error = made->error();
    add_case(cases, std::move(made), error, reply);
  } else {
    reply << "null";
  }
}

}  // namespace
}  // namespace benchmark

int main() { return benchmark::serve(benchmark::answer); }
