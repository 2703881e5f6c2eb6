#pragma once

#include <map>
#include <string>

#include "project/project.h"

namespace gpustack {

/// Where an installer gets a locked package.
struct InstallSource {
  enum class Kind { download, git, local_file, folder };

  Kind kind = Kind::download;
  /// Of a download or a repository.
  std::string url;
  std::string sha256;
  /// Absolute. A recipe's is its generated source tree.
  fs::path path;
  std::string commit;
  std::string subdirectory;
  /// uv knows it by its address rather than by its version.
  bool is_direct_for_uv = false;

  /// Of a download. An Error when the address ends in no plain file name.
  std::string file_name() const;
};

/// By name, for all the target's packages. Commits and recipes' trees come from uv.lock.
std::map<std::string, InstallSource> install_sources(const Project& project, const LockedTarget& target);

}  // namespace gpustack
