#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <sstream>

#include "base/dates.h"
#include "base/fs.h"
#include "base/json.h"
#include "base/quoting.h"
#include "base/text.h"
#include "base/toml/value.h"
#include "base/url.h"

namespace gpustack {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

/// The message and hints of the Error that `action` throws.
template <class Action>
std::string complaint_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return fmt::format("{} | {}", error.what(), join(error.hints(), " | "));
  }
  return "no error";
}

TEST(Text, SplitsTrimsAndJoins) {
  EXPECT_EQ(split(",a,", ','), (std::vector<std::string_view>{"", "a", ""}));
  EXPECT_EQ(trim(" \t a b\r\n"), "a b");
  EXPECT_EQ(trim("  "), "");
  EXPECT_EQ(join({"", "a"}, "-"), "-a");
  EXPECT_EQ(replace_all("aaa", "a", "aa"), "aaaaaa");
}

TEST(Text, ReadsOnlyPlainNumbers) {
  EXPECT_EQ(parse_number("042"), 42);
  for (const char* text : {"", "-1", "+1", "1 ", "1.0", "18446744073709551616"}) {
    EXPECT_FALSE(parse_number(text)) << text;
  }
}

TEST(Text, PutsThingsInWords) {
  EXPECT_EQ(list_in_words({}), "");
  EXPECT_EQ(list_in_words({"a", "b", "c"}, "or"), "a, b or c");
  EXPECT_EQ(list_in_words(first_few({"a", "b", "c"}, 3)), "a, b and c");
  EXPECT_EQ(list_in_words(first_few({"a", "b", "c", "d"}, 3)), "a, b and 2 more");
  EXPECT_EQ(cut_short("abc", 3) + " " + cut_short("abcd", 3), "abc abc...");
  EXPECT_EQ(count_of(1, "wheel") + ", " + count_of(0, "wheel"), "1 wheel, 0 wheels");
  EXPECT_EQ(size_in_words(454'000'000), "454 MB");
  EXPECT_EQ(aligned_table({{"a", "b"}, {"long", ""}}), "a     b\nlong\n");
}

TEST(Text, SuggestsOnlyNearSpellings) {
  EXPECT_EQ(nearest_spelling("Hardwear", {"cuda", "hardware"}), "hardware");
  EXPECT_FALSE(nearest_spelling("python", {"cuda", "hardware"}));
}

TEST(Text, DefusesControlCodes) { EXPECT_EQ(printable("a\x1b[2J\r\xc2\x9b\té\n"), "a?[2J??\té\n"); }

TEST(Url, ResolvesAsRfc3986Does) {
  const Cases cases = {{"g", "http://a/b/c/g"},
                       {"./g/", "http://a/b/c/g/"},
                       {"/g", "http://a/g"},
                       {"//g", "http://g"},
                       {"?y", "http://a/b/c/d;p?y"},
                       {"#s", "http://a/b/c/d;p?q#s"},
                       {"", "http://a/b/c/d;p?q"},
                       {"..", "http://a/b/"},
                       {"../../../g", "http://a/g"},
                       {".g", "http://a/b/c/.g"},
                       {"g?y/../x", "http://a/b/c/g?y/../x"},
                       {"https://h/x", "https://h/x"}};
  for (const auto& [reference, resolved] : cases)
    EXPECT_EQ(resolve_url("http://a/b/c/d;p?q", reference), resolved);
}

TEST(Url, EncodesAndDecodes) {
  EXPECT_EQ(percent_encode("a b/+é", "/"), "a%20b/%2B%C3%A9");
  EXPECT_EQ(percent_decode("%zz%2b%2"), "%zz+%2");
  EXPECT_EQ(url_file_name("https://h/a/torch-2%2Bcu130.whl?x=/y#sha256=0"), "torch-2+cu130.whl");
}

