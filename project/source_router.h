#pragma once

#include <string>

#include "project/project.h"

namespace gpustack {

/// Follows `tool.uv.sources` and URL requirements for one group of targets. Each package that they send
/// somewhere becomes one of the group's direct packages, unread sources or pinned indexes.
class SourceRouter {
 public:
  /// Credentials that sources carry are added to `http`.
  SourceRouter(const Workspace& workspace, const UvSettings& settings, TargetGroup& group,
               HttpSettings& http);

  /// The requirement as the resolver must see it. `section` of `owner` is where it was written.
  Requirement route(Requirement requirement, const LocalProject& owner, const Section& section);

  /// Makes every member a direct package. Call it last, as the first source of a package wins.
  void add_members();

 private:
  const PackageSource* find_source(const std::string& package, const LocalProject& owner,
                                   const Section& section) const;
  void pin_index(const PackageSource& source, const LocalProject& owner);
  void add_folder_or_file(const PackageSource& source);

  void add_local_project(const LocalProject& project, bool is_member);
  void add_unread(const std::string& name, const std::string& url, const std::string& location,
                  bool is_member);
  bool is_direct(const std::string& name) const;
  std::string location_of(const fs::path& path) const;

  const Workspace& workspace_;
  const UvSettings& settings_;
  TargetGroup& group_;
  HttpSettings& http_;
  MarkerEnvironment environment_;
};

}  // namespace gpustack
