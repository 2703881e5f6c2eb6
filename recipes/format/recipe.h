#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/toml/value.h"
#include "platforms/wheel_facts.h"
#include "recipes/format/placeholders.h"
#include "specs/requirement.h"

namespace gpustack {

/// What a recipe's conditions can ask about.
struct BuildSituation {
  Version version;
  MajorMinor cuda;
  std::string cpu;
  std::optional<Version> torch;
  /// "system" or "wheels".
  std::string toolkit;
};

/// A `when` table. What it leaves empty holds always.
struct BuildCondition {
  Specifiers version;
  Specifiers cuda;
  Specifiers torch;
  std::string cpu;
  std::string toolkit;

  bool holds(const BuildSituation& situation) const;
};

struct RecipeSource {
  enum class Kind { archive, git, folder };

  Kind kind = Kind::archive;
  /// A URL, or a path below the project.
  std::string location;
  std::string sha256;
  std::string tag;
  std::string commit;
  /// Where the project lies in it.
  std::string subdirectory;
  /// A git source that the user gave gets what uv would give it: its history, and LFS files on request.
  bool is_users = false;
  bool uses_lfs = false;

  bool is_local() const;
};

struct RecipeRelease {
  Version version;
  RecipeSource source;
  /// Seconds since 1970, or zero.
  std::int64_t date = 0;
  Specifiers cuda;
  std::optional<std::vector<Requirement>> requirements;
};

/// How a GPU becomes the project's own architecture setting.
struct ArchitectureRule {
  std::string format = "{sm}";
  std::string separator = ";";
  /// GPUs that get other code than their own.
  std::map<MajorMinor, Architecture> replaced;
  MajorMinor oldest;
  /// The project makes code that runs on the named GPU alone, so a sibling's will not do.
  bool is_exact = false;
};

/// A program or header that only the system's administrator can install.
struct SystemPrerequisite {
  std::string program;
  std::string header;
  /// The package that has it, by package manager.
  std::map<std::string, std::string> packages;
  BuildCondition when;
};

struct SourceEdit {
  std::string file;
  std::string find;
  std::string replace;
  bool is_optional = false;
  BuildCondition when;
};

struct RecipeStep {
  std::string name;
  std::vector<std::string> arguments;
  std::string directory;
  Placeholders variables;
  BuildCondition when;
  /// The default step, which takes the project's `config-settings`.
  bool is_uv_build = false;
};

/// Placeholders of the recipe's own. A later set replaces an earlier one.
struct RecipeValues {
  Placeholders values;
  BuildCondition when;
};

struct KnownCure {
  /// Text in the output of a failed step.
  std::string sign;
  std::string advice;
};

/// What uv's settings say of one package's build. All of it is plain text, with no placeholders.
struct BuildSettings {
  std::vector<Requirement> tools;
  /// The names of those among them that have `match-runtime`.
  std::vector<std::string> at_locked_version;
  std::vector<std::string> constraints;
  std::map<std::string, std::string> variables;
  /// As KEY=VALUE.
  std::vector<std::string> config_settings;
  bool is_isolated = true;
};

/// A recipe file, as docs/recipes.md describes it.
struct Recipe {
  std::string package;
  /// Of all in it that shapes a wheel, so that a new comment or release costs nobody a rebuild.
  std::string digest;
  std::string evidence;
  /// It is the general recipe, or stands on it.
  bool is_general = false;
  /// As RecipeOffer::is_optional.
  bool is_optional = false;

  /// With no releases, it builds the index's sdists of these versions.
  Specifiers versions;
  std::vector<RecipeRelease> releases;
  Specifiers cuda;
  Specifiers python;
  Specifiers gcc;
  std::optional<std::vector<Requirement>> requirements;
  bool links_torch = false;
  /// Rows of toolchain.toml that it compiles against, and that the wheel loads.
  std::vector<std::string> libraries;

  std::vector<Requirement> tools;
  std::vector<SystemPrerequisite> prerequisites;
  /// Its steps fetch more sources.
  bool downloads = false;
  ArchitectureRule architectures;
  /// Bytes, for one architecture. Each job compiles up to `threads` architectures at once.
  std::uint64_t memory_per_job = 0;
  int threads = 1;
  /// How long a build took, and on how many cores. Zero when nobody said.
  int minutes = 0;
  int cores = 0;

  std::vector<RecipeValues> values;
  Placeholders variables;
  std::vector<SourceEdit> edits;
  std::vector<RecipeStep> steps;
  /// Where the steps leave the wheel. Its last part may hold one `*`.
  std::string wheel;
  std::vector<KnownCure> cures;
  /// Only a general recipe has any.
  BuildSettings settings;

  bool needs_toolkit() const { return !is_general || !libraries.empty(); }

  /// "about 40 minutes on 20 cores".
  std::string cost() const;
};

/// Every fault is an Error with a line. `file` also names the package, unless the text does.
Recipe parse_recipe(std::string_view text, std::string_view file);

// toolchain.toml has these two tables as well.
SystemPrerequisite parse_prerequisite(const TomlValue& table);
KnownCure parse_cure(const TomlValue& table);

/// Whether a CUDA release or a Python is within a recipe's bounds.
bool covers_release(const Specifiers& bounds, MajorMinor release);

}  // namespace gpustack
