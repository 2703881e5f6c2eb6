#include <gtest/gtest.h>
#include <netinet/in.h>

#include "base/url.h"
#include "indexes/http_cache.h"
#include "indexes/index_catalog.h"
#include "indexes/metadata/source_metadata.h"
#include "indexes/pages/page_fields.h"
#include "specs/metadata.h"
#include "system/descriptor.h"
#include "system/files.h"
#include "system/process/git.h"

namespace gpustack {
namespace {

const std::string digest(64, 'a');

std::vector<PublishedFile> parse(const std::string& body, bool may_be_cut = false) {
  return parse_simple_page({body, "https://index.example/simple/demo/", "demo", may_be_cut});
}

TEST(HtmlPage, ReadsLinksHoweverTheyAreWritten) {
  const auto files = parse(
      "<HTML><!-- <a href='demo-0.zip'> --><script>'<a href=demo-0.zip>'</script> 1 < 2"
      "<A HREF = '../../f/demo-1%2Bcu-py3-none-any.whl?a=1&amp;b=2#sha256=" +
      std::string(64, 'A') +
      "' data-requires-python=\"&gt;=3.8,&#x3c;4\" data-yanked data-dist-info-metadata=true>x</A>"
      "<a name=top></a><a href=//u:secret@other.example/demo-2.tar.gz#md5=1 title='a>b'>y</a>"
      "<a href='file:///etc/demo-3.zip'></a><a href='/a b/demo-4.zip'></a></HTML>");
  ASSERT_EQ(files.size(), 3U);
  EXPECT_EQ(files[0].name, "demo-1+cu-py3-none-any.whl");
  EXPECT_EQ(files[0].url, "https://index.example/f/demo-1%2Bcu-py3-none-any.whl?a=1&b=2");
  EXPECT_EQ(files[0].sha256, digest);
  EXPECT_EQ(files[0].requires_python, ">=3.8,<4");
  EXPECT_TRUE(files[0].yanked && files[0].has_sidecar);
  EXPECT_EQ(files[1].url, "https://other.example/demo-2.tar.gz");
  EXPECT_EQ(files[1].sha256, "");
  EXPECT_EQ(files[2].url, "https://index.example/a%20b/demo-4.zip");
}

TEST(HtmlPage, FollowsBase) {
  EXPECT_EQ(parse("<base href='/other/'><a href=demo-1.zip></a>").at(0).url,
            "https://index.example/other/demo-1.zip");
}

TEST(HtmlPage, TellsAnEmptyListingFromAnyOtherPage) {
  for (const char* empty : {"<html><body></body></html>", "<h1>Links for demo</h1>", "<title>Demo</title>",
                            "<meta name='pypi:repository-version' content='1.1'>Nothing yet"}) {
    EXPECT_TRUE(parse(empty).empty()) << empty;
  }
  for (const char* other :
       {"", "Unauthorized", "<html><body>Please sign in</body></html>", "<form><input></form>",
        "<script>go()</script>", "<p>Blocked. <a href=/policy.zip>Why?</a>", "[]", "{\"error\": 1}",
        "<meta name='pypi:repository-version' content='2.0'>"}) {
    EXPECT_THROW(parse(other), Error) << other;
  }
}

TEST(HtmlPage, NoTruncationGoesUnnoticed) {
  const std::string page =
      "<html><body><a href=\"demo-1.zip\">1</a><br/>\n<a href=\"demo-2.zip\">2</a><br/>\n";
  for (std::size_t size = 0; size <= page.size(); ++size)
    EXPECT_THROW(parse(page.substr(0, size), true), Error) << size;
  EXPECT_THROW(parse(page.substr(0, page.size() - 14)), Error);
  EXPECT_EQ(parse(page).size(), 2U);
  EXPECT_EQ(parse(page + "</body></html>", true).size(), 2U);
}

TEST(HtmlPage, ALongBaseCannotMultiplyItsSize) {
  std::string page = "<base href=/" + std::string(1'000'000, 'x') + "/>";
  for (int count = 0; count < 1000; ++count) page += "<a href=demo-1.zip></a>";
  EXPECT_THROW(parse(page), Error);
}

TEST(JsonPage, OneBadEntryDoesNotSpoilThePage) {
  const auto files = parse(R"({"files": [7, {"filename": 1}, {"filename": "demo-0.zip"},
    {"filename": "demo-1.zip", "url": "demo-1.zip", "hashes": null, "size": "big", "yanked": "", "upload-time": 5},
    {"filename": "demo-2-py3-none-any.whl", "url": "/x", "hashes": {"sha256": "short"}, "size": 9, "yanked": false,
     "data-dist-info-metadata": true, "core-metadata": {"sha256": ")" +
                           digest + R"("}}]})");
  ASSERT_EQ(files.size(), 2U);
  EXPECT_EQ(files[0].url, "https://index.example/simple/demo/demo-1.zip");
  EXPECT_TRUE(files[0].yanked);
  EXPECT_FALSE(files[1].yanked);
  EXPECT_EQ(files[1].sha256, "");
  EXPECT_EQ(files[1].sidecar_sha256, digest);
  EXPECT_EQ(files[1].size, 9U);
}

