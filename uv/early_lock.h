#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <thread>

#include "uv/baseline.h"
#include "uv/files.h"
#include "uv/lock_file.h"
#include "uv/stack.h"
#include "uv/trial_lock.h"

namespace gpustack {

/// For a first lock, has plain uv lock the project beside our own solve, and then fetch the targets'
/// releases. This only saves time, so its faults are ignored: uv's step will meet them again.
class EarlyLock {
 public:
  /// Does nothing where that would not help.
  void start(const Project& project, const std::optional<std::string>& python, HttpClient& http);
  /// The solve takes this sdist's requirements from its backend, so uv may run that too.
  void allow_backend(const std::string& name, const Version& version) const;
  /// Waits for it. Without this, it is killed at the end. `files` are those that are planned for `lock`.
  void finish(const Lock& lock, const std::vector<UvStack>& stacks, const UvFiles& files, Reporter& reporter);

  /// What plain uv has made of the user's text, or a lock of nothing.
  const UvLock& plain() const { return plain_; }
  /// Whether uv has just fetched the releases of both locks. It fetches those of `lock` if need be, for which
  /// `files` must be on disk.
  bool has_cached(const Baseline& baseline, const Lock& lock, const std::vector<UvStack>& stacks,
                  const UvFiles& files) const;

 private:
  bool fetch_target_releases(const UvLock& cached, const Lock& lock, const std::vector<UvStack>& stacks,
                             const UvFiles& files) const;

  const Project* project_ = nullptr;
  std::optional<std::string> python_;
  std::optional<TrialLock> trial_;
  /// It does not lock the user's very text, so its answer is of no use.
  bool only_fills_cache_ = false;
  std::string answer_;
  std::atomic<bool> has_ended_ = false;
  UvLock plain_;
  bool has_target_releases_ = false;
  /// Last, so that it ends before the rest does.
  std::jthread thread_;
};

}  // namespace gpustack
