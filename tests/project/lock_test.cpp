#include "project/lock/lock.h"

#include <gtest/gtest.h>

#include <random>

#include "base/text.h"

namespace gpustack {
namespace {

class RandomLocks {
 public:
  explicit RandomLocks(unsigned seed) : random_(seed), is_plain_(seed % 2 == 0) {}

  Lock lock() {
    Lock lock{.inputs = text()};
    for (unsigned count = 1 + random_() % 3; lock.targets.size() < count;) {
      lock.targets.push_back(target(std::to_string(lock.targets.size())));
    }
    return lock;
  }

 private:
  bool coin() { return random_() % 2 == 0; }
  std::string pick(const std::vector<std::string>& choices) { return choices[random_() % choices.size()]; }

  std::string text() {
    std::string text;
    for (unsigned size = random_() % 30; text.size() < size;) {
      text +=
          is_plain_ ? pick({"a", "b>=1", " ", "#", "]", "'"}) : pick({"a", "\"", "\\", "\n", "é", "\x01"});
    }
    return text;
  }

  std::vector<std::string> texts() {
    std::vector<std::string> texts(random_() % 7);
    for (std::string& item : texts) item = text();
    std::sort(texts.begin(), texts.end());
    return texts;
  }

  WheelFacts facts() {
    WheelFacts facts{.evidence = static_cast<Evidence>(random_() % 3), .is_gpu_build = coin()};
    if (coin()) facts.cuda = {12, 8};
    if (coin()) facts.general.sass = {{{8, 0}}, {{9, 0}, 'a'}, {{12, 0}, 'f'}};
    if (coin()) facts.general.ptx = {{{12, 0}}};
    if (coin()) facts.needed_libraries = texts();
    return facts;
  }

  LockedPackage package(std::string name) {
    return {std::move(name),
            Version::parse(pick({"1.0", "2.9.1+cu130", "1!2.0rc1.dev3"})).value(),
            static_cast<LockedPackage::Source>(random_() % 4),
            text(),
            text(),
            text(),
            text(),
            text(),
            coin() ? std::uint64_t{random_()} << 8 : 0,
            coin(),
            texts(),
            texts(),
            texts(),
            coin() ? std::optional(facts()) : std::nullopt,
            texts(),
            coin(),
            coin(),
            coin(),
            text(),
            text()};
  }

  LockedTarget target(const std::string& name) {
    const Hardware hardware =
        coin() ? supported_hardware(pick({"gb10", "gh200", "h100"})) : unlisted_hardware("aarch64", {8, 9});
    LockedTarget locked{make_target(hardware, Version::parse(pick({"3.10", "3.12.4"})).value(),
                                    parse_cuda(pick({"", "12.8", "13.2"})), pick({"", "595.45.04"}))};
    locked.target.name = name;
    locked.target.nightly = coin();
    if (coin()) locked.target.platform.glibc = {2, 31};
    if (coin()) locked.target.marker = Marker::parse("'64k' in platform_release");
    locked.stack_marker = locked.target.platform.marker() && locked.target.marker;
    for (unsigned count = random_() % 9; locked.packages.size() < count;) {
      locked.packages.push_back(package("p" + std::to_string(locked.packages.size())));
    }
    return locked;
  }

