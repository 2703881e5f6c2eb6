#include <gtest/gtest.h>

#include "system/archive.h"
#include "system/files.h"
#include "system/process/process.h"

namespace gpustack {
namespace {

class Archive : public testing::Test {
 protected:
  /// `members` is Python: a list of a name and a content, or of a name, a tar member's type and its link.
  fs::path make(const std::string& kind, const std::string& members) const {
    const char* script = R"(
import io, sys, tarfile, zipfile
path, kind, members = sys.argv[1], sys.argv[2], eval(sys.stdin.buffer.read())
with zipfile.ZipFile(path, "w") if kind == "zip" else tarfile.open(path, "w:" + kind, encoding="utf-8") as out:
    for name, content, *link in members:
        entry = tarfile.TarInfo(name)
        if kind == "zip":
            out.writestr(name, content, zipfile.ZIP_DEFLATED)
        elif link:
            entry.type, entry.linkname = content, link[0]
            out.addfile(entry)
        else:
            entry.size, entry.mode = len(content), 0o555
            out.addfile(entry, io.BytesIO(content))
)";
    run_or_throw({.arguments = {"python3", "-c", script, folder / "archive", kind}, .input = members},
                 "no archive");
    return folder / "archive";
  }

  const TemporaryFolder scratch;
  const fs::path folder = scratch.path();
};

TEST_F(Archive, EachKindUnpacksToItsTopFolder) {
  for (const std::string kind : {"", "gz", "bz2", "xz", "zip"}) {
    const fs::path tree = unpack_source_tree(
        make(kind, "[('a-1/setup.py', b'x'), ('a-1/données/' + 'n' * 120, b'y')]"), folder / ("out" + kind));
    EXPECT_EQ(tree, folder / ("out" + kind) / "a-1");
    EXPECT_EQ(read_file(tree / "setup.py"), "x") << kind;
    EXPECT_EQ(read_file(tree / "données" / std::string(120, 'n')), "y") << kind;
  }
}

TEST_F(Archive, ATarKeepsDecomposedAccents) {
  const fs::path tree =
      unpack_source_tree(make("gz", "[('a/e\u0301', b'x'), ('a/\U0001F680', b'y')]"), folder / "out");
  EXPECT_EQ(read_file(tree / "e\u0301"), "x");
  EXPECT_EQ(read_file(tree / "\U0001F680"), "y");
}

TEST_F(Archive, KeepsLinksAndModesAndSkipsDevices) {
  fs::create_directory_symlink(".", folder / "link");
  const fs::path tree = unpack_source_tree(
      make("gz", "[('run', b'x'), ('soft', b'2', 'run'), ('hard', b'1', 'run'), ('pipe', b'6', '')]"),
      folder / "link/out");
  EXPECT_EQ(tree, folder / "link/out");
  EXPECT_EQ(fs::status(tree / "run").permissions() & fs::perms::owner_all, fs::perms::owner_all);
  EXPECT_EQ(fs::read_symlink(tree / "soft"), "run");
  EXPECT_TRUE(fs::equivalent(tree / "hard", tree / "run"));
  EXPECT_FALSE(fs::exists(tree / "pipe"));
}

TEST_F(Archive, WritesNothingOutsideItsFolder) {
  write_file(folder / "outside", "old");
  for (const char* members : {"[('../outside', b'new')]", "[('up', b'2', '..'), ('up/outside', b'new')]",
                              "[('hard', b'1', '../outside'), ('hard', b'new')]"}) {
    fs::remove_all(folder / "out");
    EXPECT_THROW(unpack_source_tree(make("gz", members), folder / "out"), Error) << members;
  }
  unpack_source_tree(make("gz", "[('" + (folder / "outside").string() + "', b'new')]"), folder / "out");
  EXPECT_EQ(read_file(folder / "outside"), "old");
}

TEST_F(Archive, OneThatIsCutAnywhereIsAnError) {
  for (const char* kind : {"gz", "zip"}) {
    const std::string whole = read_file(make(kind, "[('a/b', b'x' * 999)]"));
    for (std::size_t size = 0; size < whole.size(); ++size) {
      const Descriptor cut = Descriptor::in_memory(whole.substr(0, size));
      EXPECT_THROW(for (ArchiveReader reader(cut); reader.next_file();) reader.content(), Error)
          << kind << " " << size;
    }
  }
}

}  // namespace

}  // namespace gpustack
