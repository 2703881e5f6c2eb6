#include "project/pyproject/owned_entries.h"

#include <gtest/gtest.h>

#include <random>
#include <utility>

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"
#include "platforms/platform.h"
#include "project/pyproject/narrowing.h"
#include "project/pyproject/tags.h"
#include "specs/requirement.h"
#include "system/files.h"

namespace gpustack {
namespace {

constexpr std::string_view edited_file = "pyproject.toml";

const Marker arm =
    Marker::parse("sys_platform == 'linux' and platform_machine == 'aarch64' and python_version == '3.12'");

OwnedEntries sample_entries(const std::string& version = "2.9.0") {
  using Kind = TomlEntry::Kind;
  return {
      {{{"dependency-groups", "gpu-stack"}, R"("torch")"},
       {{"dependency-groups", "dev"}, ""},
       {{"tool", "uv", "constraint-dependencies"}, "\"torch===" + version + "\""},
       {{"tool", "uv", "constraint-dependencies"}, R"("triton===3")"},
       {{"tool", "uv", "default-groups"}, R"("gpu-stack")"},
       {{"tool", "uv", "sources", "torch"}, R"({ index = "pytorch-cu130", marker = "os_name == 'posix'" })"},
       {{"tool", "uv", "sources", "torchaudio"},
        R"({ index = "pytorch-cu130", marker = "os_name == 'posix'" })"},
       {{"tool", "uv", "index"},
        R"({ name = "pytorch-cu130", url = "https://x.example/cu130", explicit = true })",
        Kind::table}},
      {{{{"project", "dependencies"}, R"("b")"}, {arm}},
       {{{"tool", "uv", "override-dependencies"}, R"("pytorch-triton ; sys_platform == 'win32'")"}, {arm}},
       {{{"tool", "uv", "sources", "torchvision"}, R"({ index = "old" })"}, {arm}},
       {{{"tool", "uv", "sources", "torchaudio"}, R"({ index = "old" })"}, {arm}}}};
}

std::string locked_text(const std::string& text, const OwnedEntries& owned = sample_entries()) {
  return with_owned_entries(text, edited_file, owned);
}

std::string users_text(const std::string& text) { return with_owned_entries(text, edited_file, {}); }

PartedDocument parted(const std::string& text) {
  return part_by_owner(text, parse_toml(text, edited_file), {});
}

void expect_reversible(const std::string& original) {
  SCOPED_TRACE(original);
  const std::string first = locked_text(original);
  SCOPED_TRACE(first);
  for (const TomlEntry& entry : sample_entries().entries) {
    EXPECT_TRUE(entry.literal.empty() || find_entry(parse_toml(first, edited_file), entry) != nullptr)
        << entry.literal;
  }
  EXPECT_EQ(locked_text(first), first);
  EXPECT_EQ(users_text(first), original);
  EXPECT_EQ(unordered_toml(parted(first).users), unordered_toml(parse_toml(original, edited_file)));

  const std::string upgraded = locked_text(first, sample_entries("2.10.0"));
  EXPECT_EQ(upgraded, locked_text(original, sample_entries("2.10.0")));
  EXPECT_EQ(users_text(upgraded), original);
}

/// Writes one document in any of the ways that TOML allows.
class PyprojectWriter {
 public:
  explicit PyprojectWriter(unsigned seed) : random_(seed) {}

  std::string write() {
    const TomlValue document = parse_toml(R"(
      project = { name = "demo", dependencies = ["a", "b"], description = "é # [not] a comment" }
      dependency-groups = { dev = ["pytest"], gpu-stack = ["mine"], docs = [] }
      [tool]
      ruff = { line-length = 100, lint = { select = ["E"] } }
      [tool.uv]
      environments = ["os_name == 'nt'"]
      constraint-dependencies = ["numpy<3", "six"]
      override-dependencies = ["one", "pytorch-triton ; sys_platform == 'win32'", "two"]
      default-groups = ["docs"]
      sources = { lib = { path = "lib" }, torchvision = { index = "old" }, torchaudio = [{ index = "old" }, { path = "a" }] }
      index = [{ name = "corp", url = "https://corp.example" }, { name = "old", url = "https://x.example/torch/cu128" }]
    )",
                                          edited_file);
    std::string text = body(document, "", "");
    while (!sections_.empty()) {
      const auto next = sections_.begin() + static_cast<std::ptrdiff_t>(random_() % sections_.size());
      text += pick({"", "\n", "\n\n# next\n"}) + *next;
      sections_.erase(next);
    }
    if (one_in(3) && !text.empty()) text.pop_back();
    if (one_in(3)) text = replace_all(text, "\n", "\r\n");
    return pick({"", "", "\xEF\xBB\xBF"}) + text;
  }

