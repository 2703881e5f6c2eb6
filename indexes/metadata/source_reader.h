#pragma once

#include <future>
#include <map>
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

  /// A GPU package's backend is run for a target, whose torch only a solve can tell. While there is none,
  /// such a source gets provisional metadata, with no requirements.
  void set_target(std::optional<BackendTarget> target);
  const std::optional<BackendTarget>& target() const { return target_; }
  /// Whether any answer since set_target() depended on it.
  bool has_used_target() const { return has_used_target_; }

  /// Downloads it, and leaves its backend running beside the caller. `sdist.sha256` must be known.
  std::shared_future<std::string> prepare_sdist(const PublishedFile& sdist, const SourceSurvey& survey,
                                                const Version& python);
  /// Of a git address, an archive's URL or a file: URL.
  std::string read_direct(const std::string& name, const std::string& url, const Version& python,
                          bool is_member);

 private:
  /// Whether --refresh asks again.
  enum class Changes { never, possibly };

  std::string remembered(const std::string& key, Changes changes, const std::function<std::string()>& make);
  std::string key_of(std::string_view source, const Version& python) const;
  std::string key_for_target(const std::string& key) const;
  void keep(const std::string& key, const std::string& text) const;
  void announce(const PublishedFile& sdist, const std::string& name);
  std::string ask_for_target(const LocalSource& source, const SourceSurvey& survey,
                             const std::string& version, const Version& python);
  std::string read_tree(const LocalSource& source, const Version& python);
  std::string read_local(const LocalSource& source, const Version& python);
  std::string read_git(LocalSource source, const std::string& url, const Version& python);

  HttpClient& http_;
  Reporter& reporter_;
  BuildScope scope_;
  Cache cache_;
  std::vector<std::shared_future<std::string>> started_;
  std::optional<BackendTarget> target_;
  bool has_used_target_ = false;
  /// The first sdist of each package whose backend was run.
  std::map<std::string, std::string> first_prepared_;
};

}  // namespace gpustack
