#pragma once

#include <atomic>

#include "base/reporter.h"

namespace gpustack {

/// One piece of the work that the status names, such as a download. The user sees the newest that lives, and
/// when it ends the status is still there.
class Activity {
 public:
  /// `text` starts with a verb. Activities with the same `noun` are numbered: "wheel 7".
  Activity(Reporter& reporter, std::string text, std::string noun = {})
      : reporter_(reporter), text_(std::move(text)), noun_(std::move(noun)) {
    reporter_.begin(*this);
  }
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity() { reporter_.end(*this); }

  const std::string& text() const { return text_; }
  const std::string& noun() const { return noun_; }

  /// In bytes, and zero while unknown. Another thread reads them.
  std::atomic<std::uint64_t> done = 0;
  std::atomic<std::uint64_t> size = 0;

 private:
  Reporter& reporter_;
  std::string text_;
  std::string noun_;
};

}  // namespace gpustack
