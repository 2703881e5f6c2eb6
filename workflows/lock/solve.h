#pragma once

#include <span>
#include <variant>

#include "project/project.h"
#include "resolver/catalog.h"
#include "resolver/impasse.h"
#include "resolver/solution.h"

namespace gpustack {

struct GroupSolution {
  Solution solution;
  TargetSections sections;
};

/// One stack for all of a group's extras and groups. An extra, or a group that is no default, is left out
/// with a warning if it cannot be had, unless it is `insisted` on. Downloads for the `upcoming` requests go
/// on beside its own.
std::variant<GroupSolution, Impasse> solve_group(const Workspace& workspace, const TargetGroup& group,
                                                 const Request& request, const Selection& insisted,
                                                 std::span<const Request> upcoming, Catalog& catalog);

}  // namespace gpustack
