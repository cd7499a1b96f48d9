// Loads and stores, with their detectors and counters.
#include <algorithm>
#include <bit>
#include <cstring>

#include "emulator/ptx/execution.hpp"

namespace dynjit::emulator {
namespace {

using Addresses = std::array<std::uint64_t, kLanes>;

constexpr std::uint64_t kSectorBytes = 32;
constexpr int kBankRowBytes = 128;

/// Which earlier accesses to a region are not ordered before the running warp's. It is free of branches so that
/// loops over cells vectorise.
class Ordering {
 public:
  Ordering(const Times& times, const Region& region) : times_(times), written_since_(region.is_host() ? 0 : kByHost) {
    if (has_window(region.space)) times_.launch = written_since_ = times.block;  // A block starts with none.
  }

  bool is_unwritten(Stamp written) const { return written < written_since_; }
  bool by_other_block(Stamp stamp) const { return stamp - times_.launch < times_.block - times_.launch; }
  bool by_other_warp(Stamp stamp) const {
    return either(by_other_block(stamp), stamp - times_.interval < times_.warp - times_.interval);
  }
  bool by_other_lane(Stamp stamp, Stamp own) const { return both(stamp >= times_.now, stamp != own); }
  bool races(Stamp stamp, Stamp own) const { return either(by_other_warp(stamp), by_other_lane(stamp, own)); }

  template <bool kStore>
  bool forbids(Stamp written, Stamp read, Stamp own) const {
    return either(races(written, own), kStore ? races(read, own) : is_unwritten(written));
  }

  /// Of two readers, keeps the one that more writers would race with.
  Stamp after_reading(Stamp read, Stamp own) const {
    const Stamp in_warp = by_other_lane(read, own) ? times_.now + kSeveralThreads : own;
    return by_other_warp(read) ? read : in_warp;
  }

 private:
  static bool either(bool a, bool b) { return (static_cast<int>(a) | static_cast<int>(b)) != 0; }
  static bool both(bool a, bool b) { return (static_cast<int>(a) & static_cast<int>(b)) != 0; }

  Times times_;
  Stamp written_since_;
};

/// One load or store by one warp.
struct Access {
  Execution& execution;
  const Instruction& instruction;
  bool is_store;
  int bytes;  ///< Of one lane.

  Stamp stamp(int lane) const { return execution.times.now + execution.first_thread + lane; }

  std::string describe(int lane, std::uint64_t address, const Region* region) const {
    return fmt::format(
        "thread {} {} {} bytes at {}", execution.first_thread + lane, is_store ? "writes" : "reads", bytes,
        region == nullptr
            ? fmt::format("{:#x}", address)
            : fmt::format("offset {} of {} ({} bytes)", static_cast<std::int64_t>(address - region->address),
                          region->name, region->size));
  }

  /// The region that the address is in or near.
  [[gnu::always_inline]] Region* look_up(std::uint64_t address) const {
    if (address >> 48 == kWindows >> 48) {
      if (address >> 32 == window_of(Space::parameter) >> 32) return execution.parameters;
      const std::size_t index = static_cast<std::uint32_t>(address) / kVariableSpan;
      return index < execution.program->scratch.size() ? execution.program->scratch[index].get() : nullptr;
    }
    Region*& recent = execution.recent[(address >> 40) % execution.recent.size()];
    if (recent == nullptr || !recent->holds(address, 1)) recent = execution.memory->find(address);
    return recent;
  }

  bool may_use(const Region& region) const {
    return (instruction.space == Space::generic || instruction.space == region.space) &&
           (!is_store || (region.space != Space::constant && region.space != Space::parameter)) &&
           (has_window(region.space) || region.is_host() || region.context == execution.context);
  }

  [[noreturn, gnu::cold]] void stray(int lane, std::uint64_t address, const Region* region) const {
    const char* why = "out of bounds";
    if (region == nullptr) region = execution.memory->nearest(address);
    if (region == nullptr) {
      why = "which is not device memory, or was freed";
    } else if (!may_use(*region)) {
      why = "which is read-only, or in another state space or context";
    }
    refuse(Fault::out_of_bounds, CUDA_ERROR_ILLEGAL_ADDRESS, "{}, {}", describe(lane, address, region), why);
  }

  [[noreturn, gnu::cold]] void misaligned(int lane, std::uint64_t address, const Region& region) const {
    refuse(Fault::misaligned, CUDA_ERROR_MISALIGNED_ADDRESS, "{}, misaligned", describe(lane, address, &region));
  }

