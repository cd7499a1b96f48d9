#include "model/xml/element.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "model/limits.hpp"
#include "model/xml/encoding.hpp"
#include "support/names.hpp"

namespace dynjit::model {
namespace {

constexpr std::string_view kSeparators = " \t\n\r";

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool has_xacro_expression(std::string_view text) { return contains(text, "${") || contains(text, "$("); }

/// Removes the next blank-separated word from `text` and returns it; empty at the end.
std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSeparators), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(kSeparators));
  text.remove_prefix(word.size());
  return word;
}

bool is_within_one_slip(std::string_view typed, std::string_view word) {
  const auto same = [](char a, char b) { return (a >= 'A' && a <= 'Z' ? a - 'A' + 'a' : a) == b; };
  while (!typed.empty() && !word.empty() && same(typed.front(), word.front())) {
    typed.remove_prefix(1);
    word.remove_prefix(1);
  }
  while (!typed.empty() && !word.empty() && same(typed.back(), word.back())) {
    typed.remove_suffix(1);
    word.remove_suffix(1);
  }
  if (typed.size() <= 1 && word.size() <= 1) return true;
  return typed.size() == 2 && word.size() == 2 && same(typed[0], word[1]) && same(typed[1], word[0]);
}

std::string remedy_for_numbers(std::string_view text, std::size_t count) {
  if (has_xacro_expression(text)) return fmt::format("This is an unexpanded xacro expression. {}", kXacroRemedy);
  if (text.find_first_of("%{@&") != std::string_view::npos) return "Fill in the template's placeholder with a value";
  if (std::any_of(text.begin(), text.end(), [](char c) { return (c & 0x80) != 0; })) {
    return "It has a character outside ASCII, such as a typographic minus or a no-break space: type it again";
  }
  if (contains(text, ",")) return "Use no commas: write a decimal point, and put spaces between numbers";
  return count == 1 ? "Write a plain number in SI units, such as 1.5 or 2e-3"
                    : "Write plain numbers in SI units, with spaces between them";
}

/// Definitions do nothing until they are used, and every use is a defect.
bool is_xacro_definition(std::string_view tag) {
  return is_one_of(tag, {"xacro:property", "xacro:arg", "xacro:macro"});
}

bool needs_xacro(std::string_view tag) {
  return (tag.starts_with("xacro:") && !is_xacro_definition(tag)) ||
         is_one_of(tag, {"include", "macro", "insert_block", "if", "unless"});  // Early xacro had no prefix.
}

bool is_placeholder(std::string_view text) {
  const bool has_entity = text.find(';', text.find('&')) != std::string_view::npos;
  return has_entity || has_xacro_expression(text) || contains(text, "{{") || contains(text, "{%") ||
         contains(text, "%s") || contains(text, "@[");
}

bool is_repeat_of(const tinyxml2::XMLElement& copy, const tinyxml2::XMLElement& original) {
  const auto* a = copy.FirstAttribute();
  const auto* b = original.FirstAttribute();
  for (; a != nullptr && b != nullptr; a = a->Next(), b = b->Next()) {
    if (std::string_view(a->Name()) != b->Name() || std::string_view(a->Value()) != b->Value()) return false;
  }
  return a == b && copy.NoChildren() && original.NoChildren();
}

}  // namespace

bool is_one_of(std::string_view word, Words words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

std::optional<std::string_view> misspelling_of(std::string_view typed, Words words) {
  if (is_one_of(typed, words)) return std::nullopt;
  for (const std::string_view word : words) {
    if (is_within_one_slip(typed, word)) return word;
  }
  return std::nullopt;
}

std::optional<double> parse_number(std::string_view text) {
  std::string_view word = take_word(text);
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  const char* const last = word.data() + word.size();
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), last, value);
  if (error == std::errc::invalid_argument || end != last || !take_word(text).empty()) return std::nullopt;
  if (error == std::errc::result_out_of_range) {
    constexpr std::size_t kTooShortToOverflow = 300;
    if (word.size() < kTooShortToOverflow && (contains(word, "e-") || contains(word, "E-"))) return 0.0;
    return std::numeric_limits<double>::infinity() * (word.starts_with('-') ? -1 : 1);
  }
  return std::fpclassify(value) == FP_SUBNORMAL ? 0.0 : value;
}

std::optional<Element> Element::first_child(const char* tag) const {
  const auto* const xml = xml_->FirstChildElement(tag);
  if (xml == nullptr) return std::nullopt;
  return Element(*xml, subject_, *report_);
}

