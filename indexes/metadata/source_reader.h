#pragma once

#include <future>
#include <memory>
#include <vector>

#include "indexes/metadata/pep517_metadata.h"
#include "resolver/project_page.h"
#include "system/cache.h"
#include "system/http/client.h"

namespace gpustack {

/// The metadata that may take a download, a checkout or a build backend to get, as the text of a METADATA
/// file.
class SourceReader {
 public:
  SourceReader(HttpClient& http, Reporter& reporter, BuildScope scope);

  /// Downloads it, and leaves its backend running beside the caller. `sdist.sha256` must be known.
  std::shared_future<std::string> prepare_sdist(const PublishedFile& sdist, const Version& python);
  /// Of a git address, an archive's URL or a file: URL.
  std::string read_direct(const std::string& name, const std::string& url, const Version& python);

 private:
  /// Whether --refresh asks again.
  enum class Changes { never, possibly };

  std::string remembered(const std::string& key, Changes changes,
                         const std::function<std::string()>& make) const;
  std::string key_of(std::string_view source, const Version& python) const;
  std::string read_tree(const LocalSource& source, const Version& python) const;
  std::string read_local(const LocalSource& source, const Version& python) const;
  std::string read_git(LocalSource source, const std::string& url, const Version& python) const;

  HttpClient& http_;
  Reporter& reporter_;
  BuildScope scope_;
  Cache cache_;
  std::vector<std::shared_future<std::string>> started_;
};

}  // namespace gpustack
