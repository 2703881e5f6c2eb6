#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/reporter.h"
#include "uv/early_lock.h"
#include "uv/stack.h"
#include "uv/survey/survey.h"

namespace gpustack {

struct HandOverOptions {
  bool dry_run = false;
  bool runs_uv = true;
  bool allows_other_changes = false;
  /// The interpreter for uv's step, where the user named one.
  std::optional<std::string> python;
  /// The git sources to upgrade. Each has one commit for all machines.
  std::vector<std::string> moving;
};

/// Whether the project's files hold this very lock already, and uv agrees.
bool is_handed_over(const Project& project, Lock lock, const HandOverOptions& options, Reporter& reporter);

/// Writes gpustack's entries, has uv lock them, checks uv.lock for the targets and for every other machine,
/// and writes gpu-stack.lock. On a Refusal or an Error, every file is as it was.
std::optional<Refusal> hand_over(Lock& lock, const std::vector<UvStack>& stacks, IndexSurvey survey,
                                 EarlyLock& early, const HandOverOptions& options, Reporter& reporter);

}  // namespace gpustack
