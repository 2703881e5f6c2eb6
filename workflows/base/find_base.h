#pragma once

#include <variant>

#include "base/reporter.h"
#include "project/project.h"
#include "runtime/environment/python_environment.h"

namespace gpustack {

/// How a base stands to its inventory, in words.
struct BaseVerdict {
  /// Its Python, its torch or a package that the lock takes from it is not the recorded one.
  std::optional<Refusal> fault;
  /// Only others differ.
  std::optional<Refusal> doubt;
};
BaseVerdict judge_base(const PythonEnvironment& base, const Manifest& manifest, const LockedTarget& locked);

/// Finds a target's base on this machine: `python` if the user named one, else the one that the project's
/// environment lies on, else one on PATH. The inventory names no path, so they are told by what they hold.
std::variant<BaseLocation, Refusal> find_base(const Project& project, const LockedTarget& locked,
                                              const std::optional<std::string>& python, Reporter& reporter);

/// An Error if syncing the project in `root` would write into this base.
void refuse_own_environment(const fs::path& root, const PythonEnvironment& base);

/// What to say of a project's environment that ought to lie on a base, and does not.
Refusal lack_of_base();

/// Says that of the environment of the project around `start`, if it is so.
void warn_of_lost_base(const fs::path& start, const PythonEnvironment& environment, Reporter& reporter);

}  // namespace gpustack
