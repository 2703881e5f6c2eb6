#include "resolver/request.h"

#include <algorithm>

#include "platforms/cuda_libraries.h"
#include "platforms/frameworks.h"

namespace gpustack {
namespace {

/// A package that the other ban names is exempt from a ban on all.
bool is_banned(const std::string& project, const Ban& ban, const Ban& other) {
  return ban.packages.contains(project) || (ban.covers_all && !other.packages.contains(project));
}

}  // namespace

const DirectPackage* Request::kept_as(const std::string& name) const {
  if (base() == nullptr) return nullptr;
  if (const auto same = direct.find(name); same != direct.end())
    return same->second.of_base != nullptr ? &same->second : nullptr;
  // Such as pytorch-triton for triton. Each would hide the other.
  const auto group_of = [](const std::string& package) {
    const Framework* framework = find_framework(package);
    return framework != nullptr && !framework->file_group.empty() ? framework->file_group
                                                                  : family_of(package);
  };
  const std::string group = group_of(name);
  for (const auto& [other, package] : direct) {
    if (package.of_base != nullptr && group_of(other) == group) return &package;
  }
  return nullptr;
}

bool Request::base_outweighs(const Requirement& requirement) const {
  if (base() == nullptr || requirement.specifiers.empty() || !is_cuda_library_package(requirement.name))
    return false;
  const DirectPackage* kept = kept_as(requirement.name);
  if (kept == nullptr) return false;
  const Specifiers& wanted = requirement.specifiers;
  const Version& version = kept->metadata.version;
  const MajorMinor series = series_of(version);
  // A system's file names tell fewer of the numbers than a wheel does.
  if (wanted.is_too_old(version)) {
    return kept->of_base->role == BasePackage::Role::system &&
           !wanted.is_too_old(*Version::parse(series.to_string() + ".99999"));
  }
  // Within a major, a later library runs what was built with an earlier one.
  return wanted.is_too_new(version) && wanted.to_string().starts_with("==") &&
         !wanted.is_too_new(*Version::parse(std::to_string(series.major)));
}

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
