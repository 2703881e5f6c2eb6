#pragma once

#include "resolver/search/search.h"

// Hints that name an index.

namespace gpustack {

/// For a package that would be built or refused: the indexes that are off and list it, or the one that its
/// placeholder names.
std::vector<std::string> suggest_indexes(const Package& package, const Universe& universe);

/// For a package that is to be built, though a vendor has it for another torch.
std::optional<std::string> suggest_rebuild(const Pick& pick, Universe& universe);

/// The newest variant with nightlies of a package that the target's driver runs, else the oldest.
std::optional<MajorMinor> cuda_with_nightlies(const Package& package, Universe& universe);

}  // namespace gpustack
