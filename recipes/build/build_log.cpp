#include "recipes/build/build_log.h"

#include <utility>

#include "base/text.h"
#include "base/url.h"

namespace gpustack {
namespace {

constexpr std::size_t most_complaint_lines = 14;
constexpr std::size_t lines_after_complaint = 2;
constexpr std::size_t kept_last_lines = 6;
constexpr std::size_t widest_shown_line = 240;

bool is_complaint(std::string_view line) {
  const std::string text = lower(line);
  for (const char* sign : {"error:", "error :", "cmake error", "fatal:", "fatal error", "nvcc fatal",
                           "ptxas fatal", "undefined reference", "cannot find -l", "killed"}) {
    if (text.find(sign) != std::string::npos) return true;
  }
  return false;
}

/// The "[12/345]" of ninja or the "[ 45%]" of make that a line starts with, or empty.
std::string_view progress_of(std::string_view line) {
  line = trim(line);
  const std::size_t end = line.find_first_not_of("0123456789/% ", 1);
  if (!line.starts_with('[') || end == line.npos || line[end] != ']') return {};
  const std::string_view mark = line.substr(0, end + 1);
  return mark.find_first_of("/%") != mark.npos ? mark : "";
}

}  // namespace

BuildLog::BuildLog(const fs::path& path, std::vector<KnownCure> cures, Reporter& reporter)
    : file_(path, std::ios::app), cures_(std::move(cures)), reporter_(reporter) {
  if (!file_) throw Error(fmt::format("cannot write the log {}", path.string()));
}

void BuildLog::start_step(const std::string& status, const std::vector<std::string>& commands) {
  status_ = status;
  last_complaint_ = 0;
  complaints_.clear();
  last_lines_.clear();
  advice_.clear();
  reporter_.status(status);
  file_ << "\n==> " << status << '\n' << join(commands, "\n") << '\n' << std::flush;
  reporter_.detail(join(commands, "\n"));
}

void BuildLog::write(std::string_view output) {
  for (const char character : output) {
    if (character == '\n' || character == '\r') {
      take_line(std::exchange(unfinished_, {}));
    } else {
      unfinished_ += character;
    }
  }
  file_.flush();
}

void BuildLog::finish_step() { write("\n"); }

void BuildLog::take_line(std::string_view raw) {
  if (trim(raw).empty()) return;
  std::string line = hide_credentials(raw);
  file_ << line << '\n';
  reporter_.detail(line);
  if (const std::string_view progress = progress_of(line); !progress.empty()) {
    reporter_.status(fmt::format("{} {}", status_, progress));
  }
  for (const KnownCure& cure : cures_) {
    if (line.find(cure.sign) != line.npos) append_once(advice_, cure.advice);
  }

  ++line_count_;
  if (is_complaint(line)) last_complaint_ = line_count_;
  line = cut_short(line, widest_shown_line);
  const bool tells = last_complaint_ != 0 && line_count_ <= last_complaint_ + lines_after_complaint;
  if (tells && complaints_.size() < most_complaint_lines) complaints_[line_count_] = line;
  last_lines_.emplace_back(line_count_, line);
  if (last_lines_.size() > kept_last_lines) last_lines_.pop_front();
}

std::vector<std::string> BuildLog::telling_lines() const {
  std::map<std::size_t, std::string> numbered = complaints_;
  numbered.insert(last_lines_.begin(), last_lines_.end());
  std::vector<std::string> lines;
  for (const auto& [number, line] : numbered) {
    if (!lines.empty() && !numbered.contains(number - 1)) lines.emplace_back("...");
    lines.push_back(line);
  }
  return lines;
}

}  // namespace gpustack
