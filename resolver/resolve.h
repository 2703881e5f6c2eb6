#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "resolver/impasse.h"
#include "resolver/request.h"
#include "resolver/solution.h"

namespace gpustack {

/// The stack for a request, or why there is none. The answer does not depend on what the catalog had at hand,
/// and a failure of the catalog is thrown, never taken for a rejected build.
///
/// The one exception: when a built-in index is out of reach and the others have wheels that fit, it warns and
/// goes on. Downloads for the `upcoming` requests go on beside its own.
std::variant<Solution, Impasse> resolve(const Request& request, Catalog& catalog,
                                        std::span<const Request> upcoming = {});

/// Why a package of the solution is not another release or build.
struct Alternatives {
  /// The newest release that the user's requirements admit, when that is newer, and what keeps it out.
  std::string newer;
  std::vector<std::string> why_not_newer;
  /// The other builds of the same release, and what is wrong with each.
  std::vector<std::string> other_builds;
};

Alternatives find_alternatives(const Request& request, Catalog& catalog, const std::string& name);

}  // namespace gpustack
