#include "backends/cuda/driver/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>

#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit::cuda {
namespace {

namespace fs = std::filesystem;

constexpr int kOpenFlags = RTLD_NOW | RTLD_LOCAL;

fs::path path_in_variable(const char* variable) {
  const char* value = secure_getenv(variable);
  return value == nullptr ? "" : value;
}

fs::path resolved(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  return error ? path : real;
}

/// The folder of the library or program that holds this code.
fs::path own_folder() {
  Dl_info info{};
  link_map* map = nullptr;
  if (dladdr1(&kOpenFlags, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) == 0) return {};
  return resolved(*map->l_name == '\0' ? "/proc/self/exe" : map->l_name).parent_path();
}

/// Where pip may have put a folder `nvidia`: beside our own wheel, or in the active virtual environment.
std::vector<fs::path> package_folders() {
  std::vector<fs::path> folders;
  if (const fs::path own = own_folder(); own.is_absolute()) {
    folders = {own, own.parent_path(), own.parent_path().parent_path()};
  }
  if (const fs::path environment = path_in_variable("VIRTUAL_ENV"); !environment.empty()) {
    std::error_code error;
    for (fs::directory_iterator python(environment / "lib", error), end; python != end; python.increment(error)) {
      folders.push_back(python->path() / "site-packages");
    }
  }
  return folders;
}

/// In order. The empty folder stands for the loader's own path.
std::vector<fs::path> library_folders() {
  std::vector<fs::path> folders;
  for (const fs::path& packages : package_folders()) {
    folders.push_back(packages / "nvidia/cu13/lib");
    folders.push_back(packages / "nvidia/cuda_nvrtc/lib");
  }
  if (const fs::path conda = path_in_variable("CONDA_PREFIX"); !conda.empty()) folders.push_back(conda / "lib");
  folders.emplace_back();
  if (const fs::path home = path_in_variable("CUDA_HOME"); !home.empty()) folders.push_back(home / "lib64");
  folders.emplace_back("/usr/local/cuda/lib64");
  return folders;
}

}  // namespace

SharedLibrary::SharedLibrary(void* handle) : handle_(handle) {
  link_map* map = nullptr;
  if (dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0) path_ = resolved(map->l_name);
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) {
    fail(Code::unavailable,
         "'{}' has no function {}, so it is another library or older than CUDA 12.0; install a newer one",
         path_.native(), name);
  }
  return address;
}

std::optional<SharedLibrary> open_library(const LibrarySearch& search, std::string& problem) {
  if (const fs::path chosen = path_in_variable(search.variable); !chosen.empty()) {
    if (void* handle = dlopen(chosen.c_str(), kOpenFlags)) return SharedLibrary(handle);
    problem = fmt::format("{} names a library that cannot be opened ({})", search.variable, dlerror());
    return std::nullopt;
  }
  for (const std::string& soname : search.sonames) {
    if (void* handle = dlopen(soname.c_str(), kOpenFlags | RTLD_NOLOAD)) return SharedLibrary(handle);
  }
  problem = fmt::format("{} was not found", joined(search.sonames, " or "));
  for (const fs::path& folder : library_folders()) {
    for (const std::string& soname : search.sonames) {
      const fs::path file = folder / soname;
      if (void* handle = dlopen(file.c_str(), kOpenFlags)) return SharedLibrary(handle);
      const std::string cause = dlerror();
      std::error_code ignored;
      if (!folder.empty() && fs::exists(file, ignored))
        problem = fmt::format("{} cannot be opened ({})", soname, cause);
    }
  }
  return std::nullopt;
}

void preload(const fs::path& file) { dlopen(file.c_str(), kOpenFlags); }

}  // namespace dynjit::cuda