std::optional<Element> Element::only_child(const char* tag) const {
  std::optional<Element> first = first_child(tag);
  if (!first) return first;
  for (const auto* other = first->xml_; (other = other->NextSiblingElement(tag)) != nullptr;) {
    if (is_repeat_of(*other, *first->xml_)) continue;
    report_->defect({other->GetLineNum(), subject_}, kIgnored,
                    "there is a second <{}>, after the one on line {}. Keep only one", tag, first->place().line);
  }
  return first;
}

Element Element::required_child(const char* tag, std::string_view example) const {
  std::optional<Element> child = only_child(tag);
  if (!child) refuse("<{}> has no <{}>. Add one, as in {}", this->tag(), tag, example);
  return *std::move(child);
}

void Element::check_children(Words expected, Words misplaced) const {
  for (const auto* node = xml_->FirstChild(); node != nullptr; node = node->NextSibling()) {
    std::string_view value = node->Value();
    const Location place{node->GetLineNum(), subject_};
    if (node->ToElement() == nullptr) {
      if (!is_placeholder(expand_references(value))) continue;
      report_->defect(place, kIgnored,
                      "the text {} in <{}> stands for something that is not here. Run the file through its template "
                      "engine, xacro or `xmllint --noent` first",
                      in_quotes(take_word(value)), tag());
    } else if (needs_xacro(value)) {
      report_->defect(place, kIgnored, "the xacro element {} is unexpanded, so part of the robot may be missing. {}",
                      in_quotes(value), kXacroRemedy);
    } else if (value == "xi:include") {
      report_->defect(place, kIgnored, "an XInclude is unexpanded. Expand the file first, with `xmllint --xinclude`");
    } else if (is_one_of(value, misplaced)) {
      report_->defect(place, kIgnored,
                      "<{}> does not belong directly in <{}>, where it would be ignored. Move or remove it", value,
                      tag());
    } else if (const auto meant = misspelling_of(value, expected)) {
      report_->defect(place, kIgnored, "the element {} would be ignored. Write <{}>, or remove it", in_quotes(value),
                      *meant);
    }
  }
}

std::optional<std::string> Element::text(const char* attribute) const {
  const char* const value = xml_->Attribute(attribute);
  if (value == nullptr) return std::nullopt;
  return expand_references(value);
}

std::optional<std::string_view> Element::unknown_attribute(Words known) const {
  for (const auto* attribute = xml_->FirstAttribute(); attribute != nullptr; attribute = attribute->Next()) {
    const std::string_view name = attribute->Name();
    if (!is_one_of(name, known) && !contains(name, ":") && name != "xmlns") return name;
  }
  return std::nullopt;
}

void Element::check_attribute_spelling(Words known) const {
  for (const auto* attribute = xml_->FirstAttribute(); attribute != nullptr; attribute = attribute->Next()) {
    if (const auto meant = misspelling_of(attribute->Name(), known)) {
      defect(kIgnored, "the attribute {} of <{}> would be ignored. Write '{}'", in_quotes(attribute->Name()), tag(),
             *meant);
    }
  }
}

std::string Element::name(const char* attribute) const {
  std::string value = text(attribute).value_or("");
  if (value.empty()) refuse("<{0}> has no {1} attribute. Add one, as in <{0} {1}=\"...\">", tag(), attribute);
  if (value.size() > kMaxNameBytes) {
    report_->raise(
        Code::limit_exceeded, place(),
        fmt::format("the name {} passes the limit of {} bytes. Shorten it", in_quotes(value), kMaxNameBytes));
  }
  return value;
}

void Element::read_numbers(const char* attribute, std::span<double> values) const {
  const std::optional<std::string> written = text(attribute);
  if (!written) refuse("<{0}> has no {1} attribute. Add one, as in <{0} {1}=\"...\"/>", tag(), attribute);

  std::string_view rest = *written;
  bool is_well_formed = true;
  for (double& value : values) {
    value = parse_number(take_word(rest)).value_or(std::numeric_limits<double>::quiet_NaN());
    is_well_formed = is_well_formed && std::isfinite(value);
  }
  if (!is_well_formed || !take_word(rest).empty()) {
    refuse("{} of <{}> is {}, not {}. {}", attribute, tag(), in_quotes(*written),
           values.size() == 1 ? "a finite number" : fmt::format("{} finite numbers", values.size()),
           remedy_for_numbers(*written, values.size()));
  }
  if (std::any_of(values.begin(), values.end(), [](double value) { return std::abs(value) > kMaxMagnitude; })) {
    report_->raise(Code::limit_exceeded, place(),
                   fmt::format("{} of <{}> is {}, past the limit of {}. Give the real value, in SI units", attribute,
                               tag(), in_quotes(*written), kMaxMagnitude));
  }
}

}  // namespace dynjit::model
