#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "json_arrays.hpp"
#include "terminal.hpp"

namespace dynjit::cli {
namespace {

class ArrayPrinter {
 public:
  explicit ArrayPrinter(const HostArray& array) : array_(array) {}

  void print() {
    add_axis(0);
    write_result(text_);
  }

 private:
  void add_axis(std::size_t axis) {
    constexpr std::size_t kBlock = 1 << 16;
    if (text_.size() > kBlock) write_result(std::exchange(text_, {}));
    if (axis == array_.shape().size()) return add_number(array_[next_++]);

    const bool sample_per_line = axis == 0 && !array_.shared() && array_.shape().size() > 1 && array_.shape()[0] > 0;
    text_ += sample_per_line ? "[\n    " : "[";
    for (std::int64_t i = 0; i < array_.shape()[axis]; ++i) {
      if (i > 0) text_ += sample_per_line ? ",\n    " : ", ";
      add_axis(axis + 1);
    }
    text_ += sample_per_line ? "\n  ]" : "]";
  }

  void add_number(double value) {
    if (!std::isfinite(value)) {
      text_ += std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
      return;
    }
    std::array<char, 32> buffer;
    char* const first = buffer.data();
    char* const last = first + buffer.size();
    const auto written = array_.dtype() == Dtype::f32 ? std::to_chars(first, last, static_cast<float>(value))
                                                      : std::to_chars(first, last, value);
    const std::string_view digits(first, static_cast<std::size_t>(written.ptr - first));
    text_ += digits;
    // Readers take "-0" for an integer and lose its sign.
    if (digits.find_first_of(".e") == std::string_view::npos) text_ += ".0";
  }

  const HostArray& array_;
  std::size_t next_ = 0;
  std::string text_;
};

}  // namespace

void print_json_arrays(std::span<const HostArray* const> arrays) {
  write_result("{");
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const std::string key = JsonValue(arrays[i]->name()).dump(-1, ' ', true, JsonValue::error_handler_t::replace);
    write_result(fmt::format("{}\n  {}: ", i == 0 ? "" : ",", key));
    ArrayPrinter(*arrays[i]).print();
  }
  write_result("\n}\n");
}

}  // namespace dynjit::cli
