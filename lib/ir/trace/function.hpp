// The unit of compilation and of calls.
#pragma once

#include <functional>
#include <mutex>

#include "ir/trace/program.hpp"
#include "support/hash.hpp"

namespace dynjit::ir {

/// An immutable program with a known signature and identity. The program itself is made when it is first needed, so
/// calling or differentiating a function costs nothing, and neither does finding its kernel in the cache.
class Function {
 public:
  /// `hash` must change with anything that changes what `make` gives.
  Function(std::vector<Port> input_ports, std::vector<Port> output_ports, Hash hash, std::function<Program()> make,
           std::shared_ptr<const Function> vjp_rule = nullptr);
  /// Its identity is a hash of the program's structure.
  explicit Function(Program program, std::shared_ptr<const Function> vjp_rule = nullptr);

  /// Safe to call from any thread.
  const Program& program() const;

  const std::vector<Port> inputs;
  const std::vector<Port> outputs;
  const Hash identity;
  /// If set, its reverse derivative: from the inputs, the outputs and their cotangents to the inputs' cotangents.
  const std::shared_ptr<const Function> rule;

 private:
  std::function<Program()> make_;
  mutable std::mutex making_;
  mutable std::optional<Program> program_;
};

using FunctionPtr = std::shared_ptr<const Function>;

}  // namespace dynjit::ir
