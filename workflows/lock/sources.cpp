#include "workflows/lock/sources.h"

#include <deque>

#include "base/text.h"
#include "base/url.h"
#include "indexes/metadata/source_tally.h"
#include "platforms/frameworks.h"
#include "project/local_url.h"
#include "system/process/git.h"
#include "uv/lock_file.h"
#include "workflows/build_scope.h"
#include "workflows/build_settings.h"

namespace gpustack {
namespace {

/// Packages from one checkout move together.
bool is_moving(const UvLock& uv_lock, const UvPackage& package, const Upgrades& upgrades) {
  return upgrades.all || std::ranges::any_of(uv_lock.packages(), [&](const auto& other) {
           return other.second.source == "git" && other.second.commit() == package.commit() &&
                  upgrades.names(std::string(other.first));
         });
}

/// Whether uv.lock has it from this very repository, and the same branch or tag.
bool is_from(const UvPackage& package, const GitSource& git) {
  const auto repository_of = [](std::string_view url) {
    return replace_all(url_prefix(url) + ' ', ".git ", " ");
  };
  const std::string fields = replace_all(std::string(without_fragment(package.location)), "?", "#");
  return package.source == "git" && repository_of(package.location) == repository_of(git.repository) &&
         fragment_field(fields, "rev") + fragment_field(fields, "tag") + fragment_field(fields, "branch") ==
             git.revision;
}

/// What a requirement's URL stands for in the metadata of `parent`.
UnreadSource source_named_in(const UnreadSource& parent, const Requirement& requirement,
                             const fs::path& root) {
  std::string url = requirement.url;
  if (parent.url.starts_with("git+") && url.starts_with("./")) {
    const std::string inside = url.substr(2);
    const bool is_archive =
        inside.ends_with(".whl") || inside.ends_with(".tar.gz") || inside.ends_with(".zip");
    url = without_fragment(parent.url);
    if (inside != ".") url += (is_archive ? "#path=" : "#subdirectory=") + inside;
  }
  require_escaped_login(url);
  const std::optional<fs::path> path = path_of_file_url(url);
  return {requirement.name, url, path ? path->lexically_relative(root).string() : without_secrets(url)};
}

class SourceFollower {
 public:
  SourceFollower(const Project& project, const TargetGroup& group, const Upgrades& upgrades,
                 IndexCatalog& catalog, Request& request)
      : project_(project),
        group_(group),
        upgrades_(upgrades),
        catalog_(catalog),
        request_(request),
        uv_lock_(read_uv_lock(project.root)),
        environment_(request.targets.front().platform.marker_environment()) {}

  void read_all() {
    for (const UnreadSource& source : group_.unread_sources) read(source);
    // A source that is found late may ask for more extras of an earlier one.
    for (std::size_t count = 0; count != read_.size();) {
      count = read_.size();
      for (std::size_t at = 0; at < count; ++at) follow(read_[at]);
    }
    for (const UnreadSource& source : read_) {
      for (const Requirement& requirement : request_.direct[source.name].metadata.requirements) {
        if (!requirement.url.empty() && !source.is_member && request_.direct.contains(requirement.name))
          request_.direct[requirement.name].is_left_to_uv = true;
      }
      settle(request_.direct[source.name].metadata.requirements);
    }
  }

 private:
  std::string at_locked_commit(const UnreadSource& source) const {
    if (!source.url.starts_with("git+")) return source.url;
    const std::string_view address = without_fragment(source.url);
    const GitSource git = GitSource::parse(address);
    for (const auto& [name, package] : uv_lock_.packages()) {
      if (is_from(package, git) && !is_moving(uv_lock_, package, upgrades_))
        return fmt::format("git+{}@{}{}", git.repository, package.commit(),
                           source.url.substr(address.size()));
    }
    // uv.lock has no commit where only targets need it.
    for (std::size_t at = 0; project_.lock && at < project_.lock->targets.size(); ++at) {
      const LockedPackage* old = project_.lock->targets[at].find(source.name);
      if (old != nullptr && old->is_built_from_users_source() && old->url == source.location &&
          !upgrades_.all && !upgrades_.names(source.name))
        return fmt::format("git+{}@{}{}", git.repository, old->recipe_pin, source.url.substr(address.size()));
    }
    return source.url;
  }

  void read(const UnreadSource& source) {
    DirectPackage package{
        .metadata = catalog_.source_metadata(source.name, at_locked_commit(source),
                                             request_.targets.front().platform.python, source.is_member),
        .location = source.location,
        .is_member = source.is_member};
    const std::string url = without_secrets(without_fragment(source.url));
    if (url_file_name(url).ends_with(".whl"))
      package.wheel = PublishedFile{.name = url_file_name(url), .url = url};
    if (source.is_member)
      request_.requirements.push_back({.name = package.metadata.name, .extras = package.metadata.extras});
    request_.direct[source.name] = std::move(package);
    read_.push_back(source);
  }

