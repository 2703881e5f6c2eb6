#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/reporter.h"
#include "project/project.h"
#include "runtime/environment/python_environment.h"
#include "runtime/report/report.h"

namespace gpustack {

struct CheckOptions {
  /// The machine and the environment only, running no framework.
  bool quick = false;
  /// Packages, or "machine" or "environment". Empty for everything.
  std::vector<std::string> only;
  /// Judge the environment for this machine instead of the one at hand, which `quick` then leaves alone.
  std::optional<std::string> hardware;
  /// That machine's driver, or empty for the oldest that runs it.
  std::string driver;
  /// Do without CUPTI even where there is one.
  bool avoids_cupti = false;
  /// For each probe.
  std::chrono::seconds time_limit{120};

  // Null for an environment with no project.
  /// What should be installed, and on which GPU.
  const LockedTarget* locked = nullptr;
  /// In place of `locked`, when the target is still to be chosen, by the GPU or by `target`.
  const Lock* lock = nullptr;
  std::optional<std::string> target;
  /// For `allow-cpu` and `assume-fit`.
  const Manifest* manifest = nullptr;
  /// `sync` installs into this very environment.
  bool is_the_projects = false;
  /// Beyond the manifest's.
  std::vector<std::string> allow_cpu;
};

/// The first layer alone, which needs no Python.
CheckReport check_machine();

/// Runs the check's layers. Print the result with report_text() or report_json(), and ask it passed().
CheckReport check_environment(const PythonEnvironment& environment, const CheckOptions& options,
                              Reporter& reporter);

/// What a command is held to, beyond launching a kernel.
struct CommandDemands {
  /// Packages that must have launched some.
  std::vector<std::string> required;
  std::optional<double> least_busy_percent;
  bool counts_by_cupti = false;
};

struct WatchedCommand {
  CheckReport report;
  int status = 0;
};

/// Runs the user's own command on our terminal, in the environment if there is one, and says who used the
/// GPU.
WatchedCommand watch_command(const std::vector<std::string>& command, const PythonEnvironment* environment,
                             const CommandDemands& demands, const CheckOptions& options, Reporter& reporter);

}  // namespace gpustack
