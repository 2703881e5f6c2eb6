#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/fs.h"
#include "platforms/source_survey.h"
#include "wheels/member_tally.h"

namespace gpustack {

/// Is told of each file of a source tree, and sums up what they say of its build. source_signs.toml has the
/// signs. A file of more than 4 MB counts by its name alone.
class SourceTally {
 public:
  /// `path` starts at the project's own folder. `read` is called at most once.
  void add(const std::string& path, std::uint64_t size, const std::function<std::string()>& read);
  SourceSurvey survey() const;

 private:
  MemberTally members_;
  std::optional<std::string> pyproject_;
  /// All the build scripts, one after another.
  std::string scripts_;
  std::string described_option_;
  std::set<std::string> libraries_;
  bool compiles_at_run_time_ = false;
  bool has_placeholder_file_ = false;
};

SourceSurvey survey_folder(const fs::path& folder);

/// Changes with the signs, for the keys of cached surveys.
const std::string& source_signs_digest();

}  // namespace gpustack
