// What the files of the C ABI share: the handles that cross them, and the barrier against exceptions.
#pragma once

#include <cxxabi.h>

#include <mutex>
#include <vector>

#include "dynjit/dynjit.h"
#include "dynjit/dynjit.hpp"
#include "support/fail.hpp"

struct dynjit_model {
  explicit dynjit_model(dynjit::Model loaded);
  dynjit_model(const dynjit_model&) = delete;

  dynjit::Model model;
  std::vector<dynjit_joint_info> joints;
  std::vector<std::string> frames;
  std::vector<std::string> bodies;
  std::vector<std::string> actuators;
  std::vector<std::string> geoms;
  std::vector<std::string> keyframes;
  /// Found on first use, since they take longer than loading.
  mutable std::once_flag has_warnings;
  mutable std::vector<std::string> warnings;
};

namespace dynjit::c_abi {

/// Keeps the text of the exception being handled for `dynjit_last_error`.
dynjit_status record_current_exception() noexcept;

template <class Work>
dynjit_status guarded(Work work) {
  try {
    work();
    return DYNJIT_OK;
#ifdef __GLIBCXX__
  } catch (const abi::__forced_unwind&) {
    throw;  // pthread_cancel, which ends the process if it is swallowed.
#endif
  } catch (...) {
    return record_current_exception();
  }
}

template <class T>
T* non_null(T* pointer, std::string_view argument) {
  if (pointer == nullptr) fail(Code::invalid_argument, "the argument '{}' is NULL; pass a valid pointer", argument);
  return pointer;
}

/// An array that may be NULL only when it is empty.
template <class T>
std::span<T> array_argument(T* first, std::size_t count, std::string_view argument) {
  return {count == 0 ? first : non_null(first, argument), count};
}

/// Sets `*handle` to what `make` allocates, or to NULL on failure.
template <class Handle, class Make>
dynjit_status create(Handle** handle, std::string_view argument, Make make) {
  return guarded([&] {
    *non_null(handle, argument) = nullptr;
    *handle = make();
  });
}

template <class T>
const T* item_or_null(const std::vector<T>& items, std::size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

inline const char* text_or_null(const std::vector<std::string>& texts, std::size_t index) {
  return index < texts.size() ? texts[index].c_str() : nullptr;
}

/// They point into `arrays`.
std::vector<dynjit_array_info> arrays_in_c(const std::vector<ArrayInfo>& arrays);
Dtype dtype_from_c(dynjit_dtype dtype);
dynjit_kernel* new_kernel_handle(const AnyKernel& kernel);

/// The defaults for NULL.
ModelOptions model_options(const dynjit_options* options);
KernelOptions kernel_options(const dynjit_options* options);

}  // namespace dynjit::c_abi
