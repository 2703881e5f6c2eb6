#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "resolver/search/solver.h"
#include "resolver/search/universe.h"

namespace gpustack {

struct Pick {
  Choice choice;
  /// The empty name, and the extras that are wanted of it.
  std::set<std::string> extras;
  /// All that requires it. A null package stands for the user.
  std::vector<std::pair<const Package*, const Dependency*>> required_by;

  /// Whether all of that admits this candidate of its package.
  bool admits(std::size_t index) const {
    return std::ranges::all_of(required_by,
                               [&](const auto& edge) { return edge.second->condition->admits(index); });
  }
};

/// Breadth first from the roots, each package gets its best candidate that still allows a whole solution. A
/// package is decided later than that when it would push another far back. The picks are in the order
/// decided.
std::variant<std::vector<Pick>, Conflict> search(Universe& universe);

}  // namespace gpustack
