#include "support/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <cstdlib>

#include "dynjit/options.hpp"
#include "support/fork_safe_lock.hpp"

namespace dynjit {
namespace {

spdlog::level::level_enum to_spdlog(LogLevel level) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::off};
  return kLevels.at(static_cast<std::size_t>(level));
}

using LoggerLock = ForkSafeLock<spdlog::logger>;

/// Call it under a `LoggerLock`.
spdlog::logger& logger() {
  // Leaked, so that destructors of other statics may still log.
  static spdlog::logger* const instance = [] {
    auto* made = new spdlog::logger("dynjit", std::make_shared<spdlog::sinks::stderr_sink_st>());
    made->set_pattern("dynjit: %l: %v");
    made->set_level(spdlog::level::warn);
    try {
      const char* chosen = std::getenv("DYNJIT_LOG");
      if (chosen != nullptr && *chosen != '\0') made->set_level(to_spdlog(parse<LogLevel>(chosen)));
    } catch (const Error& error) {
      // Formatting through spdlog would compile most of fmt into this file.
      made->log(spdlog::level::warn, spdlog::string_view_t(fmt::format("DYNJIT_LOG: {}", error.what())));
    }
    return made;
  }();
  return *instance;
}

}  // namespace

void set_log_level(LogLevel level) {
  const LoggerLock lock;
  logger().set_level(to_spdlog(level));
}

void log_line(LogLevel level, std::string_view line) {
  const LoggerLock lock;
  logger().log(to_spdlog(level), spdlog::string_view_t(line.data(), line.size()));
}

}  // namespace dynjit
