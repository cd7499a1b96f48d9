#include "cache/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>

#include "support/fail.hpp"
#include "support/hash.hpp"

namespace dynjit::cache {
namespace {

// Without O_NONBLOCK, opening a pipe would wait for its other end.
constexpr int kOpenFlags = O_CLOEXEC | O_NONBLOCK | O_NOCTTY;

enum class Locking { taken, busy, unsupported };

Locking try_lock(const File& file) {
  if (flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0) return Locking::taken;
  return errno == EWOULDBLOCK || errno == EINTR ? Locking::busy : Locking::unsupported;
}

/// False once the file has been removed or renamed; a lock on it then excludes nobody.
bool is_still_at_its_path(const File& file) {
  struct stat held {};
  struct stat named {};
  return fstat(file.descriptor(), &held) == 0 && lstat(file.path().c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace

void fail_io(std::string_view verb, const std::filesystem::path& path, int error_number) {
  fail(Code::io, "cannot {} '{}': {}", verb, path.native(), std::generic_category().message(error_number));
}

void make_private_folders(const std::filesystem::path& folder) {
  const auto make = [&] { return mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST; };
  if (make()) return;
  if (errno == ENOENT && folder.has_relative_path()) {
    make_private_folders(folder.parent_path());
    if (make()) return;
  }
  fail_io("create the folder", folder, errno);
}

std::optional<File> File::open_to_read(const std::filesystem::path& path, Links links) {
  const int descriptor = open(path.c_str(), O_RDONLY | kOpenFlags | (links == Links::refuse ? O_NOFOLLOW : 0));
  if (descriptor < 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    fail_io("open", path, errno);
  }
  File file(descriptor, path);
  if (!S_ISREG(file.status().st_mode)) fail(Code::io, "'{}' is not a regular file", path.native());
  return file;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

struct stat File::status() const {
  struct stat result {};
  if (fstat(descriptor_, &result) != 0) fail_io("examine", path_, errno);
  return result;
}

std::string File::read(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = pread(descriptor_, bytes.data() + done, size - done, static_cast<off_t>(offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_io("read", path_, errno);
    if (count > 0) done += count;
  }
  bytes.resize(done);
  return bytes;
}

void File::touch() const {
  // The kernel's own "now" moves in ticks of milliseconds, too coarse to order uses.
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  const std::array times = {now, now};
  futimens(descriptor_, times.data());
}

std::optional<Claim> Claim::try_open(const std::filesystem::path& path, int flags, mode_t mode) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | kOpenFlags | flags, mode);
  if (descriptor < 0) {
    if (errno == EEXIST) return std::nullopt;
    fail_io("write in", path.parent_path(), errno);
  }
  File file(descriptor, path);
  // Where the file system has no locks everybody proceeds, which wastes time but harms nothing.
  if (try_lock(file) == Locking::busy || !is_still_at_its_path(file)) return std::nullopt;
  return Claim(std::move(file));
}

std::optional<Claim> Claim::try_take(const std::filesystem::path& path) { return try_open(path, 0, 0600); }

bool Claim::remove_if_abandoned(const std::filesystem::path& path) {
  constexpr std::time_t kLongestWorkSeconds = 3600;
  const int descriptor = open(path.c_str(), O_WRONLY | O_NOFOLLOW | kOpenFlags);
  if (descriptor < 0) return false;
  File file(descriptor, path);
  const Locking locking = try_lock(file);
  if (locking == Locking::busy || !is_still_at_its_path(file)) return false;
  if (locking == Locking::unsupported && std::time(nullptr) - file.status().st_mtime < kLongestWorkSeconds) {
    return false;
  }
  const Claim removes_it(std::move(file));
  return true;
}

Claim::~Claim() {
  if (file_.descriptor() < 0) return;
  if (is_still_at_its_path(file_)) unlink(file_.path().c_str());
  flock(file_.descriptor(), LOCK_UN);  // Closing is not enough if a forked child shares the descriptor.
}

Claim PendingFile::claim_beside(const std::filesystem::path& target, mode_t mode) {
  static std::atomic<std::uint64_t> count = 0;
  // An attempt fails only if the name is taken, or if a sweep saw the file before it was locked.
  for (int attempt = 0; attempt < 100; ++attempt) {
    const auto now = std::chrono::system_clock::now().time_since_epoch().count();
    const std::uint64_t random = Hasher().add(getpid(), now, count++).hash().low;
    auto claim = Claim::try_open(fmt::format("{}.{:016x}.tmp", target.native(), random), O_EXCL, mode);
    if (claim) return std::move(*claim);
  }
  fail_io("write in", target.parent_path(), EBUSY);
}

PendingFile::PendingFile(std::filesystem::path target, mode_t mode)
    : target_(std::move(target)), claim_(claim_beside(target_, mode)) {}

void PendingFile::append(std::string_view bytes) {
  size_ += bytes.size();
  // Writing past `ulimit -f` raises a signal that would end the process.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_ > limit.rlim_cur) fail_io("write", target_, EFBIG);
  while (!bytes.empty()) {
    const ssize_t count = write(claim_.file_.descriptor(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_io("write", target_, errno);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void PendingFile::publish() {
  const File& file = claim_.file_;
  // EINVAL: this file system cannot sync. Checksums catch what a power cut then leaves.
  if (fsync(file.descriptor()) != 0 && errno != EINVAL) fail_io("write", target_, errno);
  file.touch();
  if (rename(file.path().c_str(), target_.c_str()) != 0) fail_io("replace", target_, errno);
}

}  // namespace dynjit::cache
