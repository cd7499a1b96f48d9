#include "backends/cpu/x86/code_pages.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

#include "support/fail.hpp"

namespace dynjit::cpu {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kHugePage = std::size_t{2} << 20;
/// Below this capacity the code has a page or two, which are unlikely to collide.
constexpr std::size_t kSmallestForHugePage = std::size_t{128} << 10;

std::size_t round_up(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit * unit; }

void unmap(std::byte* begin, std::byte* end) {
  if (begin < end) munmap(begin, end - begin);
}

}  // namespace

/// Scattered physical pages can collide in the instruction caches, which slowed one kernel in six by 20 to 100% on
/// Zen 5. Pages that are cut from one huge page are adjacent.
CodePages::CodePages(std::size_t capacity) : size_(round_up(capacity + 1, kHugePage)) {
  void* const mapped = mmap(nullptr, size_ + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) {
    fail(Code::out_of_memory, "{} bytes of address space for machine code could not be had: {}", size_,
         std::generic_category().message(errno));
  }
  std::byte* const begin = static_cast<std::byte*>(mapped);
  start_ = begin + -reinterpret_cast<std::uintptr_t>(begin) % kHugePage;
  unmap(begin, start_);
  unmap(start_ + size_, begin + size_ + kHugePage);
  madvise(start_, size_, capacity < kSmallestForHugePage ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);  // Only advice.
}

CodePages::~CodePages() { unmap(start_, start_ + size_); }

void CodePages::seal(std::size_t used) {
  const std::size_t kept = round_up(used, kPage);
  unmap(start_ + kept, start_ + size_);
  size_ = kept;
  if (mprotect(start_, size_, PROT_READ | PROT_EXEC) != 0) {
    fail(Code::unavailable, "this system forbids generated machine code ({}); choose the reference executor",
         std::generic_category().message(errno));
  }
}

}  // namespace dynjit::cpu
