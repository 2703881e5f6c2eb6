#pragma once

// gpustack shares pyproject.toml with the user and with uv. A comment at the end of a line says what is
// gpustack's, so that ownership travels with the entry through merges and formatters.

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/toml/editor.h"
#include "base/toml/layout.h"

namespace gpustack {

constexpr std::string_view owned_tag = "  # gpustack";
constexpr std::string_view narrowed_tag = "  # gpustack: narrowed";
/// Starts the lines that keep a statement as the user had laid it out.
constexpr std::string_view old_layout_tag = "# gpustack: was";

/// The default group that holds the manifest's frameworks.
constexpr const char* frameworks_group = "gpu-stack";
/// `uv remove` deletes the source of a package that no dependency list names, though a constraint needs it.
constexpr const char* pins_group = "gpu-stack-pins";

/// A key's value, or one item of the array there.
struct TaggedValue {
  enum class Role {
    users,
    owned,
    /// The user's, with a clause of gpustack's in its marker.
    narrowed,
    /// A header or a list that gpustack made, and that anyone may fill.
    container,
    /// gpustack wrote it, and the user's entries have come to need it.
    adopted
  };

  TomlPath path;
  const TomlValue* value = nullptr;
  /// Null unless it is an item.
  const TomlValue* array = nullptr;
  Role role = Role::users;
  /// Takes the tag away.
  Splice tag;

  bool is_within(const TomlPath& outer) const;
};

/// Every value, outer ones first. `named_indexes` are those that the sources of other workspace members name.
std::vector<TaggedValue> read_tags(std::string_view text, const TomlValue& root,
                                   std::set<std::string> named_indexes);

/// The value as the user wrote it.
TomlValue widened(const TaggedValue& tagged);
/// The string that holds its marker, or null.
const TomlValue* marker_string_of(const TomlValue& value);

/// The lines that keep a statement as the user had laid it out.
struct OldLayout {
  std::size_t begin = 0;
  std::size_t end = 0;
  /// Null when it is gone.
  const TaggedValue* statement = nullptr;
};
std::vector<OldLayout> find_old_layouts(std::string_view text, const std::vector<TaggedValue>& all);
bool has_old_layout(const std::vector<OldLayout>& layouts, const TomlValue* statement);

/// A parsed pyproject.toml, parted by owner.
struct PartedDocument {
  /// Without gpustack's entries and clauses. Its line numbers are the file's.
  TomlValue users;
  /// One line for each of those, which formatters do not change.
  std::vector<std::string> owned;
};
PartedDocument part_by_owner(std::string_view text, TomlValue root,
                             const std::set<std::string>& named_indexes);

}  // namespace gpustack
