// The table of options: its guard, and what a new row does to an identity.
#include <set>

#include "support/catch.hpp"
#include "support/option_identity.hpp"

namespace dynjit {
namespace {

struct GrownOptions {
  int iterations = 8;
  std::optional<double> margin = {};
  GpuOptions gpu = {};
};

template <int kVersion>
struct TwoOptions {
  int first = 0;
  int second = 0;
};

}  // namespace

template <>
struct OptionTable<GrownOptions> {
  static constexpr const char* kTitle = "Grown";
  static constexpr std::tuple kRows{OptionRow(&GrownOptions::iterations, {"iterations", ""}),
                                    OptionRow(&GrownOptions::margin, {"margin", ""}),
                                    NestedOptions(&GrownOptions::gpu)};
};

template <>
struct OptionTable<TwoOptions<0>> {
  static constexpr std::tuple kRows{OptionRow(&TwoOptions<0>::first, {"first", ""})};
};

template <>
struct OptionTable<TwoOptions<1>> {
  static constexpr std::tuple kRows{OptionRow(&TwoOptions<1>::first, {"first", ""}),
                                    OptionRow(&TwoOptions<1>::first, {"second", ""})};
};

namespace testing {
namespace {

TEST_CASE("a field with no row is caught, even if another has two") {
  CHECK(kHasOneRowForEachField<GrownOptions>);
  CHECK_FALSE(kHasOneRowForEachField<TwoOptions<0>>);
  CHECK_FALSE(kHasOneRowForEachField<TwoOptions<1>>);
}

TEST_CASE("a new option changes the identity once it is set, and not before") {
  CHECK_FALSE(hash_of_set_options(GrownOptions{}).has_value());
  CHECK_FALSE(hash_of_set_options(GrownOptions{.gpu = {.block_size = 64}}).has_value());
  std::set<std::string> hashes;
  for (const GrownOptions& options :
       {GrownOptions{.iterations = 0}, {.iterations = 9}, {.margin = 0}, {.margin = 9}, {.iterations = 9, .margin = 9}})
    hashes.insert(hash_of_set_options(options).value().hex());
  CHECK(hashes.size() == 5);
}

TEST_CASE("an algorithm sees no option that the identity leaves out") {
  const GrownOptions seen = hashed_options(GrownOptions{.iterations = 3, .gpu = {.block_size = 64}});
  CHECK(seen.iterations == 3);
  CHECK(seen.gpu.block_size == 0);
}

}  // namespace
}  // namespace testing
}  // namespace dynjit
