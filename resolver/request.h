#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "platforms/frameworks.h"
#include "platforms/recipe_offer.h"
#include "platforms/target.h"
#include "resolver/catalog.h"
#include "resolver/vendor_index.h"

namespace gpustack {

/// A package that does not come from an index: a workspace member, a path, git or URL source, or a base's.
struct DirectPackage {
  Metadata metadata;
  /// For the lock: a URL without credentials, or a path relative to the project.
  std::string location;
  /// The project itself and the members of its workspace, which the lock leaves out.
  bool is_member = false;
  /// Set when it is a wheel, which is then judged like any other.
  std::optional<PublishedFile> wheel;
  /// uv must install it itself: it is editable, or another source names it by its address.
  bool is_left_to_uv = false;
  /// Of one that a recipe may build: its commit, or the digest of its folder or local archive.
  std::string pin;
  /// Set for one that is kept from the base. It lives as long as the targets do.
  const BasePackage* of_base = nullptr;
};

/// How the default index fell short for a package, so that vendors are asked for it.
struct Lack {
  /// It would have been built from source.
  bool is_source_only = false;
  /// It would have needed a recipe, or been empty. So a wheel is better even if its release is another.
  bool takes_any_wheel = false;
  /// The address that its placeholder names, or empty.
  std::string placeholder_for;
  /// Those to ask for, where a vendor has a page for each.
  std::set<Version> releases;

  bool operator==(const Lack&) const = default;
};

/// Overrides and exclusions that apply to one package's own requirements.
struct ScopedRule {
  std::string package;
  /// Nothing for all versions.
  std::optional<Version> version;
  std::vector<Requirement> overrides;
  std::set<std::string> excluded;
};

/// A version that an old lock holds.
struct Preference {
  Version version;
  /// The file's name and its index's URL. Either may be empty.
  std::string file_name;
  std::string index;
  bool is_recipe = false;
  /// The GPU rules chose it, perhaps for what they read of releases that this solve will not meet.
  bool is_pinned = false;
  /// The index that uv.lock has it from. Unlike `index`, it has no say in the choice.
  std::string uvs_index;
};

/// A setting of uv's such as `no-build`, with the list of the same name.
struct Ban {
  bool covers_all = false;
  std::set<std::string> packages;

  bool covers(const std::string& package) const { return covers_all || packages.contains(package); }
};

/// The manifest's `base-keep`, `base-replace` and `base-as-release`.
struct BaseChoices {
  PackageList keep;
  PackageList replace;
  PackageList as_release;
};

/// Where the user wrote a requirement.
struct Place {
  /// Such as "extra `fast` of pyproject.toml", or empty.
  std::string words;
  bool is_manifest = false;
};

/// What is asked of the resolver. Markers are still in the requirements.
struct Request {
  /// They share a CPU and a Python, and get one stack that fits them all.
  std::vector<Target> targets;

  /// What the user named, in order of importance.
  std::vector<Requirement> requirements;
  std::vector<Requirement> constraints;
  /// The names whose constraints are not the user's, but what other extras and groups were solved to.
  std::set<std::string> shared_pins;
  std::vector<Requirement> overrides;
  /// The names whose overrides are not uv's. These hold only where the requirement that they replace does.
  std::set<std::string> marker_keeping_overrides;
  /// The names that the manifest overrides.
  std::set<std::string> manifest_overrides;
  /// Names to drop wherever they are required.
  std::set<std::string> excluded;
  std::vector<ScopedRule> scoped_rules;
  std::map<std::string, DirectPackage> direct;
  /// Some of the user's sources are left out, until a solve has told which torch their backends are to find.
  bool awaits_backends = false;
  /// The user's `dependency-metadata`. Version 0 stands for all versions.
  std::vector<Metadata> declared_metadata;

  /// A package comes from the first of these that has it.
  std::vector<Index> indexes;
  /// Under the others, it may come from any: from an earlier one if it can, or with the best version.
  enum class IndexStrategy { first_index, first_match, best_match };
  IndexStrategy index_strategy = IndexStrategy::first_index;
  /// Flat indexes whose files count beside those of the others.
  std::vector<Index> find_links;
  /// Packages that the user's `tool.uv.sources` tie to one index.
  std::map<std::string, Index> pinned_indexes;
  std::vector<VendorIndex> vendors;
  /// Only for hints.
  std::vector<VendorIndex> vendors_off;
  /// By package.
  std::map<std::string, Lack> lacks;
  /// No other torch will do.
  std::optional<Version> held_torch;
  /// The packages that are to get their prebuilt kernels, which advice.toml names.
  std::set<std::string> with_kernels;
  /// The packages that have a recipe, and what it offers these targets. Few solves need any.
  std::vector<std::string> recipe_packages;
  /// With a survey, it is the recipe for that source, and there is one for any package.
  std::function<RecipeOffer(const std::string& package, const std::optional<SourceSurvey>& survey)>
      recipe_offer;

  /// What the manifest lists under `frameworks`.
  PackageList listed;
  /// Packages whose wheels are read, whatever their pages say.
  std::set<std::string> suspects;
  /// For listed packages, the extra that brings the GPU.
  std::map<std::string, std::string> gpu_extras;
  PackageList allow_cpu;
  PackageList assume_fit;
  BaseChoices base_choices;
  /// Seconds since 1970. A package's own entry wins, and no value there exempts it.
  std::optional<std::int64_t> exclude_newer;
  std::map<std::string, std::optional<std::int64_t>> exclude_newer_package;
  enum class Prereleases { if_necessary, allow, disallow, only_explicit };
  Prereleases prereleases = Prereleases::if_necessary;
  std::map<std::string, Prereleases> prerelease_package;
  enum class Resolution { highest, lowest, lowest_direct };
  Resolution resolution = Resolution::highest;
  /// Under `fork-strategy = "fewest"`, the oldest Python of the project.
  std::optional<Version> oldest_python;
  Ban no_build;
  Ban no_binary;

  std::map<std::string, Preference> preferences;
  /// The releases that an upgrade let go of, by family. An older one is a last resort.
  std::map<std::string, Version> floors;
  /// Read the chosen GPU wheels even where shipped facts or a table cover them.
  bool inspect = false;

  /// For messages.
  std::function<Place(const Requirement&)> place_of = [](const Requirement&) { return Place(); };
  /// Called before each step that may take long. It may throw, to end the solve.
  std::function<void()> checkpoint = [] {};

  /// The targets', or null.
  const Inventory* base() const { return targets.front().base.get(); }
  /// The package of the base that serves for this name, or null.
  const DirectPackage* kept_as(const std::string& name) const;
  /// The base has one of NVIDIA's libraries in another version than this asks for, and that will do.
  bool base_outweighs(const Requirement& requirement) const;
  /// Never `only_explicit`, which it settles.
  Prereleases prereleases_of(const std::string& project) const;
  /// The date that holds for a project's files on this index.
  DateLimits::Limit date_limit(const std::string& project, const Index& index) const;
  bool bans_building(const std::string& project) const;
  bool bans_wheels(const std::string& project) const;
  bool wants_lowest(const std::string& family) const;
};

}  // namespace gpustack
