// The rules that tracing keeps by construction, checked for a program that came from elsewhere.
#pragma once

#include "ir/trace/function.hpp"

namespace dynjit::ir {

/// Throws unless the program, which must not have been optimised, is safe to replay. Every pass and back end starts
/// with a replay. Its callees are taken on trust. What only a run can tell is not checked: that an entry of a table is
/// written once, and before it is read. Breaking that gives unspecified numbers, but touches nothing outside the table.
void verify(const Program& program);

/// Its program, and that its rule has the right ports.
void verify(const Function& function);

}  // namespace dynjit::ir
