#include "model/report.hpp"

#include "dynjit/text.hpp"
#include "model/limits.hpp"

namespace dynjit::model {

Report Report::aside() const {
  Report other(source_);
  other.is_aside_ = true;
  return other;
}

void Report::raise(Code code, const Location& place, std::string_view message) const {
  throw Error(code, located(place, message));
}

void Report::add_warning(std::string located_message) {
  if (warnings_.size() < kMaxWarnings) {
    warnings_.push_back(std::move(located_message));
  } else {
    ++warnings_left_out_;
  }
}

void Report::add_defect(std::string located_message, std::string_view outcome) {
  add_warning(fmt::format("{}. With lenient, {}", located_message, outcome));
  if (!first_defect_) first_defect_ = {std::move(located_message), std::string(outcome)};
}

std::vector<std::string> Report::warnings() const {
  std::vector<std::string> all = warnings_;
  if (warnings_left_out_ > 0) all.push_back(located({}, fmt::format("and {} more warnings", warnings_left_out_)));
  return all;
}

std::string Report::located(const Location& place, std::string_view message) const {
  std::string text = source_;
  if (place.line > 0) text += fmt::format(":{}", place.line);
  if (!place.subject.empty()) text.append(": ").append(place.subject);
  return printable(text.append(": ").append(message));
}

}  // namespace dynjit::model
