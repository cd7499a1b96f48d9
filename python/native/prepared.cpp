#include "prepared.hpp"

#include <algorithm>
#include <bit>

namespace dynjit::python {
namespace {

constexpr std::uintptr_t kPerThreadStream = 2;  // One handle that names another stream in each thread.

/// Doubling bounds the memory that outgrown workspaces keep.
std::int64_t grown(std::int64_t capacity, std::int64_t needed) {
  return needed <= capacity ? capacity : std::max(needed, 2 * capacity);
}

}  // namespace

void Prepared::launch(std::span<const InputView> inputs, std::span<const OutputView> outputs, Extents extents,
                      Stream stream) {
  if (extents.batch == 0) return;
  const bool per_thread = std::bit_cast<std::uintptr_t>(stream) == kPerThreadStream;
  const std::lock_guard lock(mutex_);
  Lane& lane = lanes_[{stream, per_thread ? std::this_thread::get_id() : std::thread::id()}];
  if (extents.batch > lane.capacity.batch || extents.steps > lane.capacity.steps) {
    const Extents capacity{grown(lane.capacity.batch, extents.batch), grown(lane.capacity.steps, extents.steps)};
    lane.workspaces.push_back(kernel_.workspace(capacity.batch, capacity.steps));
    lane.capacity = capacity;
  }
  kernel_.launch(inputs, outputs, extents, lane.workspaces.back(), stream);
}

}  // namespace dynjit::python
