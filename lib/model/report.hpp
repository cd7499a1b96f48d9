// Errors and warnings that say where in the file their cause lies.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/fail.hpp"

namespace dynjit::model {

struct Place {
  int line = 0;         ///< 0 for the file as a whole.
  std::string subject;  ///< Such as "link 'forearm'"; may be empty.
};

class Report {
 public:
  explicit Report(std::string_view source) : source_(source) {}

  template <class... Args>
  [[noreturn]] void refuse(const Place& place, fmt::format_string<Args...> format, Args&&... args) const {
    raise(Code::invalid_model, place, fmt::format(format, std::forward<Args>(args)...));
  }

  template <class... Args>
  void warn(const Place& place, fmt::format_string<Args...> format, Args&&... args) {
    add_warning(located(place, fmt::format(format, std::forward<Args>(args)...)));
  }

  [[noreturn]] void raise(Code code, const Place& place, std::string_view message) const;
  void add_warning(std::string located_message);
  std::vector<std::string> warnings() const;

 private:
  std::string located(const Place& place, std::string_view message) const;

  std::string source_;
  std::vector<std::string> warnings_;
  std::size_t warnings_left_out_ = 0;
};

}  // namespace dynjit::model
