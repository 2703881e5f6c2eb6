#include "runtime/environment/loader.h"

#include <gtest/gtest.h>

namespace gpustack {
namespace {

std::string number_bytes(std::size_t number) {
  const auto value = static_cast<std::uint32_t>(number);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// As ldconfig writes it: a header, the entries, and then their strings.
std::string cache_of(const std::vector<std::string>& names) {
  std::string table = "glibc-ld.so.cache1.1" + number_bytes(names.size()) + std::string(24, '\0');
  std::string strings;
  const std::size_t strings_start = table.size() + 24 * names.size();
  for (const std::string& name : names) {
    const std::size_t path = strings_start + strings.size();
    table += number_bytes(0) + number_bytes(path + 5) + number_bytes(path) + std::string(12, '\0');
    strings += "/opt/" + name + '\0';
  }
  return table + strings;
}

TEST(LoaderCache, ListsCudaLibrariesInEitherFormat) {
  const std::string cache = cache_of({"libz.so.1", "libcudnn.so.9"});
  const decltype(Loader::cache) expected{{"libcudnn.so.9", "/opt/libcudnn.so.9"}};
  EXPECT_EQ(parse_loader_cache(cache), expected);
  EXPECT_EQ(parse_loader_cache("ld.so-1.7.0 and its table" + cache), expected);
}

TEST(LoaderCache, ReadsNothingBeyondACacheThatIsCutShort) {
  const std::string cache = cache_of({"libcudnn.so.9"});
  for (std::size_t size = 0; size < cache.find("libcudnn"); ++size) {
    EXPECT_TRUE(parse_loader_cache(cache.substr(0, size)).empty()) << size;
  }
}

}  // namespace
}  // namespace gpustack
