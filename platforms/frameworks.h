#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "platforms/cuda_labels.h"
#include "platforms/wheel_facts.h"
#include "specs/requirement.h"

namespace gpustack {

/// A GPU package that frameworks.toml lists. That file describes the fields.
struct Framework {
  std::string name;
  std::vector<std::string> short_names;
  std::vector<std::string> twins;
  std::string family;
  std::optional<int> cuda_major;
  std::vector<std::string> extras;
  std::map<int, std::string> cuda_extras;
  std::string file_group;
  bool per_cuda_minor = false;
  bool links_torch = false;
};

const std::vector<Framework>& known_frameworks();
const Framework* find_framework(std::string_view name);

/// The framework that others link to.
const std::string& torch_name();

/// The family of a framework or of a CPU twin. Any other name is its own family.
std::string family_of(std::string_view name);
/// The GPU package that takes the place of a CPU twin, or nothing when `name` is no twin.
std::optional<std::string> gpu_twin(std::string_view name, int cuda_major);
/// The distribution that a short name in a manifest stands for, else `name` itself.
std::string expand_short_name(std::string_view name);

/// Packages that the user lists, as under `allow-cpu`. A short name, or any member of a family, stands for
/// the whole family.
class PackageList {
 public:
  PackageList() = default;
  explicit PackageList(std::set<std::string> normalized_names);

  bool covers(std::string_view package) const { return families_.contains(family_of(package)); }
  /// For messages and digests.
  const std::set<std::string>& as_written() const { return as_written_; }

 private:
  std::set<std::string> as_written_;
  std::set<std::string> families_;
};

}  // namespace gpustack
