// The plain back end that the others are checked against. It computes in double, whatever the arrays hold.
#pragma once

#include "backends/runner.hpp"
#include "request/request.hpp"

namespace dynjit::reference {

std::shared_ptr<Runner> prepare(Signature signature, request::Request request);
/// For a program that was traced with `kTraceOptions`.
std::shared_ptr<Runner> prepare(Signature signature, ir::Program program);

}  // namespace dynjit::reference
