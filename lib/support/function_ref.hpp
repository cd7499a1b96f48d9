#pragma once

#include <utility>

namespace dynjit {

template <class Signature>
class FunctionRef;

/// A parameter that takes any lambda, for a function that does not keep it. Each lambda that becomes a std::function
/// costs the compiler a dozen more functions; here it costs one.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const Callable*>(erased))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

}  // namespace dynjit
