// What a kernel is and which arrays it takes, known without tracing it.
#pragma once

#include <algorithm>

#include "dynjit/arrays.hpp"
#include "dynjit/options.hpp"
#include "support/fail.hpp"
#include "support/hash.hpp"
#include "support/names.hpp"

namespace dynjit {

/// The `algorithm` of every function of the user's.
inline constexpr std::string_view kFunctionAlgorithm = "function";

struct Signature {
  std::string robot;      ///< The user's text: for messages and cache descriptions only. A function has none.
  std::string algorithm;  ///< From the registry, such as "mass_matrix+bias_torque", or `kFunctionAlgorithm`.
  Dtype dtype = Dtype::f32;
  std::vector<ArrayInfo> inputs;
  std::vector<ArrayInfo> outputs;
  Hash identity;                             ///< Of all that decides the results, and of none of the user's names.
  std::string title = {};                    ///< The user's name for a function: for messages only.
  std::vector<std::string> size_names = {};  ///< For messages only. A kernel with just a time axis needs none.

  std::size_t value_bytes() const { return dtype == Dtype::f32 ? sizeof(float) : sizeof(double); }

  /// What messages call the kernel.
  const std::string& name() const { return title.empty() ? algorithm : title; }
  /// The name of the robot, or else of the function.
  const std::string& owner() const { return robot.empty() ? title : robot; }
  /// Such as "step of 'go2'", or "function 'cost'".
  std::string subject() const {
    return fmt::format("{}{} {}", algorithm, title.empty() ? " of" : "", in_quotes(owner()));
  }

  /// How many of `Sizes::named` count.
  int size_count() const {
    int count = static_cast<int>(size_names.size());
    for (const auto* arrays : {&inputs, &outputs}) {
      for (const ArrayInfo& array : *arrays) {
        if (array.per_step()) count = std::max(count, index_of_size(array.shape[0]) + 1);
      }
    }
    return count;
  }

  std::string size_name(int index) const {
    return index < std::ssize(size_names) ? size_names[index] : index == 0 ? "steps" : fmt::format("size_{}", index);
  }

  /// Such as "a batch of 8 and 4 steps", or "a batch of 8, T = 4, N = 2".
  std::string describe(const Sizes& sizes) const {
    if (size_names.empty() && size_count() <= 1)
      return fmt::format("a batch of {} and {} steps", sizes.batch, sizes.named[0]);
    std::string text = fmt::format("a batch of {}", sizes.batch);
    for (int k = 0; k < size_count(); ++k) text += fmt::format(", {} = {}", size_name(k), sizes.named[k]);
    return text;
  }

  bool has_reduction() const {
    return std::ranges::any_of(outputs, [](const ArrayInfo& output) { return output.reduction != Reduction::none; });
  }

  /// Without the user's text, for generated code and for records that are compared: a function's arrays are called
  /// `input_0`, `output_0` and so on. So functions that differ only in their names share their kernels.
  Signature numbered() const {
    Signature plain{"", algorithm, dtype, inputs, outputs, identity};
    for (int k = 0; k < std::ssize(size_names); ++k) plain.size_names.push_back(plain.size_name(k));
    if (algorithm != kFunctionAlgorithm) return plain;
    for (std::size_t k = 0; k < inputs.size(); ++k) plain.inputs[k].name = fmt::format("input_{}", k);
    for (std::size_t k = 0; k < outputs.size(); ++k) plain.outputs[k].name = fmt::format("output_{}", k);
    return plain;
  }
};

}  // namespace dynjit
