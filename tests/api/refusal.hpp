#pragma once

#include "algorithms/robots.hpp"
#include "backends/cuda/emulated_gpu.hpp"

/// The statement must throw an Error of this code, whose message holds the text.
#define CHECK_REFUSED(code, text, ...) \
  CHECK_THAT(::dynjit::testing::message_of(::dynjit::Code::code, [&] { __VA_ARGS__; }), ContainsSubstring(text))
