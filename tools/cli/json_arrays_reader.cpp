#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <unordered_set>

#include "json_arrays.hpp"
#include "messages.hpp"

namespace dynjit::cli {
namespace {

/// JSON has no non-finite numbers. Each of Python's words for one becomes a string of the same length, so that
/// the parser accepts it and still reports the right columns.
struct NonFinite {
  std::string_view word;
  std::string_view stand_in;
  double value;
};
constexpr std::array<NonFinite, 3> kNonFinite = {{
    {"NaN", "\x7F", std::numeric_limits<double>::quiet_NaN()},
    {"Infinity", "\x7F+inf\x7F", std::numeric_limits<double>::infinity()},
    {"-Infinity", "\x7F\x7F-inf\x7F", -std::numeric_limits<double>::infinity()},
}};

void disguise_non_finite(std::string& text) {
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') in_string = !in_string;
    if (in_string && text[i] == '\\') ++i;
    if (in_string || (text[i] != 'N' && text[i] != 'I' && text[i] != '-')) continue;
    for (const auto& [word, stand_in, value] : kNonFinite) {
      if (!std::string_view(text).substr(i).starts_with(word)) continue;
      text.replace(i, word.size(), fmt::format("\"{}\"", stand_in));
      i += word.size() - 1;
      break;
    }
  }
}

/// Names a common slip that stopped the parser at the last character of `read`, or is empty.
std::string_view likely_slip(std::string_view read) {
  if (read.empty()) return {};
  const char last = read.back();
  const std::size_t before = read.substr(0, read.size() - 1).find_last_not_of(" \t\r\n");
  if (last == '`') return "remove the Markdown fence around it";
  if (last == '/' || last == '#') return "JSON has no comments; remove this one";
  if (last == '\'') return "JSON needs double quotes; in Python, write it with json.dump";
  const bool follows_comma = before != std::string_view::npos && read[before] == ',';
  return (last == ']' || last == '}') && follows_comma ? "remove the trailing comma before this bracket" : "";
}

/// Takes the parser's events, so that no tree of half a million nodes is built.
class ArrayCollector final : public nlohmann::json_sax<nlohmann::json> {
 public:
  ArrayCollector(std::string_view text, std::string label, Dtype dtype)
      : text_(text), label_(std::move(label)), dtype_(dtype) {}

  std::vector<JsonArray> arrays;

  bool start_object(std::size_t /*size*/) override {
    if (in_document_) refuse_value("an object");
    in_document_ = true;
    return true;
  }
  bool end_object() override {
    in_document_ = false;
    return true;
  }

  bool key(string_t& name) override {
    if (!names_.insert(name).second) {
      fail(Code::invalid_argument, "{}: the key {} appears twice; keep one", label_, in_quotes(name));
    }
    arrays.push_back({.name = name});
    rank_.reset();
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    constexpr std::size_t kDeepest = 16;
    if (!in_document_) refuse_value("a list");
    if (open_.size() == kDeepest) {
      fail(Code::invalid_argument, "{}: {} is nested over {} lists deep", label_, in_quotes(array().name), kDeepest);
    }
    if (rank_ && open_.size() >= *rank_) blame("is ragged: {} is a list, where a number is expected", place());
    open_.push_back(0);
    if (array().shape.size() < open_.size()) array().shape.push_back(kUnknownExtent);
    return true;
  }

  bool end_array() override {
    const std::int64_t length = open_.back();
    open_.pop_back();
    std::int64_t& extent = array().shape[open_.size()];
    if (extent == kUnknownExtent) extent = length;
    if (extent != length) blame("is ragged: {} has {} entries, and those before it have {}", place(), length, extent);
    return advance();
  }

  bool number_integer(number_integer_t value) override { return whole_number(value); }
  bool number_unsigned(number_unsigned_t value) override { return whole_number(value); }
  bool number_float(number_float_t value, const string_t& digits) override {
    if (dtype_ == Dtype::f64) return number(value);
    const float rounded = std::strtof(digits.c_str(), nullptr);  // Going through double would round twice.
    if (std::isinf(rounded) && in_document_) {
      blame("overflows f32: {} is {}, which needs --dtype f64", place(), in_quotes(digits));
    }
    return number(rounded);
  }

