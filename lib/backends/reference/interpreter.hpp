#pragma once

#include "ir/passes/liveness.hpp"

namespace dynjit::reference {

/// Unrolls every parallel loop, as the interpreter needs.
inline constexpr ir::TraceOptions kTraceOptions{.unroll_limit = ir::Graph::kMaxNodes};

/// Runs a program that has no calls or parallel loops and is not optimised, one sample at a time and node by node.
/// Its loops and branches are plain ones.
class Interpreter {
 public:
  using Arrays = std::vector<std::vector<double>>;

  explicit Interpreter(ir::Program program);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter() = default;

  /// From one sample's inputs to its outputs.
  Arrays operator()(const Arrays& inputs, const Sizes& sizes) const;

 private:
  class Sample;
  ir::Program program_;
  std::vector<std::vector<ir::NodeId>> nodes_;     ///< By region, the live ones.
  std::vector<std::vector<ir::TableId>> scratch_;  ///< By region, the live tables that it is home to.
};

}  // namespace dynjit::reference
