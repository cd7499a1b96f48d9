// Races, kills and failing disks.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <atomic>
#include <list>
#include <thread>

#include "cache/fixture.hpp"

namespace {

/// What happens once a process has written `room` more bytes to its files.
struct DiskFault {
  enum class Kind { none, full, kill } kind = Kind::none;
  std::size_t room = 0;
} disk_fault;

}  // namespace

// The linker sends the cache's calls of `write` here.
extern "C" ssize_t __wrap_write(int descriptor, const void* bytes, std::size_t count) {
  if (disk_fault.kind != DiskFault::Kind::none) {
    if (disk_fault.room == 0) {
      if (disk_fault.kind == DiskFault::Kind::kill) raise(SIGKILL);
      errno = ENOSPC;
      return -1;
    }
    count = std::min(count, disk_fault.room);
    disk_fault.room -= count;
  }
  return syscall(SYS_write, descriptor, bytes, count);
}

namespace dynjit::testing {
namespace {

constexpr int kRacers = 16;

/// The builder holds on until every racer has set off, so that they do overlap.
struct Race {
  std::atomic<int> started = 0;
  std::atomic<int> builds = 0;

  bool run(const cache::Store& store) {
    ++started;
    const auto build = [&] {
      ++builds;
      while (started < kRacers) std::this_thread::yield();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      return kernel_entry();
    };
    return store.get_or_build(address_of(1), build).entry == kernel_entry();
  }
};

cache::Entry stop_while_building() {
  raise(SIGSTOP);
  return kernel_entry();
}

cache::Entry build_kernel() { return kernel_entry(); }

/// Asks for three kernels after `prepare`. All must arrive, for the price of one warning.
void check_one_warning(const cache::Store& store, const std::string& cause, const std::function<void()>& prepare) {
  const ChildOutcome outcome = run_in_child([&] {
    prepare();
    int wrong = 0;
    for (int i = 0; i < 3; ++i) wrong += store.get_or_build(address_of(i), build_kernel).entry != kernel_entry();
    return wrong;
  });
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.log, ContainsSubstring("warning") && ContainsSubstring(cause));
  CHECK(occurrences(outcome.log, "\n") == 1);
}

TEST_CASE_METHOD(CacheFixture, "16 racing processes build once") {
  void* const shared = mmap(nullptr, sizeof(Race), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Race& race = *new (shared) Race;
  std::list<Child> racers;
  for (int i = 0; i < kRacers; ++i) racers.emplace_back([&] { return race.run(store) ? 0 : 1; });
  for (Child& racer : racers) CHECK(racer.wait() == 0);
  CHECK(race.builds == 1);
  CHECK(files_under(root) == std::set{folder.path_of(address_of(1))});
  munmap(shared, sizeof(Race));
}

TEST_CASE_METHOD(CacheFixture, "16 racing threads build once") {
  Race race;
  std::atomic<int> right = 0;
  {
    std::list<std::jthread> racers;
    for (int i = 0; i < kRacers; ++i) racers.emplace_back([&] { right += race.run(store); });
  }
  CHECK(right == kRacers);
  CHECK(race.builds == 1);
}

TEST_CASE_METHOD(CacheFixture, "Writing, evicting, pruning and clearing at once give whole entries and no warning") {
  const cache::Store small({root, 2000});
  const ChildOutcome outcome = run_in_child([&] {
    std::list<Child> workers;
    for (int worker = 0; worker < 4; ++worker) {
      workers.emplace_back([&] {
        for (int i = 0; i < 40; ++i) {
          const auto build = [&] { return kernel_entry(std::to_string(i % 5)); };
          if (small.get_or_build(address_of(i % 5), build).entry != build()) return 1;
          for (const CacheEntry& entry : cache.verify()) {
            if (entry.state != CacheState::ok) return 2;
          }
          if (i % 4 == worker) worker % 2 == 0 ? cache.clear() : cache.prune();
        }
        return 0;
      });
    }
    int status = 0;
    for (Child& worker : workers) status |= worker.wait();
    return status;
  });
  CHECK(outcome.status == 0);
  CHECK(outcome.log.empty());
}

TEST_CASE_METHOD(CacheFixture, "A process that stops during a compile") {
  Child builder([&] { return store.get_or_build(address_of(1), stop_while_building).hit ? 1 : 0; });
  REQUIRE(builder.wait_until_stopped());
  cache.clear();
  REQUIRE_FALSE(folder.try_claim(address_of(1)));

  SECTION("blocks nobody once it is killed") {
    const cache::Store patient({.folder = root, .patience = std::chrono::hours(1)});
    Child waiter([&] {
      alarm(60);
      return patient.get_or_build(address_of(1), build_kernel).hit ? 1 : 0;
    });
    builder.signal(SIGKILL);
    CHECK(builder.wait() == -SIGKILL);
    CHECK(waiter.wait() == 0);
  }
  SECTION("is overtaken if it is only suspended") {
    const cache::Store impatient({.folder = root, .patience = std::chrono::milliseconds(20)});
    CHECK_FALSE(impatient.get_or_build(address_of(1), build_kernel).hit);
    builder.signal(SIGCONT);
    CHECK(builder.wait() == 0);
  }
  CHECK(store.find(address_of(1)) == kernel_entry());
  CHECK(files_under(root).size() == 1);
}

TEST_CASE_METHOD(CacheFixture, "A kill during a write leaves the old entry, and litter that the next write removes") {
  store.replace(address_of(1), kernel_entry("old"));
  const std::size_t written = GENERATE(0, 10, 300);
  Child writer([&] {
    disk_fault = {DiskFault::Kind::kill, written};
    return store.replace(address_of(1), kernel_entry("new")) ? 0 : 1;
  });
  CHECK(writer.wait() == -SIGKILL);
  CHECK(files_under(root).size() == 2);
  CHECK(store.find(address_of(1)) == kernel_entry("old"));

  store.replace(address_of(2), kernel_entry());
  CHECK(files_under(root) == std::set{folder.path_of(address_of(1)), folder.path_of(address_of(2))});
}

TEST_CASE_METHOD(CacheFixture, "A full disk costs one warning and leaves no partial file") {
  store.replace(address_of(0), kernel_entry());
  SECTION("with no space") {
    check_one_warning(store, "No space left", [] { disk_fault = {DiskFault::Kind::full, 100}; });
  }
  SECTION("past the limit on file size") {
    check_one_warning(store, "File too large", [] {
      const rlimit limit{100, 100};
      setrlimit(RLIMIT_FSIZE, &limit);
    });
  }
  SECTION("past the cap") {
    check_one_warning(cache::Store({root, 100}), "DYNJIT_CACHE_MAX_BYTES", [&] { cache.clear(); });
    store.replace(address_of(0), kernel_entry());
  }
  CHECK(files_under(root) == std::set{folder.path_of(address_of(0))});
}

TEST_CASE_METHOD(CacheFixture, "An export to a full disk fails and keeps the earlier bundle") {
  const fs::path bundle = temporary.path() / "bundle";
  store.replace(address_of(0), kernel_entry());
  cache.export_bundle(bundle);
  const std::string earlier = file_bytes(bundle);
  disk_fault = {DiskFault::Kind::full, 100};
  CHECK_THROWS_WITH(cache.export_bundle(bundle), ContainsSubstring("No space left"));
  disk_fault = {};
  CHECK(file_bytes(bundle) == earlier);
  CHECK(files_under(temporary.path()).size() == 2);
}

TEST_CASE_METHOD(CacheFixture, "A read-only folder still gives hits, and costs one warning") {
  store.replace(address_of(0), kernel_entry());
  const fs::path entry = folder.path_of(address_of(0));
  const std::vector paths = {temporary.path(), root, entry.parent_path(), entry};
  for (const fs::path& path : paths) chmod(path.c_str(), 0555);
  check_one_warning(store, "Permission denied", [&] {
    if (geteuid() == 0 && seteuid(65534) != 0) _exit(1);  // Modes do not bind root.
    if (!store.find(address_of(0))) _exit(2);
  });
  for (const fs::path& path : paths) chmod(path.c_str(), 0700);
}

TEST_CASE_METHOD(CacheFixture, "A folder that cannot be made costs one warning") {
  write_private_file(root, "a file");
  check_one_warning(cache::Store({root / "below"}), "Not a directory", [] {});
  check_one_warning(cache::Store({fs::path()}), "no cache folder", [] {});
  CHECK(file_bytes(root) == "a file");
}

TEST_CASE_METHOD(CacheFixture, "A folder that is deleted during a compile is made again") {
  store.get_or_build(address_of(1), [&] {
    fs::remove_all(root);
    return kernel_entry();
  });
  CHECK(store.find(address_of(1)) == kernel_entry());
}

}  // namespace
}  // namespace dynjit::testing
