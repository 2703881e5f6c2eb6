#include <gtest/gtest.h>
#include <sys/prctl.h>

#include <csignal>
#include <fstream>

#include "system/cache.h"
#include "system/files.h"
#include "system/http/credentials.h"
#include "system/http/file_url.h"
#include "system/process/process.h"
#include "system/process/uv.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

/// Each test has a folder, which is its cache too.
class System : public testing::Test {
 protected:
  System() { ::setenv("GPU_STACK_CACHE_DIR", folder.c_str(), 1); }

  fs::path script(const std::string& name, const std::string& body) const {
    write_file(folder / name, "#!/bin/sh\n" + body + "\n");
    fs::permissions(folder / name, fs::perms::owner_all);
    return folder / name;
  }

  TemporaryFolder temporary;
  fs::path folder = temporary.path();
  Reporter reporter;
};

TEST_F(System, WritingKeepsModeAndLinksAndSkipsEqualContent) {
  EXPECT_TRUE(write_file(folder / "deep/real", "one"));
  fs::permissions(folder / "deep/real", fs::perms::owner_all);
  fs::create_symlink("deep/real", folder / "link");
  EXPECT_FALSE(write_file(folder / "link", "one"));
  EXPECT_TRUE(write_file(folder / "link", "two"));
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(read_file(folder / "deep/real"), "two");
  EXPECT_EQ(fs::status(folder / "deep/real").permissions(), fs::perms::owner_all);
}

TEST_F(System, WritingTakesOverWhatAKilledRunLeft) {
  write_file(folder / ".file.partial", "half of something long");
  write_file(folder / "file", "new");
  EXPECT_EQ(read_file(folder / "file"), "new");
  EXPECT_FALSE(fs::exists(folder / ".file.partial"));
}

TEST_F(System, OnlyAnAbsentFileReadsAsNothing) {
  EXPECT_FALSE(read_file_if_present(folder / "absent"));
  EXPECT_THROW(read_file_if_present(folder), Error);
  EXPECT_THROW(MappedFile{folder}, Error);
  EXPECT_FALSE(read_file("/proc/self/status").empty());
}

TEST_F(System, Sha256MatchesTheStandardsExample) {
  const std::string expected = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  write_file(folder / "abc", "abc");
  EXPECT_EQ(sha256("abc"), expected);
  EXPECT_EQ(sha256_of_file(folder / "abc"), expected);
}

