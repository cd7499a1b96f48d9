// Opening NVIDIA's libraries at run time, so that the same binary runs on a machine that lacks them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace dynjit::cuda {

/// An open library. It is never closed: neither the driver nor NVRTC survives that.
class SharedLibrary {
 public:
  explicit SharedLibrary(void* handle);

  const std::filesystem::path& path() const { return path_; }
  /// Fails with `Code::unavailable` if it is missing.
  void* symbol(const char* name) const;

 private:
  void* handle_;
  std::filesystem::path path_;
};

struct LibrarySearch {
  const char* variable;              ///< An environment variable that names the one file to open.
  std::vector<std::string> sonames;  ///< The preferred one first.
};

/// The first that opens of: already loaded, NVIDIA's wheels, $CONDA_PREFIX/lib, the loader's path, $CUDA_HOME/lib64.
/// If there is none, `problem` says why.
std::optional<SharedLibrary> open_library(const LibrarySearch& search, std::string& problem);

/// Loads a file that another library will ask for by its bare name. Its absence is that library's to report.
void preload(const std::filesystem::path& file);

}  // namespace dynjit::cuda