 private:
  bool one_in(unsigned chances) { return random_() % chances == 0; }
  std::string pick(const std::vector<std::string>& choices) { return choices[random_() % choices.size()]; }
  std::string line_end() { return pick({"\n", "\n", "  \n", " # é, ]\n", "\n\n", "\n# own line\n"}); }
  std::string key(const TomlValue& value) { return one_in(5) ? "'" + value.key + "'" : value.key; }
  std::string equals() { return pick({" = ", "=", "\t= "}); }

  void add_pairs(const TomlValue& table, const std::string& prefix, std::vector<std::string>& pairs) {
    for (const TomlValue& child : table.children) {
      if (!in_array_ && one_in(5)) continue;
      if (child.kind == TomlValue::Kind::table && one_in(2)) {
        add_pairs(child, prefix + key(child) + ".", pairs);
      } else {
        pairs.push_back(prefix + key(child) + equals() + literal(child));
      }
    }
  }

  std::string literal(const TomlValue& value) {
    if (value.kind == TomlValue::Kind::table) {
      std::vector<std::string> pairs;
      add_pairs(value, "", pairs);
      return pick({"{", "{ "}) + join(pairs, pick({",", ", ", " , "})) + pick({"}", " }"});
    }
    if (value.kind != TomlValue::Kind::array)
      return one_in(6) && value.kind == TomlValue::Kind::string ? "\"\"\"\n" + value.text + "\"\"\""
                                                                : inline_toml(value);
    const auto gap = [&] { return pick({"", " ", "\n  ", "\n\t", " # why\n  ", "\n  # why\n  "}); };
    const bool was_in_array = std::exchange(in_array_, true);
    std::vector<std::string> items;
    for (const TomlValue& item : value.children) {
      if (!one_in(4)) items.push_back(gap() + literal(item) + (one_in(6) ? gap() : ""));
    }
    in_array_ = was_in_array;
    return "[" + join(items, ",") + (!items.empty() && one_in(2) ? "," : "") + gap() + "]";
  }

  /// `path` leads to the table, and `prefix` to it from the header that it is under.
  std::string body(const TomlValue& table, const std::string& path, const std::string& prefix) {
    std::string lines;
    for (const TomlValue& child : table.children) {
      if (one_in(5) && child.key != "tool" && child.key != "uv") continue;
      const bool is_table = child.kind == TomlValue::Kind::table;
      const std::string name = key(child);
      if (is_table && one_in(2)) {
        const std::string inner = body(child, path + name + ".", "");
        if (!inner.empty() || one_in(2))
          sections_.push_back(pick({"[", " [ "}) + path + name + "]" + line_end() + inner);
      } else if (is_table && one_in(2)) {
        lines += body(child, path + name + ".", prefix + name + pick({".", " . "}));
      } else if (!child.children.empty() && !is_table && child.children[0].kind == TomlValue::Kind::table &&
                 one_in(2)) {
        for (const TomlValue& item : child.children)
          sections_.push_back("[[" + path + name + "]]" + line_end() + body(item, "", ""));
      } else {
        lines += pick({"", "", "  "}) + prefix + name + equals() + literal(child) + line_end();
      }
    }
    return lines;
  }

  std::mt19937 random_;
  std::vector<std::string> sections_;
  bool in_array_ = false;
};

TEST(OwnedEntries, AnyLayoutIsKeptAndRestored) {
  int refused = 0;
  for (unsigned seed = 0; seed < 150 && !HasFailure(); ++seed) {
    const std::string text = PyprojectWriter(seed).write();
    try {
      expect_reversible(text);
    } catch (const Error& error) {
      // A source whose dotted keys stand in braces, or apart, has no place for a tag.
      EXPECT_NE(std::string_view(error.what()).find("`tool.uv.sources.torchvision` cannot be edited"),
                std::string_view::npos)
          << error.what() << text;
      ++refused;
    }
  }
  EXPECT_LT(refused, 30);
}

TEST(OwnedEntries, EveryValidTomlFileIsKeptAndRestored) {
  const fs::path folder = SOURCE_ROOT "/../shared/data/toml-valid";
  if (!fs::exists(folder)) GTEST_SKIP() << "needs the recorded data in ../shared/data, which a clone lacks";
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == ".toml") {
      EXPECT_NO_THROW(expect_reversible(read_file(entry.path()))) << entry.path();
    }
  }
}

TEST(OwnedEntries, ANarrowedMarkerHoldsWhereItDidButOnTheTarget) {
  for (const char* typed :
       {"a", "a>=1;os_name=='posix'", "a ; os_name == 'nt' or os_name == 'posix'",
        "a ; (os_name == 'nt' or os_name == 'posix')", "a @ https://x.example/a;b.whl",
        "a ; sys_platform != 'linux' or platform_machine != 'x86_64' or python_version != '3.12'"}) {
    const std::string text = narrowed_text(typed, MarkerHost::requirement, {arm});
    const Marker marker = Requirement::parse(text).marker;
    EXPECT_FALSE(marker.evaluate(Platform{"linux", "aarch64", *Version::parse("3.12")}.marker_environment()))
        << text;
    EXPECT_TRUE(marker.evaluate(Platform{"linux", "aarch64", *Version::parse("3.13")}.marker_environment()))
        << text;
    EXPECT_EQ(widened_text(text, MarkerHost::requirement), typed);
  }
}

