// uv reads the metadata of one wheel for all platforms, and runs setup.py where there is none. This finds the
// GPU packages for which that would go wrong, and what uv must be told about them instead.

#include "uv/survey/published.h"

#include <map>
#include <utility>

#include "base/text.h"
#include "platforms/cuda_libraries.h"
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
  for (const VendorIndex& vendor : stack.request.vendors) {
    if (package.vendor.empty() || !package.index.starts_with(vendor.index.url)) continue;
    Index index = vendor.index;
    index.url = package.index;
    use.read_for_stack = wheel_on(await_answer(catalog, [&] { return catalog.page(index, package.name); }));
  }
  return use;
}

const std::vector<Requirement>& requirements_of(const std::optional<PublishedFile>& wheel,
                                                const MetadataUse& use, Catalog& catalog) {
  const std::vector<Metadata>& declared = use.stack->request.declared_metadata;
  const bool is_declared =
      std::ranges::any_of(declared, [&](const Metadata& entry) { return entry.name == use.package->name; });
  if (!wheel || is_declared) return use.metadata->requirements;
  return await_answer(catalog, [&] { return catalog.metadata(*wheel); }).requirements;
}

/// Without their markers, for each extra and for none.
std::set<std::string> requirements_in_force(const std::vector<Requirement>& requirements,
                                            const MarkerEnvironment& environment) {
  std::set<std::string> lines;
  for (Requirement requirement : requirements) {
    const Marker marker = std::exchange(requirement.marker, {});
    std::vector<std::string> extras = marker.extras();
    extras.emplace_back();
    for (const std::string& extra : extras) {
      if (marker.evaluate(environment, extra)) lines.insert(extra + " " + requirement.to_string());
    }
  }
  return lines;
}

bool needs_entry(const MetadataUse& use, Catalog& catalog) {
  const LockedPackage& package = *use.package;
  if (package.is_built_by_gpustack()) return is_published_as_source_only(*use.stack, package, catalog);
  if (!package.added.empty() || package.is_index_sdist() || needs_url_pin(*use.stack, package, catalog)) {
    return true;
  }
  const MarkerEnvironment environment = marker_environment_of(use.stack->locked);
  return requirements_in_force(requirements_of(use.read_for_stack, use, catalog), environment) !=
         requirements_in_force(use.metadata->requirements, environment);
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

Metadata entry_for_release(const std::vector<MetadataUse>& uses, Catalog& catalog) {
  const MetadataUse& first = uses.front();
  Metadata entry = *first.metadata;
  entry.version = first.package->version;
  std::vector<RequirementVariant> variants;
  Marker the_rest;
  for (const MetadataUse& use : uses) {
    variants.push_back(
        {use.stack->marker(), with_additions(*use.stack, *use.package, use.metadata->requirements)});
    the_rest = the_rest && use.stack->marker().negated();
    append(entry.extras, use.metadata->extras);
  }
  sort_unique(entry.extras);
  // The entry also stands for the ordinary index's files of this version, on every other platform.
  if (first.read_for_the_rest) {
    variants.push_back({the_rest, requirements_of(first.read_for_the_rest, first, catalog)});
  } else if (is_published_as_source_only(*first.stack, *first.package, catalog)) {
    // NVIDIA's libraries are for the build that gpustack makes.
    variants.push_back({the_rest, first.metadata->requirements});
    std::erase_if(variants.back().requirements,
                  [](const Requirement& requirement) { return is_cuda_library_package(requirement.name); });
  }
  entry.requirements = merged_requirements(variants);
  return entry;
}

}  // namespace

bool needs_url_pin(const UvStack& stack, const LockedPackage& package, Catalog& catalog) {
  if (package.vendor.empty() || !package.gpu || !package.is_index_wheel() ||
      !package.version.local().empty()) {
    return false;
  }
  const std::vector<PublishedFile> files =
      files_of_release(ordinary_page(stack, package.name, catalog), package.version);
  return !files.empty() && std::ranges::none_of(files, [&](const PublishedFile& file) {
    return file.sha256 == package.sha256;
  });
}

bool is_published_as_source_only(const UvStack& stack, const LockedPackage& package, Catalog& catalog) {
  if (!package.is_pinned || package.is_index_wheel() || package.is_users_source()) return false;
  const std::vector<PublishedFile> files =
      files_of_release(ordinary_page(stack, package.name, catalog), package.version);
  return !files.empty() &&
         std::ranges::none_of(files, [](const PublishedFile& file) { return file.is_wheel(); });
}

std::vector<Metadata> metadata_for_uv(const std::vector<UvStack>& stacks, Catalog& catalog) {
  std::map<std::pair<std::string, Version>, std::vector<MetadataUse>> releases;
  for (const UvStack& stack : stacks) {
    for (const LockedPackage& package : stack.locked.packages) {
      const Metadata* metadata = stack.metadata(package.name);
      if (metadata == nullptr || (!package.gpu && package.added.empty()) || package.is_users_source())
        continue;
      releases[{package.name, package.version}].push_back(start_reading(stack, package, *metadata, catalog));
    }
  }
  std::set<std::string> described;
  for (const Metadata& declared : stacks.front().request.declared_metadata) described.insert(declared.name);
  std::set<std::pair<std::string, Version>> needed;
  for (const auto& [release, uses] : releases) {
    if (std::ranges::none_of(uses, [&](const MetadataUse& use) { return needs_entry(use, catalog); }))
      continue;
    needed.insert(release);
    described.insert(release.first);
  }
  const auto is_recipe = [](const MetadataUse& use) { return use.package->is_built_by_gpustack(); };
  std::vector<Metadata> entries;
  for (const auto& [release, uses] : releases) {
    // uv applies a name's only entry to a source tree of that name, whatever their versions.
    if (needed.contains(release) ||
        (described.contains(release.first) && std::ranges::any_of(uses, is_recipe))) {
      entries.push_back(entry_for_release(uses, catalog));
    }
  }
  return entries;
}

}  // namespace gpustack
