#include "emulator/ptx/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace dynjit::emulator {
namespace {

// Each device region starts in the middle of a slot of its own, above every address that the host can use.
constexpr std::uint64_t kFirstSlot = std::uint64_t{1} << 57;
constexpr std::uint64_t kSlotBytes = std::uint64_t{1} << 40;

std::size_t words_in(std::size_t bytes) { return (bytes + 3) / 4; }

}  // namespace

Pages::Pages(std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  pages_ = {pages, Unmap{bytes}};
}

void Pages::Unmap::operator()(void* pages) const { munmap(pages, bytes); }

Region::Region(std::string name, Space space, std::size_t capacity, void* host)
    : name(std::move(name)),
      space(space),
      size(capacity),
      capacity_(capacity),
      is_host_(host != nullptr),
      storage_(is_host_ ? Pages() : Pages(capacity)),
      written_(words_in(capacity) * sizeof(Stamp)),
      read_(words_in(capacity) * sizeof(Stamp)),
      data_(is_host_ ? static_cast<std::byte*>(host) : storage_.data()) {}

void Region::split_cells() {
  for (Pages* stamps : {&written_, &read_}) {
    Pages by_byte(4 * words_in(capacity_) * sizeof(Stamp));
    for (std::size_t word = 0; word < words_in(capacity_); ++word) {
      if (const Stamp stamp = stamps->data<Stamp>()[word]) std::fill_n(by_byte.data<Stamp>() + 4 * word, 4, stamp);
    }
    *stamps = std::move(by_byte);
  }
  cell_shift_ = 0;
}

void Region::mark(std::uint64_t offset, std::uint64_t bytes, Stamp stamp) {
  fit_cells(offset, bytes);
  std::fill_n(written() + (offset >> cell_shift_), bytes >> cell_shift_, stamp);
}

/// Visits the unwritten parts of a range, as (start within the range, length).
template <class Visit>
void Region::for_unwritten(std::uint64_t offset, std::uint64_t bytes, const Visit& visit) const {
  if (is_host_) return;
  for (std::uint64_t cell = offset >> cell_shift_; cell << cell_shift_ < offset + bytes; ++cell) {
    if (written()[cell] != 0) continue;
    const std::uint64_t start = std::max(offset, cell << cell_shift_);
    visit(start - offset, std::min(offset + bytes, (cell + 1) << cell_shift_) - start);
  }
}

void Region::upload(std::uint64_t offset, std::span<const std::byte> bytes) {
  std::copy(bytes.begin(), bytes.end(), data_ + offset);
  mark(offset, bytes.size(), kByHost);
}

void Region::fill(std::uint64_t offset, std::uint64_t bytes, std::uint32_t pattern) {
  for (std::uint64_t i = 0; i < bytes; ++i) data_[offset + i] = static_cast<std::byte>(pattern >> (8 * (i % 4)));
  mark(offset, bytes, kByHost);
}

void Region::download(std::uint64_t offset, std::span<std::byte> bytes) const {
  std::copy_n(data_ + offset, bytes.size(), bytes.begin());
  for_unwritten(offset, bytes.size(),
                [&](std::uint64_t start, std::uint64_t length) { std::memset(&bytes[start], kPoison, length); });
}

void Region::copy(std::uint64_t offset, const Region& source, std::uint64_t source_offset, std::uint64_t bytes) {
  source.download(source_offset, {data_ + offset, bytes});
  mark(offset, bytes, kByHost);
  source.for_unwritten(source_offset, bytes,
                       [&](std::uint64_t start, std::uint64_t length) { mark(offset + start, length, 0); });
}

Region& AddressSpace::add(std::unique_ptr<Region> region) {
  region->address = region->is_host() ? reinterpret_cast<std::uint64_t>(region->data())
                                      : kFirstSlot + slots_used_++ * kSlotBytes + kSlotBytes / 2;
  const std::uint64_t address = region->address;
  return *(regions_[address] = std::move(region));
}

void AddressSpace::remove_all(std::uint64_t context) {
  std::erase_if(regions_, [&](const auto& entry) { return entry.second->context == context; });
}

Region* AddressSpace::find(std::uint64_t address) const {
  const auto after = regions_.upper_bound(address);
  if (after == regions_.begin()) return nullptr;
  Region* region = std::prev(after)->second.get();
  return region->holds(address, 1) ? region : nullptr;
}

const Region* AddressSpace::nearest(std::uint64_t address) const {
  const Region* region = find(address);
  return region != nullptr ? region : find(address / kSlotBytes * kSlotBytes + kSlotBytes / 2);
}

}  // namespace dynjit::emulator
