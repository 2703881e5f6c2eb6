#pragma once

#include <memory>

#include "indexes/metadata/build_scope.h"
#include "resolver/catalog.h"
#include "system/http/client.h"

namespace gpustack {

/// The Catalog of real indexes, behind the disk cache. What is on disk is answered at once.
class IndexCatalog final : public Catalog {
 public:
  IndexCatalog(HttpClient& http, Reporter& reporter, BuildScope scope = {});
  ~IndexCatalog() override;

  Answer<ProjectPage> page(const Index& index, const std::string& project) override;
  Answer<Metadata> metadata(const PublishedFile& file) override;
  void start_preparing(const PublishedFile& sdist, const Version& python) override;
  void wait() override;
  const Metadata& prepared_metadata(const PublishedFile& sdist, const Version& python) override;
  const WheelFacts* shipped_facts(const PublishedFile& wheel) override;
  const WheelFacts& read_facts(const PublishedFile& wheel, ReadDepth depth) override;

  /// The page's hash, or where it gives none, the one computed from the whole file.
  std::string sha256_of(const PublishedFile& file);

  /// The metadata of what no index lists. `requirement` is `name @ URL` (git, archive or file:), or a bare
  /// URL or path. A wheel is read directly. Anything else is prepared by uv, which may run its build backend.
  Metadata source_metadata(const std::string& requirement, const Version& python);

 private:
  struct Stores;
  std::unique_ptr<Stores> stores_;
};

}  // namespace gpustack
