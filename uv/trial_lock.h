#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "project/project.h"
#include "system/files.h"
#include "system/process/process.h"

namespace gpustack {

/// A `uv lock` of the project with another pyproject.toml, which fills uv's cache and changes no file of the
/// user's. It runs in a folder of links to the project's files. Its build backends wait to be allowed.
class TrialLock {
 public:
  TrialLock(const Project& project, const Lock& lock, const std::optional<std::string>& python);

  /// Starts from `seed` as uv.lock, unless that is empty. The new uv.lock, or nothing on any fault. Another
  /// thread may call it.
  std::optional<std::string> run(const std::string& pyproject, const std::string& seed = {},
                                 std::stop_token stop = {}) const;

  void allow_backend(const std::string& name, const Version& version) const;
  /// Any other backend fails from now on, and the run with it.
  void allow_no_more() const;

 private:
  const Project& project_;
  TemporaryFolder folder_;
  fs::path gate_;
  fs::path copy_;
  Process uv_;
};

}  // namespace gpustack
