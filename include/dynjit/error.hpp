#pragma once

#include <stdexcept>
#include <string>

#define DYNJIT_API __attribute__((visibility("default")))

namespace dynjit {

/// The kind of a failure. The numbers are part of the C ABI.
enum class Code {
  invalid_argument = 1,  ///< An option or value that makes no sense.
  io = 2,                ///< A file that cannot be read or written.
  invalid_model = 3,     ///< A robot description that is malformed or unphysical.
  unknown_name = 4,      ///< No such algorithm, frame, joint or array.
  shape_mismatch = 5,    ///< An array of the wrong size.
  unsupported = 6,       ///< A request with no answer for this robot, such as inverting a singular mass matrix.
  limit_exceeded = 7,    ///< Past one of the documented limits.
  unavailable = 8,       ///< The executor needs a driver, compiler or processor that this machine lacks.
  compile_failed = 9,    ///< NVRTC refused the generated source.
  device = 10,           ///< The CUDA driver reported a failure.
  out_of_memory = 11,
  internal = 12,
};

/// Every failure of the library. The message names the cause and the remedy.
class DYNJIT_API Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}
  Code code() const noexcept { return code_; }

 private:
  Code code_;
};

}  // namespace dynjit
