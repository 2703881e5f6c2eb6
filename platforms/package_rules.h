#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "specs/version.h"

namespace gpustack {

/// Shell patterns, in which `*` also matches a slash.
struct PathPatterns {
  std::vector<std::string> patterns;

  /// The position of the first that matches.
  std::optional<std::size_t> position(const std::string& path) const;
  bool matches(const std::string& path) const { return position(path).has_value(); }
};

/// What package_rules.toml says of all packages, and of this one. The file explains each field.
struct PackageRules {
  PathPatterns usual_main;
  PathPatterns vendored;
  PathPatterns assemblers;
  PathPatterns torch_itself;
  PathPatterns opened_on_demand;
  PathPatterns packaging;
  PathPatterns cuda_sources;
  PathPatterns not_built;
  std::vector<std::string> unowned;

  PathPatterns main;
  PathPatterns optional;
  std::string version_file;
  std::vector<std::string> version_keys;
  std::map<int, std::vector<std::string>> opens;
  /// One of NVIDIA's own library packages, whose code is not judged.
  bool is_cuda_library_package = false;
  /// Of such a package, from its name and version.
  std::optional<int> cuda_major;

  /// Lower is more surely the main library. Nothing when no pattern names it.
  std::optional<std::size_t> main_rank(const std::string& path) const;
};

/// `package` is normalized. Without a version, a row that asks for one still matches.
PackageRules package_rules(const std::string& package, const std::optional<Version>& version);

bool is_torch_library(const std::string& file_name);
/// One that each cluster builds for its own network, such as MPI.
bool is_library_of_the_site(const std::string& file_name);
const std::vector<std::string>& torch_symbol_prefixes();

}  // namespace gpustack
