#include "uv/survey/offers.h"

#include <fmt/format.h>
#include <algorithm>
#include <map>

#include "base/lists.h"
#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "platforms/frameworks.h"
#include "project/chosen_packages.h"
#include "project/pyproject/tags.h"
#include "uv/survey/pages.h"

namespace gpustack {
namespace {

std::vector<Platform> other_platforms(const std::vector<UvStack>& stacks) {
  std::vector<Platform> others = {
      {"linux", "x86_64", {}, any_glibc}, {"darwin", "arm64"}, {"win32", "AMD64"}};
  std::erase_if(others, [&](const Platform& other) {
    return std::ranges::any_of(stacks, [&](const UvStack& stack) {
      // A laptop is of a container's platform, and lacks its base.
      return stack.locked.target.platform.name() == other.name() && stack.locked.base.empty();
    });
  });
  return others;
}

/// Of the locked release and newer ones, or else of the newest. For an older one, uv would walk back through
/// them all.
std::vector<PublishedFile> recent_wheels(const ProjectPage& page, const Requirement& requirement,
                                         const Version& locked) {
  std::vector<PublishedFile> files;
  for (std::size_t release = 0; release < page.versions().size(); ++release) {
    const Version& version = page.versions()[release];
    if (!requirement.specifiers.contains(version) || (version.is_prerelease() && version != locked)) continue;
    append(files, page.files(release));
    if (version <= locked) break;
  }
  std::erase_if(files, [](const PublishedFile& file) { return file.yanked || !file.is_wheel(); });
  return files;
}

bool has_wheel(const std::vector<PublishedFile>& wheels, const Platform& machine) {
  const WheelTags tags(machine);
  return std::ranges::any_of(wheels, [&](const PublishedFile& file) {
    return tags.suit(file.name) && file.admits_python(machine.python);
  });
}

/// uv is content with an sdist, but a GPU package's would ask for CUDA.
bool is_installable(const UvPackage& package, const WheelTags& tags) {
  const bool needs_cuda = find_framework(package.name) != nullptr || is_cuda_library_package(package.name);
  return package.has_wheel(tags) || (package.may_be_built() && (!needs_cuda || package.source != "registry"));
}

}  // namespace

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

Marker Offer::marker(const Workspace& workspace) const {
  const std::vector<Version> allowed = workspace.allowed_pythons();
  // The systems that have each range of Pythons.
  std::map<std::string, std::vector<std::string>> systems;
  for (auto first = machines.begin(); first != machines.end();) {
    auto last = first;
    while (last + 1 != machines.end() && last[1].system == last->system &&
           last[1].python_version().minor == last->python_version().minor + 1)
      ++last;
    std::string range;
    if (first->python != allowed.front())
      range += fmt::format(" and python_version >= '{}'", first->python_version().to_string());
    if (last->python != allowed.back())
      range += fmt::format(" and python_version <= '{}'", last->python_version().to_string());
    systems[range].push_back(
        fmt::format("sys_platform == '{}' and platform_machine == '{}'", first->system, first->cpu));
    first = last + 1;
  }
  return Marker::parse(join(
      transformed(systems,
                  [](const auto& entry) { return "(" + join(entry.second, " or ") + ")" + entry.first; }),
      " or "));
}

std::vector<Offer> find_offers(const std::vector<UvStack>& stacks, Catalog& catalog) {
  const Project& project = stacks.front().project;
  const std::vector<Version> pythons = project.workspace.allowed_pythons();
  std::vector<Offer> offers;
  std::set<std::string> offered;
  for (const UvStack& stack : stacks) {
    for (const Requirement* framework : stack.frameworks()) {
      Offer offer{ordinary_form(*framework)};
      const std::string& name = offer.requirement.name;
      if (!offered.insert(name).second || !offer.requirement.url.empty() ||
          stack.is_kept_from_cpu_sections(name))
        continue;
      // A requirement of the root's would draw a member's index to machines that its marker leaves out.
      if (std::any_of(project.workspace.members.begin() + 1, project.workspace.members.end(),
                      [&](const LocalProject& member) {
                        return find_by(member.sources, &PackageSource::package, name) != nullptr;
                      }))
        continue;
      const auto wheels = recent_wheels(ordinary_page(stack, name, catalog), offer.requirement,
                                        stack.locked.provider(framework->name)->version.without_local());
      for (Platform machine : other_platforms(stacks)) {
        for (const Version& python : pythons) {
          machine.python = python;
          const MarkerEnvironment environment = machine.marker_environment();
          const std::vector<Marker>& listed = project.workspace.environments;
          const bool is_locked = listed.empty() || std::ranges::any_of(listed, [&](const Marker& marker) {
                                   return marker.evaluate(environment);
                                 });
          if (is_locked && framework->marker.evaluate(environment) &&
              !is_a_dependency(project, offer.requirement, environment) && has_wheel(wheels, machine))
            offer.machines.push_back(machine);
        }
      }
      offers.push_back(std::move(offer));
    }
  }
  return offers;
}

void withdraw_needless(std::vector<Offer>& offers, const Workspace& workspace, const UvLock& before) {
  const Selection always = chosen_sections(workspace, {.default_groups = false});
  for (Offer& offer : offers) {
    std::erase_if(offer.machines, [&](const Platform& platform) {
      return offer.requirement.extras.empty() &&
             std::ranges::any_of(
                 UvLock::Machine(before, platform.marker_environment()).installs(always),
                 [&](const auto& entry) { return entry.first->name == offer.requirement.name; });
    });
  }
}

bool withdraw_uninstallable(std::vector<Offer>& offers, const Workspace& workspace, const UvLock& uv_lock) {
  Selection users;
  for (const LocalProject& member : workspace.members) {
    for (const Section& section : member.sections) users.insert({member.name, section.kind, section.name});
  }
  std::size_t withdrawn = 0;
  for (Offer& offer : offers) {
    withdrawn += std::erase_if(offer.machines, [&](const Platform& platform) {
      UvLock::Machine machine(uv_lock, platform.marker_environment());
      const auto own = machine.installs(users);
      const WheelTags tags(platform);
      return std::ranges::any_of(
          machine.installs({{workspace.root().name, Section::Kind::group, frameworks_group}},
                           offer.requirement.name),
          [&](const auto& brought) {
            const UvPackage& package = *brought.first;
            const std::string family = family_of(package.name);
            return !is_installable(package, tags) || std::ranges::any_of(own, [&](const auto& other) {
              return other.first->name != package.name && family_of(other.first->name) == family;
            });
          });
    });
  }
  return withdrawn > 0;
}

}  // namespace gpustack
