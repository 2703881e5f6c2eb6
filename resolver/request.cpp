#include "resolver/request.h"

#include <algorithm>

#include "platforms/frameworks.h"

namespace gpustack {
namespace {

/// A package that the other ban names is exempt from a ban on all.
bool is_banned(const std::string& project, const Ban& ban, const Ban& other) {
  return ban.packages.contains(project) || (ban.covers_all && !other.packages.contains(project));
}

}  // namespace

Request::Prereleases Request::prereleases_of(const std::string& project) const {
  const auto own = prerelease_package.find(project);
  const Prereleases mode = own != prerelease_package.end() ? own->second : prereleases;
  if (mode != Prereleases::only_explicit) return mode;
  const auto asks_for_one = [&](const std::vector<Requirement>& list) {
    return std::ranges::any_of(list, [&](const Requirement& requirement) {
      return requirement.name == project && requirement.specifiers.mentions_prerelease();
    });
  };
  const bool is_asked_for = asks_for_one(requirements) || asks_for_one(constraints) ||
                            asks_for_one(overrides) || std::ranges::any_of(direct, [&](const auto& entry) {
                              return asks_for_one(entry.second.metadata.requirements);
                            });
  return is_asked_for ? Prereleases::if_necessary : Prereleases::disallow;
}

DateLimits::Limit Request::date_limit(const std::string& project, const Index& index) const {
  for (const auto* limits : {&exclude_newer_package, &index.exclude_newer.by_package}) {
    if (const auto own = limits->find(project); own != limits->end()) return own->second;
  }
  return index.exclude_newer.general.value_or(exclude_newer);
}

bool Request::bans_building(const std::string& project) const {
  return is_banned(project, no_build, no_binary);
}

bool Request::bans_wheels(const std::string& project) const {
  return is_banned(project, no_binary, no_build);
}

bool Request::wants_lowest(const std::string& family) const {
  if (resolution != Resolution::lowest_direct) return resolution == Resolution::lowest;
  const auto names_it = [&](const std::vector<Requirement>& list) {
    return std::ranges::any_of(
        list, [&](const Requirement& requirement) { return family_of(requirement.name) == family; });
  };
  return names_it(requirements) || std::ranges::any_of(direct, [&](const auto& entry) {
           return entry.second.is_member && names_it(entry.second.metadata.requirements);
         });
}

}  // namespace gpustack
