#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "base/json.h"
#include "cli/progress.h"

namespace gpustack {

/// All output. Data goes to stdout and the rest to stderr, with control codes and URL passwords taken out.
/// On a terminal, progress is one line that is redrawn. Elsewhere it is a new line after each long silence.
class Terminal final : public Reporter {
 public:
  enum class Verbosity { quiet, normal, verbose };

  Terminal();
  ~Terminal() override;

  /// Progress is shown from here on.
  void start_command(std::string_view name, Verbosity verbosity);
  Verbosity verbosity() const { return verbosity_; }

  void print(std::string_view data);
  /// Sentences and tables for a person to read, which on a terminal are wrapped.
  void print_report(std::string_view text);
  void print_json(const Json& data);
  void error(std::string_view text, const std::vector<std::string>& hints);
  /// Prints it as an error, and returns the exit status for "the answer is no".
  int refuse(const Refusal& refusal);

  void status(std::string_view text) override;
  void begin(const Activity& activity) override;
  void end(const Activity& activity) override;
  void count_received(std::uint64_t bytes) override;
  void hand_output_to(Writer writer) override;
  void detail(std::string_view text) override;
  void step(std::string_view text) override;
  void note(std::string_view text, const std::vector<std::string>& hints) override;
  void warning(std::string_view text, const std::vector<std::string>& hints) override;
  bool confirm(std::string_view question) override;

 private:
  std::string labelled(std::string_view label, int color, std::string_view text,
                       const std::vector<std::string>& hints) const;
  void write(std::FILE* stream, std::string_view text);
  void erase_progress();
  void show_progress();

  Verbosity verbosity_ = Verbosity::normal;
  bool interactive_;
  bool colored_;
  /// Zero for any length.
  std::chrono::milliseconds longest_silence_{};

  std::mutex mutex_;
  std::condition_variable wake_;
  std::thread progress_thread_;
  ProgressLine progress_;
  ProgressLine::Clock::time_point last_message_;
  Writer writer_ = Writer::gpustack;
  bool is_asking_ = false;
  bool progress_drawn_ = false;
  bool stopping_ = false;
};

}  // namespace gpustack
