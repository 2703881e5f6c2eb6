#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/reporter.h"
#include "runtime/report/report.h"
#include "workflows/build/recipe_builds.h"

namespace gpustack {

struct SyncOptions {
  std::optional<std::string> target;
  /// Refuse, rather than lock, when the lock is stale.
  bool locked = false;
  bool checks_gpu = true;
  NetworkFlags network;
  /// Keep uv's own progress and summary off the terminal.
  bool quiet = false;
  /// A bundle to install from.
  std::optional<fs::path> bundle;
  /// Its `python` holds for every step.
  BuildOptions build;
  /// uv's own flags that choose groups, extras and members, such as "--extra=train".
  std::vector<std::string> selection;
  /// They choose a torch without CUDA, which is then neither repaired nor tested.
  bool is_for_the_cpu = false;
};

struct SyncReport {
  std::string target;
  fs::path environment;
  /// "torch 2.11.0". A package that was installed again is in both.
  std::vector<std::string> installed;
  std::vector<std::string> removed;
  /// Nothing when the GPU was not tested.
  std::optional<CheckReport> check;
};

/// Brings the environment of the project around `start` to this machine's locked stack, and checks the GPU.
/// Syncs of one project, from however many machines, install one at a time and check side by side.
std::variant<SyncReport, Refusal> sync_project(const fs::path& start, SyncOptions options,
                                               Reporter& reporter);

}  // namespace gpustack
