#pragma once

#include <set>
#include <string>
#include <vector>

#include "uv/stack.h"
#include "uv/survey/offers.h"
#include "uv/survey/published.h"

namespace gpustack {

/// What uv will find on the indexes, where that differs from what the solve chose. It points into the stacks.
struct IndexSurvey {
  std::vector<Offer> offers;
  std::vector<ReleaseForUv> releases;
  /// Those for which needs_url_pin() holds.
  std::set<const LockedPackage*> pinned_by_url;
  /// The project requires these in a version that only a vendor or a recipe has, so plain uv could lock for
  /// nobody.
  std::set<std::string> unknown_to_uv;
};

IndexSurvey survey_indexes(const std::vector<UvStack>& stacks, Catalog& catalog);

}  // namespace gpustack
