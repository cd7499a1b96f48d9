// Helpers for the loader's tests.
#pragma once

#include <fstream>
#include <sstream>

#include "model/draw.hpp"
#include "model/load.hpp"
#include "model/urdf/load.hpp"
#include "support/catch.hpp"
#include "support/tree_invariants.hpp"

namespace dynjit::testing {

inline std::string source_file(const std::string& path) {
  const std::ifstream file(DYNJIT_SOURCE_DIR "/" + path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  return (std::ostringstream() << file.rdbuf()).str();
}

inline std::string case_text(const std::string& file) { return source_file("tests/model/cases/" + file); }

/// Replaces every occurrence, of which there must be one.
inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  std::size_t at = text.find(from);
  if (at == std::string::npos) throw std::logic_error("the text has no " + from);
  for (; at != std::string::npos; at = text.find(from, at + to.size())) text.replace(at, from.size(), to);
  return text;
}

inline model::Tree tree_of(const std::string& urdf, const ModelOptions& options = {}) {
  model::Tree tree = model::load_urdf_text(urdf, "robot.urdf", options);
  check_invariants(tree);
  return tree;
}

/// The message of a load that must fail with `code`.
inline std::string refusal_of(const std::string& urdf, Code code = Code::invalid_model,
                              const ModelOptions& options = {}) {
  try {
    model::load_urdf_text(urdf, "robot.urdf", options);
  } catch (const Error& error) {
    INFO(error.what());
    CHECK(error.code() == code);
    return error.what();
  }
  throw std::logic_error("the load was not refused");
}

template <class Numbers>
double largest_difference(const Numbers& a, const Numbers& b) {
  double largest = a.size() == b.size() ? 0 : HUGE_VAL;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) largest = std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

}  // namespace dynjit::testing
