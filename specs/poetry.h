#pragma once

#include "base/toml/value.h"

// Poetry keeps dependencies in its own table without calling them dynamic. `[project] dependencies` overrules
// that table.

namespace gpustack {

/// `[tool.poetry]`, unless it is overruled. Null otherwise.
inline const TomlValue* poetrys_table_in_force(const TomlValue& pyproject) {
  return pyproject.find_path({"project", "dependencies"}) == nullptr ? pyproject.find_path({"tool", "poetry"})
                                                                     : nullptr;
}

/// That table lists dependencies.
inline bool has_poetrys_dependencies(const TomlValue& pyproject) {
  const TomlValue* table = poetrys_table_in_force(pyproject);
  return table != nullptr && table->find("dependencies") != nullptr;
}

}  // namespace gpustack
