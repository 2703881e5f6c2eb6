#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platforms/package_rules.h"
#include "platforms/wheel_facts.h"
#include "wheels/library.h"

namespace gpustack {

/// What a package's version file says of its build.
struct DeclaredBuild {
  bool is_cpu_build = false;
  std::optional<MajorMinor> cuda;
};

/// Finds assignments such as `cuda: Optional[str] = '13.0'` and pairs such as `('is_cuda_build', False)`.
DeclaredBuild parse_version_file(std::string_view text, const std::vector<std::string>& keys);

/// What was read from a wheel or an installed package, before it is judged.
struct PackageContents {
  /// Of every file, as installed.
  std::vector<std::string> paths;
  /// Without NVIDIA's own, which are never read.
  std::vector<Library> libraries;
  std::vector<Library> assemblers;
  DeclaredBuild declared;
  /// From a local version such as "+cu128".
  std::optional<MajorMinor> labelled_cuda;
  /// From a name such as "cudf-cu12", after a quick read. That cannot tell the libraries which are linked
  /// from those which are only named.
  std::optional<int> named_cuda_major;
};

/// Decides which library is the main one, and what the package as a whole is built for, needs and owns.
WheelFacts facts_of_contents(const PackageContents& contents, const PackageRules& rules, ReadDepth depth);

/// The symbols that `required` take from torch, sorted.
std::vector<std::string> needed_torch_symbols(const std::vector<const Library*>& required);

/// The CUDA libraries that `required` link or open and the package does not carry.
std::vector<std::string> needed_cuda_libraries(const std::vector<const Library*>& required,
                                               const WheelFacts& facts, const PackageRules& rules);

}  // namespace gpustack
