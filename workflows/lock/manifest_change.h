#pragma once

#include <optional>
#include <string>
#include <vector>

#include "project/project.h"
#include "resolver/impasse.h"

namespace gpustack {

/// A lead as an edit of the manifest, or where that has no say, of pyproject.toml.
struct Change {
  Lead lead;
  /// Those that share the stack for which it is made.
  std::vector<Target> targets;
  /// Only for the order in which changes are tried: less is better.
  int cost = 0;
  /// It is the user's to choose, and keeps the GPU, so `lock --fix` may make it.
  bool is_choice = false;
  /// It is no choice, but only says what the manifest leaves unsaid, and what may well be so.
  bool is_likely = false;
  /// For a Python that `requires-python` rules out, what that must become.
  std::string requires_python;

  /// Two changes with the same subject set the same thing.
  std::string subject() const;
  bool gives_something_up() const;
  bool edits_pyproject() const { return lead.is_for_all_machines || !requires_python.empty(); }
  /// The targets whose driver would have to be newer than is known.
  std::vector<Target> targets_lacking_driver() const;
  /// The oldest driver that would do for them.
  std::string least_driver() const;
};

/// Nothing for a lead that these targets rule out.
std::optional<Change> weigh_lead(Lead lead, const std::vector<Target>& targets, const Project& project);

/// One key as an edit leaves it.
struct Setting {
  TomlPath path;
  /// As TOML, on one line.
  std::string value;
};

struct EditedManifest {
  std::string text;
  /// Those of the top level come first.
  std::vector<Setting> settings;
};

/// `cuda = "12.9" and python = "3.12"`.
std::string settings_in_words(const std::vector<Setting>& settings);

/// As it would be with these changes. No file is written.
Project project_with(const Project& project, const std::vector<Change>& changes);

/// It keeps all other bytes, and so the comments.
EditedManifest edit_manifest(const std::string& text, const std::vector<Change>& changes);

}  // namespace gpustack
