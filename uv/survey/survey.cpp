#include "uv/survey/survey.h"

#include <algorithm>

#include "base/lists.h"
#include "uv/survey/pages.h"

namespace gpustack {

namespace {

bool is_unknown_to_uv(const UvStack& stack, const LockedPackage& package, Catalog& catalog) {
  if (package.is_built_from_users_source() || (package.vendor.empty() && !package.is_built_by_gpustack()))
    return false;
  for (const LocalProject& member : stack.project.workspace.members) {
    if (find_by(member.sources, &PackageSource::package, package.name) != nullptr) return false;
  }
  return std::ranges::any_of(stack.group.own_requirements, [&](const Requirement& requirement) {
    return requirement.name == package.name &&
           std::ranges::none_of(
               ordinary_page(stack, package.name, catalog).versions(),
               [&](const Version& version) { return requirement.specifiers.contains(version); });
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
