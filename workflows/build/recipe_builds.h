#pragma once

#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/reporter.h"
#include "project/project.h"
#include "runtime/environment/python_environment.h"

namespace gpustack {

struct BuildOptions {
  /// Refuse instead of compiling.
  bool no_build = false;
  /// Start a long build without asking.
  bool yes = false;

  /// Compile even what is cached, from a clean source.
  bool rebuild = false;
  /// Instead of as many as memory allows.
  std::optional<int> jobs;
  /// The interpreter to build for, where the user named one.
  std::optional<std::string> python;
  /// Where the target's base is, if that is known already.
  std::optional<BaseLocation> base;
  /// Folders of wheels, which are taken instead of building.
  std::vector<fs::path> find_links;
  /// A folder that bundle_recipes() filled. Nothing is then downloaded, so `find_links` must have the locked
  /// wheels that a build needs, such as torch's.
  std::optional<fs::path> bundle;
  /// The packages that are to be installed, where that is not all.
  std::optional<std::set<std::string>> only;
};

struct BuiltWheel {
  /// uv does not notice new bytes under an old key, so reinstall those that were not `cached`.
  enum class Provenance { cached, found, built };

  std::string package;
  Version version;
  /// In the cache.
  fs::path path;
  Provenance provenance = Provenance::cached;
};

/// Makes sure that the cache has a wheel for each of the target's recipes. Quick when it has, or when there
/// are none. A missing prerequisite and a failed build are Errors; a build that was not allowed, and a wheel
/// that does not pass inspection, are Refusals.
std::variant<std::vector<BuiltWheel>, Refusal> ensure_recipes_built(const Project& project, const Lock& lock,
                                                                    const LockedTarget& target,
                                                                    BuildOptions options, Reporter& reporter);

/// Fills `folder`, which is for this alone, with each recipe's wheel where it is built, and else with its
/// source and build tools. Works for any target on any machine. Returns the files, by path below the folder.
std::vector<fs::path> bundle_recipes(const Project& project, const Lock& lock, const LockedTarget& target,
                                     const fs::path& folder, Reporter& reporter);

}  // namespace gpustack
