#pragma once

#include "workflows/lock/cure_search.h"

namespace gpustack {

/// A cure's lines and then its costs, each on a line of its own, to follow a message.
std::string describe_cure(const Project& project, const TriedCure& cure);

/// The hints that end a refusal. `fix_command` is what would apply one.
std::vector<std::string> cure_hints(const Project& project, const Impasse& impasse, const CureSearch& search,
                                    const std::string& fix_command);

/// The cures that rank above the one that `lock --fix` writes, or might have.
std::vector<std::string> better_cure_hints(const Project& project, const CureSearch& search);

}  // namespace gpustack
