#include "uv/survey/survey.h"

#include "base/text.h"
#include "platforms/frameworks.h"
#include "uv/survey/platform_survey.h"
#include "uv/survey/published.h"

namespace gpustack {
namespace {

/// A platform that is in uv's environments, with one survey for each stack.
struct ListedPlatform {
  OtherPlatform other;
  std::vector<PlatformSurvey> surveys;
  /// Nothing where an item of the user's lists it already.
  std::optional<Marker> environment;
};

const Marker* marker_that_holds(const std::vector<Marker>& markers, const OtherPlatform& other) {
  const MarkerEnvironment environment = other.platform.marker_environment();
  const auto found =
      std::ranges::find_if(markers, [&](const Marker& marker) { return marker.evaluate(environment); });
  return found != markers.end() ? &*found : nullptr;
}

std::vector<ListedPlatform> list_other_platforms(const Project& project, const Lock& lock,
                                                 const std::vector<UvStack>& stacks, Catalog& catalog,
                                                 std::vector<Note>& left_out) {
  std::vector<Marker> kept;
  std::vector<Marker> split;
  for (const Marker& marker : project.workspace.environments)
    (holds_on_a_target(marker, stacks) ? split : kept).push_back(marker);
  std::vector<ListedPlatform> listed;
  for (const OtherPlatform& other : other_platforms(lock)) {
    const bool is_users_own = marker_that_holds(kept, other) != nullptr;
    const Marker* wider = marker_that_holds(split, other);
    if (!is_users_own && wider == nullptr && !project.workspace.environments.empty()) continue;
    ListedPlatform candidate{other};
    std::optional<std::string> obstacle;
    for (const UvStack& stack : stacks) {
      candidate.surveys.emplace_back(stack, other.platform, catalog);
      if (!obstacle) obstacle = candidate.surveys.back().find_obstacle(stack.group.own_requirements);
    }
    if (obstacle && !is_users_own) {
      left_out.push_back(platform_left_out(other, *obstacle + " has no wheel for it"));
      continue;
    }
    const bool bounds_python = wider != nullptr && wider->to_string().find("python") != std::string::npos;
    if (!is_users_own) candidate.environment = bounds_python ? other.marker && *wider : other.marker;
    listed.push_back(std::move(candidate));
  }
  return listed;
}

/// For a Python that is newer than a GPU package's wheels, uv would walk back through all its releases.
Marker pythons_with_wheels(const ListedPlatform& listed, const Project& project) {
  for (const PlatformSurvey& survey : listed.surveys) {
    const std::optional<std::uint64_t> newest = survey.newest_python();
    if (!newest) continue;
    const std::string next = fmt::format("3.{}", *newest + 1);
    if (project.workspace.requires_python().contains(*Version::parse(next)))
      return Marker::parse("python_version < '" + next + "'");
  }
  return {};
}

/// The framework as people install it where there is no GPU.
Requirement ordinary_form(Requirement requirement) {
  requirement.marker = {};
  const std::optional<Version> pin = requirement.specifiers.pinned();
  if (pin && (pin->is_development() || !pin->local().empty())) {
    requirement.specifiers =
        Specifiers::parse(pin->is_development() ? "" : "==" + pin->without_local().to_string());
  }
  const Framework* framework = find_framework(requirement.name);
  if (framework == nullptr) return requirement;
  std::erase_if(requirement.extras, [&](const std::string& extra) {
    return contains(framework->extras, extra) ||
           std::ranges::any_of(framework->cuda_extras,
                               [&](const auto& cuda_extra) { return extra.starts_with(cuda_extra.second); });
  });
  for (const std::string& twin : framework->twins) {
    if (contains(framework->short_names, twin)) requirement.name = twin;
  }
  return requirement;
}

/// uv locks other platforms for every Python that the project allows, which may be more than a framework
/// does.
Marker pythons_for(const Metadata* metadata, const Project& project) {
  const Specifiers allowed = project.workspace.requires_python();
  std::optional<int> newest_too_old;
  for (int minor = 0; metadata != nullptr && minor < 30; ++minor) {
    const Version python = *Version::parse(fmt::format("3.{}.99", minor));
    if (allowed.contains(python) && !metadata->requires_python.lower_bounds().contains(python))
      newest_too_old = minor;
  }
  return newest_too_old ? Marker::parse(fmt::format("python_version >= '3.{}'", *newest_too_old + 1))
                        : Marker();
}

OtherPlatforms survey_other_platforms(const Project& project, const Lock& lock,
                                      const std::vector<UvStack>& stacks, Catalog& catalog) {
  OtherPlatforms others;
  std::vector<ListedPlatform> platforms =
      list_other_platforms(project, lock, stacks, catalog, others.left_out);
  others.count = platforms.size();
  std::set<std::string> offered;
  for (std::size_t at = 0; at < stacks.size(); ++at) {
    for (const Requirement* framework : stacks[at].frameworks()) {
      Requirement ordinary = ordinary_form(*framework);
      if (!offered.insert(ordinary.name).second || !ordinary.url.empty()) continue;
      ordinary.marker =
          pythons_for(stacks[at].metadata(stacks[at].locked.provider(framework->name)->name), project);
      for (ListedPlatform& listed : platforms) {
        const MarkerEnvironment environment = listed.other.platform.marker_environment();
        PlatformSurvey& survey = listed.surveys[at];
        const bool meets_its_twin = ordinary.name != framework->name && survey.brings(framework->name);
        if (framework->marker.evaluate(environment) && !meets_its_twin &&
            !is_a_dependency(project, ordinary, environment) && survey.has_wheel(ordinary) &&
            !survey.find_obstacle({ordinary})) {
          others.frameworks[framework].push_back({ordinary, listed.other.marker});
        }
      }
    }
  }
  for (const ListedPlatform& listed : platforms) {
    if (listed.environment)
      others.environments.push_back(*listed.environment && pythons_with_wheels(listed, project));
  }
  return others;
}

}  // namespace

IndexSurvey survey_indexes(const Project& project, const Lock& lock, const std::vector<UvStack>& stacks,
                           Catalog& catalog) {
  IndexSurvey survey{.other_platforms = survey_other_platforms(project, lock, stacks, catalog)};
  if (!project.has_uv_toml) survey.metadata = metadata_for_uv(stacks, catalog);
  for (const UvStack& stack : stacks) {
    for (const LockedPackage& package : stack.locked.packages) {
      if (!package.varies && needs_url_pin(stack, package, catalog)) survey.pinned_by_url.insert(&package);
      if (is_published_as_source_only(stack, package, catalog)) survey.source_only.insert(&package);
    }
  }
  return survey;
}

}  // namespace gpustack
