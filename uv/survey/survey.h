#pragma once

#include <map>
#include <set>
#include <vector>

#include "uv/stack.h"

namespace gpustack {

/// What becomes of the platforms that are no target.
struct OtherPlatforms {
  struct Offer {
    Requirement requirement;
    Marker where;
  };

  /// Those that uv is to lock for, and the markers of the ones that the user has not listed.
  std::size_t count = 0;
  std::vector<Marker> environments;
  /// The ordinary form of a framework of some stack's group, for each platform that can have it.
  std::map<const Requirement*, std::vector<Offer>> frameworks;
  std::vector<Note> left_out;
};

/// What uv will find on the indexes, where that differs from what the solve chose. It points into the stacks.
struct IndexSurvey {
  OtherPlatforms other_platforms;
  /// The entries that `dependency-metadata` needs.
  std::vector<Metadata> metadata;
  /// Vendors' builds that share their version with other files on the ordinary index.
  std::set<const LockedPackage*> pinned_by_url;
  /// GPU packages whose setup.py uv would have to run, to lock them for a platform that is no target.
  std::set<const LockedPackage*> source_only;
};

IndexSurvey survey_indexes(const Project& project, const Lock& lock, const std::vector<UvStack>& stacks,
                           Catalog& catalog);

}  // namespace gpustack
