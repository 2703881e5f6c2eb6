#include "uv/survey/survey.h"

#include <algorithm>

#include "base/lists.h"
#include "uv/survey/pages.h"

namespace gpustack {

namespace {

/// uv passes over a release that has only wheels, for Pythons that the project does not allow.
bool can_uv_lock(const std::vector<PublishedFile>& release, const UvStack& stack) {
  Platform machine = stack.locked.target.platform;
  return std::ranges::any_of(stack.project.workspace.allowed_pythons(), [&](const Version& python) {
    machine.python = python;
    const WheelTags tags(machine);
    return std::ranges::any_of(release, [&](const PublishedFile& file) {
      const std::optional<WheelName> wheel = WheelName::parse(file.name);
      return !wheel || tags.suit_python(*wheel);
    });
  });
}

bool is_unknown_to_uv(const UvStack& stack, const LockedPackage& package, Catalog& catalog) {
  if (package.is_built_from_users_source() || (package.vendor.empty() && !package.is_built_by_gpustack()))
    return false;
  for (const LocalProject& member : stack.project.workspace.members) {
    if (find_by(member.sources, &PackageSource::package, package.name) != nullptr) return false;
  }
  return std::ranges::any_of(stack.group.own_requirements, [&](const Requirement& requirement) {
    if (requirement.name != package.name) return false;
    const ProjectPage& page = ordinary_page(stack, package.name, catalog);
    return std::ranges::none_of(page.versions(), [&](const Version& version) {
      return requirement.specifiers.contains(version) && can_uv_lock(files_of_release(page, version), stack);
    });
  });
}

}  // namespace

IndexSurvey survey_indexes(const std::vector<UvStack>& stacks, Catalog& catalog) {
  IndexSurvey survey{.offers = find_offers(stacks, catalog), .releases = releases_for_uv(stacks, catalog)};
  for (const UvStack& stack : stacks) {
    for (const LockedPackage& package : stack.locked.packages) {
      if (needs_url_pin(stack, package, catalog)) survey.pinned_by_url.insert(&package);
      if (is_unknown_to_uv(stack, package, catalog)) survey.unknown_to_uv.insert(package.name);
    }
  }
  return survey;
}

}  // namespace gpustack
