#pragma once

#include <set>
#include <string>
#include <vector>

#include "uv/stack.h"

namespace gpustack {

/// Whether only the file's own URL tells uv which file of this version is wanted. uv takes wheels of one
/// version from different indexes for the same thing, so a CPU build that is installed already would stay. A
/// pure wheel beside a platform's needs it too, as does a file that its page lists with several hashes.
bool needs_url_pin(const UvStack& stack, const LockedPackage& package, Catalog& catalog);

/// A locked release that uv may have to be told about.
struct ReleaseForUv {
  /// With the requirements of every machine, each marked where they differ.
  Metadata metadata;
  /// The names on which a target's requirements are not those that uv reads: gpustack adds to them, the
  /// manifest overrides them, or the release's wheels differ.
  std::set<std::string> changed;
  /// One of those is new outside the release's extras, where an override would not put it.
  bool outgrows_an_extra = false;
  /// To read it, uv would run setup.py or fetch from the wheel on every machine.
  bool is_costly_to_read = false;
  /// As LockedPackage's, on some target.
  bool has_generated_tree = false;
};

std::vector<ReleaseForUv> releases_for_uv(const std::vector<UvStack>& stacks, Catalog& catalog);

}  // namespace gpustack
