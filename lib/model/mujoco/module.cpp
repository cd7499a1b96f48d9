#include "model/mujoco/module.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

#include "model/report.hpp"

namespace dynjit::model {
namespace {

constexpr std::string_view kModuleFile = "libdynjit_mujoco.so";

/// The folder of the library or program that holds this code. It is found while loading, since the loader's name for
/// the library may be relative to a working directory that later changes.
const std::filesystem::path kOwnFolder = [] {
  Dl_info info{};
  link_map* map = nullptr;
  if (dladdr1(&kModuleFile, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) == 0)
    return std::filesystem::path();
  std::error_code ignored;
  return std::filesystem::canonical(*map->l_name == '\0' ? "/proc/self/exe" : map->l_name, ignored).parent_path();
}();

/// It is never closed. A failure is not remembered, so installing MuJoCo helps a program that is already running.
CompileMjcf* open_module(const Report& report) {
  for (const std::filesystem::path& folder : {kOwnFolder, kOwnFolder / "dynjit"}) {
    std::error_code ignored;
    if (!folder.is_absolute() || !std::filesystem::exists(folder / kModuleFile, ignored)) continue;
    void* const module = dlopen((folder / kModuleFile).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (void* const function = module != nullptr ? dlsym(module, "dynjit_compile_mjcf") : nullptr) {
      return reinterpret_cast<CompileMjcf*>(function);
    }
    report.raise(Code::unavailable, {},
                 fmt::format("reading MJCF needs MuJoCo, which cannot be opened ({}). Install it with pip install "
                             "'dynjit[mujoco]', or put that library's folder on LD_LIBRARY_PATH",
                             dlerror()));
  }
  report.raise(
      Code::unavailable, {},
      fmt::format("reading MJCF needs MuJoCo, and dynjit's module for it, {}, is not in '{}'. Run tools/setup.sh, "
                  "which installs MuJoCo, then build and install dynjit again",
                  kModuleFile, kOwnFolder.string()));
}

}  // namespace

MujocoFields compile_mjcf(const std::string& text, const std::filesystem::path& folder, const std::string& source) {
  const Report report(source);
  MujocoFields fields;
  std::string problem;
  if (const int code = open_module(report)(text, folder.string(), fields, problem); code != 0) {
    problem.erase(problem.find_last_not_of('\n') + 1);
    std::ranges::replace(problem, '\n', ' ');
    report.raise(static_cast<Code>(code), {}, problem);
  }
  fields.source = source;
  return fields;
}

}  // namespace dynjit::model
