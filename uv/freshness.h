#pragma once

#include <optional>
#include <string>

#include "base/reporter.h"
#include "project/project.h"

namespace gpustack {

struct FreshnessOptions {
  /// The interpreter that the user named.
  std::optional<std::string> python;
  /// For work that takes its files from gpu-stack.lock: where uv cannot judge, as for want of a network, the
  /// lock passes.
  bool gives_benefit_of_doubt = false;
};

/// Why uv takes uv.lock to be out of date, if it does. uv is asked, unless it has passed these very files and
/// settings before and nothing else can sway it.
std::optional<std::string> ask_uv_if_stale(const Project& project, const FreshnessOptions& options,
                                           Reporter& reporter);

}  // namespace gpustack
