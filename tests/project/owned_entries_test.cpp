#include "project/pyproject/owned_entries.h"

#include <gtest/gtest.h>

#include <random>
#include <utility>

#include "base/text.h"
#include "system/files.h"

namespace gpustack {
namespace {

constexpr std::string_view edited_file = "pyproject.toml";

OwnedEntries sample_entries(const std::string& version = "2.9.0") {
  using Kind = TomlEntry::Kind;
  return {
      {{{"tool", "uv", "environments"}, R"("sys_platform == 'linux' and platform_machine == 'aarch64'")"},
       {{"tool", "uv", "environments"}, R"("sys_platform == 'darwin' and platform_machine == 'arm64'")"},
       {{"tool", "uv", "constraint-dependencies"}, "\"torch===" + version + "\""},
       {{"tool", "uv", "default-groups"}, R"("gpu-stack")"},
       {{"tool", "uv", "exclude-newer"}, R"("2026-12-02T00:00:00Z")", Kind::value},
       {{"dependency-groups", "gpu-stack"}, R"("torch")"},
       {{"dependency-groups", "dev"}, ""},
       {{"tool", "uv", "sources", "torch"}, R"({ index = "pytorch-cu130", marker = "os_name == 'posix'" })"},
       {{"tool", "uv", "index"},
        R"({ name = "pytorch-cu130", url = "https://x.example/cu130", explicit = true })",
        Kind::table}},
      {},
      "stamp"};
}

std::string locked_text(const std::string& text, const OwnedEntries& owned = sample_entries()) {
  return with_owned_entries(text, edited_file, owned).text;
}

bool is_subsequence(std::string_view part, std::string_view whole) {
  for (const char byte : whole) {
    if (part.starts_with(byte)) part.remove_prefix(1);
  }
  return part.empty();
}

void expect_reversible(const std::string& original) {
  SCOPED_TRACE(original);
  const EditedPyproject first = with_owned_entries(original, edited_file, sample_entries());
  SCOPED_TRACE(first.text);
  EXPECT_TRUE(!first.newly_replaced.empty() || is_subsequence(original, first.text));
  EXPECT_EQ(find_entry_drift(parse_toml(first.text, edited_file), "stamp"), std::nullopt);
  EXPECT_EQ(locked_text(first.text), first.text);
  EXPECT_EQ(original_pyproject(first.text, edited_file), original);
  EXPECT_EQ(canonical_toml(parse_toml(
                users_pyproject(first.text, parse_toml(first.text, edited_file), edited_file), edited_file)),
            canonical_toml(parse_toml(
                users_pyproject(original, parse_toml(original, edited_file), edited_file), edited_file)));

  const std::string upgraded = locked_text(first.text, sample_entries("2.10.0"));
  EXPECT_EQ(upgraded, locked_text(original, sample_entries("2.10.0")));
  EXPECT_EQ(original_pyproject(upgraded, edited_file), original);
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
  for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed) {
    const std::string text = PyprojectWriter(seed).write();
    ASSERT_NO_THROW(expect_reversible(text)) << text;
  }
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

const std::string hand_written_setup = R"([project]
name = "demo"
dependencies = ["torch"]

[[tool.uv.index]]
name = "nightly"
url = "https://download.pytorch.org/whl/nightly/cu128"
explicit = true

[[tool.uv.index]]
name = "kernels"
url = "https://kernels.example/whl/cu128"
explicit = true

[tool.uv]
override-dependencies = [
    "pytorch-triton ; sys_platform == 'win32'",  # optional on Arm
    "pywin32 ; sys_platform == 'win32'",
]

[tool.uv.sources]
torch = { index = "nightly" }
kernels = { index = "kernels" }
)";

TEST(OwnedEntries, OnlyThePyTorchSetUpIsReplaced) {
  const EditedPyproject edited = with_owned_entries(hand_written_setup, edited_file, sample_entries());
  EXPECT_EQ(edited.newly_replaced.size(), 3);
  EXPECT_TRUE(with_owned_entries(edited.text, edited_file, sample_entries("3")).newly_replaced.empty());
  EXPECT_EQ(
      inline_toml(*parse_toml(users_pyproject(edited.text, parse_toml(edited.text, edited_file), edited_file),
                              edited_file)
                       .find_path({"tool", "uv"})),
      R"({ index = [{ name = "kernels", url = "https://kernels.example/whl/cu128", explicit = true }], )"
      R"(override-dependencies = ["pywin32 ; sys_platform == 'win32'"], sources = { kernels = { index = "kernels" } } })");
  expect_reversible(hand_written_setup);
}

TEST(OwnedEntries, ReplacedEntriesReturnAfterOtherEdits) {
  const auto add_dependency = [](const std::string& text) {
    return replace_all(text, "\ndependencies = [\"torch\"]",
                       "\ndependencies = [\n    \"rich\",\n    \"torch\",\n]");
  };
  const std::string restored =
      original_pyproject(add_dependency(locked_text(hand_written_setup)), edited_file);
  const std::string expected = add_dependency(hand_written_setup);
  for (const std::string_view line : split(expected, '\n'))
    EXPECT_TRUE(contains(split(restored, '\n'), line)) << line;
  EXPECT_EQ(parse_toml(restored, edited_file).find_path({"tool", "uv", "index"})->children.size(), 2);
}

TEST(OwnedEntries, WhatOthersAddToOurTablesStays) {
  std::string text = locked_text("[project]\nname = \"demo\"\n");
  text = replace_all(text, "[tool.uv.sources]", "[tool.uv.sources]\nlib = { path = \"lib\" }");
  text = replace_all(text, "dev = []", "dev = [\"pytest\"]");
  EXPECT_EQ(locked_text(text), text);
  EXPECT_EQ(original_pyproject(text, edited_file),
            "[project]\nname = \"demo\"\n\n[dependency-groups]\ndev = [\"pytest\"]\n\n[tool.uv.sources]\nlib "
            "= { path = \"lib\" }\n");
}

TEST(OwnedEntries, AnEditedEntryIsDriftAndBecomesTheUsers) {
  const std::string text = replace_all(locked_text(""), "torch===2.9.0", "torch<2.9");
  EXPECT_NE(find_entry_drift(parse_toml(text, edited_file), "stamp"), std::nullopt);
  EXPECT_EQ(trim(original_pyproject(text, edited_file)),
            "[tool.uv]\nconstraint-dependencies = [\"torch<2.9\"]");
}

TEST(OwnedEntries, AWithdrawnItemStaysOutUntilTheStampChanges) {
  OwnedEntries owned = sample_entries();
  const std::string text = with_item_withdrawn(locked_text(""), edited_file, owned.entries[1]);
  EXPECT_EQ(text.find("darwin"), std::string::npos);
  EXPECT_EQ(locked_text(text), text);
  owned.stamp = "another";
  EXPECT_EQ(locked_text(text, owned), locked_text("", owned));
}

TEST(OwnedEntries, TheUsersTextKeepsItsLineNumbers) {
  const std::string text = locked_text("[tool.uv]\npackage = false\n\n[project]\nname = 1\n");
  EXPECT_EQ(parse_toml(users_pyproject(text, parse_toml(text, edited_file), edited_file), edited_file)
                .at("project")
                .at("name")
                .line,
            parse_toml(text, edited_file).at("project").at("name").line);
}

TEST(OwnedEntries, AValueOfTheWrongKindIsNamedWithItsLine) {
  for (const char* text : {"\n[tool]\nuv = 1", "\n[tool.uv]\nenvironments = 1"}) {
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
