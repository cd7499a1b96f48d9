#pragma once

#include "ir/passes/liveness.hpp"

namespace dynjit::ir {

/// What depends on some of a program's inputs. Arithmetic would find that out by folding zeros, but a loop has to know
/// which of its state needs a derivative before its body is traced.
class Activity {
 public:
  Activity(const Program& program, const Liveness& live, const std::vector<int>& inputs);

  bool operator[](NodeId node) const { return nodes_[node]; }
  bool any(std::span<const Value> values) const;
  bool table(TableId id) const { return id != kNoTable && tables_[id]; }

 private:
  bool depends(const Node& node) const;
  bool depends(const Action& action) const;

  const Graph& graph_;
  std::vector<bool> inputs_, nodes_, tables_;
};

}  // namespace dynjit::ir