TEST(Url, SeparatesCredentials) {
  EXPECT_EQ(url_origin("HTTPS://me:p@ss@Host:443/a@b"), "https://host");
  EXPECT_EQ(url_origin("http://host:8080/"), "http://host:8080");
  EXPECT_EQ(url_credentials("https://me:p@ss@host/a@b"), "me:p@ss");
  EXPECT_EQ(without_credentials("git+ssh://git@host/a"), "git+ssh://git@host/a");
  EXPECT_EQ(hide_credentials("`https://token@a/x` and http://me:pw@b"), "`https://a/x` and http://b");
  for (const char* password : {"p/w", "p?w", "p#w", "/"})
    EXPECT_EQ(hide_credentials(fmt::format("see https://me:{}@a/x: no", password)), "see https://a/x: no");
  EXPECT_EQ(hide_credentials("https://a/x?v=1&Access_Token=t#sha256=0, https://u:p@b/?sig=s"),
            "https://a/x?v=1#sha256=0, https://b/");
  for (const char* plain : {"git+https://a:8443/x@main", "git+ssh://git@a/x@v1", "http://[::1]/x@y?keys=1"})
    EXPECT_EQ(hide_credentials(plain), plain);
}

TEST(Dates, ReadsIso8601) {
  const std::vector<std::tuple<std::string, std::int64_t, bool, bool>> cases = {
      {"1970-01-02", 86400, false, false},
      {"1970-1-2", 86400, false, false},
      {"1970-01-01T01:02", 3720, true, false},
      {"1970-01-01t00:00:01.123456789012z", 1, true, true},
      {"1970-01-01 00:00:00-0130", 5400, true, true},
      {"1970-01-01T02:00:00+02", 0, true, true}};
  for (const auto& [text, moment, has_time, has_zone] : cases) {
    const IsoDate date = parse_iso_date(text).value_or(IsoDate{-1});
    EXPECT_EQ(std::tie(date.moment, date.has_time, date.has_zone), std::tie(moment, has_time, has_zone))
        << text;
  }
  for (const char* text : {"", "70-01-01", "1970-01", "1970-02-30", "1970-01-01T", "1970-01-01T24:00",
                           "1970-01-01T01:00:", "1970-01-01T01:00+", "1970-01-01T01:00Z "})
    EXPECT_FALSE(parse_iso_date(text)) << text;
  EXPECT_EQ(format_timestamp(1769022122), "2026-01-21T19:02:02Z");
}

TEST(Json, WritesOneLineInOrder) {
  const Json json = Json::object({{"z", std::vector<int>{1, 2}},
                                  {"a\"", std::optional<bool>()},
                                  {"text", "x\ny"},
                                  {"numbers", Json::array({0.5, std::nan(""), true})}});
  EXPECT_EQ(json_line(json), R"({"z": [1, 2], "a\"": null, "text": "x\ny", "numbers": [0.5, null, true]})");
}

TEST(Quoting, TextSurvivesToml) {
  std::string text = "é😀 ''' \"\"\" \\u0041";
  for (int code = 0; code < 128; ++code) text += static_cast<char>(code);
  const TomlValue read = parse_toml(toml_key(text) + " = " + toml_strings({text, ""}), "a.toml");
  EXPECT_EQ(read.strings_at(text), (std::vector<std::string>{text, ""}));
}

TEST(Quoting, ReplacesBytesThatAreNotUtf8) {
  EXPECT_EQ(double_quoted("é \xff\xc0\x80\xed\xa0"), "\"é \ufffd\ufffd\ufffd\ufffd\ufffd\"");
}

TEST(Quoting, ShowsCommandsSafeToPaste) {
  EXPECT_EQ(shell_words({"uv", "a>=1", "", "it's $HOME"}), R"(uv 'a>=1' '' 'it'\''s $HOME')");
}

TEST(Toml, KeepsOrderSpellingAndPlace) {
  const std::string text =
      "\xEF\xBB\xBFz = 3.10\r\n\"é\" = { n = 0x1_0,\r\n on = true, }\r\n[a.b]\r\nlist = 'one'";
  const TomlValue root = parse_toml(text, "a.toml");
  EXPECT_EQ(root.children.at(0).text, "3.10");
  const TomlValue& number = root.children.at(1).at("n");
  EXPECT_EQ(number.as_integer(), 16);
  EXPECT_EQ(text.substr(number.key_begin, number.end - number.key_begin), "n = 0x1_0");
  EXPECT_TRUE(root.at("é").boolean_or("on", false));
  EXPECT_EQ(root.at("a").at("b").strings_at("list"), std::vector<std::string>{"one"});
  EXPECT_EQ(root.find_path({"a", "absent", "deeper"}), nullptr);
}

TEST(Toml, ComplainsWithFileAndLine) {
  const TomlValue root = parse_toml("\ncuda = 13\nhardwre = 'gb10'\n", "a.toml");
  EXPECT_EQ(complaint_of([&] { root.at("cuda").as_string(); }),
            "a.toml:2: `cuda` must be a string in quotes | ");
  EXPECT_EQ(complaint_of([&] {
              root.allow_keys({"cuda", "hardware"});
            }),
            "a.toml:3: unknown key `hardwre` | did you mean `hardware`?");
}

