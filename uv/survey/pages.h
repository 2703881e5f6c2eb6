#pragma once

#include <string>
#include <vector>

#include "uv/stack.h"

namespace gpustack {

/// The page from which uv takes a package where gpustack gives it no source.
const ProjectPage& ordinary_page(const UvStack& stack, const std::string& name, Catalog& catalog);

/// The page that a vendor's build is on.
const ProjectPage& vendors_page(const UvStack& stack, const LockedPackage& package, Catalog& catalog);
/// None when the page lacks that release.
std::vector<PublishedFile> files_of_release(const ProjectPage& page, const Version& version);

}  // namespace gpustack
