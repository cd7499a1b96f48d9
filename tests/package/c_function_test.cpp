// Saved functions through the C ABI.
#include "c_checks.hpp"
#include "support/sample_functions.hpp"
#include "support/temporary_folder.hpp"

namespace dynjit {
namespace {

/// A function that has passed through its bytes, and its kernel on the CPU.
struct FunctionHandles {
  explicit FunctionHandles(const Function& original) {
    const std::string bytes = original.to_bytes();
    ok(dynjit_function_from_bytes(bytes.data(), bytes.size(), &function));
    ok(dynjit_kernel_options_create(&options));
    ok(dynjit_options_set_string(options, "executor", "cpu"));
    ok(dynjit_function_compile(function, DYNJIT_F64, options, &kernel));
  }
  FunctionHandles(const FunctionHandles&) = delete;
  ~FunctionHandles() {
    dynjit_function_destroy(function);
    dynjit_options_destroy(options);
    dynjit_kernel_destroy(kernel);
    dynjit_workspace_destroy(workspace);
  }

  dynjit_function* function = nullptr;
  dynjit_options* options = nullptr;
  dynjit_kernel* kernel = nullptr;
  dynjit_workspace* workspace = nullptr;
};

/// Four samples with T = 2 and N = 1, whose costs are 55, 270, 55 and 65.
struct CostCall {
  std::array<double, 8> plan = {1, 2, 3, 4, 0, 1, 1, 1};
  std::array<double, 4> misses = {1, 2, 3, -3};
  std::array<double, 2> weights = {10, 5};
  std::array<double, 4> cost{};
  std::array<const void*, 3> inputs = {plan.data(), misses.data(), weights.data()};
  void* output = cost.data();
  dynjit_call call = {.inputs = inputs.data(), .input_count = 3, .outputs = &output, .output_count = 1, .batch = 4};
  std::array<std::int64_t, 2> named = {2, 1};
  dynjit_sizes sizes = {.named = named.data(), .count = 2};
};

TEST_CASE("C saves, loads and describes a function") {
  const Function original = testing::cost_function().reduced(Reduction::min);
  const testing::TemporaryFolder folder;
  const std::string path = folder.path() / "cost.dynjit";
  ok(dynjit_function_save(FunctionHandles(original).function, path.c_str()));
  dynjit_function* function = nullptr;
  ok(dynjit_function_load(path.c_str(), &function));

  CHECK(dynjit_function_name(function) == original.name());
  CHECK(dynjit_function_identity(function) == original.identity());
  CHECK(dynjit_function_size_name(function, 1) == std::string("N"));
  CHECK(dynjit_function_size_name(function, 2) == nullptr);
  const dynjit_array_info* misses = dynjit_function_input(function, 1);
  CHECK(misses->name == std::string("misses"));
  CHECK(std::vector(misses->shape, misses->shape + misses->rank) == std::vector<std::int64_t>{DYNJIT_STEPS - 1});
  CHECK_FALSE(misses->shared);
  CHECK(dynjit_function_input(function, 2)->shared);
  CHECK(dynjit_function_input(function, 3) == nullptr);
  CHECK(dynjit_function_output(function, 0)->reduction == DYNJIT_MIN);
  dynjit_function_destroy(function);
}

TEST_CASE("C runs a function with named sizes, after the function is gone") {
  FunctionHandles c(testing::cost_function());
  dynjit_function_destroy(std::exchange(c.function, nullptr));
  CHECK(dynjit_kernel_size_name(c.kernel, 0) == std::string("T"));
  CHECK(dynjit_kernel_input(c.kernel, 2)->shared);
  CostCall x;
  ok(dynjit_kernel_run_sized(c.kernel, &x.call, &x.sizes));
  CHECK(x.cost == std::array<double, 4>{55, 270, 55, 65});
}

TEST_CASE("C reduces over groups, by run and by both launches") {
  FunctionHandles c(testing::cost_function().reduced(Reduction::max));
  CostCall x;
  ok(dynjit_kernel_run_sized(c.kernel, &x.call, &x.sizes));
  CHECK(std::exchange(x.cost, {}) == std::array<double, 4>{270});

  ok(dynjit_workspace_create_sized(c.kernel, 4, &x.sizes, &c.workspace));
  x.sizes.group = 2;
  ok(dynjit_kernel_launch_sized(c.kernel, &x.call, &x.sizes, c.workspace, nullptr));
  CHECK(std::exchange(x.cost, {}) == std::array<double, 4>{270, 65});

  std::size_t bytes = 0;
  ok(dynjit_kernel_scratch_bytes_sized(c.kernel, 4, &x.sizes, &bytes));
  std::vector<char> scratch(bytes);
  ok(dynjit_kernel_launch_with_scratch_sized(c.kernel, &x.call, &x.sizes, scratch.data(), bytes, nullptr));
  CHECK(x.cost == std::array<double, 4>{270, 65});
}

TEST_CASE("C refuses bad files, sizes and handles for a function") {
  const FunctionHandles c(testing::cost_function());
  dynjit_function* function = c.function;
  refused(dynjit_function_load("/no/such.dynjit", &function), DYNJIT_IO, "such.dynjit");
  CHECK(function == nullptr);
  const std::string bytes = testing::cost_function().to_bytes();
  CHECK(dynjit_function_from_bytes(bytes.data(), bytes.size() - 1, &function) != DYNJIT_OK);
  CHECK(dynjit_function_from_bytes(nullptr, 0, &function) != DYNJIT_OK);
  refused(dynjit_function_from_bytes(nullptr, 1, &function), DYNJIT_INVALID_ARGUMENT, "'data' is NULL");
  refused(dynjit_function_save(c.function, "/no/such/cost.dynjit"), DYNJIT_IO, "/no/such");
  refused(dynjit_function_save(nullptr, "f"), DYNJIT_INVALID_ARGUMENT, "'function' is NULL");
  dynjit_kernel* kernel = nullptr;
  refused(dynjit_function_compile(c.function, 7, nullptr, &kernel), DYNJIT_INVALID_ARGUMENT, "dtype is 7");
  CHECK(dynjit_function_name(nullptr) == nullptr);

  CostCall x;
  refused(dynjit_kernel_run(c.kernel, &x.call), DYNJIT_INVALID_ARGUMENT, "dynjit_sizes");
  refused(dynjit_kernel_run_sized(c.kernel, &x.call, nullptr), DYNJIT_INVALID_ARGUMENT, "'sizes' is NULL");
  refused(dynjit_kernel_run_sized(nullptr, &x.call, &x.sizes), DYNJIT_INVALID_ARGUMENT, "'kernel' is NULL");
  x.sizes.count = 9;
  refused(dynjit_kernel_run_sized(c.kernel, &x.call, &x.sizes), DYNJIT_SHAPE_MISMATCH, "cost has the sizes T, N");
  x.sizes = {.count = 2};
  refused(dynjit_kernel_run_sized(c.kernel, &x.call, &x.sizes), DYNJIT_INVALID_ARGUMENT, "'named' is NULL");
}

}  // namespace
}  // namespace dynjit
