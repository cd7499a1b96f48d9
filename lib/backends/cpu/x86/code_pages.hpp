// Memory for generated code: writable until it is sealed, and executable only after.
#pragma once

#include <cstddef>
#include <span>

namespace dynjit::cpu {

class CodePages {
 public:
  /// Only the pages that are written take memory, so `capacity` can be generous.
  explicit CodePages(std::size_t capacity);
  CodePages(const CodePages&) = delete;
  CodePages& operator=(const CodePages&) = delete;
  ~CodePages();

  std::span<std::byte> bytes() const { return {start_, size_}; }
  /// Gives back all but the first `used` bytes, and makes those executable.
  void seal(std::size_t used);

 private:
  std::byte* start_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace dynjit::cpu
