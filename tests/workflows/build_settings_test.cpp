#include "workflows/build_settings.h"

#include <gtest/gtest.h>

#include "system/files.h"

namespace gpustack {
namespace {

TEST(UsersSource, AFolderMayBeNamedLikeAScheme) {
  const TemporaryFolder folder;
  write_file(folder.path() / "http-kernels/setup.py", "pass\n");
  Project project;
  project.root = folder.path();

  EXPECT_EQ(users_source(project, "http-kernels").kind, RecipeSource::Kind::folder);
  EXPECT_TRUE(pin_of_local_source(project, "http-kernels"));
  for (const char* url : {"http://host.example/a.zip", "https://host.example/a.zip"}) {
    EXPECT_EQ(users_source(project, url).kind, RecipeSource::Kind::archive);
    EXPECT_FALSE(pin_of_local_source(project, url));
  }
}

}  // namespace
}  // namespace gpustack
