#include "project/manifest.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "project/settings/exclude_newer.h"
#include "project/target_groups.h"

namespace gpustack {
namespace {

Manifest manifest_of(std::string_view text) { return parse_manifest(text, "m"); }

std::string manifest_fault(std::string_view text) {
  try {
    manifest_of(text);
  } catch (const Error& fault) {
    return fault.what() + (" | " + join(fault.hints(), " | "));
  }
  return "no fault";
}

TEST(Manifest, ReadsValuesAsPeopleTypeThem) {
  const Manifest manifest = manifest_of(
      "\xEF\xBB\xBFhardware = [\"DGX Spark\", \"GB10\", \"h100\"]\r\n\tcuda = 13\r\npython = 3.10\r\nglibc = "
      "2.30\r\n"
      "channel = \"Nightly\"\r\nexclude-newer = 2026-12-01\r\nallow-cpu = \"Tensor_Flow\"\r\nframeworks = "
      "\"PyTorch>=2\"");
  ASSERT_EQ(manifest.targets.size(), 2U);
  const Target& target = manifest.targets[0].target;
  EXPECT_EQ(target.name, "gb10");
  EXPECT_EQ(target.cuda.to_string(), "13.0");
  EXPECT_EQ(target.platform.python.to_string(), "3.10");
  EXPECT_EQ(target.platform.glibc.to_string(), "2.30");
  EXPECT_TRUE(target.nightly);
  EXPECT_EQ(manifest.targets[1].frameworks.at(0).to_string(), "torch>=2");
  EXPECT_TRUE(manifest.allow_cpu.covers("tensor-flow"));
  EXPECT_EQ(manifest.exclude_newer, 1796169600);
}

TEST(Manifest, GivesTargetsTheTopLevelDefaults) {
  const Manifest manifest = manifest_of(R"(
    frameworks = ["torch"]
    cuda = "12.8"
    [targets.spark]
    hardware = "gb10"
    cuda = "13.0"
    [targets.lab]
    cpu = "arm64"
    compute-capability = "sm_89"
    frameworks = []
    [indexes]
    pytorch = false
    vendor = { url = "https://vendor.example/simple/", packages = "ORT" })");
  EXPECT_EQ(manifest.targets.at(0).target.cuda.to_string(), "13.0");
  EXPECT_EQ(manifest.targets.at(0).frameworks.size(), 1U);
  EXPECT_EQ(manifest.targets.at(1).target.cuda.to_string(), "12.8");
  EXPECT_EQ(manifest.targets.at(1).target.hardware.name, "aarch64-sm89");
  EXPECT_TRUE(manifest.targets.at(1).frameworks.empty());
  EXPECT_EQ(manifest.vendor_roots.at("pytorch"), "");
  EXPECT_EQ(manifest.vendors.at(0).index.url, "https://vendor.example/simple");
}

TEST(Manifest, NamesTheLineAndTheCure) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"", "m:1: `hardware` is missing"},
      {"\nHardware = 'gb10'", "m:2: unknown key `Hardware` | did you mean `hardware`?"},
      {"hardware = [\n'gb10',\n'gh2000']", "m:3: unknown hardware `gh2000` | did you mean `gh200`?"},
      {"hardware = 'Jetson Orin'", "m:1: `Jetson Orin` is not supported: it is a Tegra system"},
      {"hardware = 'gh200'\ncuda = 13\ndriver = 570", "m:3: CUDA 13.0 needs driver 580 or later"},
      {"hardware = 'gb10'\ncuda = 'latest'", "m:2: `latest` is not a CUDA version"},
      {"hardware = 'gb10'\npython = '3.13t'", "m:2: python: `3.13t` is free-threaded CPython"},
      {"hardware = 'gb10'\nchannel = 'nighly'", "m:2: unknown channel `nighly` | did you mean `nightly`?"},
      {"hardware = 'gb10'\nframeworks = [\n'torch >> 2']", "m:3: "},
      {"hardware = 'gb10'\nexclude-newer = '01/02/2026'", "m:2: `01/02/2026` is not a date"},
      {"[targets.a]\nhardware = 'gb10'\nallow-cpu = []", "m:3: `allow-cpu` holds for all targets"},
      {"[[targets]]\nhardware = 'gb10'", "m:1: `targets` must hold one table for each target"},
      {"hardware = 'gb10'\n[indexes]\npytroch = false",
       "m:3: unknown index `pytroch` | did you mean `pytorch`?"},
      {"hardware = 'gb10'\n[indexes.a]\nurl = 'https://a'", "m:2: index `a` has no `packages`"},
      {"hardware = 'gb10'\n[indexes.a]\nurl = 'https://a'\npackages = ['*']",
       "m:4: `*` is not a package's name"},
      {"hardware = 'gb10'\n[indexes.a]\nurl = 'https://a'\npaths = ['../{cuda}']",
       "m:4: `../{cuda}` is not a path"},
      {"hardware = 'gb10'\n[indexes.a]\nurl = 'https://a'\npaths = ['{torch}']",
       "m:4: `{torch}` is not a path"},
      {"hardware = 'gb10'\n[indexes.a]\nurl = 'https://a'\npackages = 'b'\npaths = '{release}'",
       "m:4: an index with {release}"},
      {"hardware = 'gb10'\n[indexes]\npypi = 'mirror'", "m:3: `pypi` must be a URL"}};
  for (const auto& [text, start] : faults) EXPECT_EQ(manifest_fault(text).substr(0, start.size()), start);
}

