#pragma once

#include <string>

#include "base/reporter.h"
#include "project/chosen_packages.h"

namespace gpustack {

struct ExportOptions {
  enum class Format { pylock, requirements };

  Format format = Format::pylock;
  SectionChoice sections;
  bool hashes = true;
  /// Absolute. Local paths in the text start from here.
  fs::path folder;
};

/// One target's packages as a pylock.toml or a requirements file. Each is named by its file's address, so the
/// installer needs no index. The project itself and its workspace's members are left out.
std::string export_target(const Project& project, const LockedTarget& target, const ExportOptions& options,
                          Reporter& reporter);

}  // namespace gpustack
