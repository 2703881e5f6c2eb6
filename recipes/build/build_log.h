#pragma once

#include <deque>
#include <fstream>
#include <string>
#include <vector>

#include "base/fs.h"
#include "base/reporter.h"
#include "recipes/format/recipe.h"

namespace gpustack {

/// Takes a build's output. All of it goes to a file, its progress to the user, and it remembers what would
/// explain a failure.
class BuildLog {
 public:
  /// Appends to the file.
  BuildLog(const fs::path& path, std::vector<KnownCure> cures, Reporter& reporter);

  void start_step(const std::string& status, const std::vector<std::string>& commands);
  void write(std::string_view output);
  void finish_step();

  /// Of the last step: its first complaints with the lines that follow them, and its last lines.
  std::vector<std::string> telling_lines() const;
  const std::vector<std::string>& advice() const { return advice_; }

 private:
  void take_line(std::string_view raw);

  std::ofstream file_;
  std::vector<KnownCure> cures_;
  Reporter& reporter_;

  std::string status_;
  std::string unfinished_;
  std::size_t line_count_ = 0;
  std::size_t last_complaint_ = 0;
  /// By line number.
  std::map<std::size_t, std::string> complaints_;
  std::deque<std::pair<std::size_t, std::string>> last_lines_;
  std::vector<std::string> advice_;
};

}  // namespace gpustack
