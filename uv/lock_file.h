#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "specs/marker.h"
#include "system/files.h"

namespace gpustack {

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
    /// The extra or group of this package that it is under, or empty.
    std::string_view section;
    /// The inline table, unparsed.
    std::string_view text;
  };
  std::vector<Dependency> dependencies;
  std::vector<std::string_view> resolution_markers;
};

/// Reads uv.lock line by line, in the layout that uv writes, and ignores lines that it does not know. It
/// passes over the lists of wheels, which are nine tenths of the file. With toml++, `lock --check` of a
/// project as large as Airflow would take longer than uv's own.
class UvLock {
 public:
  /// An absent file reads as a lock of nothing.
  explicit UvLock(const fs::path& path);

  bool has_conflicts() const { return has_conflicts_; }
  bool has_constraint_on(std::string_view name) const;
  bool has_version(std::string_view name, std::string_view version) const;
  std::size_t environment_count() const { return environment_count_; }
  /// The modes that it was made under, by uv's names for them.
  std::string_view resolution() const { return resolution_; }
  std::string_view prerelease() const { return prerelease_; }

  struct Selected {
    const UvPackage* package;
    /// The project requires it itself.
    bool is_direct;
  };
  /// What uv would install on such a machine with every extra and group, members left out. A name is there
  /// several times only when extras or groups conflict.
  std::multimap<std::string_view, Selected> selection(const MarkerEnvironment& environment) const;

 private:
  void read_header(std::string_view text);

  std::optional<MappedFile> file_;
  std::multimap<std::string_view, UvPackage> packages_;
  /// Stands for a workspace root that has groups but is no project.
  UvPackage root_;
  std::set<std::string_view> members_;
  std::set<std::string_view> constrained_;
  std::size_t environment_count_ = 0;
  std::string_view resolution_ = "highest";
  std::string_view prerelease_ = "if-necessary";
  bool has_conflicts_ = false;
};

}  // namespace gpustack
