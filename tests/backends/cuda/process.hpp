// Environment variables and child processes, for tests of what happens once in a process.
#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <optional>
#include <string>

namespace dynjit::testing {

/// Sets an environment variable until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

inline ScopedVariable without_nvrtc() { return {"DYNJIT_NVRTC_LIBRARY", "/no/such/libnvrtc.so"}; }

/// This program again, running one hidden test case.
class ChildTest {
 public:
  explicit ChildTest(std::string name) {
    std::string program = "/proc/self/exe";
    std::string flag = "--reporter";
    std::string reporter = "compact";
    const std::array<char*, 5> words = {program.data(), name.data(), flag.data(), reporter.data(), nullptr};
    if (posix_spawn(&id_, program.c_str(), nullptr, nullptr, words.data(), environ) != 0) id_ = 0;
  }

  bool passed() const {
    int status = -1;
    return id_ != 0 && waitpid(id_, &status, 0) == id_ && status == 0;
  }

 private:
  pid_t id_ = 0;
};

}  // namespace dynjit::testing
