// A variant loaded into a context. Call everything here once that context is entered.
#pragma once

#include "backends/cuda/compile/variant.hpp"
#include "backends/cuda/driver/resources.hpp"

namespace dynjit::cuda {

Target target_of(const Device& device);

class LoadedKernel {
 public:
  /// Loads what was found for `recipe`. If the driver refuses a cached image, it is compiled again. Where that cannot
  /// be done or does not help, the driver gets the PTX.
  static std::shared_ptr<const LoadedKernel> load(const SharedContext& context, const Recipe& recipe,
                                                  const Variant& variant);

  /// `image` is the variant's cubin or its PTX.
  LoadedKernel(const SharedContext& context, const Variant& variant, const std::string& image);

  const Layout& layout() const { return layout_; }
  const LaunchDescription& launch() const { return launch_; }
  /// Equal for layouts that came out as the same code.
  const Hash& fingerprint() const { return fingerprint_; }
  const Module& module() const { return module_; }
  CUfunction function() const { return function_; }
  /// Null unless an output has a reduction.
  CUfunction reduction_function() const { return reduction_function_; }

  /// On one multiprocessor; 0 if the block size is illegal.
  int resident_blocks(int block_size) const;
  int default_block_size() const;

 private:
  Layout layout_;
  LaunchDescription launch_;
  Hash fingerprint_;
  Module module_;
  CUfunction function_ = nullptr;
  CUfunction reduction_function_ = nullptr;
  int most_threads_ = 0;
};

}  // namespace dynjit::cuda
