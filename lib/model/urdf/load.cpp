#include "model/urdf/load.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "dynjit/text.hpp"
#include "model/limits.hpp"
#include "model/urdf/file.hpp"

namespace dynjit::model {
namespace {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

/// Reads to just past the size limit. It does not ask for the size, so that a pipe such as <(xacro ...) works.
std::string read_robot_file(const std::filesystem::path& path) {
  const auto refuse = [&](int error) {
    fail(Code::io, "cannot read '{}': {}. Give the path of a readable URDF file", printable(path.string()),
         std::generic_category().message(error));
  };
  const std::unique_ptr<std::FILE, FileCloser> file(std::fopen(path.c_str(), "rbe"));
  if (!file) refuse(errno);

  constexpr std::size_t kChunk = 1 << 16;
  std::string bytes;
  while (bytes.size() <= kMaxFileBytes && std::feof(file.get()) == 0) {
    const std::size_t size = bytes.size();
    bytes.resize(size + kChunk);
    bytes.resize(size + std::fread(bytes.data() + size, 1, kChunk, file.get()));
    if (std::ferror(file.get()) != 0 && errno != EINTR) refuse(errno);
    if (std::ferror(file.get()) != 0) std::clearerr(file.get());
  }
  return bytes;
}

}  // namespace

Tree load_urdf_file(const std::filesystem::path& path, const ModelOptions& options) {
  return load_urdf_text(read_robot_file(path), path.string(), options);
}

Tree load_urdf_text(std::string_view bytes, std::string_view source, const ModelOptions& options) {
  Report report(source);
  const auto is_refused = [&] { return !options.lenient && report.first_defect(); };
  Tree tree;
  try {
    UrdfFile robot = check_urdf(bytes, options, report);
    connect(robot, report);
    read_with_urdfdom(robot, report);
    tree = build_tree(robot.description(), options, report);
  } catch (const Error&) {
    // The defect came first and may be the cause. `lenient` would not help, so it is not offered.
    if (is_refused()) throw Error(Code::invalid_model, report.first_defect()->message);
    throw;
  }
  if (is_refused()) {
    const auto& [message, outcome] = *report.first_defect();
    fail(Code::invalid_model, "{}. Or load with lenient: then {}", message, outcome);
  }
  return tree;
}

}  // namespace dynjit::model
