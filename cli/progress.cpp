#include "cli/progress.h"

#include <fmt/core.h>

#include "base/dates.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/wrapping.h"

namespace gpustack {

void ProgressLine::set_status(std::string_view text) {
  status_ = text;
  ended_shows_until_ = {};
  received_before_status_ = received_;
}

void ProgressLine::begin(const Activity& activity) {
  running_.push_back({&activity, ++counts_[activity.noun()]});
}

void ProgressLine::end(const Activity& activity) {
  if (running_.size() == 1) {
    ended_ = describe(&running_.back());
    ended_shows_until_ = Clock::now() + std::chrono::milliseconds(500);
  }
  std::erase_if(running_, [&](const Running& running) { return running.activity == &activity; });
}

ProgressLine::Description ProgressLine::describe(const Running* running) const {
  Description description{status_.empty() ? fallback_ : status_};
  if (running != nullptr) {
    const Activity& activity = *running->activity;
    const std::string& text = activity.text();
    description.words = status_.empty() ? text : status_ + ": " + lower(text.substr(0, 1)) + text.substr(1);
    if (!activity.noun().empty())
      description.figures.push_back(fmt::format("{} {}", activity.noun(), running->number));
    const std::uint64_t size = activity.size;
    const std::uint64_t done = activity.done;
    if (size != 0 || done != 0) {
      // Parts of a wheel may be read twice.
      description.figures.push_back(size == 0
                                        ? size_in_words(done)
                                        : size_in_words(std::min(done, size)) + " of " + size_in_words(size));
      return description;
    }
  }
  // Only where it tells of the work at hand, and not beside what uv fetches.
  if (description.figures.empty() && received_ != received_before_status_)
    description.figures.push_back(size_in_words(received_) + " fetched");
  return description;
}

std::string ProgressLine::text(std::size_t width) const {
  const Clock::time_point now = Clock::now();
  Description description = !running_.empty()          ? describe(&running_.back())
                            : now < ended_shows_until_ ? ended_
                                                       : describe(nullptr);
  description.figures.push_back(duration_in_words(now - start_));
  std::string words = printable(hide_credentials(description.words));
  std::ranges::replace_if(
      words, [](char letter) { return letter == '\n' || letter == '\t'; }, ' ');
  const std::string figures = " (" + join(description.figures, ", ") + ")";
  return shortened(shortened(words, width - std::min(width, figures.size())) + figures, width);
}

}  // namespace gpustack
