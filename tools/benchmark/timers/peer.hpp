// Another library's version of one algorithm, a sample at a time.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace benchmark {

class Peer {
 public:
  virtual ~Peer() = default;
  /// The peer's own coordinates for one of dynjit's configurations.
  virtual std::vector<double> configuration(const double* q) const = 0;
  /// What is timed. The result stays wherever the peer computes it. `x` is `a` or `tau`.
  virtual void compute(const double* q, const double* v, const double* x) = 0;
  /// The last result in the order and layout of dynjit's outputs.
  virtual std::vector<double> result() const = 0;
};

std::string peer_version();

/// Null where the peer lacks the algorithm.
std::unique_ptr<Peer> open_peer(const std::string& urdf, bool floating_base, const std::string& algorithm);

}  // namespace benchmark