TEST(ExcludeNewer, ReadsDatesTimestampsAndDurations) {
  constexpr std::int64_t now = 10'000'000;
  const std::vector<std::pair<std::string, std::int64_t>> moments = {
      {"1970-01-31", 31 * 86400},    {"1970-01-01T01:00:00.25Z", 3600}, {"1970-01-01 03:00:05+02:00", 3605},
      {"2 weeks", now - 14 * 86400}, {"1 day, 2h", now - 93600},        {"P1DT30M", now - 88200}};
  for (const auto& [text, seconds] : moments)
    EXPECT_EQ(parse_exclude_newer(text, TimeZone::utc, now), seconds) << text;
  for (const char* text : {"", "7", "2026-02-30", "2026-12-01T10:00:00", "P1M", "3 months"}) {
    EXPECT_THROW(parse_exclude_newer(text, TimeZone::utc, now), Error) << text;
  }
}

TEST(TargetGroups, NeverOverlap) {
  const std::vector<TargetGroup> groups = group_targets(manifest_of(R"(
    python = "3.12"
    [targets]
    spark = { hardware = "gb10" }
    big = { hardware = "gh200", marker = "'64k' in platform_release" }
    cloud = { hardware = "gb200", marker = "'aws' in platform_release or 'gcp' in platform_release" }
    thor = { hardware = "thor" }
    older = { hardware = "gb10", python = "3.11" }
    server = { hardware = "h100" })"));
  ASSERT_EQ(groups.size(), 5U);
  EXPECT_EQ(groups[0].request.targets.size(), 2U);
  EXPECT_EQ(groups[4].stack_marker.to_string(),
            "sys_platform == 'linux' and platform_machine == 'x86_64' and python_version == '3.12'");
  const std::vector<std::pair<std::string, std::size_t>> kernels = {
      {"6.8", 0}, {"6.8-64k", 1}, {"6.8-aws-64k", 1}, {"6.8-gcp", 2}};
  for (const auto& [kernel, expected] : kernels) {
    MarkerEnvironment machine = groups[0].request.targets[0].platform.marker_environment();
    machine["platform_release"] = kernel;
    for (std::size_t group = 0; group < groups.size(); ++group) {
      EXPECT_EQ(groups[group].stack_marker.evaluate(machine), group == expected) << kernel << " " << group;
    }
  }
}

}  // namespace
}  // namespace gpustack
