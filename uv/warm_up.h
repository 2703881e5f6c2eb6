#pragma once

#include <optional>
#include <string>
#include <thread>

#include "project/project.h"

namespace gpustack {

/// Has uv resolve the project beside our own solve, so that uv's step finds its cache warm. That run writes
/// no file of the project, and runs no package's code. Its answer and its faults are ignored.
class UvWarmUp {
 public:
  UvWarmUp(const Project& project, const std::optional<std::string>& python, HttpClient& http);

  /// Without this, it is killed at the end.
  void finish(Reporter& reporter);

 private:
  std::jthread thread_;
};

}  // namespace gpustack
