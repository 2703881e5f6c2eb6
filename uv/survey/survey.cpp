#include "uv/survey/survey.h"

#include <algorithm>

#include "base/lists.h"
#include "uv/survey/pages.h"

namespace gpustack {

namespace {

/// uv passes over a release that is yanked, or has only wheels, for Pythons that the project does not allow.
bool can_uv_lock(const std::vector<PublishedFile>& release, bool is_pinned, const UvStack& stack) {
  Platform machine = stack.locked.target.platform;
  return std::ranges::any_of(stack.project.workspace.allowed_pythons(), [&](const Version& python) {
    machine.python = python;
    const WheelTags tags(machine);
    return std::ranges::any_of(release, [&](const PublishedFile& file) {
      const std::optional<WheelName> wheel = WheelName::parse(file.name);
      return (is_pinned || !file.yanked) && (!wheel || tags.suit_python(*wheel));
    });
  });
}

bool lacks_any_release(const UvStack& stack, const Requirement& requirement, Catalog& catalog) {
  const ProjectPage& page = ordinary_page(stack, requirement.name, catalog);
  return std::ranges::none_of(page.versions(), [&](const Version& version) {
    return requirement.specifiers.contains(version) &&
           can_uv_lock(files_of_release(page, version), requirement.specifiers.pinned().has_value(), stack);
  });
}

bool is_unknown_to_uv(const UvStack& stack, const LockedPackage& package, Catalog& catalog) {
  if (package.is_built_from_users_source() || (package.vendor.empty() && !package.has_generated_tree()))
    return false;
  for (const LocalProject& member : stack.project.workspace.members) {
    if (find_by(member.sources, &PackageSource::package, package.name) != nullptr) return false;
  }
  return std::ranges::any_of(stack.group.own_requirements, [&](const Requirement& requirement) {
    return requirement.name == package.name && lacks_any_release(stack, requirement, catalog);
  });
}

/// Where only a vendor has a package, it may alone have what that requires.
void add_unknown_to_uv(const UvStack& stack, const LockedPackage& package, Catalog& catalog,
                       std::set<std::string>& names) {
  if (!names.insert(package.name).second) return;
  for (const std::string& line : package.dependencies) {
    const Requirement requirement = Requirement::parse(line);
    const LockedPackage* below = stack.locked.find(requirement.name);
    if (below != nullptr && !below->vendor.empty() && lacks_any_release(stack, requirement, catalog))
      add_unknown_to_uv(stack, *below, catalog, names);
  }
}

}  // namespace

IndexSurvey survey_indexes(const std::vector<UvStack>& stacks, Catalog& catalog) {
  IndexSurvey survey{.offers = find_offers(stacks, catalog), .releases = releases_for_uv(stacks, catalog)};
  for (const UvStack& stack : stacks) {
    for (const LockedPackage& package : stack.locked.packages) {
      if (needs_url_pin(stack, package, catalog)) survey.pinned_by_url.insert(&package);
      if (is_unknown_to_uv(stack, package, catalog))
        add_unknown_to_uv(stack, package, catalog, survey.unknown_to_uv);
    }
  }
  return survey;
}

}  // namespace gpustack
