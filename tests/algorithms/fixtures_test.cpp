// The values that Pinocchio and MuJoCo computed; tests/fixtures/make_fixtures.py describes the files.
#include <nlohmann/json.hpp>

#include "algorithms/robots.hpp"
#include "support/catch.hpp"

namespace dynjit::testing {
namespace {

void append_numbers(const nlohmann::json& nested, Numbers& values) {
  if (nested.is_number()) return values.push_back(nested.get<double>());
  for (const nlohmann::json& entry : nested) append_numbers(entry, values);
}

Named arrays_in(const nlohmann::json& object) {
  Named arrays;
  for (auto entry = object.begin(); entry != object.end(); ++entry) append_numbers(*entry, arrays[entry.key()]);
  return arrays;
}

KernelOptions options_in(const nlohmann::json& test) {
  const nlohmann::json& options = test["options"];
  return {.frames = options.value("frames", std::vector<std::string>()),
          .reference_frame = parse<ReferenceFrame>(options.value("reference_frame", "local_world_aligned")),
          .integrator = parse<Integrator>(options.value("integrator", "semi_implicit_euler")),
          .f_ext = test["inputs"].contains("f_ext"),
          .f_ext_path = test["inputs"].contains("f_ext_path")};
}

TEST_CASE("the reference and the CPU give Pinocchio's and MuJoCo's values") {
  const std::string name = GENERATE("arm", "quadruped", "humanoid", "gadget", "ball", "mujoco");
  const nlohmann::json file = nlohmann::json::parse(text_of("tests/fixtures/" + name + ".json"));
  const Model model = robot_at(file["urdf"], {.floating_base = file["floating_base"].get<bool>(),
                                              .convention = parse<Convention>(file.value("convention", "pinocchio"))});
  REQUIRE(!file["cases"].empty());
  for (const nlohmann::json& test : file["cases"]) {
    const std::string algorithm = test["algorithm"];
    KernelOptions options = options_in(test);
    const Extents extents{std::ssize(test["inputs"].front()),
                          options.f_ext_path ? std::ssize(test["inputs"]["tau"][0]) : 0};
    for (const Executor executor : {Executor::reference(), quickest_executor()}) {
      options.executor = executor;
      Named got = run_named(model.compile(algorithm, Dtype::f64, options), arrays_in(test["inputs"]), extents);
      CHECK(got.size() == test["outputs"].size());
      for (const auto& wanted : arrays_in(test["outputs"])) {
        CAPTURE(name, algorithm, test["options"].dump(), executor.kind, wanted.first);
        CHECK(error_of(got[wanted.first], wanted.second) < (test["by_differences"].get<bool>() ? 1e-6 : 1e-10));
      }
    }
  }
}

}  // namespace
}  // namespace dynjit::testing
