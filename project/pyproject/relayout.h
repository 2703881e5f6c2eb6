#pragma once

// A tag needs a line of its own, so a list that is to have one gets a line for each item. The statement as
// the user wrote it stays above as a comment, and comes back when the last tag goes.

#include <string>
#include <string_view>
#include <vector>

#include "project/pyproject/tags.h"

namespace gpustack {

/// Unless the list at `path` has room for new lines, and for a tag on `item` if that is given, it gets a line
/// for each item. A lone value becomes its one item.
std::string with_room_for_tags(std::string_view text, const TomlValue& root, const TomlPath& path,
                               const TomlValue* item = nullptr);

/// Puts back each old layout whose statement has no tag left. One that the user has since outdated is
/// dropped.
std::string with_old_layouts(std::string text, std::string_view file);

/// Where an item ends, with its comma if it has one.
std::size_t end_of_item(std::string_view text, const TomlValue& item);
bool ends_its_line(std::string_view text, const TomlValue& item);
/// Those between the items of an inline array.
std::vector<std::string> comments_in(std::string_view text, const TomlValue& array);

}  // namespace gpustack
