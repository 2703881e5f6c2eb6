#pragma once

#include <map>
#include <string>
#include <vector>

#include "recipes/format/recipe.h"

namespace gpustack {

/// A CUDA library that recipes compile against.
struct ToolchainLibrary {
  std::string header;
  /// What a wheel that uses it loads, by CUDA major.
  std::map<int, std::vector<std::string>> sonames;
  /// For a library that is no part of the toolkit: its wheel, and the folder that this installs.
  std::string wheel;
  std::string folder;

  bool stands_alone() const { return !wheel.empty(); }
};

/// The content of toolchain.toml.
struct Toolchain {
  /// The package whose extras bring the compiler and each library, by the library's name.
  std::string toolkit_package;
  std::vector<std::string> compiler_extras;
  std::string toolkit_folder;

  /// The libraries that torch's headers include.
  std::vector<std::string> torch_libraries;

  std::map<std::string, ToolchainLibrary> libraries;
  /// What every build needs, and what some sources do, by program or header.
  std::map<std::string, SystemPrerequisite> prerequisites;
  /// Inherited variables that would change a wheel behind its recipe's back.
  std::vector<std::string> cleared_variables;
  std::vector<KnownCure> cures;
};

const Toolchain& known_toolchain();

}  // namespace gpustack
