#include "backends/cuda/compile/cubin.hpp"

#include <elf.h>

#include <cstring>

namespace dynjit::cuda {
namespace {

/// All zeros if it does not lie inside the file.
template <class Header>
Header header_at(std::string_view file, std::uint64_t offset) {
  Header header{};
  if (offset <= file.size() && sizeof header <= file.size() - offset)
    std::memcpy(&header, &file[offset], sizeof header);
  return header;
}

}  // namespace

std::int64_t code_bytes(std::string_view cubin) {
  const auto file = header_at<Elf64_Ehdr>(cubin, 0);
  std::int64_t bytes = 0;
  for (std::uint64_t index = 0; index < file.e_shnum; ++index) {
    const auto section = header_at<Elf64_Shdr>(cubin, file.e_shoff + index * file.e_shentsize);
    if ((section.sh_flags & SHF_EXECINSTR) != 0 && section.sh_size <= cubin.size())
      bytes += static_cast<std::int64_t>(section.sh_size);
  }
  return bytes;
}

}  // namespace dynjit::cuda