  std::mt19937 random_;
  bool is_plain_;
};

auto fields_of(const LockedPackage& p) {
  const WheelFacts gpu = p.gpu.value_or(WheelFacts());
  return std::tuple(p.name, p.version.to_string(), p.source, p.index, p.vendor, p.url, p.sha256, p.size,
                    p.lacks_label_inside, p.dependencies, p.added, p.stands_in_for, p.system_libraries,
                    p.is_pinned, p.varies, p.recipe_digest, p.recipe_pin, p.gpu.has_value(), gpu.evidence,
                    gpu.is_gpu_build, gpu.cuda, gpu.general, gpu.needed_libraries);
}

auto fields_of(const LockedTarget& locked) {
  const Target& t = locked.target;
  return std::tuple(t.name, t.hardware.name, t.hardware.cpu, t.hardware.capability, t.hardware.first_cuda,
                    t.hardware.oldest_driver_cuda, t.platform.cpu, t.platform.python.to_string(),
                    t.platform.glibc, t.cuda, t.cuda_is_explicit, t.driver, t.driver_cuda, t.nightly,
                    t.marker.to_string(), locked.stack_marker.to_string(), locked.packages.size());
}

std::string lock_fault(const std::string& text) {
  try {
    parse_lock(text, "lock");
  } catch (const Error& fault) {
    return fault.what() + (" | " + join(fault.hints(), " | "));
  }
  return "no fault";
}

TEST(Lock, SurvivesWritingAndReading) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const Lock written = RandomLocks(seed).lock();
    const std::string text = format_lock(written);
    const Lock read = parse_lock(seed % 3 == 0 ? replace_all(text, "\n", "\r\n") : text, "lock");
    EXPECT_EQ(read.inputs, written.inputs);
    ASSERT_EQ(read.targets.size(), written.targets.size());
    for (std::size_t target = 0; target < read.targets.size(); ++target) {
      ASSERT_TRUE(fields_of(read.targets[target]) == fields_of(written.targets[target])) << text;
      for (const LockedPackage& package : written.targets[target].packages) {
        EXPECT_TRUE(fields_of(*read.targets[target].find(package.name)) == fields_of(package)) << text;
      }
    }
  }
}

TEST(Lock, HoldsNoCredentialsOrLocalPaths) {
  Lock lock = RandomLocks(0).lock();
  lock.targets[0].packages = {{.name = "a",
                               .index = "https://me:secret@host.example/simple",
                               .url = "file:///home/me/my%20app/wheels/a.whl",
                               .dependencies = {"b @ https://me:secret@host.example/b.whl"}}};
  const std::string text = format_lock(lock, "/home/me/my app");
  EXPECT_EQ(text.find("secret"), std::string::npos);
  EXPECT_EQ(text.find("/home"), std::string::npos);
  EXPECT_EQ(parse_lock(text, "lock", "/srv/app").targets[0].packages[0].url, "file:///srv/app/wheels/a.whl");
}

TEST(Lock, AMergeOfBothSidesKeepsItsVersionsAndIsStale) {
  Lock lock = RandomLocks(0).lock();
  lock.inputs = "fresh";
  lock.targets.resize(1);
  lock.targets[0].packages = {{.name = "a", .version = *Version::parse("1")},
                              {.name = "b", .version = *Version::parse("2")}};
  const std::string text = format_lock(lock);
  for (const char* more : {"\n[[target.package]]\nname = \"a\"\nversion = \"9\"\n",
                           "version = \"9\"\ndependencies = [\n  \"c\",\ndependencies = [\"d\"]\n]\n"}) {
    const Lock merged = parse_lock(text + more, "lock");
    EXPECT_EQ(merged.inputs, "");
    ASSERT_EQ(merged.targets[0].packages.size(), 2);
    EXPECT_EQ(merged.targets[0].find("a")->version.to_string(), "1");
    EXPECT_EQ(merged.targets[0].find("b")->version.to_string(), "2");
  }
}

TEST(Lock, NamesWhatIsWrongWithIt) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"version = 3\nnew = true",
       "lock:1: the lock has format version 3, and this gpustack reads versions 1 to 2 | upgrade"},
      {"version = 1\n<<<<<<< HEAD\n", "lock:2: the lock has merge conflict markers | take either side"},
      {"version = 1\n[[target]]\nname = \"a\"\n", "lock:2: `hardware` is missing | restore"},
      {"version = 1\ntarget = []\n", "lock:1: the lock has no target | restore"}};
  for (const auto& [text, start] : faults) EXPECT_EQ(lock_fault(text).substr(0, start.size()), start);
}

}  // namespace
}  // namespace gpustack