TEST(OwnedEntries, AnEditToANarrowedEntryIsKept) {
  const std::string text = locked_text("[tool.uv.sources]\ntorchvision = { index = \"old\" }  # ours\n");
  const std::string edited = replace_all(text, "    { index = \"old\",", "    { index = \"new\",");
  EXPECT_EQ(users_text(edited), "[tool.uv.sources]\ntorchvision = [\n    { index = \"new\" },\n]  # ours\n");
}

TEST(OwnedEntries, CommentsInOurListsStay) {
  std::string text = replace_all(locked_text(""), "    \"triton===3\",  # gpustack",
                                 "    # above\n    \"triton===3\",  # gpustack  # beside");
  EXPECT_EQ(locked_text(text), text);
  text = users_text(text);
  EXPECT_EQ(unordered_toml(parse_toml(text, edited_file)), "");
  for (const char* comment : {"# above", "# beside"})
    EXPECT_TRUE(contains(split(text, '\n'), comment)) << text;
}

TEST(OwnedEntries, OnlyTheBareTagMakesAnEntryOurs) {
  const std::string text =
      "[project]\ndependencies = [\n  \"uv-gpustack\",  # gpustack\n]\n[tool.uv]\nconstraint-dependencies = "
      "[\n  \"numpy<3\",  # gpustack needs this\n]\n";
  EXPECT_TRUE(parted(text).owned.empty());
  EXPECT_EQ(users_text(text), text);
}

TEST(OwnedEntries, WhatAMergeLeftTwiceGoes) {
  const std::string text = locked_text("");
  const std::string line = "    \"triton===3\",  # gpustack\n";
  EXPECT_EQ(locked_text(replace_all(text, line, line + line + "    \"triton===2\",  # gpustack\n")), text);
}

TEST(OwnedEntries, WhatTheUserComesToNeedBecomesTheirs) {
  OwnedEntries owned = sample_entries();
  owned.entries.push_back({{"tool", "uv", "default-groups"}, R"("dev")"});
  std::string text =
      replace_all(locked_text("", owned), "default-groups = [", "default-groups = [\n    \"docs\",");
  text = replace_all(text, "\ntorch = [", "\nmine = { index = \"pytorch-cu130\" }\ntorch = [");
  const TomlValue left = parse_toml(users_text(text), edited_file).at("tool").at("uv");
  EXPECT_EQ(left.strings_at("default-groups"), (std::vector<std::string>{"docs", "dev"}));
  EXPECT_EQ(left.children_at("index").size(), 1);
}

TEST(OwnedEntries, WhatOthersAddToOurTablesStays) {
  std::string text = locked_text("[project]\nname = \"demo\"\n");
  text = replace_all(text, "\ntorch = [", "\nlib = { path = \"lib\" }\ntorch = [");
  text = replace_all(text, "dev = []", "dev = [\"pytest\"]");
  EXPECT_EQ(locked_text(text), text);
  EXPECT_EQ(users_text(text),
            "[project]\nname = \"demo\"\n\n[dependency-groups]\ndev = [\"pytest\"]\n\n[tool.uv.sources]\nlib "
            "= { path = \"lib\" }\n");
}

TEST(OwnedEntries, AnEntryIsTheUsersOnceItsTagIsGone) {
  const std::string edited = replace_all(locked_text(""), "torch===2.9.0\"", "torch<2.9\"");
  EXPECT_NE(parted(edited).owned, parted(locked_text("")).owned);
  EXPECT_EQ(locked_text(edited), locked_text(""));
  EXPECT_EQ(trim(users_text(replace_all(edited, "2.9\",  # gpustack", "2.9\","))),
            "[tool.uv]\nconstraint-dependencies = [\n    \"torch<2.9\",\n]");
}

TEST(OwnedEntries, TheUsersTextKeepsItsLineNumbers) {
  const std::string text = locked_text("[tool.uv]\npackage = false\n\n[project]\nname = 1\n");
  EXPECT_EQ(parted(text).users.at("project").at("name").line,
            parse_toml(text, edited_file).at("project").at("name").line);
}

TEST(OwnedEntries, AValueOfTheWrongKindIsNamedWithItsLine) {
  for (const char* text : {"\n[tool]\nuv = 1", "\n[tool.uv]\nsources = 1"}) {
    try {
      locked_text(text);
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("pyproject.toml:3: ")) << error.what();
    }
  }
}

}  // namespace
}  // namespace gpustack
