#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workflows/lock/manifest_change.h"
#include "workflows/lock/stacks.h"

namespace gpustack {

/// Changes with which every target was solved.
struct TriedCure {
  std::vector<Change> changes;
  /// A line for each thing that the user gives up, or must see to.
  std::vector<std::string> costs;

  bool is_choice() const;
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

enum class CuresWanted { to_show, to_apply };

/// Solves with the leads of a refusal, and with those of the refusals behind it. For a cure `to_apply`, a
/// fault of the network is thrown, since it must not decide which one that is.
CureSearch search_cures(const Project& project, const NoStack& refused, SolveOptions options,
                        CuresWanted wanted, IndexCatalog& catalog, HttpClient& http, Reporter& reporter);

}  // namespace gpustack