  /// The empty name too. Sources in other extras are left unread, as they may be out of reach.
  std::vector<std::string> extras_asked_of(const std::string& name) const {
    std::vector<std::string> extras = {""};
    const auto add = [&](const std::vector<Requirement>& requirements) {
      for (const Requirement& requirement : requirements) {
        if (requirement.name == name) append(extras, requirement.extras);
      }
    };
    add(request_.requirements);
    for (const auto& section : group_.routed_sections) add(section.second);
    for (const auto& direct : request_.direct) add(direct.second.metadata.requirements);
    return extras;
  }

  void follow(const UnreadSource& parent) {
    const std::vector<std::string> extras = extras_asked_of(parent.name);
    for (const Requirement& requirement : request_.direct.at(parent.name).metadata.requirements) {
      const auto holds = [&](const std::string& extra) {
        return requirement.marker.evaluate(environment_, extra);
      };
      if (requirement.url.empty() || std::ranges::none_of(extras, holds) ||
          request_.direct.contains(requirement.name) || request_.excluded.contains(requirement.name) ||
          find_by(request_.overrides, &Requirement::name, requirement.name) != nullptr)
        continue;
      if (requirement.url.starts_with(index_source_prefix)) {
        const std::string url = requirement.url.substr(index_source_prefix.size());
        request_.pinned_indexes.try_emplace(requirement.name, configure_index("", url, {}).index);
      } else {
        read(source_named_in(parent, requirement, project_.root));
      }
    }
  }

  /// As for uv, a source takes the place of the version range, and an index does not.
  void settle(std::vector<Requirement>& requirements) const {
    std::erase_if(requirements,
                  [](const Requirement& line) { return line.url.starts_with(index_source_prefix); });
    for (const Requirement& sourced : requirements) {
      if (sourced.url.empty() || !request_.direct.contains(sourced.name)) continue;
      for (Requirement& requirement : requirements) {
        if (requirement.name == sourced.name) requirement.specifiers = {};
      }
    }
  }

  const Project& project_;
  const TargetGroup& group_;
  const Upgrades& upgrades_;
  IndexCatalog& catalog_;
  Request& request_;
  UvLock uv_lock_;
  MarkerEnvironment environment_;
  /// It grows while its items are in use.
  std::deque<UnreadSource> read_;
};

/// Surveys the user's folders, and pins each source that calls for a recipe.
void prepare_for_recipes(const Project& project, const TargetGroup& group, const IndexCatalog& catalog,
                         Request& request) {
  for (auto& [name, package] : request.direct) {
    if (package.is_member || package.wheel) continue;
    Metadata& metadata = package.metadata;
    // Its metadata may come from the cache, which does not watch all its files.
    if (!contains(package.location, ':') && fs::is_directory(project.root / package.location))
      metadata.survey = survey_folder(project.root / package.location).to_toml();
    if (metadata.survey.empty()) continue;
    const SourceSurvey survey = SourceSurvey::parse(metadata.survey);
    if (!survey.calls_for_recipe()) continue;
    if (!metadata.is_static && !catalog.backend_target()) {
      request.awaits_backends = true;
      request.excluded.insert(name);
      if (survey.uses_torch) request.requirements.push_back({.name = torch_name()});
    }
    package.is_left_to_uv |= group.editable.contains(name);
    if (package.is_left_to_uv) continue;
    // A label tells of one build, and the next may have another.
    metadata.version = metadata.version.without_local();
    package.pin = pin_of_local_source(project, package.location).value_or(metadata.commit);
  }
}

}  // namespace

bool Upgrades::names(const std::string& package) const {
  return std::ranges::any_of(
      packages, [&](const Requirement& upgrade) { return family_of(upgrade.name) == family_of(package); });
}

void read_sources(const Project& project, const TargetGroup& group, const Upgrades& upgrades,
                  IndexCatalog& catalog, Request& request) {
  if (!group.unread_sources.empty()) SourceFollower(project, group, upgrades, catalog, request).read_all();
  prepare_for_recipes(project, group, catalog, request);
}

std::vector<std::string> moving_git_sources(const Project& project, const Lock& lock,
                                            const Upgrades& upgrades) {
  if (!upgrades.all && upgrades.packages.empty()) return {};
  const UvLock uv_lock = read_uv_lock(project.root);
  std::vector<std::string> names;
  for (const auto& entry : uv_lock.packages()) {
    const auto has_it = [&](const LockedTarget& locked) { return locked.find(entry.first) != nullptr; };
    if (entry.second.source == "git" && std::ranges::any_of(lock.targets, has_it) &&
        is_moving(uv_lock, entry.second, upgrades))
      names.emplace_back(entry.first);
  }
  return names;
}

}  // namespace gpustack