TEST_F(System, AnyDamageMakesACacheEntryAbsent) {
  const Cache cache("test-1");
  for (const std::size_t size : {0U, 31U, 70U, 100'000U}) {
    const std::string value(size, 'v');
    cache.write("../any key", value);
    EXPECT_EQ(cache.read("../any key"), value);
    const fs::path entry = fs::directory_iterator(folder / "test-1")->path();
    const std::string whole = read_file(entry);
    for (std::size_t at = 0; at < whole.size(); at += 1 + size / 40) {
      std::string damaged = whole;
      damaged[at] ^= 1;
      std::ofstream(entry) << damaged;
      EXPECT_FALSE(cache.read("../any key"));
      std::ofstream(entry) << whole.substr(0, at);
      EXPECT_FALSE(cache.read("../any key"));
    }
  }
}

TEST_F(System, AChildGetsItsInputFolderAndEnvironment) {
  const std::string input(300'000, 'x');
  const ProcessResult result =
      run_process({.arguments = {"sh", "-c", "cat; echo $A-$HOME $(pwd -P) >&2; exit 3"},
                   .directory = folder,
                   .variables = {{"A", "a"}, {"HOME", std::nullopt}},
                   .input = input});
  EXPECT_EQ(result.output, input);
  EXPECT_EQ(result.errors, "a- " + fs::canonical(folder).string() + "\n");
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(run_process({.arguments = {"sh", "-c", "kill -SEGV $$"}}).signal, SIGSEGV);
  EXPECT_THROW(run_process({.arguments = {(folder / "absent").string()}}), Error);
}

TEST_F(System, NoDescendantSurvivesItsParentOrTheTimeLimit) {
  if (int adopts = 0; ::prctl(PR_GET_CHILD_SUBREAPER, &adopts) != 0)
    GTEST_SKIP() << "qemu cannot adopt orphans";
  const std::string detach = "setsid sleep 600 & echo $!";
  const ProcessResult left = run_process({.arguments = {"sh", "-c", detach}});
  EXPECT_NE(::kill(std::stoi(left.output), 0), 0);
  const ProcessResult late =
      run_process({.arguments = {"sh", "-c", detach + "; wait"}, .time_limit = std::chrono::seconds(1)});
  EXPECT_TRUE(late.timed_out);
  EXPECT_NE(::kill(std::stoi(late.output), 0), 0);
}

TEST_F(System, AnOldUvIsRefusedByNameAndAGoodOneIsAskedOnce) {
  ::setenv("GPU_STACK_UV", script("old", "echo 'uv 0.12.3 (x86_64)'").c_str(), 1);
  try {
    uv_on_project({}, {});
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_TRUE(std::string(error.what()).starts_with("uv 0.12.3 ")) << error.what();
  }
  ::setenv("GPU_STACK_UV", script("new", "echo asked >> $0.log; echo 'uv 0.12.21'").c_str(), 1);
  uv_on_project({}, {});
  ::setenv("VIRTUAL_ENV", "other", 1);
  EXPECT_FALSE(uv_on_project({}, {}).variables.at("VIRTUAL_ENV"));
  ::unsetenv("VIRTUAL_ENV");
  EXPECT_EQ(read_file(folder / "new.log"), "asked\n");
  ::unsetenv("GPU_STACK_UV");
}

TEST_F(System, ALoginStaysWithItsOrigin) {
  write_file(folder / "netrc",
             "# note\nmachine two.example login n password \"s p\"\ndefault login d password e");
  ::setenv("NETRC", (folder / "netrc").c_str(), 1);
  Credentials credentials({.addresses = {{"https://a:p%40@one.example/team-a/simple"},
                                         {"https://b:q@one.example/team-b/simple"}}});
  ::unsetenv("NETRC");
  EXPECT_FALSE(
      credentials.login_for("https://two.example/x", "https://two.example/x", Credentials::Asked::no));
  const auto login = [&](const std::string& url, const std::string& first) {
    const std::optional<Login> found =
        credentials.login_for(url, first.empty() ? url : first, Credentials::Asked::yes);
    return found ? found->user + ":" + found->password : "none";
  };
  EXPECT_EQ(login("https://one.example/team-a/files/x.whl", ""), "a:p@");
  EXPECT_EQ(login("https://one.example/team-b/simple/x/", ""), "b:q");
  EXPECT_EQ(login("https://two.example/x", ""), "n:s p");
  EXPECT_EQ(login("https://three.example/x", ""), "d:e");
  EXPECT_EQ(login("https://three.example/x", "https://u:v@one.example/x"), "none");
  EXPECT_EQ(login("http://one.example/team-a/x", "https://one.example/team-a/x"), "none");
  EXPECT_EQ(login("http://two.example/x", "https://two.example/x"), "none");
  EXPECT_EQ(login("https://two.example:8443/x", "https://two.example/x"), "none");
}

TEST_F(System, LocalFilesAreServedWithRangesEvenOffline) {
  write_file(folder / "a b", "0123456789");
  HttpClient http({.offline = true}, reporter);
  const std::string url = file_url_of(folder / "a b");
  const HttpResponse tail = http.fetch({.url = url, .range = "-4"});
  EXPECT_EQ(tail.body, "6789");
  EXPECT_EQ(tail.offset(), 6U);
  EXPECT_EQ(tail.whole_size(), 10U);
  EXPECT_EQ(http.fetch({.url = url, .range = "1-2"}).body, "12");
  EXPECT_EQ(http.fetch({.url = url + "c"}).status, 404);
}

TEST_F(System, ACallbackMayFetchWhileOthersAreInFlight) {
  write_file(folder / "file", "x");
  HttpClient http({}, reporter);
  const HttpRequest request = {.url = file_url_of(folder / "file")};
  std::string seen;
  for (int count = 0; count < 3; ++count) {
    http.start(request, [&](const HttpResult&) { seen += http.fetch(request).body; });
  }
  while (http.wait()) continue;
  EXPECT_EQ(seen, "xxx");
}

TEST_F(System, ADownloadAppearsOnlyWhenItIsRight) {
  write_file(folder / "source", "0123456789");
  HttpClient http({}, reporter);
  const std::string url = file_url_of(folder / "source");
  EXPECT_THROW(http.download(url, folder / "copy", sha256("other")), Error);
  EXPECT_FALSE(fs::exists(folder / "copy"));
  for (const char* left_over : {"0123", "wrong", "0123456789", "longer than the file"}) {
    write_file(folder / ".copy.partial", left_over);
    http.download(url, folder / "copy", sha256("0123456789"));
    EXPECT_EQ(read_file(folder / "copy"), "0123456789");
  }
}

TEST(Credentials, AnIndexGetsItsOwnLoginAmongThoseOfItsServer) {
  const LoginSettings logins{.addresses = {{"https://one:p%40ss@host.example/team-a"},
                                           {"https://token@host.example/team"},
                                           {"https://two:x@host.example/b"},
                                           {"https://other.example/simple?v=1&token=t"}}};
  EXPECT_EQ(logins.with_given_secrets("https://other.example/simple/x/?v=1"),
            "https://other.example/simple/x/?v=1&token=t");
  EXPECT_EQ(logins.with_given_secrets("https://host.example/b"), "https://two:x@host.example/b");
  EXPECT_EQ(logins.with_given_secrets("https://host.example/team"), "https://token@host.example/team");
  EXPECT_EQ(logins.with_given_secrets("https://host.example/team-a/cu130"),
            "https://one:p%40ss@host.example/team-a/cu130");
  EXPECT_EQ(logins.with_given_secrets("https://host.example:8443/b"), "https://host.example:8443/b");
  EXPECT_EQ(LoginVariables("pytorch-cu130").password, "UV_INDEX_PYTORCH_CU130_PASSWORD");
}

}  // namespace
}  // namespace gpustack
