// Batched robot dynamics, compiled at run time for the GPU or the CPU's vector units.
#pragma once

#include "dynjit/error.hpp"
#include "dynjit/interrupt.hpp"
#include "dynjit/kernel.hpp"
#include "dynjit/logging.hpp"
#include "dynjit/model.hpp"
#include "dynjit/options.hpp"
#include "dynjit/registry.hpp"
#include "dynjit/text.hpp"
