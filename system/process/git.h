#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "system/process/process.h"

namespace gpustack {

struct GitSource {
  enum class History {
    /// All that a build needs.
    last_commit,
    /// Versions are often made from the history and its tags. Only old files' contents are left behind.
    whole
  };

  std::string repository;
  /// A branch, tag or commit, or empty for the default branch.
  std::string revision;
  /// With `last_commit`, a tag to fetch. The checkout then fails unless it still stands for `revision`.
  std::string tag;
  /// With the `whole` history, also fetches the files that Git LFS holds.
  bool uses_lfs = false;
  /// Only repositories on this machine are read, for submodules too.
  bool offline = false;

  /// From "git+URL[@revision]" without its fragment.
  static GitSource parse(std::string_view url);
  bool is_pinned() const;
  bool is_reachable() const;
  /// An Error unless it is.
  void require_reachable() const;
  /// Text that changes whenever the revision moves. It asks the server.
  std::string current_state() const;

  /// The commands that leave the revision in `folder`. The last one brings the submodules. Running one again
  /// is harmless.
  std::vector<Process> checkout_commands(const fs::path& folder, History history) const;
  /// Runs them, for the whole history, and gives the commit.
  std::string check_out(const fs::path& folder) const;
};

/// By the `lfs` in the fragment of a git address, else by UV_GIT_LFS.
bool wants_lfs(std::string_view url);

}  // namespace gpustack
