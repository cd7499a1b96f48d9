// Reading the ELF file that NVRTC gives.
#pragma once

#include <cstdint>
#include <string_view>

namespace dynjit::cuda {

/// Of the machine code: the kernel and all that it calls. Sections that lie outside the file are not counted.
std::int64_t code_bytes(std::string_view cubin);

}  // namespace dynjit::cuda
