// NVRTC, opened at run time.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "backends/cuda/driver/shared_library.hpp"

namespace dynjit::cuda {

/// The major versions that dynjit opens, the preferred one first.
inline constexpr std::array kNvrtcMajors = {13, 12};

/// Given to every compile. Fusing products at the compiler's whim would let a layout change the result's bits.
inline constexpr std::array<std::string_view, 3> kNvrtcOptions = {"--std=c++17", "--fmad=false", "--ptxas-options=-v"};

/// What the assembler reported.
struct Usage {
  int registers = 0;                     ///< Of a thread.
  std::int64_t spill_bytes = 0;          ///< Stores, summed over the kernel and the functions that it calls.
  std::int64_t static_shared_bytes = 0;  ///< Of a block.
};

Usage parse_usage(std::string_view whole_log);

struct Binary {
  std::string cubin;
  std::string ptx;
  int architecture = 0;
  int nvrtc_version = 0;  ///< As the driver counts: 13000 is 13.0.
  std::string compiler;   ///< With the patch level, such as "NVRTC 13.0.88".
  Usage usage;
};

class Nvrtc {
 public:
  /// The first one found whose major version is at most this. Fails with `Code::unavailable`.
  static const Nvrtc& find(int highest_major = kNvrtcMajors.front());
  /// One whose machine code this driver loads.
  static const Nvrtc& for_driver(int driver_version);

  const std::filesystem::path& path() const;
  int version() const { return version_; }
  /// In ascending order.
  const std::vector<int>& architectures() const { return architectures_; }

  /// Safe to call from several threads, whatever their stack size. `macros` are NAME=VALUE.
  Binary compile(const std::string& source, const std::vector<std::string>& macros, int architecture) const;

 private:
  struct Api;
  explicit Nvrtc(const SharedLibrary& library);
  void warm_up();

  std::shared_ptr<const Api> api_;
  int version_ = 0;
  std::vector<int> architectures_;
  std::vector<std::string> host_options_;  ///< Those that keep NVRTC from disturbing the process.
};

}  // namespace dynjit::cuda
