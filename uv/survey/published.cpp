// uv reads the metadata of one wheel for all platforms, and runs setup.py where there is none. This finds the
// GPU packages for which that would go wrong, and what uv must be told about them instead.

#include "uv/survey/published.h"

#include <iterator>
#include <map>
#include <utility>

#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "platforms/frameworks.h"
#include "uv/survey/pages.h"

namespace gpustack {
namespace {

/// What a release requires in one part of uv's environments.
struct RequirementVariant {
  Marker where;
  std::vector<Requirement> requirements;
};

/// A locked package that may need an entry.
struct MetadataUse {
  const UvStack* stack;
  const LockedPackage* package;
  const Metadata* metadata;
  /// The wheel that uv reads for the stack, and the one that it reads for other platforms.
  std::optional<PublishedFile> read_for_stack;
  std::optional<PublishedFile> read_for_the_rest;
};

/// uv reads the first wheel by name among those for a Python that the project allows.
std::optional<PublishedFile> wheel_that_uv_reads(const std::vector<PublishedFile>& files,
                                                 const Platform& platform) {
  const std::string python_tag = fmt::format("-cp3{}-", platform.python_version().minor);
  const auto rank = [&](const PublishedFile& file) {
    return std::tuple(!file.is_wheel(), file.name.find(python_tag) == std::string::npos,
                      std::string_view(file.name));
  };
  const auto first = std::ranges::min_element(
      files, [&](const PublishedFile& left, const PublishedFile& right) { return rank(left) < rank(right); });
  return first != files.end() && first->is_wheel() ? std::optional(*first) : std::nullopt;
}

MetadataUse start_reading(const UvStack& stack, const LockedPackage& package, const Metadata& metadata,
                          Catalog& catalog) {
  MetadataUse use{&stack, &package, &metadata};
  if (!package.gpu || package.is_users_source() || package.is_built_from_users_source()) return use;
  const Platform& platform = stack.locked.target.platform;
  const auto wheel_on = [&](const ProjectPage& page) {
    std::optional<PublishedFile> wheel =
        wheel_that_uv_reads(files_of_release(page, package.version), platform);
    if (wheel) catalog.metadata(*wheel);
    return wheel;
  };
  use.read_for_the_rest = wheel_on(ordinary_page(stack, package.name, catalog));
  if (!package.is_index_wheel()) return use;
  use.read_for_stack = use.read_for_the_rest;
  if (!package.vendor.empty()) use.read_for_stack = wheel_on(vendors_page(stack, package, catalog));
  return use;
}

const std::vector<Requirement>& requirements_of(const std::optional<PublishedFile>& wheel,
                                                const MetadataUse& use, Catalog& catalog) {
  const std::vector<Metadata>& declared = use.stack->request.declared_metadata;
  const bool is_declared = find_by(declared, &Metadata::name, use.package->name) != nullptr;
  if (!wheel || is_declared) return use.metadata->requirements;
  return await_answer(catalog, [&] { return catalog.metadata(*wheel); }).requirements;
}

/// Each name with a requirement on it, without its marker, for each extra and for none.
std::set<std::pair<std::string, std::string>> requirements_in_force(
    const std::vector<Requirement>& requirements, const MarkerEnvironment& environment) {
  std::set<std::pair<std::string, std::string>> lines;
  for (Requirement requirement : requirements) {
    const Marker marker = std::exchange(requirement.marker, {});
    std::vector<std::string> extras = marker.extras();
    extras.emplace_back();
    for (const std::string& extra : extras) {
      if (marker.evaluate(environment, extra))
        lines.emplace(requirement.name, extra + " " + requirement.to_string());
    }
  }
  return lines;
}

/// Additions that are all of one of the package's extras become a requirement on that extra, which is far
/// shorter.
std::vector<Requirement> requirements_for_uv(const MetadataUse& use) {
  const MarkerEnvironment environment = marker_environment_of(use.stack->locked);
  LockedPackage package = *use.package;
  Requirement itself{.name = package.name};
  for (const std::string& extra : use.metadata->extras) {
    std::vector<std::string> lines;
    for (Requirement requirement : use.metadata->requirements) {
      const Marker marker = std::exchange(requirement.marker, {});
      if (marker.evaluate(environment, extra) && !marker.evaluate(environment))
        lines.push_back(requirement.to_string());
    }
    const auto was_added = [&](const std::string& line) { return contains(use.package->added, line); };
    if (lines.empty() || !std::ranges::all_of(lines, was_added) || package.is_built_by_gpustack()) continue;
    std::erase_if(package.added, [&](const std::string& line) { return contains(lines, line); });
    itself.extras.push_back(extra);
  }
  if (!itself.extras.empty()) package.added.push_back(itself.to_string());
  return requirements_on_target(*use.stack, package, use.metadata->requirements);
}

/// Whether uv would have to run this GPU package's setup.py to lock it for a platform that is no target.
bool is_published_as_source_only(const MetadataUse& use, Catalog& catalog) {
  const LockedPackage& package = *use.package;
  if (package.is_built_from_users_source()) return package.survey->uses_torch;
  if (!package.is_pinned || package.is_index_wheel() || package.is_users_source() || package.is_of_base())
    return false;
  const std::vector<PublishedFile> files =
      files_of_release(ordinary_page(*use.stack, package.name, catalog), package.version);
  return !files.empty() &&
         std::ranges::none_of(files, [](const PublishedFile& file) { return file.is_wheel(); });
}

void add_changes(const std::vector<Requirement>& read, const std::vector<Requirement>& wanted,
                 const MarkerEnvironment& environment, ReleaseForUv& release) {
  std::vector<std::pair<std::string, std::string>> differing;
  std::ranges::set_symmetric_difference(requirements_in_force(read, environment),
                                        requirements_in_force(wanted, environment),
                                        std::back_inserter(differing));
  for (const auto& entry : differing) {
    const std::string& name = entry.first;
    release.changed.insert(name);
    const auto is_outside_extras = [&](const Requirement& requirement) {
      return requirement.name == name && requirement.marker.extras().empty();
    };
    release.outgrows_an_extra |= find_by(read, &Requirement::name, name) != nullptr &&
                                 std::ranges::none_of(read, is_outside_extras) &&
                                 std::ranges::any_of(wanted, is_outside_extras);
  }
}

/// A requirement that all variants have stays as it is. Any other holds only where its variants do.
std::vector<Requirement> merged_requirements(const std::vector<RequirementVariant>& variants) {
  std::vector<Requirement> merged;
  std::map<std::string, std::set<const RequirementVariant*>> holders;
  for (const RequirementVariant& variant : variants) {
    for (const Requirement& requirement : variant.requirements) {
      auto& held_by = holders[requirement.to_string()];
      if (held_by.empty()) merged.push_back(requirement);
      held_by.insert(&variant);
    }
  }
  for (Requirement& requirement : merged) {
    const auto& held_by = holders.at(requirement.to_string());
    if (held_by.size() == variants.size()) continue;
    Marker where = (*held_by.begin())->where;
    std::for_each(std::next(held_by.begin()), held_by.end(),
                  [&](const RequirementVariant* variant) { where = where || variant->where; });
    requirement.marker = requirement.marker && where;
  }
  return merged;
}

ReleaseForUv describe_release(const std::vector<MetadataUse>& uses, Catalog& catalog) {
  const MetadataUse& first = uses.front();
  ReleaseForUv release{*first.metadata};
  release.metadata.name = first.package->name;
  release.metadata.version = first.package->version;
  std::vector<RequirementVariant> variants;
  Marker the_rest;
  for (const MetadataUse& use : uses) {
    const LockedPackage& package = *use.package;
    variants.push_back({use.stack->marker(), requirements_for_uv(use)});
    the_rest = the_rest && use.stack->marker().negated();
    append(release.metadata.extras, use.metadata->extras);
    release.has_generated_tree |= package.has_generated_tree();
    release.is_costly_to_read |= is_published_as_source_only(use, catalog) ||
                                 (package.gpu && package.is_index_sdist()) ||
                                 needs_url_pin(*use.stack, package, catalog);
    // A generated tree has the target's requirements already.
    if (!package.has_generated_tree())
      add_changes(requirements_of(use.read_for_stack, use, catalog), variants.back().requirements,
                  marker_environment_of(use.stack->locked), release);
  }
  sort_unique(release.metadata.extras);
  // It also stands for this version's files on every other machine.
  variants.push_back(
      {the_rest, requirements_of(first.read_for_the_rest ? first.read_for_the_rest : first.read_for_stack,
                                 first, catalog)});
  if (first.package->is_built_by_gpustack() && !first.package->survey && !first.read_for_the_rest) {
    // NVIDIA's libraries are for the build that gpustack makes.
    std::erase_if(variants.back().requirements,
                  [](const Requirement& requirement) { return is_cuda_library_package(requirement.name); });
  }
  release.metadata.requirements = merged_requirements(variants);
  return release;
}

/// Where the targets take a vendor's wheel or a base's, other machines take the default index's release. If
/// that is only source that imports torch, uv cannot read it by itself.
std::optional<ReleaseForUv> source_beside_rebuild(const UvStack& stack, const LockedPackage& package,
                                                  const Metadata& of_rebuild, Catalog& catalog) {
  if ((package.vendor.empty() && !package.is_of_base()) || !package.gpu) return std::nullopt;
  const ProjectPage& page = ordinary_page(stack, package.name, catalog);
  const auto version = std::ranges::find_if(page.versions(), [&](const Version& release) {
    return !release.is_prerelease() &&
           std::ranges::all_of(stack.group.own_requirements, [&](const Requirement& own) {
             return own.name != package.name || own.specifiers.contains(release);
           });
  });
  if (version == page.versions().end()) return std::nullopt;
  const std::vector<PublishedFile> files = files_of_release(page, *version);
  if (files.empty() || std::ranges::any_of(files, &PublishedFile::is_wheel) ||
      !catalog.survey_source(files.front()).uses_torch)
    return std::nullopt;
  const Metadata& own = await_answer(catalog, [&] { return catalog.metadata(files.front()); });
  ReleaseForUv release{.metadata = own.is_static ? own : of_rebuild, .is_costly_to_read = true};
  release.metadata.name = package.name;
  release.metadata.version = *version;
  for (Requirement& requirement : release.metadata.requirements) {
    if (!own.is_static && requirement.name == torch_name()) requirement.specifiers = {};
  }
  return release;
}

/// Left to itself, uv would install the release's wheel for the target's platform.
bool is_pure_stand_in(const UvStack& stack, const LockedPackage& package, Catalog& catalog) {
  if (!package.is_pinned || !package.file_name.ends_with("-any.whl") || !package.is_index_wheel() ||
      !stack.request.allow_cpu.covers(package.name))
    return false;
  const WheelTags tags(stack.locked.target.platform);
  const std::vector<PublishedFile> files =
      files_of_release(ordinary_page(stack, package.name, catalog), package.version);
  return std::ranges::any_of(files, [&](const PublishedFile& file) {
    const auto wheel = file.is_platform_wheel() ? WheelName::parse(file.name) : std::nullopt;
    return wheel && tags.priority(*wheel);
  });
}

}  // namespace

bool needs_url_pin(const UvStack& stack, const LockedPackage& package, Catalog& catalog) {
  if (is_pure_stand_in(stack, package, catalog)) return true;
  if (package.vendor.empty() || !package.is_index_wheel()) return false;
  // uv takes no URL from a constraint that holds for one extra.
  if (package.varies || stack.is_kept_from_cpu_sections(package.name)) return false;
  // uv would go by the first of its hashes, which is that of a file since replaced.
  if (std::ranges::any_of(
          files_of_release(vendors_page(stack, package, catalog), package.version),
          [&](const PublishedFile& file) { return file.url == package.url && file.has_rival_hashes(); }))
    return true;
  if (!package.gpu || !package.version.local().empty()) return false;
  const std::vector<PublishedFile> files =
      files_of_release(ordinary_page(stack, package.name, catalog), package.version);
  return !files.empty() && std::ranges::none_of(files, [&](const PublishedFile& file) {
    return file.sha256 == package.sha256;
  });
}

std::vector<ReleaseForUv> releases_for_uv(const std::vector<UvStack>& stacks, Catalog& catalog) {
  std::map<std::pair<std::string, Version>, std::vector<MetadataUse>> releases;
  std::map<std::pair<std::string, Version>, ReleaseForUv> sources;
  for (const UvStack& stack : stacks) {
    const auto is_overridden = [&](const Requirement& requirement) {
      return overridden(stack, requirement).has_value();
    };
    for (const LockedPackage& package : stack.locked.packages) {
      const Metadata* metadata = stack.metadata(package.name);
      if (metadata == nullptr || (!package.gpu && !package.has_generated_tree() && package.added.empty() &&
                                  std::ranges::none_of(metadata->requirements, is_overridden)))
        continue;
      releases[{package.name, package.version}].push_back(start_reading(stack, package, *metadata, catalog));
      if (auto source = source_beside_rebuild(stack, package, *metadata, catalog))
        sources.try_emplace({package.name, source->metadata.version}, *source);
    }
  }
  auto described =
      transformed(releases, [&](const auto& entry) { return describe_release(entry.second, catalog); });
  for (const auto& [key, source] : sources) {
    const auto same = releases.find(key);
    if (same == releases.end())
      described.push_back(source);
    else
      described[static_cast<std::size_t>(std::distance(releases.begin(), same))].is_costly_to_read = true;
  }
  return described;
}

}  // namespace gpustack
