// What the timers share. Each library is timed in a process of its own, so that their dependencies never meet. A timer
// answers each line of its input with one line, which lets the driver interleave the libraries.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ctime>
#include <fstream>
#include <functional>
#include <iostream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace benchmark {

using Words = std::vector<std::string>;

/// Random states, with the reference executor's results for some of them.
struct States {
  static constexpr std::int64_t kRows = 1024;

  std::vector<std::vector<double>> inputs;    ///< `kRows` rows each.
  std::vector<std::vector<double>> expected;  ///< One sample's outputs, joined.

  /// Spread from the first row to the last, and so over the lanes.
  std::int64_t checked_row(std::size_t index) const {
    return static_cast<std::int64_t>(index * (kRows - 1) / (expected.size() - 1));
  }

  /// The relative 2-norm error of a result for `checked_row(index)`; never NaN, so that it can be compared.
  double error(std::size_t index, const std::vector<double>& result) const {
    const std::vector<double>& wanted = expected[index];
    if (result.size() != wanted.size()) return INFINITY;
    double difference = 0;
    double size = 0;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      difference += (result[i] - wanted[i]) * (result[i] - wanted[i]);
      size += wanted[i] * wanted[i];
    }
    return std::isfinite(difference) ? std::sqrt(difference / std::max(size, 1e-30)) : INFINITY;
  }

  void write(const std::string& path) const {
    std::ofstream file(path, std::ios::binary);
    for (const auto* arrays : {&inputs, &expected}) {
      file << arrays->size() << ' ';
      for (const auto& array : *arrays) {
        file << array.size() << ' ';
        file.write(reinterpret_cast<const char*>(array.data()), std::ssize(array) * std::streamsize{sizeof(double)});
      }
    }
    if (!file.flush()) throw std::runtime_error("cannot write " + path);
  }

  static States read(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    const auto count = [&] {
      std::size_t value = 0;
      (file >> value).ignore();
      return value;
    };
    States states;
    for (auto* arrays : {&states.inputs, &states.expected}) {
      arrays->resize(count());
      for (auto& array : *arrays) {
        array.resize(count());
        file.read(reinterpret_cast<char*>(array.data()), std::ssize(array) * std::streamsize{sizeof(double)});
      }
    }
    if (!file) throw std::runtime_error("cannot read " + path);
    return states;
  }
};

inline double now(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

/// One cell of a table.
class Case {
 public:
  /// Work in one thread is timed by that thread's CPU clock, which stops while other programs have the core.
  Case(std::int64_t batch, bool one_thread)
      : batch_(batch), clock_(one_thread ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC) {}
  virtual ~Case() = default;

  /// Computes a batch from the states that begin at row `first`.
  virtual void call(std::int64_t first) = 0;

  /// Seconds a sample, over about `slice` seconds or one call. Small batches step through the states.
  double time(double slice) {
    if (seconds_per_call_ == 0) run(1);
    // Another process ran last, so refill the caches, unless a call is so long that they make no difference.
    if (seconds_per_call_ < 10 * slice) run(calls_in(slice / 4));
    run(calls_in(slice));
    return seconds_per_call_ / static_cast<double>(batch_);
  }

 protected:
  std::int64_t batch() const { return batch_; }

 private:
  std::int64_t calls_in(double seconds) const { return 1 + static_cast<std::int64_t>(seconds / seconds_per_call_); }

  void run(std::int64_t calls) {
    const double start = now(clock_);
    std::int64_t first = 0;
    for (std::int64_t i = 0; i < calls; ++i) {
      call(first);
      first = first + 2 * batch_ <= States::kRows ? first + batch_ : 0;
    }
    seconds_per_call_ = std::max(now(clock_) - start, 1e-9) / static_cast<double>(calls);
  }

  std::int64_t batch_;
  clockid_t clock_;
  double seconds_per_call_ = 0;
};

using Cases = std::vector<std::unique_ptr<Case>>;

/// Answers `time CASE SLICE` itself and passes on other requests, whose words are separated by tabs. `answer` writes
/// JSON. A failure is answered by `!` and its message.
inline int serve(const std::function<void(const Words&, Cases&, std::ostream&)>& answer) {
  Cases cases;
  for (std::string line; std::getline(std::cin, line);) {
    Words words;
    std::istringstream request(line);
    for (std::string word; std::getline(request, word, '\t');) words.push_back(word);
    std::ostringstream reply;
    reply.precision(12);
    try {
      if (words.at(0) == "time") {
        reply << cases.at(std::stoul(words.at(1)))->time(std::stod(words.at(2)));
      } else {
        answer(words, cases, reply);
      }
    } catch (const std::exception& error) {
      std::string message = error.what();
      std::replace(message.begin(), message.end(), '\n', ' ');
      reply.str("!" + message);
    }
    std::cout << reply.str() << '\n' << std::flush;
  }
  return 0;
}

/// Answers a request that made a case with its number and its error against the reference.
inline void add_case(Cases& cases, std::unique_ptr<Case> made, double error, std::ostream& reply) {
  reply << '[' << cases.size() << ',' << std::min(error, 1e300) << ']';
  cases.push_back(std::move(made));
}

}  // namespace benchmark
