#pragma once

#include "indexes/outcome.h"
#include "resolver/catalog.h"
#include "system/cache.h"
#include "system/http/client.h"

namespace gpustack {

/// A project's page on an index that is not flat.
void load_project_page(HttpClient& http, const Cache& cache, const Index& index, const std::string& project,
                       Done<ProjectPage> done);

/// All the files of a flat index, which is a page or a local folder.
void load_flat_index(HttpClient& http, const Cache& cache, const Index& index,
                     Done<std::vector<PublishedFile>> done);

}  // namespace gpustack
