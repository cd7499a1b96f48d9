#include "cache/fixture.hpp"

namespace dynjit::testing {
namespace {

struct FilledCache : CacheFixture {
  FilledCache() {
    store.replace(address_of(0), kernel_entry("arm", "step"));
    store.replace(address_of(0, "sm_80-shared"), kernel_entry("arm", "step", "sm_80"));
    store.replace(address_of(1), kernel_entry("arm", "energy"));
    store.replace(address_of(2), kernel_entry("dog", "step"));
  }

  void damage_last_section(const cache::Address& address) const {
    std::string bytes = file_bytes(folder.path_of(address));
    bytes.back() = '?';
    write_private_file(folder.path_of(address), bytes);
  }

  fs::path bundle = temporary.path() / "kernels.bundle";
};

TEST_CASE_METHOD(FilledCache, "Entries are listed by robot, algorithm, architecture and key prefix") {
  CHECK(cache.list().size() == 4);
  CHECK(cache.list({.robot = "arm"}).size() == 3);
  CHECK(cache.list({.robot = "arm", .algorithm = "step"}).size() == 2);
  CHECK(cache.list({.architecture = "sm_80"}).at(0).variant == "sm_80-shared");
  const std::vector<CacheEntry> found = cache.list({.key_prefix = address_of(2).key.hash().hex().substr(0, 6)});
  REQUIRE(found.size() == 1);
  CHECK(found[0].description == kernel_entry("dog").description);
  CHECK(cache.read(found[0], "source") == "// source\n");
  CHECK_THROWS_WITH(cache.read(found[0], "sass"), ContainsSubstring("cubin, ptx, source"));
  CHECK_THROWS_WITH(cache.list({.key_prefix = "dog"}), ContainsSubstring("cannot begin a key"));
  CHECK(store.all().back() == address_of(0));  // Looking is not a use.
}

TEST_CASE_METHOD(FilledCache, "Pruning removes the damaged, the idle and the excess") {
  damage_last_section(address_of(2));
  CHECK(cache.prune().entries == 1);
  fs::last_write_time(folder.path_of(address_of(1)), fs::file_time_type::clock::now() - std::chrono::days(10));
  CHECK(cache.prune({.unused_for = std::chrono::days(11)}).entries == 0);
  CHECK(cache.prune({.unused_for = std::chrono::days(9)}).entries == 1);
  CHECK(cache.prune({.max_bytes = 1000}).entries == 1);
  CHECK(store.all() == std::vector{address_of(0, "sm_80-shared")});
}

TEST_CASE_METHOD(FilledCache, "Clearing and pruning delete only what dynjit wrote") {
  const fs::path entry = folder.path_of(address_of(0));
  const fs::path outside = temporary.path() / "outside";
  const fs::path linked_shard = folder.path_of(address_of(7)).parent_path();
  std::set<fs::path> foreign = {root / "README.md",
                                root / entry.filename(),
                                entry.parent_path() / "a.tmp",
                                entry.string() + ".bak",
                                entry.string() + ".copy.tmp",
                                outside / folder.path_of(address_of(7)).filename(),
                                folder.path_of(address_of(8)) / "inside"};
  for (const fs::path& path : foreign) write_private_file(path, "mine");
  fs::create_directory_symlink(outside, linked_shard);
  fs::create_symlink(root / "README.md", folder.path_of(address_of(0, "link")));
  foreign.insert({linked_shard, folder.path_of(address_of(0, "link"))});

  SECTION("clear") {
    CHECK(cache.clear({.robot = "dog"}).entries == 1);
    CHECK(cache.clear().entries == 3);
  }
  SECTION("prune") { CHECK(cache.prune({.max_bytes = 0}).entries == 4); }
  CHECK(files_under(temporary.path()) == foreign);
}

TEST_CASE_METHOD(FilledCache, "A bundle moves the sound entries that match") {
  damage_last_section(address_of(1));
  const CacheTally exported = cache.export_bundle(bundle, {.robot = "arm"});
  CHECK((exported.entries == 2 && exported.left_alone == 1));

  CacheFixture other;
  CHECK_THROWS_WITH(Cache(other.root, exported.bytes - 1).import_bundle(bundle), ContainsSubstring("raise DYNJIT"));
  other.store.replace(address_of(9), kernel_entry());
  CHECK(Cache(other.root, exported.bytes).import_bundle(bundle).bytes == exported.bytes);
  CHECK(other.store.all().size() == 2);
  CHECK(other.store.find(address_of(0, "sm_80-shared")) == kernel_entry("arm", "step", "sm_80"));
}

TEST_CASE_METHOD(FilledCache, "An export replaces nothing but a bundle") {
  CHECK_THROWS_WITH(cache.export_bundle(bundle, {.robot = "cat"}), ContainsSubstring("nothing to export"));
  CHECK(files_under(temporary.path()).size() == 4);
  write_private_file(bundle, "<robot/>");
  CHECK_THROWS_WITH(cache.export_bundle(bundle), ContainsSubstring("is not a bundle"));
  CHECK(file_bytes(bundle) == "<robot/>");
}

}  // namespace
}  // namespace dynjit::testing
