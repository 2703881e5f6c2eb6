#pragma once

#include <set>
#include <vector>

#include "base/toml/editor.h"

namespace gpustack {

/// What format 1 takes out of a pyproject.toml, and leaves out of its digest: PyTorch's indexes, the sources
/// that send Linux there, and overrides that drop one of its packages from Linux. Values in `skipped` are not
/// looked at.
std::vector<TomlEntry> hand_written_torch_entries(const TomlValue& pyproject,
                                                  const std::set<const TomlValue*>& skipped = {});

}  // namespace gpustack
