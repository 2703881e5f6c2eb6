#pragma once

#include "workflows/lock/manifest_change.h"
#include "workflows/lock/stacks.h"

namespace gpustack {

/// What the user gives up with these changes, or must see to, read from the stacks that they led to.
std::vector<std::string> describe_costs(const std::vector<Change>& changes, const Project& before,
                                        const Project& after, const Stacks& stacks);

/// Its first line, and what that introduces.
std::string in_one_line(std::string_view message);

}  // namespace gpustack
