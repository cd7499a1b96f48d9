#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace dynjit {

/// The standard's distributions differ between libraries, and a seed should give one answer everywhere.
class Uniform {
 public:
  explicit Uniform(std::uint64_t seed) : engine_(seed) {}
  double operator()(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11) * 0x1p-53;
  }

  std::vector<double> operator()(std::int64_t count, double low, double high) {
    std::vector<double> values(count);
    for (double& value : values) value = (*this)(low, high);
    return values;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace dynjit
