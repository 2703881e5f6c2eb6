#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "workflows/lock/manifest_change.h"

// What a search for cures has found, and which of those `lock --fix` may write.

namespace gpustack {

/// Changes with which every target was solved.
struct TriedCure {
  std::vector<Change> changes;
  /// A line for each thing that the user gives up, or must see to.
  std::vector<std::string> costs;

  bool is_choice() const;
  /// It is no choice, and takes no more than saying what is likely to be so.
  bool is_likely() const;
  bool gives_something_up() const;
};

struct CureSearch {
  /// Best first.
  std::vector<TriedCure> cures;
  /// The targets that share the refused stack, if each could have one of its own.
  std::vector<Target> fit_alone;
  /// Changes that could not be tried, each with the reason.
  std::vector<std::pair<std::vector<Change>, std::string>> untried;
  /// What the refusals behind the first have to say.
  std::vector<std::string> later_hints;
  /// It ended before it had tried all that it could.
  bool was_cut_short = false;

  bool is_cured_by_marker() const { return !fit_alone.empty(); }
  /// Some cure gives nothing up.
  bool has_full_cure() const;
  /// The one that `lock --fix` writes, or null.
  const TriedCure* fix() const;
};

bool are_choices(const std::vector<Change>& changes);

/// `lock --fix` overrides no requirement that a better cure would keep, if the user only said what is so.
bool may_be_written(const std::vector<Change>& changes, std::span<const TriedCure> better);

}  // namespace gpustack
