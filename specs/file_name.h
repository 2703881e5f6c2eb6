#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "specs/version.h"

namespace gpustack {

struct WheelName {
  /// Normalized.
  std::string name;
  Version version;
  std::string build;
  std::vector<std::string> python_tags;
  std::vector<std::string> abi_tags;
  std::vector<std::string> platform_tags;

  /// Nothing for any other file, a PEP 825 wheel variant included.
  static std::optional<WheelName> parse(std::string_view file_name);
};

/// The normalized name that a wheel's file name, or its .dist-info folder's, starts with. The rest is not
/// checked.
std::string project_of_wheel(std::string_view file_name);

/// The version in the name of a source archive of this project.
std::optional<Version> sdist_version(std::string_view file_name, std::string_view project);

}  // namespace gpustack
