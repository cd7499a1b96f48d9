// Typed options for one command. Values are read here, not by CLI11, which takes "010" for octal and lets a list
// swallow the positional words behind it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "request.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace dynjit::cli {

/// Each throws dynjit::Error for anything else.
std::int64_t parse_count(const std::string& text, std::int64_t least, std::int64_t most);
double parse_real(const std::string& text);

class Flags {
 public:
  using Reader = std::function<void(const std::string&)>;

  /// `group` is the heading in --help.
  explicit Flags(CLI::App& command, std::string group = "Options") : command_(command), group_(std::move(group)) {}

  CLI::Option* toggle(const std::string& name, bool& target, const std::string& help, bool value = true);
  /// An Error from `read` becomes a usage error.
  CLI::Option* value(const std::string& name, const std::string& type, const std::string& help, Reader read);
  /// Reads each item of "A,B". The option may be repeated.
  CLI::Option* list(const std::string& name, const std::string& type, const std::string& help, Reader read);
  CLI::Option* names(const std::string& name, std::vector<std::string>& target, const std::string& help);

  template <class Integer>
  CLI::Option* count(const std::string& name, Integer& target, std::int64_t least, const std::string& help) {
    constexpr std::int64_t kMost = sizeof(Integer) < sizeof(std::int64_t) ? INT32_MAX : INT64_MAX;
    return value(name, "N", help, [&target, least](const std::string& text) {
      target = static_cast<Integer>(parse_count(text, least, kMost));
    });
  }
  CLI::Option* positive(const std::string& name, double& target, const std::string& type, const std::string& help);

  template <class Enum, class Target>
  CLI::Option* choice(const std::string& name, Target& target, const std::string& spellings, const std::string& help) {
    return value(name, spellings, help, [&target](const std::string& text) { target = parse<Enum>(text); });
  }

 private:
  CLI::App& command_;
  std::string group_;
};

void add_model_flags(CLI::App& command, ModelOptions& options);
/// The precision, and every field of KernelOptions, Executor and GpuOptions.
void add_kernel_flags(CLI::App& command, Request& request);

}  // namespace dynjit::cli
