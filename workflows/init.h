#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/fs.h"
#include "platforms/inventory.h"

namespace gpustack {

struct InitOptions {
  /// Empty for this machine.
  std::vector<std::string> hardware;
  std::optional<std::string> cuda;
  std::optional<std::string> python;
  /// Besides those that the project uses already.
  std::vector<std::string> frameworks;
  /// The CUDA, the glibc and torch are then its own.
  const Inventory* base = nullptr;
};

/// The text of a first gpu-stack.toml for the project in `folder`, known to be valid. It refuses when no
/// hardware is given and this machine has no GPU.
std::variant<std::string, Refusal> draft_manifest(const fs::path& folder, const InitOptions& options);

}  // namespace gpustack
