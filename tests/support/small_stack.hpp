#pragma once

#include <pthread.h>

#include <future>
#include <stdexcept>

namespace dynjit::testing {

/// Runs `work` in a thread with a stack of 512 KB, and returns its result or throws its exception.
template <class Work>
auto on_512_kb_stack(Work work) {
  std::packaged_task<decltype(work())()> task(work);
  auto result = task.get_future();
  const auto start = [](void* pointer) -> void* {
    (*static_cast<decltype(task)*>(pointer))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_t thread{};
  const bool started = pthread_attr_setstacksize(&attributes, std::size_t{512} << 10) == 0 &&
                       pthread_create(&thread, &attributes, start, &task) == 0;
  pthread_attr_destroy(&attributes);
  if (!started) throw std::runtime_error("cannot start a thread with a small stack");
  pthread_join(thread, nullptr);
  return result.get();
}

}  // namespace dynjit::testing
