#include <nlohmann/json.hpp>

#include "cache/fixture.hpp"

namespace dynjit::testing {
namespace {

struct CommandFixture : CacheFixture {
  CommandFixture() {
    store.replace(address_of(0), kernel_entry("arm", "step"));
    store.replace(address_of(0, "sm_80-shared"), kernel_entry("arm", "step", "sm_80"));
    store.replace(address_of(0, "tuning-1"), {{.robot = "arm", .details = R"({"winners":[{"block":128}]})"}, {}});
    store.replace(address_of(1), kernel_entry("\x1b[2Jdog\xff", "energy"));
  }

  /// Runs `dynjit cache` and returns stdout and stderr together.
  std::string command(std::vector<std::string> words, int expected_status = 0) const {
    words.insert(words.begin(), {DYNJIT_COMMAND, "cache"});
    const ChildOutcome outcome = run_in_child([&] {
      std::vector<char*> arguments(words.size() + 1);
      for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
      setenv("DYNJIT_CACHE_DIR", root.c_str(), 1);
      dup2(STDERR_FILENO, STDOUT_FILENO);
      return execv(arguments[0], arguments.data());
    });
    INFO(outcome.log);
    CHECK(outcome.status == expected_status);
    return outcome.log;
  }

  std::size_t listed(std::vector<std::string> filters = {}) const {
    filters.insert(filters.begin(), {"list", "--json"});
    return nlohmann::json::parse(command(filters)).size();
  }

  std::string key = address_of(0).key.hash().hex().substr(0, 5);
};

TEST_CASE_METHOD(CommandFixture, "dynjit cache lists and filters") {
  CHECK(command({"path"}) == root.string() + "\n");
  CHECK(listed() == 4);
  CHECK(listed({key}) == 3);
  CHECK(listed({"--robot", "arm", "--algorithm", "step"}) == 2);
  CHECK(listed({"--arch", "sm_80"}) == 1);
  CHECK_THAT(command({"list"}), ContainsSubstring("4 entries") && !ContainsSubstring("\x1b"));
}

TEST_CASE_METHOD(CommandFixture, "dynjit cache shows source, PTX and tuning") {
  CHECK_THAT(command({"show", key}), ContainsSubstring("NVRTC 13.0") && ContainsSubstring("registers"));
  CHECK(command({"show", key, "--source", "--arch", "sm_80"}) == "// source\n");
  CHECK(command({"show", key, "--ptx", "--variant", "sm_90-shared"}) == ".version 9.0\n");
  CHECK(command({"show", key, "--section", "cubin", "--arch", "sm_80"}) == kernel_entry().sections["cubin"]);
  CHECK_THAT(command({"show", key, "--tuning"}), ContainsSubstring("winners.0.block") && !ContainsSubstring("NVRTC"));
  CHECK_THAT(command({"show", key, "--ptx"}, 1), ContainsSubstring("--variant"));
  CHECK_THAT(command({"show", key + "0000000"}, 1), ContainsSubstring("no entry matches"));
  command({"show", key, "--ptx", "--source"}, 2);
}

TEST_CASE_METHOD(CommandFixture, "dynjit cache verifies, prunes, clears, exports and imports") {
  command({"verify"});
  fs::resize_file(folder.path_of(address_of(1)), 100);
  CHECK_THAT(command({"verify"}, 1), ContainsSubstring("cut short"));
  CHECK_THAT(command({"prune"}), ContainsSubstring("Removed 1 entry"));

  const std::string bundle = temporary.path() / "kernels.bundle";
  command({"export", bundle, "--algorithm", "step"});
  command({"clear", "--robot", ""}, 2);
  CHECK(listed() == 3);
  command({"clear"});
  CHECK(listed() == 0);
  command({"import", bundle});
  CHECK(listed() == 2);
  command({"prune", "--max-size", "1K"});
  CHECK(listed() == 1);
}

}  // namespace
}  // namespace dynjit::testing
