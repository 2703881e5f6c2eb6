#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "platforms/cuda.h"
#include "specs/requirement.h"

namespace gpustack {

/// One change that might get past a conflict. Only a solve with it can tell.
struct Lead {
  enum class Kind {
    // These have `overrides`.
    /// The pinned release, without a label such as +cu130.
    same_release,
    /// The nearest newer series that has a wheel, which is its `number`.
    next_release,
    newer_release,
    /// The one that `newer_release` led to, where that is refused for its age unless it is pinned.
    pinned_release,
    /// The highest of several bounds that exclude each other.
    one_bound,
    older_release,
    /// The release that is years behind, and is refused for that.
    old_release,
    leave_out,
    // These have a `number`. A driver's is the CUDA that it offers.
    cuda,
    python,
    driver,
    glibc,
    // These have only a `package`.
    stable_channel,
    base_as_release,
    base_keep,
    base_replace,
    allow_cpu,
    assume_fit,
  };

  Kind kind = Kind::newer_release;
  std::string package;
  /// One for each name by which the package is required.
  std::vector<Requirement> overrides;
  MajorMinor number;
  /// It lifts a bound that a package declares, and not only the user's own.
  bool defies_a_package = false;
  /// The package has GPU code, which another release may lack.
  bool is_of_gpu_package = false;
  /// Nothing in the conflict points to it.
  bool is_guess = false;
  /// Plain uv has this conflict on other machines too, where the manifest has no say.
  bool is_for_all_machines = false;
  /// What is wrong with the package, in a line.
  std::string cause;
};

/// A solve's refusal. Its hints are only what no solve can try.
struct Impasse : Refusal {
  std::vector<Lead> leads;
  /// The same for two solves that end at the same obstacle.
  std::string signature;
};

}  // namespace gpustack
