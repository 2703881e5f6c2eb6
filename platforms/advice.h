#pragma once

#include <string>
#include <string_view>

namespace gpustack {

/// A row of advice.toml, which describes the fields.
struct Advice {
  std::string gpu_form;
  std::string instead;
  std::string successor;
  std::string really;
  std::string same_version_as;
  std::string kernels_in;
  std::string needs_extra;
};

/// All its fields are empty for a package that has no row.
const Advice& advice_on(std::string_view package);

}  // namespace gpustack
