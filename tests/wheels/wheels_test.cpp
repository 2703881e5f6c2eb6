#include <gtest/gtest.h>

#include <cstdlib>

#include "base/embedded.h"
#include "base/toml/value.h"
#include "system/files.h"
#include "wheels/facts_store.h"
#include "wheels/library.h"
#include "wheels/read_facts.h"
#include "wheels/shipped_facts.h"

namespace gpustack {
namespace {

const fs::path gpu_code_folder = SOURCE_ROOT "/tests/data/gpu-code";

TEST(Elf, GivesWhatTheLoaderSees) {
  const ElfFile file = read_elf(gpu_code_folder / "plain.so").value();
  EXPECT_EQ(file.cpu, "x86_64");
  EXPECT_EQ(file.needed.at(0), "libcudart.so.13");
  EXPECT_EQ(file.glibc.value().major, 2);
  EXPECT_FALSE(read_elf(gpu_code_folder / "kernel.cu"));
}

TEST(Library, EveryWayOfReadingFindsTheSameCode) {
  for (const char* name : {"plain.so", "specific.so", "family.so", "ptx.so", "relocatable.so"}) {
    const auto open = [&] { return LibraryReader(std::make_unique<FileBytes>(gpu_code_folder / name)); };
    const GpuCode code = open().read(LibraryRead::whole).value().code;
    EXPECT_NE(code, GpuCode{}) << name;
    EXPECT_EQ(open().read(LibraryRead::by_seeking).value().code, code) << name;
    LibraryReader reader = open();
    EXPECT_EQ(reader.read(LibraryRead::first_code).value().code, code) << name;
    EXPECT_EQ(reader.read(LibraryRead::whole).value().code, code) << name;
  }
}

TEST(Library, DamageIsAnErrorAndNeverACrash) {
  const std::string sound = read_file(gpu_code_folder / "ptx.so");
  int errors = 0;
  for (std::size_t at = 0; at < sound.size(); at += 7) {
    std::string damaged = sound;
    damaged[at] = '\xFF';
    try {
      LibraryReader(std::make_unique<MemoryBytes>(damaged))
          .read(at % 2 == 0 ? LibraryRead::whole : LibraryRead::by_seeking);
    } catch (const Error&) {
      ++errors;
    }
  }
  EXPECT_GT(errors, 0);
}

TEST(InstalledFacts, PassOverMissingFiles) {
  const WheelFacts facts =
      read_installed_facts("demo", gpu_code_folder.parent_path(), {"gpu-code/plain.so", "gpu-code/gone.so"});
  EXPECT_EQ(facts.general.to_string(), "sm_80 sm_120");
  EXPECT_EQ(facts.cuda, (MajorMinor{13, 0}));
  EXPECT_EQ(facts.needed_libraries, std::vector<std::string>{"libcudart.so.13"});
}

TEST(ShippedFacts, EveryHashFindsItsOwnFullRecord) {
  ::unsetenv("GPU_STACK_SHIPPED_FACTS");
  std::string package;
  std::string hash;
  for (const EmbeddedFile& file : wheels_files()) {
    if (!file.name.starts_with("shipped/") || !file.name.ends_with(".toml")) continue;
    package = fs::path(file.name).stem().string();
    const TomlValue document = parse_toml(file.content, file.name);
    for (const TomlValue& wheel : document.children) {
      const TomlValue& record = wheel.at("facts");
      for (const TomlValue& digest : wheel.children_at("sha256")) {
        hash = digest.as_string();
        const WheelFacts facts = find_shipped_facts(package, hash).value();
        EXPECT_TRUE(facts.needed_libraries) << wheel.key;
        EXPECT_EQ(facts_record(facts), file.content.substr(record.begin, record.end - record.begin));
      }
    }
  }
  ASSERT_TRUE(find_shipped_facts(package, hash));
  EXPECT_FALSE(find_shipped_facts("other", hash));
  ::setenv("GPU_STACK_SHIPPED_FACTS", "off", 1);
  EXPECT_FALSE(find_shipped_facts(package, hash));
}

}  // namespace
}  // namespace gpustack
