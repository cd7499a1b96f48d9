#include "cache/fixture.hpp"
#include "cache/handmade.hpp"

namespace dynjit::testing {
namespace {

// Files written by the first release. Every later one must read them.
const fs::path kFormat1 = fs::path(DYNJIT_SOURCE_DIR) / "tests/cache/format-1";
const cache::Address kStoredAddress{
    {{0x0123456789abcdef, 0xfedcba9876543210}, {0x1111111111111111, 0x2222222222222222}}, "sm_90-shared"};

cache::Entry stored_entry() {
  cache::Entry entry = kernel_entry("bras \xc3\xa9\xff%", "inverse_dynamics");
  entry.description.details = R"({"resources":{"registers":48}})";
  return entry;
}

std::string stored_manifest() { return file_bytes(kFormat1 / "kernel.entry").substr(40, 0x215); }
std::string stored_sections() { return file_bytes(kFormat1 / "kernel.entry").substr(40 + 0x215); }

std::string with_replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

/// Every prefix of the bytes, each single flipped bit, and one byte too many.
std::vector<std::string> damaged_copies(const std::string& bytes) {
  std::vector<std::string> copies = {bytes + '\0'};
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    copies.push_back(bytes.substr(0, i));
    for (int bit = 0; bit < 8; ++bit) copies.emplace_back(bytes)[i] ^= static_cast<char>(1 << bit);
  }
  return copies;
}

/// In place, which is far quicker than making the file again.
void overwrite(const fs::path& path, const std::string& bytes) {
  std::fstream(path, std::ios::binary | std::ios::in | std::ios::out) << bytes;
  fs::resize_file(path, bytes.size());
}

TEST_CASE_METHOD(CacheFixture, "Format 1 is written and read as documented") {
  const std::string stored = file_bytes(kFormat1 / "kernel.entry");
  CHECK(cache::encode_entry(kStoredAddress, stored_entry()) == stored);
  CHECK(handmade_entry(stored_manifest(), stored_sections()) == stored);

  CHECK(cache.import_bundle(kFormat1 / "two.bundle").entries == 2);
  CHECK(store.find(kStoredAddress) == stored_entry());
  CHECK(file_bytes(root / "01/0123456789abcdeffedcba9876543210.11111111111111112222222222222222.sm_90-shared.entry") ==
        stored);
  cache.export_bundle(temporary.path() / "again");
  CHECK(file_bytes(temporary.path() / "again") == file_bytes(kFormat1 / "two.bundle"));
}

TEST_CASE_METHOD(CacheFixture, "Every truncation and every flipped bit of an entry is a miss, and is rebuilt") {
  REQUIRE(store.replace(kStoredAddress, stored_entry()));
  const fs::path path = folder.path_of(kStoredAddress);
  const std::string sound = file_bytes(path);
  int unnoticed = 0;
  for (const std::string& copy : damaged_copies(sound)) {
    overwrite(path, copy);
    if (store.find(kStoredAddress) || cache.verify().at(0).state != CacheState::damaged) ++unnoticed;
  }
  CHECK(unnoticed == 0);
  CHECK_FALSE(store.get_or_build(kStoredAddress, stored_entry).hit);
  CHECK(file_bytes(path) == sound);
}

TEST_CASE_METHOD(CacheFixture,
                 "Every truncation and every flipped bit of a bundle is refused before anything is added") {
  const std::string sound = file_bytes(kFormat1 / "two.bundle");
  const fs::path path = temporary.path() / "bundle";
  write_private_file(path, sound);
  int unnoticed = 0;
  for (const std::string& copy : damaged_copies(sound)) {
    overwrite(path, copy);
    try {
      cache.import_bundle(path);
      ++unnoticed;
    } catch (const Error& error) {
      if (error.code() != Code::io) ++unnoticed;
    }
  }
  CHECK(unnoticed == 0);
  CHECK_FALSE(fs::exists(root));
}

TEST_CASE_METHOD(CacheFixture, "A manifest with a right checksum is still checked") {
  const std::string deep = std::string(100000, '[') + std::string(100000, ']');
  const std::vector<std::array<std::string, 3>> edits = {
      {R"("variant":"sm_90-shared")", R"("variant":"../../x")", "'variant'"},
      {R"("identity":"0)", R"("identity":"/)", "'identity'"},
      {R"("bytes":6)", R"("bytes":18446744073709551615)", "cut short"},
      {R"("bytes":6)", R"("bytes":-6)", "'bytes'"},
      {R"("name":"ptx")", R"("name":"cubin")", "'sections'"},
      {R"(%25")", R"(%2")", "'robot'"},
      {":48", ":" + deep, "'details'"},
      {":48", ":", "not a JSON object"}};
  for (const auto& [from, to, problem] : edits) {
    const std::string entry = handmade_entry(with_replaced(stored_manifest(), from, to), stored_sections());
    write_private_file(temporary.path() / "bundle", handmade_bundle({entry}));
    CHECK_THROWS_WITH(cache.import_bundle(temporary.path() / "bundle"), ContainsSubstring(problem));
  }
  CHECK(files_under(temporary.path()).size() == 1);
}

TEST_CASE_METHOD(CacheFixture, "A manifest may gain fields within a format") {
  const std::string manifest = with_replaced(stored_manifest(), "{", R"({"later":[1],)");
  write_private_file(folder.path_of(kStoredAddress), handmade_entry(manifest, stored_sections()));
  CHECK(store.find(kStoredAddress) == stored_entry());
}

TEST_CASE_METHOD(CacheFixture, "An entry under another's name is a miss") {
  write_private_file(folder.path_of(address_of(1)), cache::encode_entry(address_of(2), kernel_entry()));
  CHECK_FALSE(store.find(address_of(1)));
  CHECK(cache.list().at(0).state == CacheState::damaged);
}

TEST_CASE_METHOD(CacheFixture, "An entry of a newer format is never used, replaced or removed") {
  const std::string newer = handmade_entry(stored_manifest(), stored_sections(), 2);
  write_private_file(folder.path_of(kStoredAddress), newer);

  const cache::Fetched fetched = store.get_or_build(kStoredAddress, stored_entry);
  CHECK((!fetched.hit && fetched.entry == stored_entry()));
  CHECK(cache.list().at(0).state == CacheState::newer_format);
  CHECK(cache.import_bundle(kFormat1 / "two.bundle").left_alone == 1);
  CHECK(cache.prune({.max_bytes = 0, .unused_for = std::chrono::seconds(0)}).left_alone == 1);
  CHECK(cache.clear().left_alone == 1);
  CHECK(file_bytes(folder.path_of(kStoredAddress)) == newer);
}

TEST_CASE_METHOD(CacheFixture, "A bundle that is newer, repeats an entry or is another kind of file is refused") {
  const std::string entry = file_bytes(kFormat1 / "kernel.entry");
  const auto import = [&](const std::string& bytes) {
    write_private_file(temporary.path() / "bundle", bytes);
    cache.import_bundle(temporary.path() / "bundle");
  };
  CHECK_THROWS_WITH(import(handmade_bundle({entry}, 2)), ContainsSubstring("upgrade dynjit"));
  CHECK_THROWS_WITH(import(handmade_bundle({entry, entry})), ContainsSubstring("repeats"));
  CHECK_THROWS_WITH(import("<robot/>"), ContainsSubstring("does not begin as a dynjit bundle"));
  CHECK_THROWS_WITH(cache.import_bundle(temporary.path()), ContainsSubstring("not a regular file"));
  CHECK_THROWS_WITH(cache.import_bundle(root / "absent"), ContainsSubstring("No such file"));
}

}  // namespace
}  // namespace dynjit::testing
