#pragma once

#include <map>
#include <string>

#include "resolver/candidates/package.h"

namespace gpustack {

/// Picks the file of a release by the rules that any installer has: tags, Python, yanks and dates.
class FileChooser {
 public:
  FileChooser(const Request& request, const Target& target);

  /// Sets the build's file, or its rejection.
  void choose(const Package& package, const Candidate& candidate, Build& build);

  std::optional<PublishedFile> find_pure_wheel(const Package& package, const Candidate& candidate);
  std::optional<PublishedFile> find_sdist(const Package& package, const Candidate& candidate);

  std::optional<Rejection> check_python(const Specifiers& required) const;

 private:
  std::optional<Rejection> check_version(const Package& package, const Candidate& candidate) const;
  std::optional<Rejection> check_file(const Package& package, const Candidate& candidate,
                                      const PublishedFile& file);
  bool is_too_recent(const Package& package, const Candidate& candidate, const PublishedFile& file) const;
  bool admits_yanked(const Package& package, const Candidate& candidate) const;
  Rejection explain_mismatch(const std::vector<PublishedFile>& files) const;

  const Request& request_;
  const Target& target_;
  WheelTags tags_;
  MarkerEnvironment environment_;
  /// By Requires-Python, of which a few dozen spellings serve thousands of files.
  std::map<std::string, std::optional<Rejection>> python_verdicts_;
};

constexpr std::int64_t seconds_a_year = std::int64_t{365} * 24 * 3600;

/// When the default index got this release, in seconds since 1970, or zero. PyTorch's index has dates too,
/// but they move whenever a file is rewritten.
std::int64_t release_date(const Package& package, const Version& version);

}  // namespace gpustack
