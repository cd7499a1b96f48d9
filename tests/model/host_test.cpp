// The loader inside someone else's process: its limits, small stacks, threads, locales and loggers.
#include "model/limits.hpp"

#include <console_bridge/console.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <clocale>
#include <functional>
#include <future>
#include <locale>

#include "loading.hpp"
#include "support/random_robot.hpp"

namespace dynjit::testing {
namespace {

std::string repeated(const std::string& text, std::size_t times) {
  std::string result;
  for (std::size_t i = 0; i < times; ++i) result += text;
  return result;
}

/// One tag and one attribute besides <robot> and `content`.
std::string robot_with(const std::string& content) { return "<robot><link name='a'/>" + content + "</robot>"; }

/// `in_joint` gives more elements for joint i, which is named after that number.
std::string chain_of(int joints, const std::string& type, const std::function<std::string(int)>& in_joint = {}) {
  std::ostringstream text;
  text << "<robot><link name='0'/>";
  for (int i = 1; i <= joints; ++i) {
    text << "<link name='" << i << "'/><joint name='" << i << "' type='" << type << "'><parent link='" << i - 1
         << "'/><child link='" << i << "'/><origin xyz='0 0 1'/>" << (in_joint ? in_joint(i) : "") << "</joint>";
  }
  return text.str() + "</robot>";
}

template <class Work>
auto on_small_stack(Work work) {
  std::packaged_task<decltype(work())()> task(work);
  auto result = task.get_future();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, std::size_t{512} << 10) == 0);
  const auto start = [](void* pointer) -> void* {
    (*static_cast<decltype(task)*>(pointer))();
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, start, &task) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return result.get();
}

/// `make(size)` must load on a small stack at the limit, and be refused just past it.
model::Tree check_limit(std::size_t limit, const std::string& message, const std::function<std::string(int)>& make) {
  const int size = static_cast<int>(limit);
  CHECK_THAT(refusal_of(make(size + 1), Code::limit_exceeded), ContainsSubstring(message));
  return on_small_stack([&] { return tree_of(make(size)); });
}

/// Everything that a user can see of a load, as text.
std::string observed_load() {
  const model::Tree tree = tree_of(random_urdf(1, {.joints = 30}), {.damping = true});
  const model::Tree warned = tree_of(case_text("triangle_inequality.urdf"));
  return fingerprint(tree).hex() + draw(tree) + warned.warnings.at(0);
}

class CountingHandler : public console_bridge::OutputHandler {
 public:
  void log(const std::string& /*text*/, console_bridge::LogLevel /*level*/, const char* /*file*/,
           int /*line*/) override {
    ++messages;
  }
  int messages = 0;
};

TEST_CASE("the limits on a file's markup") {
  check_limit(model::kMaxFileBytes, "limit of 16 MiB", [](int bytes) {
    return robot_with("<!--" + std::string(bytes - robot_with("<!---->").size(), '.') + "-->");
  });
  check_limit(model::kMaxTagsAndAttributes, "limit of 500000 tags and attributes",
              [](int items) { return robot_with(repeated("<x/>", items - 4)); });
  check_limit(model::kMaxNesting, "limit of 64 levels", [](int depth) {
    return "<robot><link name='a'>" + repeated("<x>", depth - 2) + repeated("</x>", depth - 2) + "</link></robot>";
  });
  check_limit(model::kMaxAttributesPerTag, "limit of 64 attributes", [](int count) {
    std::string tag = "<x";
    for (int i = 0; i < count; ++i) tag += " a" + std::to_string(i) + "=''";
    return robot_with(tag + "/>");
  });
  check_limit(model::kMaxNameBytes, "limit of 1024 bytes",
              [](int bytes) { return "<robot><link name='" + std::string(bytes, 'n') + "'/></robot>"; });
  CHECK_THROWS_WITH(model::load_robot_file("/dev/zero", {}), ContainsSubstring("limit of 16 MiB"));
}

