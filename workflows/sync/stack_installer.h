#pragma once

#include <set>
#include <string>
#include <vector>

#include "runtime/environment/python_environment.h"
#include "workflows/bundle/bundle.h"
#include "workflows/sync/installed_faults.h"
#include "workflows/sync/sync.h"
#include "workflows/sync/sync_python.h"

namespace gpustack {

/// Installs one target's stack into the project's environment, through uv.
class StackInstaller {
 public:
  StackInstaller(const Project& project, const LockedTarget& locked, SyncPython python,
                 const SyncOptions& options, Reporter& reporter);

  /// Runs uv, compares the result with the lock, and repairs what uv does not notice. An Error when the
  /// environment still departs from the lock. The recipes must have been built.
  PythonEnvironment install(const std::optional<BaseLocation>& base, const std::set<std::string>& reinstall,
                            SyncReport& report);

 private:
  void make_environment_on(const BaseLocation& base);
  /// False when nothing could be done.
  bool repair(const std::vector<InstalledFault>& faults, const PythonEnvironment& environment);
  PythonEnvironment read_synced_environment() const;
  Process uv(std::vector<std::string> arguments) const;
  Process uv_apart(std::vector<std::string> arguments) const;
  void run_uv_sync(const std::set<std::string>& reinstall);
  void sync_for_another_kernel(const std::set<std::string>& reinstall);
  void run_installation(Process process);
  void explain_vanished_files();

  const Project& project_;
  const LockedTarget& locked_;
  SyncPython python_;
  const SyncOptions& options_;
  Reporter& reporter_;
  fs::path folder_;
  HttpClient http_;
};

}  // namespace gpustack
