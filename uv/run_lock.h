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
  /// `python` is the interpreter that the user named. `moving` are git sources that are to get their newest
  /// commit.
  UvLockRunner(const Project& project, const Lock& lock, std::optional<std::string> python,
               Reporter& reporter, std::vector<std::string> moving = {});

  /// uv's verdict on uv.lock, with these changes to its variables: status 0 when it is up to date.
  ProcessResult check(const std::vector<std::string>& flags, const VariableChanges& variables = {});

  /// Whether uv.lock is certainly up to date, and nothing is to be upgraded. It asks no index.
  bool is_fresh();
  /// uv's complaint when its answer is no: it finds no solution, or cannot build a package to read it. Any
  /// other fault is an Error, unless `flags` have --offline. Offline, the complaint may only be of what its
  /// cache lacks.
  std::optional<std::string> run(const std::vector<std::string>& flags = {});
  /// For a complaint that cannot be taken for an answer.
  Error failure(const std::string& complaint);
  /// Whether uv finds no Python that the project allows.
  bool lacks_python();

  /// The flags that keep uv from running a GPU package's setup.py for a machine that did not have it
  /// `before`.
  std::vector<std::string> flags_against_builds(const UvLock& before) const;

 private:
  ProcessResult run_uv(const std::vector<std::string>& flags, const VariableChanges& variables = {});

  const Project& project_;
  const Lock& lock_;
  Reporter& reporter_;
  std::optional<std::string> python_;
  std::vector<std::string> moving_;
  bool has_refreshed_ = false;
};

/// uv's report from its first complaint on.
std::string complaint_of(const ProcessResult& result);

}  // namespace gpustack
