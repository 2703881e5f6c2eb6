#pragma once

#include <optional>
#include <string>

#include "base/fs.h"
#include "platforms/inventory.h"

namespace gpustack {

struct RecordedBase {
  Inventory inventory;
  /// The inventory's path, as the manifest has it.
  std::string file;
  /// The manifest's text, which now names that file.
  std::string manifest;

  /// What it has and keeps, in a sentence.
  std::string summary() const;
};

/// Takes the inventory of `python`, for the project in `root`.
Inventory take_inventory_for(const fs::path& root, const std::string& python);

/// Gives a base to one target of a manifest: the one named, else the only one that it could be for. It writes
/// nothing, and is an Error unless the result is valid.
RecordedBase give_base(const fs::path& root, const std::string& manifest, Inventory inventory,
                       const std::optional<std::string>& target);

}  // namespace gpustack