TEST_CASE("the limits on a robot") {
  const model::Tree links =
      check_limit(model::kMaxLinks, "limit of 8192 links", [](int count) { return chain_of(count - 1, "fixed"); });
  CHECK(links.frames.back().placement.position[2] == model::kMaxLinks - 1);

  const model::Tree mimics = check_limit(model::kMaxDegreesOfFreedom, "limit of 2048 degrees of freedom", [](int nv) {
    return chain_of(nv, "revolute",
                    [nv](int i) { return i == nv ? "" : "<mimic joint='" + std::to_string(i + 1) + "' offset='1'/>"; });
  });
  CHECK(mimics.nv == 1);
  CHECK(mimics.bodies[0].joint.offset == model::kMaxDegreesOfFreedom - 1);
  CHECK(draw(mimics).size() < 200 * mimics.bodies.size());

  const std::string huge = replaced(case_text("clean.urdf"), "\"1.5\"", "\"1e31\"");
  CHECK_THAT(refusal_of(huge, Code::limit_exceeded), ContainsSubstring("link 'forearm'"));
  const std::string growing = chain_of(40, "revolute", [](int i) {
    return i == 1 ? "" : "<mimic joint='" + std::to_string(i - 1) + "' multiplier='10'/>";
  });
  CHECK_THAT(refusal_of(growing, Code::limit_exceeded), ContainsSubstring("mimic chain"));
}

TEST_CASE("warnings past the first hundred are counted") {
  const model::Tree tree = tree_of(robot_with(repeated("<loop_joint/>", 130)));
  CHECK(tree.warnings.size() == 101);
  CHECK(tree.warnings.back() == "robot.urdf: and 30 more warnings");
}

TEST_CASE("near matches are sought for only the first few unknown leaders") {
  const std::string urdf = chain_of(50, "revolute", [](int) { return "<mimic joint='gone'/>"; });
  const model::Tree tree = tree_of(urdf, {.lenient = true});
  CHECK(tree.nv == 50);
  CHECK_THAT(tree.warnings.at(0), ContainsSubstring("the nearest are"));
  CHECK_THAT(tree.warnings.at(49), ContainsSubstring("unknown joint 'gone'. Correct"));
}

TEST_CASE("a decimal-comma locale changes nothing") {
  const std::string expected = observed_load();
  setenv("LOCPATH", DYNJIT_TEST_LOCALES, 1);
  const bool is_set = std::setlocale(LC_NUMERIC, "comma") != nullptr;
  unsetenv("LOCPATH");
  REQUIRE(is_set);
  struct Comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\1"; }
  };
  std::locale::global(std::locale(std::locale::classic(), new Comma));
  CHECK(std::to_string(0.5) == "0,500000");
  CHECK((std::ostringstream() << 10.5).str() == "1.0,5");
  CHECK(observed_load() == expected);
  std::locale::global(std::locale::classic());
}

// A sanitizer's allocator has locks of its own, which a fork can catch held.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_CASE("a child that is forked while another thread loads can load") {
  const std::string urdf = random_urdf(1, {.joints = 30});
  std::atomic<bool> is_done = false;
  const std::future<void> loader = std::async(std::launch::async, [&] {
    while (!is_done) tree_of(urdf);
  });
  int status = 0;
  for (int forks = 0; forks < 30 && status == 0; ++forks) {
    usleep(1000);
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(tree_of(urdf).nv > 0 ? 0 : 1);
    }
    if (child < 0 || waitpid(child, &status, 0) != child) status = -1;
  }
  is_done = true;
  CHECK(status == 0);
}
#endif

TEST_CASE("loads on many threads agree, and leave console_bridge as the host set it") {
  const std::string expected = observed_load();
  console_bridge::OutputHandler* const original = console_bridge::getOutputHandler();
  const console_bridge::LogLevel original_level = console_bridge::getLogLevel();
  CountingHandler previous;
  CountingHandler current;
  console_bridge::useOutputHandler(&previous);
  console_bridge::useOutputHandler(&current);
  console_bridge::setLogLevel(console_bridge::CONSOLE_BRIDGE_LOG_DEBUG);

  std::vector<std::future<std::string>> loads(8);
  for (auto& load : loads) load = std::async(std::launch::async, observed_load);
  for (auto& load : loads) CHECK(load.get() == expected);

  CHECK(previous.messages + current.messages == 0);
  CHECK(console_bridge::getLogLevel() == console_bridge::CONSOLE_BRIDGE_LOG_DEBUG);
  CHECK(console_bridge::getOutputHandler() == &current);
  console_bridge::restorePreviousOutputHandler();
  CHECK(console_bridge::getOutputHandler() == &previous);

  for (int slot = 0; slot < 2; ++slot) console_bridge::useOutputHandler(original);  // It remembers two.
  console_bridge::setLogLevel(original_level);
}

}  // namespace
}  // namespace dynjit::testing
