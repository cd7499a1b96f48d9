#include "cache/fixture.hpp"

namespace dynjit::testing {
namespace {

TEST_CASE_METHOD(CacheFixture, "An entry is built once and comes back whole") {
  const cache::Entry entry = kernel_entry(std::string("../%s{}\n\0\xff", 10));
  CHECK_FALSE(store.find(address_of(1)));
  CHECK_FALSE(fs::exists(root));
  CHECK_FALSE(store.get_or_build(address_of(1), [&] { return cache::Entry(entry); }).hit);
  const cache::Fetched again = store.get_or_build(address_of(1), [] { return cache::Entry{}; });
  CHECK((again.hit && again.entry == entry));
  CHECK(files_under(temporary.path()) == std::set{folder.path_of(address_of(1))});
}

TEST_CASE_METHOD(CacheFixture, "Identity, generator and variant each name another entry") {
  const cache::Address address = address_of(1);
  const cache::Address later_release{{address.key.identity, Hash::of("later")}, address.variant};
  store.replace(address, kernel_entry());
  for (const cache::Address& other : {address_of(2), address_of(1, "sm_80-shared"), later_release}) {
    CHECK_FALSE(store.get_or_build(other, [] { return cache::Entry{}; }).hit);
  }
  CHECK(store.variants(address.key) == std::vector<std::string>{"sm_80-shared", "sm_90-shared"});
  CHECK(store.with_identity(address.key.identity) ==
        std::vector{later_release, address_of(1, "sm_80-shared"), address});
  CHECK(store.find_by_section("ptx", Hash::of(".version 9.0\n")) == kernel_entry());
  CHECK_FALSE(store.find_by_section("cubin", Hash::of(".version 9.0\n")));
  CHECK_THROWS_AS(store.find(address_of(1, "../x")), Error);
}

TEST_CASE_METHOD(CacheFixture, "A failed build leaves nothing behind") {
  CHECK_THROWS_WITH(store.get_or_build(address_of(1), []() -> cache::Entry { throw Error(Code::io, "no compiler"); }),
                    "no compiler");
  CHECK(files_under(root).empty());
}

TEST_CASE_METHOD(CacheFixture, "The cap evicts the least recently used") {
  const std::uint64_t size = cache::encode_entry(address_of(0), kernel_entry()).size();
  const cache::Store small({root, 3 * size});
  for (int i = 0; i < 3; ++i) small.replace(address_of(i), kernel_entry());
  REQUIRE(small.find(address_of(0)));
  small.replace(address_of(3), kernel_entry());
  CHECK(small.all() == std::vector{address_of(3), address_of(0), address_of(2)});

  SECTION("but never the entry just written, whatever the clocks say") {
    for (const fs::path& path : files_under(root)) {
      fs::last_write_time(path, fs::file_time_type::clock::now() + std::chrono::hours(1));
    }
    small.replace(address_of(4), kernel_entry());
    CHECK(small.find(address_of(4)));
    CHECK(small.all().size() == 3);
  }
  SECTION("and a cap of 0 writes nothing") {
    CHECK_FALSE(cache::Store({root, 0}).get_or_build(address_of(4), [] { return kernel_entry(); }).hit);
    CHECK(files_under(root).size() == 3);
  }
}

TEST_CASE_METHOD(CacheFixture, "Folders and entries are private under any umask") {
  const mode_t before = umask(0);
  store.replace(address_of(1), kernel_entry());
  umask(before);
  const fs::path path = folder.path_of(address_of(1));
  CHECK(fs::status(root).permissions() == fs::perms::owner_all);
  CHECK(fs::status(path.parent_path()).permissions() == fs::perms::owner_all);
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE_METHOD(CacheFixture, "An entry that another user could have written is not loaded") {
  store.replace(address_of(1), kernel_entry("planted"));
  const fs::path path = folder.path_of(address_of(1));
  SECTION("by its mode") { fs::permissions(path, fs::perms::group_write, fs::perm_options::add); }
  if (geteuid() == 0) {
    SECTION("by its owner") { REQUIRE(chown(path.c_str(), 65534, 65534) == 0); }
  }
  CHECK(cache.list().at(0).state == CacheState::untrusted);
  CHECK(store.get_or_build(address_of(1), [] { return kernel_entry(); }).entry == kernel_entry());
  CHECK(store.find(address_of(1)) == kernel_entry());
}

TEST_CASE("The environment chooses the folder and the cap") {
  const auto under = [](const std::map<std::string, std::string>& variables) {
    const auto report = [&] {
      for (const char* name : {"DYNJIT_CACHE_DIR", "XDG_CACHE_HOME", "HOME", "DYNJIT_CACHE_MAX_BYTES"}) unsetenv(name);
      for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
      const Cache chosen;
      std::fputs((chosen.folder().string() + " " + std::to_string(chosen.max_bytes() >> 20)).c_str(), stderr);
      return 0;
    };
    return run_in_child(report).log;
  };
  CHECK(under({{"HOME", "/h"}}) == "/h/.cache/dynjit 2048");
  CHECK(under({{"HOME", "/h"}, {"XDG_CACHE_HOME", "/x"}}) == "/x/dynjit 2048");
  CHECK(under({{"HOME", "/h"}, {"XDG_CACHE_HOME", "x"}, {"DYNJIT_CACHE_DIR", ""}}) == "/h/.cache/dynjit 2048");
  CHECK(under({{"HOME", "/h"}, {"XDG_CACHE_HOME", "/x"}, {"DYNJIT_CACHE_DIR", "~/d"}}) == "/h/d 2048");
  CHECK(under({{"DYNJIT_CACHE_MAX_BYTES", "500M"}}) == " 500");
  CHECK_THAT(under({{"DYNJIT_CACHE_MAX_BYTES", "lots"}}),
             ContainsSubstring("not a size") && ContainsSubstring(" 2048"));
}

TEST_CASE("Sizes are read as people write them") {
  CHECK(parse_byte_size("1048576") == 1 << 20);
  CHECK(parse_byte_size("2k") == 2048);
  CHECK(parse_byte_size("500MB\r\n") == 500 << 20);
  CHECK(parse_byte_size(" 1.5 GiB") == 1536 << 20);
  for (const char* text : {"", "G", "-1", "1,5G", "nan", "inf", "1e30", "1X", "1 G B"}) {
    CHECK_THROWS_WITH(parse_byte_size(text), ContainsSubstring("not a size"));
  }
}

}  // namespace
}  // namespace dynjit::testing
