#pragma once

#include <map>
#include <string>

#include "project/project.h"

namespace gpustack {

/// Where an installer gets a locked package.
struct InstallSource {
  /// `nothing` is for a project that is no package: only what it requires is installed.
  enum class Kind { download, git, local_file, folder, nothing };

  Kind kind = Kind::download;
  /// Of a download or a repository.
  std::string url;
  /// Of a download. An index may have chosen it, so it need not be fit for a path.
  std::string file_name;
  std::string sha256;
  /// Absolute. A recipe's is its generated source tree.
  fs::path path;
  std::string commit;
  /// Of a git source: the wheel or sdist in the repository, if it names one, and whether Git LFS is used.
  std::string archive;
  bool uses_lfs = false;
  std::string subdirectory;
  /// uv knows it by its address rather than by its version.
  bool is_direct_for_uv = false;
  bool is_editable = false;
};

/// By name, for all the target's packages. Commits, recipes' trees and how a folder is installed come from
/// uv.lock.
std::map<std::string, InstallSource> install_sources(const Project& project, const LockedTarget& target);

}  // namespace gpustack
