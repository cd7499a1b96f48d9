// The system calls behind the cache. Failures throw Error(Code::io), naming the file and the system's reason.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

namespace dynjit::cache {

[[noreturn]] void fail_io(std::string_view verb, const std::filesystem::path& path, int error_number);

/// Makes the folder and its missing parents, for their owner alone.
void make_private_folders(const std::filesystem::path& folder);

/// An open file.
class File {
 public:
  enum class Links { follow, refuse };

  /// Nothing if there is no such file. Anything but a regular file is an error.
  static std::optional<File> open_to_read(const std::filesystem::path& path, Links links);

  File(int descriptor, std::filesystem::path path) : descriptor_(descriptor), path_(std::move(path)) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}
  File& operator=(File&&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  const std::filesystem::path& path() const { return path_; }
  struct stat status() const;

  /// Shorter than `size` only where the file ends.
  std::string read(std::uint64_t offset, std::size_t size) const;
  /// Sets the modification time to now, if that is allowed.
  void touch() const;

 private:
  int descriptor_;
  std::filesystem::path path_;
};

/// A file that exists while its holder works. The kernel unlocks it when the holder dies, so an unlocked one is litter.
class Claim {
 public:
  /// Creates the file if need be. Nothing if someone else holds it.
  static std::optional<Claim> try_take(const std::filesystem::path& path);
  /// Removes the file unless its holder is alive, and says whether it did.
  static bool remove_if_abandoned(const std::filesystem::path& path);

  Claim(Claim&& other) noexcept = default;
  Claim& operator=(Claim&&) = delete;
  /// Removes the file, then unlocks it.
  ~Claim();

 private:
  friend class PendingFile;
  explicit Claim(File file) : file_(std::move(file)) {}
  static std::optional<Claim> try_open(const std::filesystem::path& path, int flags, mode_t mode);

  File file_;
};

/// A file that appears under its name whole or not at all. Until then it is NAME.RANDOM.tmp.
class PendingFile {
 public:
  PendingFile(std::filesystem::path target, mode_t mode);

  void append(std::string_view bytes);
  void publish();

 private:
  static Claim claim_beside(const std::filesystem::path& target, mode_t mode);

  std::filesystem::path target_;
  Claim claim_;
  std::uint64_t size_ = 0;
};

}  // namespace dynjit::cache
