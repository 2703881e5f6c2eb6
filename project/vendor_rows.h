#pragma once

#include <string>
#include <vector>

#include "base/toml/value.h"
#include "resolver/vendor_index.h"

// An index as a row of data, in vendors.toml or under [indexes] in a manifest.

namespace gpustack {

/// Without a slash at its end. It may hold credentials.
std::string read_index_url(const TomlValue& value);

/// A manifest's.
VendorIndex read_vendor_row(const TomlValue& row);

const std::vector<VendorIndex>& built_in_vendors();
const VendorIndex* find_built_in_vendor(std::string_view name);
/// The one that has torch.
const VendorIndex& torchs_vendor();

}  // namespace gpustack
