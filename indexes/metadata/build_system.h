#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/toml/value.h"

namespace gpustack {

/// A source tree's [build-system]. Where that is silent, PEP 517 says to use setuptools.
struct BuildSystem {
  std::vector<std::string> requirements = {"setuptools>=40.8.0"};
  std::string backend = "setuptools.build_meta:__legacy__";
  std::vector<std::string> backend_path;
};

inline BuildSystem read_build_system(std::string_view pyproject, std::string_view file) {
  BuildSystem system;
  const TomlValue root = parse_toml(pyproject, file);
  const TomlValue* table = root.find("build-system");
  if (table == nullptr) return system;
  if (table->find("requires") != nullptr) system.requirements = table->strings_at("requires");
  system.backend = table->string_or("build-backend", system.backend);
  system.backend_path = table->strings_at("backend-path");
  return system;
}

}  // namespace gpustack
