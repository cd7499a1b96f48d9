// The only code that is linked with MuJoCo. lib/model/mujoco/module.cpp opens it.
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <type_traits>

#include "dynjit/mujoco.hpp"
#include "model/mujoco/module.hpp"

namespace dynjit {
namespace {

/// While one lives, MuJoCo's warnings on this thread are kept. By default they go to stdout and to a file in the
/// working directory. The program may use MuJoCo too, so all other messages go on to its own handler.
class KeptWarnings {
 public:
  explicit KeptWarnings(std::vector<std::string>& warnings) : lock_(one_at_a_time) {
    kept = &warnings;
    previous = mju_setLogHandler(handle);
  }
  KeptWarnings(const KeptWarnings&) = delete;
  ~KeptWarnings() {
    mju_setLogHandler(previous);
    kept = nullptr;
  }

 private:
  static void handle(const mjLogMessage* message) {
    if (kept != nullptr && message->level == mjLOG_WARNING) {
      kept->emplace_back(message->subject);
    } else if (const mjfLogHandler handler = previous) {
      handler(message);
    }
  }

  static inline std::mutex one_at_a_time;
  static inline std::atomic<mjfLogHandler> previous = nullptr;
  static inline thread_local std::vector<std::string>* kept = nullptr;
  std::scoped_lock<std::mutex> lock_;
};

/// A file that names one of MuJoCo's own plugins does not compile without it. A program may have loaded them already.
void load_plugins() {
  Dl_info library{};
  if (mjp_pluginCount() > 0 || dladdr(mj_versionString(), &library) == 0) return;
  const std::filesystem::path folder = std::filesystem::path(library.dli_fname).parent_path() / "plugin";
  std::error_code ignored;
  if (std::filesystem::is_directory(folder, ignored)) mj_loadAllPluginLibraries(folder.c_str(), nullptr);
}

MujocoFields compile(const std::string& text, const std::filesystem::path& folder) {
  check_mujoco_version();
  std::vector<std::string> warnings;
  const KeptWarnings scope(warnings);
  load_plugins();

  // MuJoCo looks for an include among the files in memory first, so this one has a name that none would have.
  const std::string name = (folder / "(the model)").string();
  mjVFS storage;
  mj_defaultVFS(&storage);
  const std::unique_ptr<mjVFS, decltype(&mj_deleteVFS)> files(&storage, mj_deleteVFS);
  mj_addBufferVFS(files.get(), name.c_str(), text.data(), static_cast<int>(text.size()));

  std::array<char, 2048> error{};
  const std::unique_ptr<mjSpec, decltype(&mj_deleteSpec)> spec(
      mj_parseXML(name.c_str(), files.get(), error.data(), error.size()), mj_deleteSpec);
  const std::unique_ptr<mjModel, decltype(&mj_deleteModel)> model(spec ? mj_compile(spec.get(), files.get()) : nullptr,
                                                                  mj_deleteModel);
  if (!model) {
    throw Error(Code::invalid_model,
                std::string("MuJoCo cannot compile it: ") + (spec ? mjs_getError(spec.get()) : error.data()));
  }
  MujocoFields fields = mujoco_fields(*model);
  fields.warnings = warnings;
  return fields;
}

}  // namespace

extern "C" DYNJIT_API int dynjit_compile_mjcf(const std::string& text, const std::string& folder, MujocoFields& fields,
                                              std::string& problem) {
  try {
    fields = compile(text, folder);
    return 0;
  } catch (const Error& error) {
    problem = error.what();
    return static_cast<int>(error.code());
  }
}
static_assert(std::is_same_v<decltype(dynjit_compile_mjcf), model::CompileMjcf>);

}  // namespace dynjit
