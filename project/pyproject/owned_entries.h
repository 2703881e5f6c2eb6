#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/toml/editor.h"

// gpustack shares pyproject.toml's arrays with the user and with uv. [tool.gpu-stack] records a fingerprint
// of each entry that gpustack wrote, and the text of each one that it replaced. An entry that somebody edits
// no longer matches its fingerprint, and is theirs from then on.

namespace gpustack {

/// The text as `remove-config` leaves it: without gpustack's entries, and with all that they replaced.
std::string original_pyproject(std::string_view text, std::string_view file);

/// The text that counts as the user's wishes: the original, without the hand-written PyTorch set-up that
/// gpustack takes over. It is for reading only, and keeps its line numbers unless something was replaced.
/// `root` is the parsed text.
std::string users_pyproject(std::string_view text, const TomlValue& root, std::string_view file);

struct OwnedEntries {
  /// An item with no literal only asks that its array exist. One that the user already has stays theirs.
  std::vector<TomlEntry> entries;
  /// Entries of the user's that are in the way, besides the hand-written PyTorch set-up.
  std::vector<TomlEntry> displaced;
  /// Says what the entries were made from.
  std::string stamp;
};

struct EditedPyproject {
  std::string text;
  /// The user's entries that this edit takes out, and that an earlier one had not.
  std::vector<TomlEntry> newly_replaced;
};

/// Puts these entries in the place of gpustack's earlier ones.
EditedPyproject with_owned_entries(std::string_view text, std::string_view file, const OwnedEntries& owned);

/// Takes out one item that gpustack wrote. It stays out until the entries or their stamp change.
std::string with_item_withdrawn(std::string_view text, std::string_view file, const TomlEntry& item);

/// The items of the array at `path` that gpustack wrote.
std::vector<const TomlValue*> owned_items(const TomlValue& pyproject, const TomlPath& path);

/// How a parsed pyproject.toml departs from what with_owned_entries() made with this stamp, if it does.
std::optional<std::string> find_entry_drift(const TomlValue& pyproject, std::string_view stamp);

}  // namespace gpustack
