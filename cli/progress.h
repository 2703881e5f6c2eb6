#pragma once

#include <chrono>
#include <map>

#include "base/activity.h"

namespace gpustack {

/// What is going on, as one line: "Solving for gb10: reading x.whl (wheel 7, 12 MB of 454 MB, 1m 05s)".
class ProgressLine {
 public:
  using Clock = std::chrono::steady_clock;

  /// Said when nothing more is known.
  void set_fallback(std::string text) { fallback_ = std::move(text); }
  void set_status(std::string_view text);
  void begin(const Activity& activity);
  void end(const Activity& activity);
  void count_received(std::uint64_t bytes) { received_ += bytes; }

  /// Where `width` is too little, the words give way to the figures.
  std::string text(std::size_t width = std::string::npos) const;

 private:
  struct Running {
    const Activity* activity;
    std::size_t number;
  };
  struct Description {
    std::string words;
    std::vector<std::string> figures;
  };

  Description describe(const Running* running) const;

  Clock::time_point start_ = Clock::now();
  std::string fallback_;
  std::string status_;
  std::vector<Running> running_;
  std::map<std::string, std::size_t> counts_;
  std::uint64_t received_ = 0;
  std::uint64_t received_before_status_ = 0;
  /// The last activity stays for a moment, or the line would flicker between short ones.
  Description ended_;
  Clock::time_point ended_shows_until_;
};

}  // namespace gpustack
