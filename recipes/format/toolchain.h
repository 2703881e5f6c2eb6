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

  /// Of the toolkit's own: the same two on CUDA 12, for a toolkit that comes without it.
  std::string cuda12_wheel;
  std::string cuda12_folder;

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
  /// The libraries that torch does not bring.
  std::vector<std::string> not_in_torch;
  /// The GCC releases that can compile torch's headers, by torch's version. The last that applies counts.
  std::vector<std::pair<Specifiers, Specifiers>> gcc_by_torch;

  std::map<std::string, ToolchainLibrary> libraries;
  /// What every build needs, and what some sources do, by program or header.
  std::map<std::string, SystemPrerequisite> prerequisites;
  /// By glibc, where that tells.
  std::map<std::string, std::string> package_managers;
  /// Inherited variables that would change a wheel behind its recipe's back.
  std::vector<std::string> cleared_variables;
  /// Patterns for the libraries of C, C++ and Python themselves.
  std::vector<std::string> runtime_libraries;
  /// Those that say where and for what to compile, which the target alone decides.
  std::vector<std::string> target_variables;
  std::vector<KnownCure> cures;
};

const Toolchain& known_toolchain();

/// What a wheel that uses these libraries loads, sorted.
std::vector<std::string> sonames_of(const std::vector<std::string>& libraries, int cuda_major);

/// Any torch that runs on the target will do for it, as that brings every library that it loads.
bool takes_cuda_from_torch(const Recipe& recipe);

}  // namespace gpustack
