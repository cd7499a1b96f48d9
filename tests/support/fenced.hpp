// Memory between two pages that cannot be touched, so that a stray access crashes even if it changes nothing.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <span>
#include <stdexcept>

namespace dynjit::testing {

template <class T>
class Fenced {
 public:
  /// The values lie right before the second fence, or right after the first.
  Fenced(std::size_t count, bool at_end)
      : page_(sysconf(_SC_PAGESIZE)),
        inside_((count * sizeof(T) / page_ + 1) * page_),
        pages_(static_cast<char*>(mmap(nullptr, inside_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    if (pages_ == MAP_FAILED || mprotect(pages_ + page_, inside_, PROT_READ | PROT_WRITE) != 0)
      throw std::runtime_error("the test could not map its pages");
    values = {reinterpret_cast<T*>(pages_ + page_ + (at_end ? inside_ - count * sizeof(T) : 0)), count};
  }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced() { munmap(pages_, inside_ + 2 * page_); }

  std::span<T> values;

 private:
  std::size_t page_, inside_;
  char* pages_;
};

}  // namespace dynjit::testing