TEST(UploadTime, HonoursZones) {
  EXPECT_EQ(parse_upload_time("2026-01-21T19:02:02.123456Z"), 1769022122);
  EXPECT_EQ(parse_upload_time("2026-01-21T20:32:02+01:30"), 1769022122);
  EXPECT_EQ(parse_upload_time("2026-02-30T00:00:00Z"), 0);
  EXPECT_EQ(parse_upload_time("the day before yesterday"), 0);
}

TEST(FlatPage, GroupsByVersionAndSurvivesStorage) {
  std::vector<PublishedFile> files;
  for (const std::string name :
       {"demo-1.0.tar.gz", "Demo-1.0.0-py3-none-any.whl", "demo-2+cu130-py3-none-any.whl",
        "demo-2-py3-none-any.whl", "demo-2-py3-none-any-label.whl", "other-9-py3-none-any.whl",
        "demo-2004d.zip", "demo-3.egg"}) {
    files.push_back(
        {name, "https://files.example/" + percent_encode(name), digest, 5, 6, ">=3", true, true, digest});
  }
  const ProjectPage made("demo", files);
  const ProjectPage page(nullptr, made.bytes());
  std::string listed;
  for (std::size_t release = 0; release < page.versions().size(); ++release) {
    listed += fmt::format("{}:{} ", page.versions()[release].to_string(), page.files(release).size());
  }
  EXPECT_EQ(listed, "2+cu130:1 2:1 1.0:2 ");
  EXPECT_EQ(page.files(0)[0].url, files[2].url);
  const PublishedFile file = page.files(2)[1];
  EXPECT_EQ(std::tie(file.name, file.url, file.sha256, file.size, file.upload_time, file.requires_python,
                     file.sidecar_sha256),
            std::tie(files[1].name, files[1].url, digest, files[1].size, files[1].upload_time,
                     files[1].requires_python, digest));
  EXPECT_TRUE(file.yanked && file.has_sidecar);
}

TEST(Freshness, FollowsCacheControlThenExpires) {
  const auto freshness = [](std::map<std::string, std::string> headers) {
    return freshness_of({.headers = std::move(headers)}, 0);
  };
  EXPECT_EQ(freshness({{"cache-control", "public, Max-Age=600"}, {"age", "100"}}), 500);
  EXPECT_EQ(freshness({{"cache-control", "max-age=600, no-cache"}}), 0);
  EXPECT_EQ(freshness({{"cache-control", "s-maxage=600"}}), 0);
  EXPECT_EQ(
      freshness({{"date", "Sun, 06 Nov 1994 08:49:37 GMT"}, {"expires", "Sun, 06 Nov 1994 08:50:37 GMT"}}),
      60);
  EXPECT_EQ(freshness({{"expires", "0"}}), 0);
}

TEST(StaticMetadata, IsTakenOnlyWhereItCanBeTrusted) {
  const std::string head = "[project]\nname = 'demo'\n";
  const auto text = static_metadata(
      {.pkg_info = "Metadata-Version: 2.1\nName: demo\nVersion: 1\n",
       .pyproject = head + "dynamic = ['version']\ndependencies = ['a']\n"
                           "optional-dependencies.X_y = ['b; os_name==\"a\" or os_name==\"b\"']"},
      "1");
  const Metadata metadata = Metadata::parse(text.value());
  ASSERT_EQ(metadata.requirements.size(), 2U);
  EXPECT_FALSE(metadata.requirements[1].marker.evaluate({{"os_name", "a"}}));
  EXPECT_TRUE(metadata.requirements[1].marker.evaluate({{"os_name", "a"}}, "x-y"));
  for (const char* rest :
       {"dynamic = ['dependencies']", "[tool.poetry.dependencies]", "dependencies = ['a b']", "= oops"}) {
    EXPECT_FALSE(static_metadata({.pyproject = head + rest}, "1")) << rest;
  }
  EXPECT_FALSE(static_metadata({.pyproject = head + "dynamic = ['version']"}, ""));
}

TEST(Catalog, OnlyABuiltInIndexThatTakesNoConnectionIsUnreachable) {
  // A port that is ours, but on which nothing listens.
  const Descriptor deaf(::socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(::bind(deaf.number(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(::getsockname(deaf.number(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  const TemporaryFolder cache;
  ::setenv("GPU_STACK_CACHE_DIR", cache.path().c_str(), 1);
  ::setenv("UV_HTTP_RETRIES", "1", 1);
  Reporter reporter;
  for (const bool is_built_in : {true, false}) {
    HttpClient http({.no_proxy = {"*"}}, reporter);
    IndexCatalog catalog(http, reporter);
    const Index index = {.url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port)),
                         .is_built_in = is_built_in};
    EXPECT_EQ(catalog.page(index, "demo").failure, nullptr);
    catalog.wait();
    const Answer<ProjectPage> answer = catalog.page(index, "demo");
    ASSERT_NE(answer.failure, nullptr);
    EXPECT_EQ(answer.is_unreachable, is_built_in);
    EXPECT_EQ(std::string(answer.failure->what()).ends_with("(tried 2 times)"), !is_built_in);
  }
}

TEST(GitAddress, SplitsOffTheRevision) {
  const GitSource source = GitSource::parse("git+ssh://git@host.example/a/b.git@feature/x");
  EXPECT_EQ(source.repository, "ssh://git@host.example/a/b.git");
  EXPECT_EQ(source.revision, "feature/x");
  EXPECT_THROW(GitSource::parse("git+https://host.example/a@--orphan"), Error);
}

}  // namespace
}  // namespace gpustack
