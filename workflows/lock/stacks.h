#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "resolver/impasse.h"
#include "workflows/lock/sources.h"

namespace gpustack {

struct SolveOptions {
  Upgrades upgrades;
  bool inspect = false;
  /// The extras and groups that are not to be left out.
  Selection insisted;
  /// As Request::checkpoint.
  std::function<void()> checkpoint = [] {};
};

/// One of each for every group of targets. The requests refer to the project.
struct Stacks {
  std::vector<Request> requests;
  std::vector<Solution> solutions;
  std::vector<TargetSections> sections;
};

/// The first group of targets that has no stack.
struct NoStack {
  Impasse impasse;
  std::vector<Target> targets;
};

/// Solves for every target, and writes nothing.
std::variant<Stacks, NoStack> solve_stacks(const Project& project, const SolveOptions& options,
                                           IndexCatalog& catalog, Reporter& reporter);

}  // namespace gpustack
