#pragma once

#include <memory>

#include "indexes/metadata/source_reader.h"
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
  void start_reading(const WheelRead& read) override;
  bool is_reading(const WheelRead& read) override;
  void wait() override;
  const Metadata& prepared_metadata(const PublishedFile& sdist, const Version& python) override;
  const WheelFacts* shipped_facts(const PublishedFile& wheel) override;
  const WheelFacts& read_facts(const PublishedFile& wheel, ReadDepth depth) override;
  FileSurvey survey(const PublishedFile& wheel) override;
  SourceSurvey survey_source(const PublishedFile& sdist) override;
  const TorchExports* shipped_exports(MajorMinor series) override;
  const TorchExports& read_exports(const PublishedFile& torch) override;

  /// The page's hash, or where it gives none, the one computed from the whole file.
  std::string sha256_of(const PublishedFile& file);

  /// The metadata of what no index lists: a git address, an archive's URL or a file: URL. A wheel is read
  /// directly. Anything else may take its build backend.
  Metadata source_metadata(const std::string& name, const std::string& url, const Version& python,
                           bool is_member);

  /// As those of SourceReader.
  void set_backend_target(std::optional<BackendTarget> target);
  const std::optional<BackendTarget>& backend_target() const;
  bool has_used_backend_target() const;

 private:
  struct Stores;
  std::unique_ptr<Stores> stores_;
};

}  // namespace gpustack
