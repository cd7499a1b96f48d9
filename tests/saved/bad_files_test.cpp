// Paths and bytes that are wrong, and functions that pass a limit.
#include <sys/stat.h>

#include <random>

#include "saved/mutation.hpp"
#include "saved/subjects.hpp"
#include "support/small_stack.hpp"
#include "support/temporary_folder.hpp"

namespace dynjit::testing {
namespace {

namespace fs = std::filesystem;

std::string refusal_of_bytes(const std::string& bytes, Code code = Code::invalid_argument) {
  return refusal(code, [&] { Function::from_bytes(bytes); });
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

/// Each level calls the one before on the same argument, so inlining makes no new node.
Function nested_calls(int depth, int calls_in_each) {
  Function function = trace_function("level", {{"x", {}}}, [](const Tensor& x) { return sin(x); });
  for (int level = 0; level < depth; ++level) {
    function = trace_function("level", {{"x", {}}}, [&](const Tensor& x) {
      Tensor total = function({x})[0];
      for (int k = 1; k < calls_in_each; ++k) total = maximum(total, function({x})[0]);
      return total;
    });
  }
  return function;
}

TEST_CASE("saving replaces a file whole, through a link too, and leaves nothing else") {
  const TemporaryFolder folder;
  const fs::path file = folder.path() / "f.dynjit", link = folder.path() / "link";
  constructs().save(file);
  CHECK(Function::load(file).name() == "constructs");
  fs::create_symlink(file, link);
  parallel_loop().save(link);
  CHECK((fs::is_symlink(link) && Function::load(file).name() == "loop"));
  CHECK_THAT(refusal(Code::limit_exceeded, [&] { nested_calls(40, 2).save(file); }), ContainsSubstring("cannot save"));
  CHECK(Function::load(link).name() == "loop");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 2);
}

TEST_CASE("a path that names no file is refused") {
  const TemporaryFolder folder;
  const fs::path pipe = folder.path() / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  const std::map<fs::path, std::string> causes = {{folder.path(), "is a directory"},
                                                  {folder.path() / "missing" / "f", "No such file"},
                                                  {pipe, "not a regular file"},
                                                  {"", "is no path"}};
  for (const auto& entry : causes) {
    CHECK_THAT(refusal(Code::io, [&] { Function::load(entry.first); }), ContainsSubstring(entry.second));
    CHECK_THAT(refusal(Code::io, [&] { parallel_loop().save(entry.first); }), ContainsSubstring(entry.second));
  }
  CHECK_THAT(refusal(Code::invalid_argument, [] { Function::load(DYNJIT_SOURCE_DIR "/tests/fixtures/ball.urdf"); }),
             ContainsSubstring("ball.urdf' is not a saved function"));
}

TEST_CASE("each way of spoiling a file has its own message") {
  const std::string good = fixture("parallel_loop");
  CHECK_THAT(refusal_of_bytes(""), ContainsSubstring("is empty"));
  for (std::size_t size = 1; size < good.size(); ++size)
    REQUIRE_THAT(refusal_of_bytes(good.substr(0, size)), ContainsSubstring("is truncated"));
  for (std::size_t at = good.size() - after_header(good).size(); at < good.size(); ++at) {
    std::string flipped = good;
    flipped[at] ^= 1;
    REQUIRE_THAT(refusal_of_bytes(flipped), ContainsSubstring("is damaged"));
  }
  CHECK_THAT(refusal_of_bytes(good + "\n"), ContainsSubstring("is damaged"));
  for (const std::string& as_text :
       {replaced(good, "\r\n", "\n"), replaced(good, "\n", "\r\n"), replaced(good, "\x89", "\xEF\xBF\xBD")})
    CHECK_THAT(refusal_of_bytes(as_text), ContainsSubstring("binary mode"));

  constexpr std::size_t kVersionAt = 8, kLengthAt = 12;
  CHECK_THAT(refusal_of_bytes(std::string(good).replace(kVersionAt, 1, "\2"), Code::unsupported),
             ContainsSubstring("has format 2, but this release reads up to format 1; upgrade"));
  CHECK_THAT(refusal_of_bytes(std::string(good).replace(kLengthAt + 4, 1, "\1"), Code::limit_exceeded),
             ContainsSubstring("past the limit of 268435456"));
  const std::string contents(after_header(good));
  CHECK_THAT(refusal_of_bytes(saved::sealed(replaced(contents, "sin", "erf")), Code::unsupported),
             ContainsSubstring("the operation 'erf', which this release lacks; upgrade"));
  CHECK_THAT(refusal_of_bytes(saved::sealed(replaced(contents, "mul", "fma"))), ContainsSubstring("save it again"));
}

TEST_CASE("calls cannot lie too deep, or multiply without end") {
  const auto refusal_to_save = [](const Function& function) {
    return refusal(Code::limit_exceeded, [&] { function.to_bytes(); });
  };
  constexpr int kDeepest = saved::kCallDepth.most;
  const std::string deepest = nested_calls(kDeepest, 1).to_bytes();
  CHECK(on_512_kb_stack([&] { return Function::from_bytes(deepest).grad({"x"})({0.0})[0].item().number(); }) == 1);
  CHECK_THAT(refusal_to_save(nested_calls(kDeepest + 1, 1)), ContainsSubstring("calls inside each other"));
  CHECK_THAT(refusal_to_save(nested_calls(40, 2)), ContainsSubstring("once its calls are expanded"));
  CHECK_THAT(refusal_to_save(trace_function(std::string(5000, 'n'), {{"x", {}}}, std::identity())),
             ContainsSubstring("5000 bytes in a name, past the limit of 4096"));
}

TEST_CASE("a changed file with a right checksum is refused, or runs") {
  std::mt19937 random(1);
  int loaded = 0, refused = 0;
  for (const char* name : {"constructs", "parallel_loop", "table_calls"}) {
    const std::string file = fixture(name);
    for (int attempt = 0; attempt < 300; ++attempt) {
      CAPTURE(name, attempt);
      std::string contents(after_header(file));
      // A small change turns a number into a near one, which is likely to be almost right.
      for (int changes = 1 + attempt % 2; changes > 0; --changes) {
        char& byte = contents[random() % contents.size()];
        byte = static_cast<char>(byte ^ (1 + random() % 7));
      }
      ++(use_if_it_loads(saved::sealed(contents)) ? loaded : refused);
    }
  }
  CHECK((loaded > 50 && refused > 50));
}

TEST_CASE("a program that passes the verifier runs, however far it has drifted from a traced one") {
  Mutator mutator(1);
  for (const char* name : {"constructs", "constructs_vjp", "parallel_loop", "rollout", "table_calls"}) {
    Function function = Function::from_bytes(fixture(name));
    for (int round = 0; round < 10; ++round) {
      CAPTURE(name, round);
      for (int attempt = 0; attempt < 20; ++attempt) function = mutator.changed(function).value_or(function);
      REQUIRE(use_if_it_loads(function.to_bytes()));
    }
    CHECK(function.identity() != Function::from_bytes(fixture(name)).identity());
  }
}

}  // namespace
}  // namespace dynjit::testing
