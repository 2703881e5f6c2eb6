#include "uv/survey/platform_survey.h"

#include "base/text.h"
#include "uv/survey/pages.h"

namespace gpustack {
namespace {

/// uv's lock takes no notice of glibc.
constexpr MajorMinor any_glibc{2, 99};

/// Among the wheels for the same platform as `wheel`. Nothing when one of them serves all later Pythons.
std::optional<std::uint64_t> newest_python_among(const std::vector<PublishedFile>& files,
                                                 const WheelName& wheel) {
  std::optional<std::uint64_t> newest;
  for (const PublishedFile& file : files) {
    const std::optional<WheelName> sibling = WheelName::parse(file.name);
    if (!sibling || sibling->platform_tags != wheel.platform_tags) continue;
    if (!sibling->abi_tags.front().starts_with("cp3")) return std::nullopt;
    newest = std::max(newest, parse_number(sibling->abi_tags.front().substr(3)));
  }
  return newest;
}

}  // namespace

std::vector<OtherPlatform> other_platforms(const Lock& lock) {
  const Version& python = lock.targets.at(0).target.platform.python;
  std::vector<OtherPlatform> others = {{"Linux on x86_64", {"linux", "x86_64", python, any_glibc}},
                                       {"macOS", {"darwin", "arm64", python}},
                                       {"Windows", {"win32", "AMD64", python}}};
  for (OtherPlatform& other : others) {
    other.marker = Marker::parse(fmt::format("sys_platform == '{}' and platform_machine == '{}'",
                                             other.platform.system, other.platform.cpu));
  }
  std::erase_if(others, [&](const OtherPlatform& other) {
    return std::ranges::any_of(lock.targets, [&](const LockedTarget& locked) {
      return other.marker.evaluate(locked.target.platform.marker_environment());
    });
  });
  return others;
}

PlatformSurvey::PlatformSurvey(const UvStack& stack, const Platform& platform, Catalog& catalog)
    : stack_(stack), catalog_(catalog), environment_(platform.marker_environment()), tags_(platform) {}

std::optional<std::string> PlatformSurvey::find_obstacle(const std::vector<Requirement>& requirements) {
  const auto visited_before = visited_;
  for (const Requirement& requirement : requirements) {
    if (auto obstacle = follow(requirement, "")) {
      visited_ = visited_before;
      return obstacle;
    }
  }
  return std::nullopt;
}

std::optional<std::string> PlatformSurvey::follow(const Requirement& requirement, const std::string& extra) {
  if (!requirement.marker.evaluate(environment_, extra) ||
      stack_.request.excluded.contains(requirement.name)) {
    return std::nullopt;
  }
  bool is_overridden = false;
  for (const Requirement& replacement : stack_.request.overrides) {
    if (replacement.name != requirement.name) continue;
    if (replacement.marker.evaluate(environment_)) return visit(replacement);
    is_overridden = true;
  }
  return is_overridden ? std::nullopt : visit(requirement);
}

std::optional<std::string> PlatformSurvey::visit(const Requirement& requirement) {
  // Nothing is known of a package that only this platform needs, and uv will tell.
  const LockedPackage* provider = stack_.locked.provider(requirement.name);
  if (provider == nullptr) return std::nullopt;
  if (!brings(requirement.name) && !is_available(requirement, *provider)) return requirement.name;

  // The ordinary build does not need the CUDA packages that the target's own build does.
  const bool is_another_build =
      !provider->vendor.empty() || provider->name != requirement.name || provider->is_built_by_gpustack();
  const Metadata* metadata = stack_.metadata(provider->name);
  std::vector<std::string> extras = requirement.extras;
  extras.insert(extras.begin(), "");
  for (const std::string& extra : extras) {
    if (!visited_.emplace(requirement.name, extra).second || metadata == nullptr) continue;
    for (const Requirement& dependency : metadata->requirements) {
      const LockedPackage* locked = is_another_build ? stack_.locked.find(dependency.name) : nullptr;
      if (locked != nullptr && locked->is_pinned) continue;
      if (auto obstacle = follow(dependency, extra)) return obstacle;
    }
  }
  return std::nullopt;
}

bool PlatformSurvey::is_available(const Requirement& requirement, const LockedPackage& provider) {
  const bool is_same = provider.name == requirement.name;
  if (is_same && (provider.is_users_source() || provider.is_index_sdist())) return true;
  if (is_same && !provider.is_pinned && provider.url.ends_with("-none-any.whl")) return true;
  const ProjectPage& page = ordinary_page(stack_, requirement.name, catalog_);
  bool has_wheels = false;
  const auto is_sdist = [&](std::string_view name) {
    has_wheels = has_wheels || name.ends_with(".whl");
    return !name.ends_with(".whl");
  };
  const auto release =
      std::find(page.versions().begin(), page.versions().end(), provider.version.without_local());
  const bool has_sdist =
      release != page.versions().end() &&
      !page.files(static_cast<std::size_t>(release - page.versions().begin()), is_sdist).empty();
  // uv is content with an sdist. A GPU package's would ask for CUDA, unless that is how everyone installs it.
  return (has_sdist && (!provider.is_pinned || !has_wheels)) || has_wheel(requirement);
}

bool PlatformSurvey::has_wheel(const Requirement& requirement) {
  const ProjectPage& page = ordinary_page(stack_, requirement.name, catalog_);
  const LockedPackage* provider = stack_.locked.provider(requirement.name);
  for (std::size_t release = 0; release < page.versions().size(); ++release) {
    const Version& version = page.versions()[release];
    const bool is_locked = provider != nullptr && version == provider->version;
    if (!requirement.specifiers.contains(version) || (version.is_prerelease() && !is_locked)) continue;
    const std::vector<PublishedFile> files =
        page.files(release, [&](std::string_view name) { return tags_.may_suit(name); });
    for (const PublishedFile& file : files) {
      const std::optional<WheelName> wheel = WheelName::parse(file.name);
      if (!wheel || file.yanked || !tags_.priority(*wheel)) continue;
      const auto newest =
          provider != nullptr && provider->gpu ? newest_python_among(files, *wheel) : std::nullopt;
      if (newest) newest_pythons_[requirement.name] = *newest;
      return true;
    }
    if (provider == nullptr || version <= provider->version) break;
  }
  return false;
}

std::optional<std::uint64_t> PlatformSurvey::newest_python() const {
  std::optional<std::uint64_t> newest;
  for (const auto& [name, minor] : newest_pythons_) {
    if (brings(name)) newest = std::min(minor, newest.value_or(minor));
  }
  return newest;
}

Note platform_left_out(const OtherPlatform& other, const std::string& reason) {
  return {
      .text = fmt::format("uv.lock leaves out {}: {}", other.name, reason),
      .hints = {fmt::format(
          "to bring it back, add `; {}` to the dependency that needs this, and lock again",
          other.platform.system == "linux" ? "platform_machine != 'x86_64'" : "sys_platform == 'linux'")}};
}

}  // namespace gpustack
