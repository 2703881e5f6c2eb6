#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/reporter.h"
#include "project/project.h"
#include "uv/freshness.h"
#include "uv/hand_over.h"
#include "workflows/lock/manifest_change.h"

namespace gpustack {

struct LockOptions {
  bool upgrade = false;
  /// Names, or requirements that also bound the new version.
  std::vector<std::string> upgrade_packages;
  bool inspect = false;
  /// Those that are not to be left out.
  std::vector<std::string> extras;
  std::vector<std::string> groups;
  /// Where no stack fits, write the best cure in the manifest.
  bool fix = false;
  HandOverOptions hand_over;
};

/// What `fix` wrote in the manifest.
struct Fix {
  std::vector<Setting> settings;
  std::vector<std::string> costs;
  Note note;
};

struct Locked {
  Lock lock;
  /// For each stack, with the names of its targets.
  std::vector<std::pair<std::string, Findings>> findings;
  std::optional<Fix> fix;

  /// The closing block: what will run on the GPU, and what will not.
  void report_findings(Reporter& reporter) const;
};

/// Solves every target, writes gpu-stack.lock and the entries in pyproject.toml, and has uv follow.
/// The caller holds a FileLock on the project's root, taken before the project was loaded.
std::variant<Locked, Refusal> lock_project(const Project& project, const LockOptions& options,
                                           Reporter& reporter);

/// Why the project must be locked again, or nothing when all its files agree and uv takes uv.lock to be up to
/// date.
std::optional<std::string> find_staleness(const Project& project, Reporter& reporter,
                                          const FreshnessOptions& options = {});
/// Only whether uv.lock still gives each of the manifest's targets its locked GPU packages, and no others.
std::optional<std::string> find_gpu_staleness(const Project& project);
/// As find_staleness(), for work that does not read uv.lock.
std::optional<std::string> find_staleness_without_uv_lock(const Project& project);

}  // namespace gpustack
