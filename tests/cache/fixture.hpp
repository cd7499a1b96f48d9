#pragma once

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <set>
#include <sstream>

#include "cache/folder.hpp"
#include "cache/store.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

namespace dynjit::testing {

namespace fs = std::filesystem;

inline std::string file_bytes(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline void write_private_file(const fs::path& path, const std::string& bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
}

/// Everything but folders.
inline std::set<fs::path> files_under(const fs::path& folder) {
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!fs::is_directory(entry.symlink_status())) files.insert(entry.path());
  }
  return files;
}

inline std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

inline cache::Address address_of(int number, const std::string& variant = "sm_90-shared") {
  return {{Hasher().add("identity", number).hash(), Hash::of("generator")}, variant};
}

inline cache::Entry kernel_entry(const std::string& robot = "arm", const std::string& algorithm = "step",
                                 const std::string& architecture = "sm_90") {
  return {{robot, algorithm, "f32", "shared", architecture, "NVRTC 13.0", R"({"registers":48})"},
          {{"cubin", std::string("\177ELF\0\1", 6)}, {"ptx", ".version 9.0\n"}, {"source", "// source\n"}}};
}

/// An empty cache, seen in each of its ways.
struct CacheFixture {
  TemporaryFolder temporary;
  fs::path root = temporary.path() / "cache";
  cache::Store store{{root}};
  cache::Folder folder{root};
  Cache cache{root, store.settings().max_bytes};
};

/// A forked process. Its exit status is what `body` returns, or 99 if that throws.
class Child {
 public:
  explicit Child(const std::function<int()>& body) : pid_(fork()) {
    if (pid_ != 0) return;
    try {
      _exit(body());
    } catch (...) {
      _exit(99);
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (pid_ <= 0) return;
    signal(SIGKILL);
    wait();
  }

  void signal(int number) const {
    if (pid_ > 0) kill(pid_, number);
  }
  /// Whether it stopped, rather than ended.
  bool wait_until_stopped() const {
    siginfo_t info{};
    return waitid(P_PID, pid_, &info, WSTOPPED | WEXITED | WNOWAIT) == 0 && info.si_code == CLD_STOPPED;
  }
  /// The exit status, or minus the signal that ended it.
  int wait() {
    int status = 0;
    if (pid_ <= 0 || waitpid(std::exchange(pid_, 0), &status, 0) < 0) return 98;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }

 private:
  pid_t pid_;
};

struct ChildOutcome {
  int status = 0;
  std::string log;
};

/// Runs `body` in a process of its own, which may change its limits and its user, and collects its stderr.
inline ChildOutcome run_in_child(const std::function<int()>& body) {
  int ends[2] = {};
  REQUIRE(pipe(ends) == 0);
  Child child([&] {
    dup2(ends[1], STDERR_FILENO);
    return body();
  });
  close(ends[1]);
  ChildOutcome outcome;
  for (char c = 0; read(ends[0], &c, 1) == 1;) outcome.log += c;
  close(ends[0]);
  outcome.status = child.wait();
  return outcome;
}

}  // namespace dynjit::testing
