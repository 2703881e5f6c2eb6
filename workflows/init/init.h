#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/reporter.h"
#include "project/settings/uv_settings.h"
#include "workflows/init/gpu_packages.h"
#include "workflows/init/new_target.h"

namespace gpustack {

struct InitOptions {
  MachineFlags machine;
  std::vector<std::string> frameworks;
  /// The interpreter of a base.
  std::optional<std::string> base;
  std::optional<std::string> target;
  /// Files to bring in, in place of the requirements.txt that is found.
  std::vector<std::string> requirements;
  bool no_requirements = false;
  bool add = false;
  bool force = false;
  bool dry_run = false;
};

/// What `init` wrote, or with `dry_run` would write.
struct Initialized {
  fs::path root;
  std::string manifest;
  /// The inventory's path from the root.
  std::optional<std::string> base;
  /// Only if requirements changed it.
  std::optional<std::string> pyproject;
  std::vector<FoundGpuPackage> gpu_packages;
  /// The names of the files that change.
  std::vector<std::string> files;
};

/// Writes all its files or none. It refuses when the machine that it is to describe has no GPU.
std::variant<Initialized, Refusal> init_project(const fs::path& folder, const InitOptions& options,
                                                NetworkFlags network, Reporter& reporter);

}  // namespace gpustack
