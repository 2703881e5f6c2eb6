#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "system/descriptor.h"

namespace gpustack {

/// Goes through a zip, or a tar that is plain or compressed by gzip, bzip2, xz or zstd. An Error says what is
/// wrong with the archive, and the caller adds which one it was.
class ArchiveReader {
 public:
  /// Reads the file from its start.
  explicit ArchiveReader(const Descriptor& file);
  ~ArchiveReader();

  struct Member {
    std::string path;
    std::uint64_t size = 0;
  };
  /// The next regular file, or nothing at the end.
  std::optional<Member> next_file();
  /// Of the file that next_file() gave last, whose size the caller has checked.
  std::string content();

  /// Writes all the members below `folder`. One that would land outside it is an Error. Not for use beside
  /// another thread's, as libarchive changes the umask for a moment.
  void unpack(const fs::path& folder);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Unpacks into `folder`, and returns the source tree: the archive's one top folder if it has one, else
/// `folder`.
fs::path unpack_source_tree(const fs::path& archive, const fs::path& folder);

}  // namespace gpustack
