// Reading one XML element strictly, so that a slip in it is refused and not read as zero.
#pragma once

#include <tinyxml2.h>

#include <array>
#include <initializer_list>
#include <optional>
#include <span>

#include "model/report.hpp"

namespace dynjit::model {

using Words = std::initializer_list<std::string_view>;

inline constexpr std::string_view kXacroRemedy =
    "Expand the file first, with `xacro robot.urdf.xacro > robot.urdf` (`pip install xacro` provides it)";

inline constexpr std::string_view kIgnored = "it is ignored";

bool is_one_of(std::string_view word, Words words);

/// The word that `typed` is a slip for: another case, or one letter added, dropped, changed or swapped.
std::optional<std::string_view> misspelling_of(std::string_view typed, Words words);

/// A decimal number, "inf" or "nan", read without regard to the locale.
std::optional<double> parse_number(std::string_view text);

class Element {
 public:
  /// `subject` is the link or joint that messages name.
  Element(const tinyxml2::XMLElement& xml, std::string subject, Report& report)
      : xml_(&xml), subject_(std::move(subject)), report_(&report) {}

  std::string_view tag() const { return xml_->Name(); }
  Location place() const { return {xml_->GetLineNum(), subject_}; }
  Element about(std::string subject) const { return {*xml_, std::move(subject), *report_}; }
  Element reporting_to(Report& report) const { return {*xml_, subject_, report}; }

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    report_->refuse(place(), format, std::forward<Args>(args)...);
  }
  template <class... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) const {
    report_->warn(place(), format, std::forward<Args>(args)...);
  }
  /// See `Report::defect` and `Report::attempt`.
  template <class... Args>
  void defect(std::string_view outcome, fmt::format_string<Args...> format, Args&&... args) const {
    report_->defect(place(), outcome, format, std::forward<Args>(args)...);
  }
  template <class Read>
  void attempt(std::string_view outcome, Read read) const {
    report_->attempt(outcome, read);
  }

  template <class Visit>
  void for_each_child(Visit visit) const {
    for (const auto* xml = xml_->FirstChildElement(); xml != nullptr; xml = xml->NextSiblingElement()) {
      visit(Element(*xml, subject_, *report_));
    }
  }
  bool has_content() const { return !xml_->NoChildren(); }
  std::optional<Element> first_child(const char* tag) const;
  /// A second one is a defect, unless it only repeats the first.
  std::optional<Element> only_child(const char* tag) const;
  Element required_child(const char* tag, std::string_view example) const;

  /// A defect for what would make the file mean something else than what is read: leftovers of xacro or of a template,
  /// misspellings of the `expected` children, and the `misplaced` ones. Other children are extensions, and pass.
  void check_children(Words expected, Words misplaced) const;

  bool has(const char* attribute) const { return xml_->FindAttribute(attribute) != nullptr; }
  std::optional<std::string> text(const char* attribute) const;
  /// The first attribute that is not `known` and has no namespace prefix.
  std::optional<std::string_view> unknown_attribute(Words known) const;
  void check_attribute_spelling(Words known) const;
  /// A required attribute that names a link or joint.
  std::string name(const char* attribute) const;

  /// A required attribute of N finite numbers.
  template <std::size_t N>
  std::array<double, N> numbers(const char* attribute) const {
    std::array<double, N> values{};
    read_numbers(attribute, values);
    return values;
  }
  double number(const char* attribute) const { return numbers<1>(attribute)[0]; }
  double number_or(const char* attribute, double absent) const { return has(attribute) ? number(attribute) : absent; }

 private:
  void read_numbers(const char* attribute, std::span<double> values) const;

  const tinyxml2::XMLElement* xml_;
  std::string subject_;
  Report* report_;
};

}  // namespace dynjit::model
