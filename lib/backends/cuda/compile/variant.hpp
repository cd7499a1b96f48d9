// A kernel compiled for one architecture and layout, from the cache or from NVRTC.
#pragma once

#include "backends/cuda/architecture.hpp"
#include "backends/cuda/compile/nvrtc.hpp"
#include "backends/cuda/kernel_source.hpp"
#include "cache/entry.hpp"

namespace dynjit::cuda {

/// What a kernel is compiled for.
struct Target {
  Architecture architecture;
  int driver_version = 0;  ///< 0 when compiling ahead of time, for a GPU that is not here.
};

/// Whether the target's driver should load that form of the binary.
bool takes_cubin(const Target& target, const Binary& binary);
bool takes_ptx(const Target& target, const Binary& binary);

struct Variant {
  Layout layout;
  LaunchDescription launch;
  Counts counts;
  Binary binary;
  cache::Address address;
  bool cache_hit = false;

  std::int64_t block_shared_bytes() const { return launch.shared_bytes + binary.usage.static_shared_bytes; }
};

cache::Key key_of(const Recipe& recipe);

/// The kernel's text under its macros, as one file that compiles by itself.
std::string standalone_source(const KernelSource& source);

/// From the cache, which takes neither tracing nor NVRTC, or else compiled into it.
/// A layout whose source the cache holds under another is generated, but not compiled again.
/// Fails with `Code::unavailable` if it is not there and no NVRTC can compile it.
Variant find_or_compile(const Recipe& recipe, const Target& target, const Layout& layout);

/// Compiles it in place of what the cache holds.
Variant recompile(const Recipe& recipe, const Target& target, const Layout& layout);

/// As `find_or_compile`. Where that is unavailable, it takes the cache's nearest variant of the same identity that
/// the target runs and the options allow, whichever release generated it.
Variant find_compile_or_substitute(const Recipe& recipe, const Target& target, const Layout& layout,
                                   const GpuOptions& options);

}  // namespace dynjit::cuda
