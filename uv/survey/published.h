#pragma once

#include <vector>

#include "uv/stack.h"

namespace gpustack {

/// Whether only the file's own URL tells uv that a vendor's build is wanted. uv takes wheels of one version
/// from different indexes for the same thing, so a CPU build that is installed already would stay.
bool needs_url_pin(const UvStack& stack, const LockedPackage& package, Catalog& catalog);

/// Whether uv would have to run this GPU package's setup.py to lock it for a platform that is no target.
bool is_published_as_source_only(const UvStack& stack, const LockedPackage& package, Catalog& catalog);

/// The entries of `dependency-metadata`: for releases to which gpustack adds requirements, for those whose
/// wheels differ in their requirements (uv reads one wheel for all platforms), and for those that uv would
/// otherwise build or download to read.
std::vector<Metadata> metadata_for_uv(const std::vector<UvStack>& stacks, Catalog& catalog);

}  // namespace gpustack
