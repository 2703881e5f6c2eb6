#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/reporter.h"
#include "project/project.h"
#include "resolver/resolve.h"

namespace gpustack {

/// Why one target has a package, and why this build.
struct Reasons {
  std::string target;
  LockedPackage package;
  /// As `lock` prints it.
  std::string build;
  /// Each is a shortest chain such as {"gpu-stack.toml", "torchvision", "torch>=2.14.0"}.
  std::vector<std::vector<std::string>> required_by;
  Alternatives alternatives;
};

/// For each target that has the package, or just for `target`. A Refusal when none has it.
std::variant<std::vector<Reasons>, Refusal> find_reasons(const Project& project, const std::string& name,
                                                         const std::optional<std::string>& target,
                                                         Reporter& reporter);

}  // namespace gpustack
