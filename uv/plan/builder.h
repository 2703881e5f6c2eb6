#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "project/pyproject/owned_entries.h"
#include "uv/plan/plan.h"

namespace gpustack {

/// What is to be written for uv, as it is gathered.
struct UvPlan {
  const Project& project;
  const Lock& lock;
  const std::vector<UvStack>& stacks;
  const IndexSurvey& survey;
  const Concessions& concessions;

  std::map<const LocalProject*, OwnedEntries> members;
  UvFiles files;

  const LocalProject& root() const { return project.workspace.root(); }
  void add(TomlEntry entry);
  /// For one that holds on every machine, and so belongs to the project as it was before.
  void add_shared(TomlEntry entry);
  /// Adds a string to an array of [tool.uv], or to a dependency group of the root.
  void add_setting(const std::string& key, const std::string& item);
  void add_to_group(const std::string& group, const Requirement& requirement);
  void constrain(Requirement requirement, const Marker& where);
  /// Keeps one of the user's entries off a stack.
  void narrow(const LocalProject& member, const TomlEntry& entry, const UvStack& stack);
  /// The items that gpustack has for an array, or a key, of the root.
  std::vector<std::string> literals_at(const TomlPath& path) const;
};

/// The default group that holds the frameworks.
void plan_frameworks(UvPlan& plan);
/// Constraints, sources and indexes, with the aliases and source trees that they point to. After the
/// frameworks.
void plan_pins(UvPlan& plan);
/// Overrides and `dependency-metadata`, and the user's requirements that a target cannot follow. After the
/// pins.
void plan_requirements(UvPlan& plan);

/// Whether it gets an entry of `dependency-metadata`, and not just an override.
bool is_described_in_full(const UvPlan& plan, const ReleaseForUv& release);

}  // namespace gpustack
