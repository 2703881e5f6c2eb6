#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/toml/editor.h"
#include "specs/marker.h"

namespace gpustack {

/// A requirement or a source of the user's, and the stacks that it must stay off.
struct Narrowing {
  TomlEntry entry;
  std::vector<Marker> stacks;
};

/// All that gpustack wants in one pyproject.toml.
struct OwnedEntries {
  /// An item with no literal only asks that its array exist. One that the user already has stays theirs.
  std::vector<TomlEntry> entries;
  std::vector<Narrowing> narrowed;
};

/// Brings the file's tagged entries to these, and touches no line that is right already. With none, it gives
/// the user's text back. `named_indexes` is as for read_tags().
std::string with_owned_entries(std::string text, std::string_view file, const OwnedEntries& owned,
                               const std::set<std::string>& named_indexes = {});

}  // namespace gpustack