  bool string(string_t& text) override {
    for (const NonFinite& special : kNonFinite) {
      if (text == special.stand_in) return number(special.value);
    }
    return not_a_number("the string " + in_quotes(text));
  }
  bool null() override { return not_a_number("null"); }
  bool boolean(bool value) override { return not_a_number(value ? "true" : "false"); }
  bool binary(binary_t& /*bytes*/) override { return not_a_number("binary data"); }

  bool parse_error(std::size_t offset, const std::string& token, const nlohmann::json::exception& error) override {
    constexpr int kNumberOverflow = 406;
    const bool in_array = in_document_ && !arrays.empty();
    if (error.id == kNumberOverflow && in_array) {
      fail(Code::invalid_argument, "{}: {} is {}, which overflows {}", label_, place(), in_quotes(token),
           name_of(dtype_));
    }
    // The parser's text is "[id] parse error at line L, column C: cause; last read: '...'; expected ...".
    std::string cause = error.what();
    cause.erase(0, cause.find("] ") + 2);
    const std::string last_read = "; last read: '" + token + "'";
    if (const std::size_t at = cause.find(last_read); at != std::string::npos) cause.erase(at, last_read.size());
    if (const std::string_view slip = likely_slip(text_.substr(0, offset)); !slip.empty()) {
      cause.erase(cause.find(": ") + 2).append(slip);
    }
    fail(Code::invalid_argument, "{} is not valid JSON{}: {}. It should look like {}", label_,
         in_array && !open_.empty() ? " near " + place() : "", cause, kExample);
  }

 private:
  static constexpr std::int64_t kUnknownExtent = -1;
  static constexpr std::string_view kExample = R"({"q": [[0.1, 0.2], [0.3, 0.4]], "v": ...})";

  JsonArray& array() { return arrays.back(); }

  /// The value being read, such as 'q'[3][1].
  std::string place() {
    std::string text = in_quotes(array().name);
    for (const std::int64_t index : open_) text += fmt::format("[{}]", index);
    return text;
  }

  /// Keeps the first fault, which is reported once the wanted shape is known.
  template <class... Args>
  void blame(fmt::format_string<Args...> format, Args&&... args) {
    if (array().fault.empty()) array().fault = fmt::format(format, std::forward<Args>(args)...);
  }

  [[noreturn]] void refuse_value(std::string_view what) {
    if (!in_document_) {
      fail(Code::invalid_argument, "{} holds {}, not an object of named arrays such as {}", label_, what, kExample);
    }
    fail(Code::invalid_argument, "{}: {} is {}, not a number or a list of numbers", label_, place(), what);
  }

  bool advance() {
    if (!open_.empty()) ++open_.back();
    return true;
  }

  template <class Integer>
  bool whole_number(Integer value) {
    return number(dtype_ == Dtype::f32 ? static_cast<float>(value) : static_cast<double>(value));
  }

  bool number(double value) {
    if (!in_document_) refuse_value("a number");
    if (!rank_) rank_ = open_.size();
    if (open_.size() != array().shape.size()) blame("is ragged: {} is a number, where a list is expected", place());
    array().values.push_back(value);
    return advance();
  }

  bool not_a_number(const std::string& what) {
    if (!in_document_) refuse_value(what);
    blame("is not all numbers: {} is {}", place(), what);
    return advance();
  }

  std::string_view text_;
  std::string label_;
  Dtype dtype_;
  bool in_document_ = false;
  std::unordered_set<std::string> names_;
  std::vector<std::int64_t> open_;   ///< The entries so far in each list that is open.
  std::optional<std::size_t> rank_;  ///< The depth of the current array's first number.
};

}  // namespace

std::vector<JsonArray> parse_json_arrays(std::string text, const std::string& label, Dtype dtype) {
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) {
    fail(Code::invalid_argument, "{} is empty; it should hold a JSON object with one array for each input", label);
  }
  // The parser would take a zero byte for the end, and drop what follows.
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    fail(Code::invalid_argument, "{} is not JSON text: byte {} is zero", label, zero);
  }
  disguise_non_finite(text);
  ArrayCollector collector(text, label, dtype);
  nlohmann::json::sax_parse(text, &collector);
  return std::move(collector.arrays);
}

}  // namespace dynjit::cli
