// Device memory, with the record of who last wrote and read each word.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

namespace dynjit::emulator {

enum class Space : std::uint8_t { generic, global, constant, shared, local, parameter };

/// When an access was made, and in the low bits by which thread of its block. Zero is never.
using Stamp = std::uint64_t;
inline constexpr Stamp kTick = 2048;
inline constexpr Stamp kSeveralThreads = kTick - 1;
inline constexpr Stamp kByHost = 1;

/// What unwritten memory reads as: a NaN in either precision.
inline constexpr int kPoison = 0xff;

/// Shared, local and parameter addresses have 32 bits, and each of those spaces a window among the generic addresses.
inline constexpr std::uint64_t kWindows = std::uint64_t{0xc0} << 48;
constexpr bool has_window(Space space) { return space >= Space::shared; }
constexpr std::uint64_t window_of(Space space) {
  return has_window(space) ? kWindows + (static_cast<std::uint64_t>(space) << 32) : 0;
}

/// Zeroed memory that costs nothing until it is touched, so that a test can allocate gigabytes.
class Pages {
 public:
  Pages() = default;
  explicit Pages(std::size_t bytes);

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(pages_.get());
  }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(void* pages) const;
  };
  std::unique_ptr<void, Unmap> pages_{nullptr, Unmap{0}};
};

/// One allocation or variable. Its stamps are kept by cell: a word, until something touches part of one.
class Region {
 public:
  /// `host` is memory of the host's to stand for; the host may write that unseen.
  Region(std::string name, Space space, std::size_t capacity, void* host = nullptr);

  std::string name;
  Space space;
  std::uint64_t address = 0;  ///< Generic.
  std::uint64_t size;         ///< Of one thread's part, in local memory.
  std::uint64_t context = 0;
  bool in_module = false;

  bool is_host() const { return is_host_; }
  bool holds(std::uint64_t start, std::uint64_t bytes) const {
    return bytes <= size && start - address <= size - bytes;
  }
  std::byte* data() const { return data_; }
  Stamp* written() const { return written_.data<Stamp>(); }
  Stamp* read() const { return read_.data<Stamp>(); }
  int cell_shift() const { return cell_shift_; }

  /// Makes cells small enough for this range to be whole ones.
  void fit_cells(std::uint64_t offset, std::uint64_t bytes) {
    if (cell_shift_ != 0 && ((offset | bytes) & 3) != 0) split_cells();
  }

  void upload(std::uint64_t offset, std::span<const std::byte> bytes);
  void fill(std::uint64_t offset, std::uint64_t bytes, std::uint32_t pattern);
  void download(std::uint64_t offset, std::span<std::byte> bytes) const;
  /// What was never written stays so in the copy.
  void copy(std::uint64_t offset, const Region& source, std::uint64_t source_offset, std::uint64_t bytes);

 private:
  void split_cells();
  void mark(std::uint64_t offset, std::uint64_t bytes, Stamp stamp);
  template <class Visit>
  void for_unwritten(std::uint64_t offset, std::uint64_t bytes, const Visit& visit) const;

  std::size_t capacity_;
  bool is_host_;
  int cell_shift_ = 2;
  Pages storage_, written_, read_;
  std::byte* data_;
};

/// The global addresses of all devices. None is used twice, so a stale pointer always faults.
class AddressSpace {
 public:
  Region& add(std::unique_ptr<Region> region);
  void remove(std::uint64_t address) { regions_.erase(address); }
  void remove_all(std::uint64_t context);
  void clear() { regions_.clear(); }

  /// The region that holds an address.
  Region* find(std::uint64_t address) const;
  /// The device region that a stray address was probably meant for.
  const Region* nearest(std::uint64_t address) const;
  const std::map<std::uint64_t, std::unique_ptr<Region>>& regions() const { return regions_; }

  /// A time later than every stamp so far.
  Stamp tick() { return clock_ += kTick; }

 private:
  std::map<std::uint64_t, std::unique_ptr<Region>> regions_;
  std::uint64_t slots_used_ = 0;
  Stamp clock_ = 0;
};

}  // namespace dynjit::emulator
