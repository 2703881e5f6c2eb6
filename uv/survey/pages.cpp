#include "uv/survey/pages.h"

#include "base/lists.h"

namespace gpustack {

const ProjectPage& ordinary_page(const UvStack& stack, const std::string& name, Catalog& catalog) {
  static const ProjectPage absent;
  const Request& request = stack.request;
  std::vector<Index> indexes = request.indexes;
  append(indexes, request.find_links);
  if (request.pinned_indexes.contains(name)) indexes = {request.pinned_indexes.at(name)};
  for (const Index& index : indexes) {
    const ProjectPage& page = await_answer(catalog, [&] { return catalog.page(index, name); });
    if (request.index_strategy == Request::IndexStrategy::first_index ? page.exists()
                                                                      : !page.versions().empty())
      return page;
  }
  return absent;
}

const ProjectPage& vendors_page(const UvStack& stack, const LockedPackage& package, Catalog& catalog) {
  const Index index = stack.vendors_index(package);
  return await_answer(catalog, [&] { return catalog.page(index, package.name); });
}

std::vector<PublishedFile> files_of_release(const ProjectPage& page, const Version& version) {
  const auto found = std::find(page.versions().begin(), page.versions().end(), version);
  if (found == page.versions().end()) return {};
  return page.files(static_cast<std::size_t>(found - page.versions().begin()));
}

}  // namespace gpustack
