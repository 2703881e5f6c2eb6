#pragma once

#include <string>
#include <string_view>

#include "base/fs.h"
#include "platforms/inventory.h"

namespace gpustack {

constexpr std::string_view inventory_file_name = "gpu-stack.base.toml";

std::string format_inventory(const Inventory& inventory);
/// Its digest does not depend on how the text is laid out.
Inventory parse_inventory(std::string_view text, std::string_view file);
/// `file` is as the manifest in `root` names it.
Inventory read_inventory(const fs::path& root, const std::string& file);

}  // namespace gpustack