  [[noreturn, gnu::cold]] void forbidden(int lane, std::uint64_t address, const Region& region,
                                         std::uint64_t cell) const {
    const Ordering ordering(execution.times, region);
    const std::string what = describe(lane, address, &region);
    const bool with_writer = ordering.races(region.written()[cell], stamp(lane));
    if (!with_writer && !is_store) {
      refuse(Fault::uninitialised_read, CUDA_ERROR_LAUNCH_FAILED, "{}, which nothing has written", what);
    }
    const Stamp other = with_writer ? region.written()[cell] : region.read()[cell];
    refuse(Fault::race, CUDA_ERROR_LAUNCH_FAILED, "{}, which {} {} {}", what,
           other % kTick == kSeveralThreads ? "several threads" : fmt::format("thread {}", other % kTick),
           with_writer ? "wrote" : "read",
           ordering.by_other_block(other) ? "in another block" : "with no barrier between");
  }

  [[gnu::always_inline]] Region& region_at(int lane, std::uint64_t address) const {
    Region* region = look_up(address);
    if (region == nullptr || !may_use(*region) || !region->holds(address, 1)) stray(lane, address, region);
    return *region;
  }

  /// Nothing can write these during the launch, and all their bytes have values.
  bool is_immutable(const Region& region) const {
    return region.space == Space::constant || region.space == Space::parameter ||
           (region.in_module && instruction.read_only);
  }

  /// Shared accesses are served in groups of lanes that ask for one row of banks at most.
  int group_lanes() const { return kBankRowBytes / std::max(bytes, 4); }

  int groups_in(Mask mask) const {
    int groups = 0;
    for (std::uint64_t rest = mask; rest != 0; rest >>= group_lanes()) groups += (rest << (64 - group_lanes())) != 0;
    return groups;
  }

  int bank_passes(const Addresses& addresses, Mask mask) const {
    const int unit_shift = std::countr_zero(static_cast<unsigned>(std::max(bytes, 4)));
    const int lanes = group_lanes();
    int passes = 0;
    for (int first = 0; first < kLanes; first += lanes) {
      std::array<std::uint8_t, kLanes> depth{};
      std::array<std::array<std::uint32_t, kLanes>, kLanes> units;  // The distinct ones asked of each bank.
      int deepest = 0;
      for (Mask rest = mask & (kAllLanes >> (kLanes - lanes) << first); rest != 0; rest &= rest - 1) {
        const std::uint32_t unit = static_cast<std::uint32_t>(addresses[std::countr_zero(rest)]) >> unit_shift;
        const std::uint32_t bank = unit & (lanes - 1);
        int known = 0;
        while (known < depth[bank] && units[known][bank] != unit) ++known;
        if (known < depth[bank]) continue;
        units[known][bank] = unit;
        deepest = std::max<int>(deepest, ++depth[bank]);
      }
      passes += deepest;
    }
    return passes;
  }

  void count_shared(Mask mask, int passes) const {
    ++execution.counters.shared_accesses;
    execution.counters.shared_passes += passes;
    execution.counters.shared_ideal_passes += groups_in(mask);
  }

  void count_global(const Region& region, std::int64_t sectors) const {
    (is_store ? execution.counters.global_store_sectors : execution.counters.global_load_sectors) += sectors;
    if (is_store) return;
    if (region.in_module) execution.counters.table_sectors += sectors;
    execution.in_flight->start_load(execution, instruction);
  }

