#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "resolver/candidates/package.h"

namespace gpustack {

/// The facts that together leave no solution.
struct Conflict {
  struct Edge {
    /// Nothing for what the user requires.
    std::optional<Choice> from;
    Dependency dependency;
  };
  std::vector<Edge> edges;
  /// Builds that install the same files.
  std::vector<std::pair<Choice, Choice>> overlaps;
};

/// One round of libsolv, on what is known so far. A candidate that is not revealed counts as needing nothing,
/// so a Conflict is final, while an answer holds only once all of it is revealed.
///
/// In `order`, each package gets its best candidate that still allows a solution. The answer has that
/// candidate for each, or nothing for one that can be left out only.
std::variant<std::vector<std::optional<std::size_t>>, Conflict> solve_round(
    const std::vector<Package*>& in_play, const std::vector<Dependency>& roots,
    const std::vector<Package*>& order);

}  // namespace gpustack
