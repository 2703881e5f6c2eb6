#pragma once

#include <map>
#include <string>
#include <vector>

#include "project/pyproject/owned_entries.h"
#include "uv/files.h"
#include "uv/stack.h"
#include "uv/survey/survey.h"

namespace gpustack {

/// What is to be written for uv, as it is gathered.
struct UvPlan {
  /// The user's pyproject.toml, parsed, without gpustack's entries.
  const TomlValue& users;
  OwnedEntries owned;
  /// By path below .gpu-stack/.
  std::map<std::string, std::string> generated;

  const TomlValue* users_setting(std::string_view key) const { return users.find_path({"tool", "uv", key}); }
  /// Adds a string to an array of [tool.uv], or to a dependency group.
  void add_setting(const std::string& key, const std::string& item);
  void add_to_group(const std::string& group, const std::string& requirement);
  /// Takes out one of the user's items of an array of [tool.uv].
  void displace(const TomlValue& item);
};

/// `environments`, and the default group that holds the frameworks.
void plan_environments(UvPlan& plan, const Project& project, const std::vector<UvStack>& stacks,
                       const OtherPlatforms& others);
/// Constraints, sources and indexes, with the aliases and source trees that they point to.
void plan_pins(UvPlan& plan, const Lock& lock, const std::vector<UvStack>& stacks, const IndexSurvey& survey);

constexpr const char* frameworks_group = "gpu-stack";

}  // namespace gpustack
