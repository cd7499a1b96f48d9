// The C ABI: saved functions.
#include "api/c_boundary.hpp"
#include "dynjit/function.hpp"

struct dynjit_function {
  dynjit::Function function;
  std::string identity;
  std::vector<dynjit_array_info> inputs;  // These point into the state that copies of `function` share.
  std::vector<dynjit_array_info> outputs;
};

namespace dynjit::c_abi {
namespace {

dynjit_function* new_function_handle(const Function& function) {
  return new dynjit_function{function, function.identity(), arrays_in_c(function.inputs()),
                             arrays_in_c(function.outputs())};
}

}  // namespace

extern "C" {

DYNJIT_API dynjit_status dynjit_function_load(const char* path, dynjit_function** function) {
  return create(function, "function", [&] { return new_function_handle(Function::load(non_null(path, "path"))); });
}

DYNJIT_API dynjit_status dynjit_function_from_bytes(const void* data, size_t bytes, dynjit_function** function) {
  return create(function, "function", [&] {
    const auto contents = array_argument(static_cast<const char*>(data), bytes, "data");
    return new_function_handle(Function::from_bytes({contents.data(), contents.size()}));
  });
}

DYNJIT_API dynjit_status dynjit_function_save(const dynjit_function* function, const char* path) {
  return guarded([&] { non_null(function, "function")->function.save(non_null(path, "path")); });
}

DYNJIT_API void dynjit_function_destroy(dynjit_function* function) { delete function; }

DYNJIT_API const char* dynjit_function_name(const dynjit_function* function) {
  return function ? function->function.name().c_str() : nullptr;
}

DYNJIT_API const char* dynjit_function_identity(const dynjit_function* function) {
  return function ? function->identity.c_str() : nullptr;
}

DYNJIT_API const dynjit_array_info* dynjit_function_input(const dynjit_function* function, size_t index) {
  return function ? item_or_null(function->inputs, index) : nullptr;
}

DYNJIT_API const dynjit_array_info* dynjit_function_output(const dynjit_function* function, size_t index) {
  return function ? item_or_null(function->outputs, index) : nullptr;
}

DYNJIT_API const char* dynjit_function_size_name(const dynjit_function* function, size_t index) {
  return function ? text_or_null(function->function.size_names(), index) : nullptr;
}

DYNJIT_API dynjit_status dynjit_function_compile(const dynjit_function* function, dynjit_dtype dtype,
                                                 const dynjit_options* options, dynjit_kernel** kernel) {
  return create(kernel, "kernel", [&] {
    const Function& saved = non_null(function, "function")->function;
    return new_kernel_handle(saved.compile(dtype_from_c(dtype), kernel_options(options)));
  });
}

}  // extern "C"
}  // namespace dynjit::c_abi
