#pragma once

#include "dynjit/error.hpp"

namespace dynjit {

enum class DYNJIT_API LogLevel { debug, info, warning, off };

/// The library logs to stderr: warnings only, unless this or the variable DYNJIT_LOG says otherwise.
DYNJIT_API void set_log_level(LogLevel level);

}  // namespace dynjit
