// Each test program defines these for its kind of GPU.
#pragma once

namespace dynjit::testing {

/// Ends the program as skipped if there is no GPU.
void require_gpu();

/// Fails the test if the driver has seen a race, a stray access, an uninitialised read or a misuse of its API.
void check_no_findings();

}  // namespace dynjit::testing
