#include <gtest/gtest.h>

#include "base/text.h"
#include "system/files.h"
#include "system/process/git.h"

namespace gpustack {
namespace {

class Git : public testing::Test {
 protected:
  Git() {
    git({"init", "--quiet", "--initial-branch=trunk", origin}, folder);
    commit("first");
    git({"tag", "v1"});
    git({"branch", "topic"});
    git({"branch", "feature/x"});
    git({"checkout", "--quiet", "--detach"});
    commit("proposed");
    git({"update-ref", "refs/pull/1/head", "HEAD"});
    git({"checkout", "--quiet", "trunk"});
    commit("last");
    git({"branch", "v1"});
  }

  std::string git(std::vector<std::string> arguments, const fs::path& place = {}) const {
    arguments.insert(arguments.begin(), {"git", "-c", "user.name=a", "-c", "user.email=a@host.example", "-c",
                                         "commit.gpgsign=false"});
    return std::string(trim(
        run_or_throw({.arguments = arguments, .directory = place.empty() ? origin : place}, "git").output));
  }

  void commit(const std::string& text) const {
    write_file(origin / "file", text);
    git({"add", "file"});
    git({"commit", "--quiet", "-m", text});
  }

  const TemporaryFolder scratch;
  const fs::path folder = scratch.path();
  const fs::path origin = folder / "origin";
};

TEST_F(Git, ChecksOutEveryKindOfRevisionWithItsTags) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "last"},
      {"trunk", "last"},
      {"v1", "first"},
      {"topic", "first"},
      {"feature/x", "first"},
      {"trunk~1", "first"},
      {git({"rev-parse", "--short", "refs/tags/v1"}), "first"},
      {"refs/pull/1/head", "proposed"},
      {git({"rev-parse", "refs/pull/1/head"}), "proposed"}};
  for (const auto& [revision, content] : cases) {
    const TemporaryFolder clone;
    GitSource{"file://" + origin.string(), revision}.check_out(clone.path());
    EXPECT_EQ(read_file(clone.path() / "file"), content) << revision;
    EXPECT_EQ(git({"describe", "--tags", "--abbrev=0"}, clone.path()), "v1") << revision;
  }
  EXPECT_THROW((GitSource{origin, "absent"}.check_out(folder / "clone")), Error);
}

}  // namespace

}  // namespace gpustack
