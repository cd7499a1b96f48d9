// Checks on the status of a call to the C ABI.
#pragma once

#include "dynjit/dynjit.h"
#include "support/catch.hpp"

namespace dynjit {

inline void ok(dynjit_status status) {
  INFO(dynjit_last_error());
  REQUIRE(status == DYNJIT_OK);
}

inline void refused(dynjit_status status, dynjit_status wanted, const std::string& phrase) {
  CHECK(status == wanted);
  CHECK_THAT(dynjit_last_error(), ContainsSubstring(phrase));
}

}  // namespace dynjit
