// What test_against_packaging.py cannot show: messages, limits, and where uv's reading is the one to follow.

#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.h"
#include "specs/file_name.h"
#include "specs/metadata.h"
#include "specs/name.h"

namespace gpustack {
namespace {

Version version(std::string_view text) { return Version::parse(text).value(); }

std::string requirement_complaint(std::string_view text) {
  try {
    return "accepted as " + Requirement::parse(text).to_string();
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Name, IsNormalizedAndChecked) {
  EXPECT_EQ(normalize_name("Zope._-Interface"), "zope-interface");
  EXPECT_TRUE(is_valid_name("a"));
  for (const char* name : {"", "-a", "a.", "a b", "../a", "é"}) EXPECT_FALSE(is_valid_name(name)) << name;
}

TEST(Version, UsualOnesPackIntoOneInteger) {
  for (const char* text : {"0", "1.0", "1.0.0", "2024.12.25", "12.8.4.1", "12.1.0.106", "1.34.162", "2.0a1",
                           "2.0b2", "2.0rc3", "2.0.dev4", "2.9.0.post0"}) {
    const std::uint64_t packed = version(text).packed();
    EXPECT_NE(packed, 0) << text;
    EXPECT_EQ(Version::from_packed(packed).to_string(), text);
  }
  EXPECT_EQ(Version().packed(), version("0").packed());
  EXPECT_EQ(version("2.9.1+cu130").packed(), 0);
  EXPECT_EQ(version("2.9.1+cu130").without_local().packed(), version("2.9.1").packed());
}

TEST(Version, RefusesWhatItCannotHold) {
  EXPECT_TRUE(Version::parse("1.2.3.4.5.6.7.8.9.10.11.12.13.14.15.16"));
  for (const char* text : {"1.2.3.4.5.6.7.8.9.10.11.12.13.14.15.16.17", "18446744073709551615",
                           "1.99999999999999999999", "1rc99999999999999999999", "2004d", ""}) {
    EXPECT_FALSE(Version::parse(text)) << text;
  }
}

TEST(Specifiers, ExclusiveBoundsFollowUv) {
  const auto allows = [](const char* text, const char* candidate) {
    return Specifiers::parse(text).contains(version(candidate));
  };
  EXPECT_FALSE(allows("<0.2.0", "0.2.0a1"));
  EXPECT_TRUE(allows("<0.2.0a2", "0.2.0a1"));
  EXPECT_TRUE(allows("<1.2.3.post1", "1.2.3a1"));
  EXPECT_FALSE(allows("<1.2.3.post1", "1.2.3.post1.dev0"));
  EXPECT_FALSE(allows(">1.2.3", "1.2.3.post1"));
  EXPECT_FALSE(allows(">1.2.3.post1", "1.2.3.post1+local"));
  EXPECT_TRUE(allows("<=2.0.0", "2.0.0+foo"));
}

TEST(Specifiers, TooOldAndTooNewSplitASortedList) {
  std::vector<Version> versions;
  for (const char* text :
       {"0.9", "1.0.dev0", "1.0a1", "1.0", "1.0+cpu", "1.0.post1", "1.0.1", "1.1rc1", "1.1", "2"}) {
    versions.push_back(*Version::parse(text));
  }
  for (const char* text :
       {"==1.0", "==1.0+cpu", "==1.0.*", "~=1.0", "<=1.0", "<1.1", ">1.0", ">=1.0,!=1.1", "===1.0"}) {
    const Specifiers specifiers = Specifiers::parse(text);
    const auto is_old = [&](const Version& version) { return specifiers.is_too_old(version); };
    const auto is_not_new = [&](const Version& version) { return !specifiers.is_too_new(version); };
    EXPECT_TRUE(std::is_partitioned(versions.begin(), versions.end(), is_old)) << text;
    EXPECT_TRUE(std::is_partitioned(versions.begin(), versions.end(), is_not_new)) << text;
    for (const Version& version : versions) {
      EXPECT_TRUE(!specifiers.contains(version) || (!is_old(version) && is_not_new(version))) << text;
    }
  }
  EXPECT_TRUE(Specifiers::parse("==1.0").is_too_new(versions[5]));
  EXPECT_TRUE(Specifiers::parse("==1.0").is_too_old(versions[2]));
}

TEST(Specifiers, RepairsPublishedSlips) {
  const std::vector<std::pair<std::string, std::string>> cases = {{">=7.2.0<8.0.0", ">=7.2.0,<8.0.0"},
                                                                  {"!=~5.0,>=4.12", "!=5.0.*,>=4.12"},
                                                                  {">=3.6.*, <4.*", ">=3.6,<4"},
                                                                  {">=2.7,!=3.0*", ">=2.7,!=3.0.*"},
                                                                  {">=3.6,", ">=3.6"},
                                                                  {">= '2.7'", ">=2.7"},
                                                                  {">dev", ">0.0.0.dev0"},
                                                                  {">=9.0.0a1.0", ">=9.0.0a1"}};
  for (const auto& [slip, repaired] : cases) {
    EXPECT_EQ(Specifiers::parse_published(slip).value().to_string(), repaired);
  }
  for (const char* text : {"3.6", ">=three", "^1.0", ">="})
    EXPECT_FALSE(Specifiers::parse_published(text)) << text;
  EXPECT_THROW(Specifiers::parse(">=3.6.*"), Error);
}

TEST(Specifiers, TellsPinsBoundsAndPrereleases) {
  EXPECT_EQ(Specifiers::parse(">1,==2.9.1+cu130").pinned(), version("2.9.1+cu130"));
  EXPECT_FALSE(Specifiers::parse("==2.9.*").pinned());
  EXPECT_EQ(Specifiers::parse(">3.7,<4,!=3.9.0,~=3.8,==3.*").lower_bounds().to_string(), ">3.7,>=3.8,>=3");
  EXPECT_TRUE(Specifiers::parse(">=1,<2rc1").mentions_prerelease());
  EXPECT_FALSE(Specifiers::parse("!=2rc1,==2.*,<3").mentions_prerelease());
}

TEST(Marker, CombinesAndNegates) {
  const Marker either = Marker::parse("os_name=='nt'") || Marker::parse("'3.9' < python_version");
  const Marker both = either && Marker::parse("extra == \"A_b\"") && Marker();
  EXPECT_EQ(both.to_string(), "(os_name == 'nt' or python_version > '3.9') and extra == 'a-b'");
  EXPECT_EQ(both.negated().to_string(), "os_name != 'nt' and python_version <= '3.9' or extra != 'a-b'");
  EXPECT_EQ(both.extras(), std::vector<std::string>{"a-b"});
  EXPECT_TRUE((either || Marker()).empty());
  EXPECT_THROW(Marker().negated(), Error);
}

TEST(Marker, PassesOverMeaninglessComparisonsAsUvDoes) {
  const MarkerEnvironment environment = {{"python_version", "3.12"}, {"os_name", "posix"}};
  EXPECT_TRUE(Marker::parse("python_version < 'new'").evaluate(environment));
  EXPECT_FALSE(Marker::parse("python_version < 'new' or os_name == 'nt'").evaluate(environment));
  EXPECT_TRUE(Marker::parse("'a' == 'b' and os_name == 'posix'").evaluate(environment));
}

TEST(Marker, LimitsNestingButNotLength) {
  const auto nested = [](std::size_t depth) {
    return "a;" + std::string(depth, '(') + "os_name == 'nt'" + std::string(depth, ')');
  };
  EXPECT_EQ(Requirement::parse(nested(100)).to_string(), "a ; os_name == 'nt'");
  const std::string complaint = requirement_complaint(nested(1'000'000));
  EXPECT_TRUE(complaint.ends_with("parentheses may nest at most 100 deep"));
  EXPECT_LT(complaint.size(), 400);

  std::string chain = "os_name == 'posix'";
  for (int count = 0; count < 20'000; ++count) chain += " or os_name == 'nt'";
  EXPECT_TRUE(Marker::parse(chain).negated().evaluate({}));
}

TEST(Requirement, SaysWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"torch=2.9", "it must start with one of ==, !=, >=, <=, >, <, ~= and ==="},
      {"torch>=2.9+cu130", "a label after + goes only with == and !="},
      {"torch~=2", "~= needs at least two numbers, as in ~=2.1"},
      {"jax[cuda13", "extras are separated by commas and end with `]`"},
      {">=1", "the name of the package is missing"},
      {"a; sys_platfrom == 'linux'", "did you mean `sys_platform`?"},
      {"a; sys_platform == linux", "a value needs quotes"},
      {"a; os_name == 'nt", "a quote is not closed"},
      {"git+https://example.org/a", "a URL is written as `name @ URL`"}};
  for (const auto& [text, reason] : cases) {
    EXPECT_TRUE(requirement_complaint(text).ends_with(reason)) << requirement_complaint(text);
  }
}

TEST(Requirement, KeepsCredentialsAndControlCodesOutOfComplaints) {
  const std::string complaint = requirement_complaint("a @ https://me:secret@example.org/a.whl \x1b[2J");
  EXPECT_EQ(complaint.find("secret"), std::string::npos);
  EXPECT_EQ(complaint.find('\x1b'), std::string::npos);
}

TEST(Requirement, EndsAUrlAtASemicolonBesideABlank) {
  EXPECT_EQ(Requirement::parse("a @ https://example.org/a;b").url, "https://example.org/a;b");
  EXPECT_EQ(Requirement::parse("a@https://example.org/a; os_name=='nt'").to_string(),
            "a @ https://example.org/a ; os_name == 'nt'");
}

TEST(FileName, LeavesOutVariantsAndOtherFiles) {
  EXPECT_EQ(WheelName::parse("a-1.0-2b-py3-none-any.whl").value().build, "2b");
  for (const char* name :
       {"a-1.0-cp312-cp312-linux_x86_64-cu130.whl", "a-1.0-1-py3-none-any-null.whl", "a-1.0-py3-none.whl",
        "a-1.0-py3-none-any.egg", "../a-1.0-py3-none-any.whl", "a-1.0-py3-none-any/x.whl"}) {
    EXPECT_FALSE(WheelName::parse(name)) << name;
  }
}

TEST(FileName, FindsTheVersionOfASourceArchive) {
  EXPECT_EQ(sdist_version("Python_DateUtil-2.9.0.post0.tar.gz", "python-dateutil"), version("2.9.0.post0"));
  EXPECT_EQ(sdist_version("a-b-1.0-1.zip", "a-b"), version("1.0.post1"));
  for (const char* name :
       {"a-b-1.0.tar.gz", "b-1.0.tar.gz", "a-1.0.linux-x86_64.tar.gz", "a-1.0.exe", "a.zip"}) {
    EXPECT_FALSE(sdist_version(name, "a")) << name;
  }
}

TEST(Metadata, ReadsHeadersAndStopsAtTheDescription) {
  const std::string text =
      "Metadata-Version: 2.4\r\nname: My_Package\r\nVersion: 1.0\r\nLicense: first\r\n        \r\n"
      "        Requires-Dist: in-the-licence\r\nRequires-Python: >=3.6.*\r\nProvides-Extra: GPU_x\r\n"
      "Requires-Dist: b (>=1<2) ;\r\n extra == 'GPU_x'\r\nDynamic: license\r\n\r\nRequires-Dist: "
      "in-the-body\r\n";
  for (const Metadata& metadata : {Metadata::parse(text), Metadata::parse(essential_metadata(text))}) {
    EXPECT_EQ(metadata.name, "my-package");
    EXPECT_EQ(metadata.version, version("1.0"));
    EXPECT_EQ(metadata.requires_python.to_string(), ">=3.6");
    EXPECT_EQ(metadata.extras, std::vector<std::string>{"gpu-x"});
    ASSERT_EQ(metadata.requirements.size(), 1);
    EXPECT_EQ(metadata.requirements[0].to_string(), "b>=1,<2 ; extra == 'gpu-x'");
    EXPECT_TRUE(metadata.is_static);
    EXPECT_EQ(metadata.defect, "");
  }
}

TEST(Metadata, TrustsOnlyStaticRequirements) {
  EXPECT_FALSE(Metadata::parse("Metadata-Version: 2.1\nName: a\nVersion: 1").is_static);
  EXPECT_FALSE(
      Metadata::parse("Metadata-Version: 2.2\nName: a\nVersion: 1\nDynamic: Requires-Dist").is_static);
  EXPECT_TRUE(
      Metadata::parse("Metadata-Version: 2.2\nName: a\nVersion: 1\nDynamic: requires-dist").is_static);
}

TEST(Metadata, RecordsDefectsAndThrowsOnlyForOtherText) {
  EXPECT_EQ(Metadata::parse("Name: a\nVersion: 1\nRequires-Dist: b (>=1.x)\n").defect,
            "its metadata has an invalid Requires-Dist: `b (>=1.x)`");
  EXPECT_EQ(Metadata::parse("Name: a\n").defect, "its metadata has no Version");
  EXPECT_THROW(Metadata::parse("<html>Sign in</html>"), Error);
  EXPECT_THROW(Metadata::parse(""), Error);
}

}  // namespace
}  // namespace gpustack