  /// For lanes that cover a range without gaps.
  void count_range(const Region& region, Mask mask, std::uint64_t start, std::uint64_t length) const {
    if (region.space == Space::shared) count_shared(mask, groups_in(mask));
    if (region.space == Space::global) {
      count_global(region, (start + length - 1) / kSectorBytes - start / kSectorBytes + 1);
    }
  }
};

template <class T>
Lane<T> extended(T value) {
  return static_cast<Lane<T>>(value);  // NOLINT(bugprone-signed-char-misuse): ld.s8 extends the sign.
}

int distinct_sectors(const Addresses& addresses, Mask mask) {
  Addresses seen;
  std::uint64_t highest = 0;
  int count = 0;
  for (; mask != 0; mask &= mask - 1) {
    const std::uint64_t sector = addresses[std::countr_zero(mask)] / kSectorBytes;
    int known = sector > highest ? 0 : count;
    while (known > 0 && seen[known - 1] != sector) --known;
    if (known == 0) seen[count++] = sector;
    highest = std::max(highest, sector);
  }
  return count;
}

/// Moves the values of lanes whose addresses are all in or near one region, with every check.
template <class T, bool kStore>
void move_lanes(const Access& access, Region& region, const Addresses& addresses, Mask mask) {
  const Instruction& instruction = access.instruction;
  const bool tracked = !access.is_immutable(region);
  if (tracked) region.fit_cells(0, sizeof(T));
  const Ordering ordering(access.execution.times, region);
  const int shift = region.cell_shift();
  const std::uint64_t start = region.address, size = region.size, misalignment = access.bytes - 1;
  const std::uint64_t thread_stride = region.space == Space::local ? (size + 3) / 4 * 4 : 0;
  const std::uint64_t first_thread = access.execution.first_thread;
  const Stamp first_stamp = access.stamp(0);
  Stamp* const written = region.written();
  Stamp* const read = region.read();
  std::byte* const data = region.data();

  for (int element = 0; element < instruction.elements; ++element) {
    if ((instruction.unused >> element & 1) != 0) continue;
    Lane<T>* const row = access.execution.row<Lane<T>>(instruction.operands[element]);
    for (Mask rest = mask; rest != 0; rest &= rest - 1) {
      const int lane = std::countr_zero(rest);
      const std::uint64_t address = addresses[lane];
      std::uint64_t offset = address - start + element * sizeof(T);
      if (offset >= size || size - offset < sizeof(T)) access.stray(lane, address, &region);
      if ((address & misalignment) != 0) access.misaligned(lane, address, region);
      offset += (first_thread + lane) * thread_stride;
      if (tracked) {
        const Stamp own = first_stamp + lane;
        for (std::uint64_t cell = offset >> shift; cell < (offset + sizeof(T)) >> shift; ++cell) {
          if (ordering.forbids<kStore>(written[cell], read[cell], own)) access.forbidden(lane, address, region, cell);
          (kStore ? written : read)[cell] = kStore ? own : ordering.after_reading(read[cell], own);
        }
      }
      T& value = *reinterpret_cast<T*>(data + offset);
      if constexpr (kStore) {
        value = static_cast<T>(row[lane]);
      } else {
        row[lane] = extended(value);
      }
    }
  }
}

template <class T, bool kStore>
[[gnu::noinline]] void move_scattered(const Access& access, const Addresses& addresses, Mask mask) {
  Mask shared = 0;
  bool local = false;
  while (mask != 0) {
    const int first = std::countr_zero(mask);
    Region& region = access.region_at(first, addresses[first]);
    Mask inside = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      inside |= addresses[lane] - region.address < region.size ? kLaneBit[lane] : 0;
    }
    inside &= mask;
    mask &= ~inside;
    move_lanes<T, kStore>(access, region, addresses, inside);
    if (region.space == Space::global) access.count_global(region, distinct_sectors(addresses, inside));
    if (region.space == Space::shared) shared |= inside;
    local |= region.space == Space::local;
  }
  if (shared != 0) access.count_shared(shared, access.bank_passes(addresses, shared));
  access.execution.counters.local_accesses += local;
}

/// Neighbouring lanes at neighbouring addresses. Returns false, having done nothing, unless all is plainly well.
template <class T, bool kStore>
[[gnu::always_inline]] inline bool move_run(const Access& access, Region& region, std::uint64_t address, int first,
                                            int lanes) {
  constexpr int kCells = sizeof(T) / 4;
  if (!region.holds(address, lanes * sizeof(T)) || address % sizeof(T) != 0) return false;
  const std::uint64_t offset = address - region.address;
  if (!access.is_immutable(region)) {
    if (kCells == 0 || region.cell_shift() != 2) return false;
    const Ordering ordering(access.execution.times, region);
    Stamp* const written = region.written() + offset / 4;
    Stamp* const read = region.read() + offset / 4;
    const Stamp first_stamp = access.stamp(first);
    const auto own = [=](Stamp cell) { return first_stamp + (kCells == 2 ? cell >> 1 : cell); };
    const Stamp cells = static_cast<Stamp>(lanes) * kCells;
    Stamp forbidden = 0;
    for (Stamp cell = 0; cell < cells; ++cell) {
      forbidden |= static_cast<Stamp>(ordering.forbids<kStore>(written[cell], read[cell], own(cell)));
    }
    if (forbidden != 0) return false;
#pragma omp simd
    for (Stamp cell = 0; cell < cells; ++cell) {
      (kStore ? written : read)[cell] = kStore ? own(cell) : ordering.after_reading(read[cell], own(cell));
    }
  }
  T* const values = reinterpret_cast<T*>(region.data() + offset);
  Lane<T>* const row = access.execution.row<Lane<T>>(access.instruction.operands[0]) + first;
#pragma omp simd
  for (int lane = 0; lane < lanes; ++lane) {
    if constexpr (kStore) {
      values[lane] = static_cast<T>(row[lane]);
    } else {
      row[lane] = extended(values[lane]);
    }
  }
  return true;
}

/// All lanes load from one address. Two of them are enough to show any race.
template <class T>
void broadcast(const Access& access, Region& region, const Addresses& addresses, Mask mask) {
  const int first = std::countr_zero(mask);
  const Mask second = access.is_immutable(region) ? 0 : std::bit_floor(mask);
  move_lanes<T, false>(access, region, addresses, kLaneBit[first] | second);
  for (int element = 0; element < access.instruction.elements; ++element) {
    Lane<T>* const row = access.execution.row<Lane<T>>(access.instruction.operands[element]);
    assign(row, mask, [value = row[first]](int) { return value; });
  }
  access.count_range(region, mask, addresses[first], access.bytes);
}

[[gnu::always_inline]] inline void find_addresses(const Execution& execution, const Instruction& instruction,
                                                  Addresses& addresses) {
  const std::uint64_t window = window_of(instruction.space);
  const std::uint64_t kept = has_window(instruction.space) ? 0xffffffff : ~std::uint64_t{0};
  const std::uint64_t displacement = instruction.displacement;
  const auto from = [&](const auto* base) {
    assign(addresses.data(), kAllLanes, [=](int lane) { return ((base[lane] + displacement) & kept) + window; });
  };
  if (instruction.wide_address) {
    from(execution.row<std::uint64_t>(instruction.operands.back()));
  } else {
    from(execution.row<std::uint32_t>(instruction.operands.back()));
  }
}

template <class T, bool kStore>
void load_or_store(Execution& execution, const Instruction& instruction, Mask mask) {
  const Access access{execution, instruction, kStore, static_cast<int>(sizeof(T)) * instruction.elements};
  alignas(64) Addresses addresses;
  find_addresses(execution, instruction, addresses);

  const int first = std::countr_zero(mask);
  const std::uint64_t address = addresses[first];
  const std::uint64_t origin = address - first * sizeof(T);
  std::uint64_t differs = 0, off_run = 0;
  for (std::uint64_t lane = 0; lane < kLanes; ++lane) {
    const std::uint64_t active = -(std::uint64_t{mask} >> lane & 1);
    differs |= (addresses[lane] ^ address) & active;
    off_run |= (addresses[lane] ^ (origin + lane * sizeof(T))) & active;
  }

  Region& region = access.region_at(first, address);
  if (region.space != Space::local) {
    const int lanes = std::popcount(mask);
    if (off_run == 0 && instruction.elements == 1 && std::countr_one(mask >> first) == lanes &&
        (lanes == kLanes ? move_run<T, kStore>(access, region, address, 0, kLanes)
                         : move_run<T, kStore>(access, region, address, first, lanes))) {
      return access.count_range(region, mask, address, lanes * sizeof(T));
    }
    if constexpr (!kStore) {
      if (differs == 0) return broadcast<T>(access, region, addresses, mask);
    }
  }
  move_scattered<T, kStore>(access, addresses, mask);
}

}  // namespace

Handler load_handler(int bytes, bool is_signed) {
  if (bytes == 1) return is_signed ? load_or_store<std::int8_t, false> : load_or_store<std::uint8_t, false>;
  if (bytes == 2) return is_signed ? load_or_store<std::int16_t, false> : load_or_store<std::uint16_t, false>;
  return bytes == 4 ? load_or_store<std::uint32_t, false> : load_or_store<std::uint64_t, false>;
}

Handler store_handler(int bytes) {
  if (bytes <= 2) return bytes == 1 ? load_or_store<std::uint8_t, true> : load_or_store<std::uint16_t, true>;
  return bytes == 4 ? load_or_store<std::uint32_t, true> : load_or_store<std::uint64_t, true>;
}

}  // namespace dynjit::emulator
