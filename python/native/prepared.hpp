#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "dynjit/kernel.hpp"

namespace dynjit::python {

/// A compiled kernel that keeps a workspace for each stream, since the frameworks have no place for one.
class Prepared {
 public:
  explicit Prepared(AnyKernel kernel) : kernel_(std::move(kernel)) {}

  const AnyKernel& kernel() const { return kernel_; }
  /// Allocates only on a stream's first use, or for larger extents than before.
  void launch(std::span<const InputView> inputs, std::span<const OutputView> outputs, Extents extents, Stream stream);

 private:
  struct Lane {
    Extents capacity{0, 0};
    std::vector<Workspace> workspaces;  ///< The last is in use. Queued work or a captured graph may need the others.
  };

  AnyKernel kernel_;
  std::mutex mutex_;
  std::map<std::pair<Stream, std::thread::id>, Lane> lanes_;
};

}  // namespace dynjit::python
