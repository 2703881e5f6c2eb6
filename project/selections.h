#pragma once

// Which extras and groups can be installed together, and which of them a target has.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "platforms/target.h"
#include "project/pyproject/workspace.h"

namespace gpustack {

using Selection = std::set<SectionName>;

/// The extras and groups that are not as all others on one target.
struct TargetSections {
  /// They send torch to an index without CUDA, and conflict with others that do not. They stay as the user
  /// has them.
  Selection cpu;
  /// Those others. uv cannot be told "all but `cpu`", so the target's torch comes with these alone.
  Selection gpu;
  /// Those that cannot be had, each with the reason.
  std::map<SectionName, std::string> left_out;
};

/// Fills in `cpu` and `gpu`.
TargetSections find_target_sections(const Workspace& workspace);

/// Those of `cpu` that are for another maker's GPUs, and may well have no wheels for a target.
Selection sections_for_other_gpus(const Workspace& workspace, const TargetSections& sections);

/// The section, and those that installing it brings along.
Selection with_implied_sections(const Workspace& workspace, const SectionName& name);

/// Sections of the selection that cannot be installed together. Empty when all can.
std::vector<SectionName> conflicting_sections(const Workspace& workspace, const Selection& selection);

/// The largest sets of a target's sections that can be installed together: enough of them to cover every one,
/// and just one when nothing conflicts. The first has the default groups, and the extra for the nearest CUDA.
std::vector<Selection> installable_selections(const Workspace& workspace, const Target& target,
                                              const TargetSections& sections);

/// An extra, or a group that is no default.
bool is_optional(const Workspace& workspace, const SectionName& name);
/// "extra `fast`", with " of part" for a member other than the root.
std::string describe(const Workspace& workspace, const SectionName& name);

}  // namespace gpustack
