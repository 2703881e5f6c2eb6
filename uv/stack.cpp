#include "uv/stack.h"

#include "base/text.h"

namespace gpustack {

const Metadata* UvStack::metadata(std::string_view name) const {
  const auto found = std::lower_bound(
      solution.packages.begin(), solution.packages.end(), name,
      [](const LockedPackage& package, std::string_view wanted) { return package.name < wanted; });
  if (found == solution.packages.end() || found->name != name) return nullptr;
  return &solution.metadata.at(static_cast<std::size_t>(found - solution.packages.begin()));
}

MarkerEnvironment marker_environment_of(const LockedTarget& locked) {
  if (const auto platform = locked.target.platform.with_kernel_for(locked.stack_marker)) {
    return platform->marker_environment();
  }
  throw Error(fmt::format("no machine can be target `{}`: `{}` is never true", locked.target.name,
                          locked.stack_marker.to_string()),
              {"a target's `marker` should ask about platform_release or platform_version"});
}

const ProjectPage& ordinary_page(const UvStack& stack, const std::string& name, Catalog& catalog) {
  static const ProjectPage absent;
  const Request& request = stack.request;
  std::vector<Index> indexes = request.indexes;
  indexes.insert(indexes.end(), request.find_links.begin(), request.find_links.end());
  if (request.pinned_indexes.contains(name)) indexes = {request.pinned_indexes.at(name)};
  for (const Index& index : indexes) {
    const ProjectPage& page = await_answer(catalog, [&] { return catalog.page(index, name); });
    if (!page.versions().empty()) return page;
  }
  return absent;
}

std::vector<PublishedFile> files_of_release(const ProjectPage& page, const Version& version) {
  const auto found = std::find(page.versions().begin(), page.versions().end(), version);
  if (found == page.versions().end()) return {};
  return page.files(static_cast<std::size_t>(found - page.versions().begin()));
}

Marker marker_of_the_rest(const std::vector<UvStack>& stacks) {
  Marker rest;
  for (const UvStack& stack : stacks) rest = rest && stack.marker().negated();
  return rest;
}

}  // namespace gpustack
