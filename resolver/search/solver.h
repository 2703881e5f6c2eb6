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

/// One round of libsolv, on what is known so far. A Conflict is final, while an answer holds only once all
/// its candidates have their metadata.
///
/// In `order`, each package gets its best candidate that still allows a solution. The answer has that
/// candidate for each, or nothing where the package can only be left out.
std::variant<std::vector<std::optional<std::size_t>>, Conflict> solve_round(
    const std::vector<Package*>& in_play, const std::vector<Dependency>& roots,
    const std::vector<Package*>& order);

}  // namespace gpustack
