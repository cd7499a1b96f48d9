// Errors and warnings that say where in the file their cause lies.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/fail.hpp"

namespace dynjit::model {

struct Location {
  int line = 0;         ///< 0 for the file as a whole.
  std::string subject;  ///< Such as "link 'forearm'"; may be empty.
};

/// A flaw that other URDF readers pass over. Reading goes on past it, and at the end only `lenient` accepts the result.
struct Defect {
  std::string message;  ///< The place, the cause and the remedy.
  std::string outcome;  ///< What reading on does about it, such as "it is ignored".
};

class Report {
 public:
  explicit Report(std::string_view source) : source_(source) {}

  /// An empty report, for a part of the same file that must not stop it from loading. There `attempt` also passes over
  /// a value that is past a limit.
  Report aside() const;

  template <class... Args>
  [[noreturn]] void refuse(const Location& place, fmt::format_string<Args...> format, Args&&... args) const {
    raise(Code::invalid_model, place, fmt::format(format, std::forward<Args>(args)...));
  }

  template <class... Args>
  void warn(const Location& place, fmt::format_string<Args...> format, Args&&... args) {
    add_warning(located(place, fmt::format(format, std::forward<Args>(args)...)));
  }

  template <class... Args>
  void defect(const Location& place, std::string_view outcome, fmt::format_string<Args...> format, Args&&... args) {
    add_defect(located(place, fmt::format(format, std::forward<Args>(args)...)), outcome);
  }

  /// Runs `read`. If that refuses the file, the refusal becomes a defect with this outcome.
  template <class Read>
  void attempt(std::string_view outcome, Read read) {
    try {
      read();
    } catch (const Error& error) {
      if (error.code() != Code::invalid_model && !(is_aside_ && error.code() == Code::limit_exceeded)) throw;
      add_defect(error.what(), outcome);
    }
  }

  const std::optional<Defect>& first_defect() const { return first_defect_; }

  [[noreturn]] void raise(Code code, const Location& place, std::string_view message) const;
  void add_warning(std::string located_message);
  std::vector<std::string> warnings() const;

 private:
  void add_defect(std::string located_message, std::string_view outcome);
  std::string located(const Location& place, std::string_view message) const;

  std::string source_;
  bool is_aside_ = false;
  std::vector<std::string> warnings_;
  std::size_t warnings_left_out_ = 0;
  std::optional<Defect> first_defect_;
};

}  // namespace dynjit::model
