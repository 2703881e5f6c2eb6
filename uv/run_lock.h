#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/reporter.h"
#include "project/project.h"
#include "system/process/process.h"
#include "uv/lock_file.h"

namespace gpustack {

/// Runs `uv lock` on the project's files as they are on disk.
class UvLockRunner {
 public:
  /// `python` is the interpreter that the user named.
  UvLockRunner(const Project& project, const Lock& lock, std::optional<std::string> python,
               Reporter& reporter);

  /// Whether uv itself takes uv.lock to be up to date. It asks no index.
  bool is_fresh();
  /// uv's complaint when it finds no solution, or cannot build a package to read it. Any other fault is an
  /// Error.
  std::optional<std::string> run(const std::vector<std::string>& flags = {});

  /// The flags that keep uv from running a GPU package's setup.py for a machine that did not have it
  /// `before`.
  std::vector<std::string> flags_against_builds(const UvLock& before) const;

 private:
  ProcessResult run_uv(const std::vector<std::string>& flags);

  const Project& project_;
  const Lock& lock_;
  Reporter& reporter_;
  std::optional<std::string> python_;
  bool has_refreshed_ = false;
};

}  // namespace gpustack
