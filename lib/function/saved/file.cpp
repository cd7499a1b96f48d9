// Saving and loading functions.
#include "cache/files.hpp"
#include "function/saved/format.hpp"
#include "support/names.hpp"

namespace dynjit {
namespace {

Function read_saved(std::string_view file, std::string_view source) {
  const std::string_view contents = saved::contents_of(file, source);
  try {
    return saved::read_contents(contents);
  } catch (const Error& error) {
    if (error.code() == Code::unsupported)
      fail(error.code(), "cannot load {}: {}; upgrade dynjit", source, error.what());
    // The checksum was right, and saving checks the same things.
    fail(error.code(), "{} is not as dynjit saves a function: {}; save it again from its source", source, error.what());
  }
}

void check_names_a_file(const std::filesystem::path& path) {
  if (path.empty() || path.native().find('\0') != std::string::npos)
    fail(Code::io, "{} is no path; give that of a file, such as 'cost.dynjit'", in_quotes(path.native()));
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored))
    fail(Code::io, "'{}' is a directory; give the path of a file, such as 'cost.dynjit' in it", path.native());
}

/// Saving replaces a file, so it must follow a link itself, and leave a device or a pipe alone.
std::filesystem::path file_to_replace(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::path target = std::filesystem::canonical(path, error);
  if (error) return path.has_parent_path() ? path : "." / path;
  if (!std::filesystem::is_regular_file(target, error))
    fail(Code::io, "'{}' is not a regular file; save to one, or write the function's bytes yourself", path.native());
  return target;
}

}  // namespace

Function Function::from_bytes(std::string_view bytes) { return read_saved(bytes, "the data"); }

Function Function::load(const std::filesystem::path& path) {
  check_names_a_file(path);
  const std::optional<cache::File> file = cache::File::open_to_read(path, cache::File::Links::follow);
  if (!file) cache::fail_io("open", path, ENOENT);
  // One byte past the limit is enough to tell that a file is too long.
  const std::uint64_t size = std::min<std::uint64_t>(file->status().st_size, saved::kFileBytes.most + 1);
  return read_saved(file->read(0, size), fmt::format("'{}'", path.native()));
}

std::string Function::to_bytes() const {
  try {
    return saved::sealed(saved::write_contents(*state_));
  } catch (const Error& error) {
    if (error.code() != Code::limit_exceeded) throw;
    fail(error.code(), "cannot save {}: {}; save a smaller function", in_quotes(name()), error.what());
  }
}

void Function::save(const std::filesystem::path& path) const {
  constexpr mode_t kAsUmaskAllows = 0666;
  check_names_a_file(path);
  const std::string bytes = to_bytes();
  cache::PendingFile file(file_to_replace(path), kAsUmaskAllows);
  file.append(bytes);
  file.publish();
}

}  // namespace dynjit
