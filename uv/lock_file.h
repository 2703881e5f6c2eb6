#pragma once

#include <forward_list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "project/selections.h"
#include "specs/marker.h"

namespace gpustack {

/// uv's lock takes no notice of glibc.
constexpr MajorMinor any_glibc{2, 99};

/// One `[[package]]` of a uv.lock. The views live as long as the UvLock.
struct UvPackage {
  std::string_view name;
  /// Empty where it is dynamic.
  std::string_view version;
  /// The kind of its source ("registry", "url", "git", "path", "directory", "editable", "virtual"), and
  /// where.
  std::string_view source;
  std::string_view location;
  /// The project itself, or a member of its workspace.
  bool is_member = false;
  /// The lines of its sdist and wheels, unparsed.
  std::string_view files;

  struct Dependency {
    /// The extra or group of this package that it is under.
    Section::Kind kind = Section::Kind::dependencies;
    std::string_view section;
    /// The inline table, unparsed.
    std::string_view text;

    std::string_view name;
    std::string_view marker;
    std::vector<std::string_view> extras;
    /// One, but for a root that is no project: its requirements name no version, and the packages' own
    /// markers decide.
    std::vector<const UvPackage*> packages;
  };
  std::vector<Dependency> dependencies;
  std::vector<std::string_view> resolution_markers;

  /// Of a git source, whose location is like "https://host/path?branch=main#COMMIT".
  std::string_view commit() const { return location.substr(location.rfind('#') + 1); }
  bool has_wheel(const WheelTags& tags) const;
  /// It has an sdist, or comes from no index.
  bool may_be_built() const;
};

/// Reads uv.lock line by line, in the layout that uv writes, and ignores lines that it does not know, so a
/// merge that uv cannot read still gives its versions. It passes over the lists of wheels, which are nine
/// tenths of the file. With toml++, `lock --check` of a project as large as Airflow would take longer than
/// uv's own.
class UvLock {
 public:
  explicit UvLock(std::string text = {});

  const std::string& text() const { return *text_; }
  const std::multimap<std::string_view, UvPackage>& packages() const { return packages_; }
  std::vector<const UvPackage*> all_packages() const;
  bool has_conflicts() const { return has_conflicts_; }
  bool has_constraint_on(std::string_view name) const;
  bool has_version(std::string_view name, std::string_view version) const;
  /// The markers of uv's forks, and those of `tool.uv.environments`.
  const std::vector<std::string_view>& forks() const { return forks_; }
  const std::vector<std::string_view>& environments() const { return environments_; }
  /// The lines that say under which settings it was made. uv trusts its forks only while they are the same.
  const std::string& settings() const { return settings_; }
  /// Its markers say nothing of other Pythons. Where the project names none, uv takes its own and the later
  /// ones.
  const Specifiers& requires_python() const { return requires_python_; }
  /// The modes that it was made under, by uv's names for them.
  std::string_view resolution() const { return resolution_; }
  std::string_view prerelease() const { return prerelease_; }
  /// What the markers of its dependencies ask about, as Marker::questions().
  std::set<std::pair<std::string, std::string>> questions() const;

  /// What uv installs from this lock on one machine.
  class Machine {
   public:
    Machine(const UvLock& lock, MarkerEnvironment environment)
        : lock_(lock), environment_(std::move(environment)) {}

    /// False where `tool.uv.environments` shuts it out.
    bool is_supported();
    /// Whether uv chose this release in a fork that the machine is in.
    bool is_meant(const UvPackage& package);
    /// Each package, members left out, and whether the project requires it itself. With `only`, just what the
    /// sections' requirements on that name bring.
    std::map<const UvPackage*, bool> installs(const Selection& selection, std::string_view only = {});

   private:
    bool holds(std::string_view marker);

    const UvLock& lock_;
    MarkerEnvironment environment_;
    /// uv's names for the chosen sections, by which markers tell conflicting ones apart.
    std::set<std::string> chosen_;
    /// By the marker's text, as uv repeats a few many times. The second holds for one selection.
    std::unordered_map<std::string_view, bool> verdicts_;
    std::unordered_map<std::string_view, bool> verdicts_with_extras_;
  };

 private:
  void read_header(std::string_view text);
  void link(UvPackage::Dependency& dependency);
  /// Null for one that cannot be read.
  const Marker* marker_of(std::string_view text) const;

  std::unique_ptr<const std::string> text_;
  std::forward_list<std::string> unescaped_;
  std::multimap<std::string_view, UvPackage> packages_;
  /// Stands for a workspace root that has groups but is no project.
  UvPackage root_;
  std::set<std::string_view> members_;
  std::set<std::string_view> constrained_;
  std::vector<std::string_view> forks_;
  std::vector<std::string_view> environments_;
  std::string settings_;
  Specifiers requires_python_;
  std::string_view resolution_ = "highest";
  std::string_view prerelease_ = "if-necessary";
  bool has_conflicts_ = false;
  mutable std::unordered_map<std::string_view, std::optional<Marker>> markers_;
};

constexpr std::string_view uv_lock_file_name = "uv.lock";

/// An absent file reads as a lock of nothing.
UvLock read_uv_lock(const fs::path& root);

}  // namespace gpustack
