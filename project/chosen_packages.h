#pragma once

#include <string>
#include <vector>

#include "project/project.h"

namespace gpustack {

/// uv's flags for groups and extras.
struct SectionChoice {
  std::vector<std::string> extras;
  bool all_extras = false;
  std::vector<std::string> groups;
  bool all_groups = false;
  std::vector<std::string> excluded_groups;
  bool default_groups = true;
  std::vector<std::string> excluded_extras;
  /// The groups alone, without the project.
  bool only_groups = false;
  /// Members to take in the place of the root.
  std::vector<std::string> packages;
  bool all_packages = false;
};

/// With what UV_NO_DEV, UV_DEV, UV_NO_GROUP and UV_NO_DEFAULT_GROUPS add.
SectionChoice with_uvs_variables(SectionChoice typed);

/// What uv installs under these flags, gpustack's group of frameworks included.
Selection chosen_sections(const Workspace& workspace, const SectionChoice& choice);

/// Why the target cannot have one of them, if so.
std::optional<Refusal> refuse_left_out(const Workspace& workspace, const LockedTarget& target,
                                       const Selection& chosen);

/// The locked packages that the frameworks, the project's dependencies and the chosen groups and extras
/// need. The pointers are into `target`. An unknown name is an Error, and so is a choice that conflicts, or
/// whose versions the lock does not hold.
std::vector<const LockedPackage*> chosen_packages(const Project& project, const LockedTarget& target,
                                                  const SectionChoice& choice);

}  // namespace gpustack
