// The library's own logger. It is not in spdlog's registry, so the host's logging stays as it was.
#pragma once

#include <fmt/format.h>

#include "dynjit/logging.hpp"

namespace dynjit {

void log_line(LogLevel level, std::string_view line);

template <class... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  log_line(level, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace dynjit