TEST(Toml, NamesTheUsualCausesOfMalformedText) {
  const Cases cases = {
      {"a = “gb10”", R"("a = \u201cgb10\u201d"; look at the escapes in it: TOML takes no smart quote)"},
      {"<<<<<<< HEAD", "merge conflict"},
      {"a = 13.0.2", "needs quotes"},
      {"a =\u00a0'x'", R"(a =\u00a0'x')"},
      {"a = 1\rb = 2", R"(a = 1\rb = 2)"},
      {"a = 'https://me:" + std::string(200, 'x') + "@host", "the line reads: a = 'https://host"},
      {"```toml", "the line reads: ```toml"},
      {"first = 'again'", "redefine"}};
  for (const auto& row : cases) {
    const std::string complaint =
        complaint_of([&] { parse_toml("first = 1\n" + row.first + "\n", "a.toml"); });
    EXPECT_TRUE(complaint.starts_with("a.toml:2: ")) << complaint;
    EXPECT_NE(complaint.find(row.second), std::string::npos) << complaint;
  }
  for (const std::string& text :
       {std::string("\xFF\xFE"), std::string("a\0=\0", 4), std::string("# caf\xE9\n")}) {
    EXPECT_NE(
        complaint_of([&] { parse_toml(text, "a.toml"); }).find("UTF-16 or Latin-1; save it again as UTF-8"),
        std::string::npos);
  }
}

TEST(Toml, RejectsMalformedText) {
  for (const char* text : {"a",
                           "a =",
                           "= 1",
                           "[",
                           "[]",
                           "[[a]",
                           "[a]\n[a]",
                           "a = [1,,]",
                           "a = {,}",
                           "a = 'x",
                           "a = \"\\q\"",
                           "a = 01",
                           "a = 1__0",
                           "a = 99999999999999999999",
                           "a = 2026-13-01",
                           "a = '\xff'",
                           "a = 1 b = 2",
                           "a = 1\na.b = 2",
                           "a = 1\rb = 2",
                           "[.a]",
                           "a = [}"}) {
    EXPECT_THROW(parse_toml(text, "a.toml"), Error) << text;
  }
}

TEST(Toml, DoesNotTakeLettersForSpaces) {
  EXPECT_EQ(parse_toml("a = \"\"\"\\\n  éЖ\"\"\"", "a.toml").string_or("a"), "éЖ");
  EXPECT_THROW(parse_toml("a = é", "a.toml"), Error);
}

TEST(Toml, RefusesEndlessNesting) {
  std::string dotted = "a";
  for (int depth = 0; depth < 100'000; ++depth) dotted += ".a";
  for (const std::string& text : {"a = " + std::string(100'000, '['), dotted + " = 1", "[" + dotted + "]"}) {
    EXPECT_THROW(parse_toml(text, "a.toml"), Error);
  }
}

/// Each value's offsets must cut out text that reads back as the same value.
void expect_true_offsets(const TomlValue& value, const std::string& text) {
  const bool is_container = value.kind == TomlValue::Kind::table || value.kind == TomlValue::Kind::array;
  if (!is_container || value.is_inline) {
    const TomlValue again =
        parse_toml("a = " + text.substr(value.begin, value.end - value.begin), "cut").at("a");
    EXPECT_EQ(again.kind, value.kind);
    EXPECT_EQ(again.text, value.text);
    EXPECT_EQ(again.children.size(), value.children.size());
  }
  for (const TomlValue& child : value.children) expect_true_offsets(child, text);
}

TEST(Toml, ReadsTheConformanceSuite) {
  const fs::path folder = SOURCE_ROOT "/../shared/data/toml-valid";
  if (!fs::exists(folder)) GTEST_SKIP() << "needs the recorded data in ../shared/data, which a clone lacks";
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() != ".toml") continue;
    SCOPED_TRACE(entry.path().string());
    std::ostringstream stream;
    stream << std::ifstream(entry.path()).rdbuf();
    const std::string text = stream.str();
    EXPECT_EQ(complaint_of([&] { expect_true_offsets(parse_toml(text, "a.toml"), text); }), "no error");
  }
}

}  // namespace
}  // namespace gpustack
