#include "cli/terminal.h"

#include <unistd.h>

#include <array>
#include <csignal>

#include "base/text.h"
#include "base/url.h"
#include "cli/command.h"
#include "cli/wrapping.h"
#include "system/files.h"

namespace gpustack {
namespace {

constexpr int red = 31;
constexpr int yellow = 33;
constexpr int cyan = 36;

std::string safe(std::string_view text) { return printable(hide_credentials(text)); }

/// A job in the background would draw over the shell's prompt.
bool is_in_foreground() {
  const pid_t group = ::tcgetpgrp(STDERR_FILENO);
  return group <= 0 || group == ::getpgrp();
}

std::chrono::milliseconds read_longest_silence() {
  const auto text = environment_variable("GPU_STACK_PROGRESS_SECONDS");
  // Under ten, even on a busy machine.
  const auto seconds = text ? parse_number(*text) : 9;
  if (!seconds || *seconds > 1'000'000)
    throw Error(fmt::format("GPU_STACK_PROGRESS_SECONDS takes a whole number of seconds, not `{}`",
                            text.value_or("")));
  return std::chrono::seconds(*seconds);
}

}  // namespace

Terminal::Terminal()
    : interactive_(isatty(STDERR_FILENO) != 0 && environment_variable("TERM") != "dumb"),
      colored_(!environment_variable("NO_COLOR") && (interactive_ || environment_variable("FORCE_COLOR"))) {}

Terminal::~Terminal() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    erase_progress();
  }
  wake_.notify_all();
  if (progress_thread_.joinable()) progress_thread_.join();
}

void Terminal::start_command(std::string_view name, Verbosity verbosity) {
  verbosity_ = verbosity;
  if (verbosity == Verbosity::quiet) return;
  longest_silence_ = read_longest_silence();
  last_message_ = ProgressLine::Clock::now();
  progress_.set_fallback(fmt::format("Running gpustack {}", name));
  // The thread must take no signal: those of a job are blocked elsewhere, to be passed on to it.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &before);
  try {
    progress_thread_ = std::thread([this] { show_progress(); });
  } catch (const std::system_error&) {
    // A login node may limit threads, and the work needs no progress.
    interactive_ = false;
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Terminal::print(std::string_view data) { write(stdout, safe(data)); }

void Terminal::print_report(std::string_view text) {
  write(stdout, wrap_report(safe(text), terminal_width(STDOUT_FILENO)));
}

void Terminal::print_json(const Json& data) { print(json_line(data) + "\n"); }

void Terminal::error(std::string_view text, const std::vector<std::string>& hints) {
  status("");
  write(stderr, labelled("error", red, text, hints));
}

int Terminal::refuse(const Refusal& refusal) {
  error(refusal.message, refusal.hints);
  return exit_refused;
}

void Terminal::status(std::string_view text) {
  const std::lock_guard lock(mutex_);
  progress_.set_status(text);
}

void Terminal::begin(const Activity& activity) {
  const std::lock_guard lock(mutex_);
  progress_.begin(activity);
}

void Terminal::end(const Activity& activity) {
  const std::lock_guard lock(mutex_);
  progress_.end(activity);
}

void Terminal::count_received(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  progress_.count_received(bytes);
}

void Terminal::hand_output_to(Writer writer) {
  const std::lock_guard lock(mutex_);
  erase_progress();
  if (writer_ == Writer::users_program) {
    // It may have left its last line open, which must not be drawn over.
    interactive_ = false;
    last_message_ = ProgressLine::Clock::now();
  }
  writer_ = writer;
}

void Terminal::detail(std::string_view text) {
  // Not wrapped, as these are commands and other programs' output.
  if (verbosity_ == Verbosity::verbose) write(stderr, safe(text) + "\n");
}

void Terminal::step(std::string_view text) {
  if (verbosity_ != Verbosity::quiet)
    write(stderr, wrap_message(safe(text), 2, terminal_width(STDERR_FILENO)) + "\n");
}

void Terminal::note(std::string_view text, const std::vector<std::string>& hints) {
  if (verbosity_ != Verbosity::quiet) write(stderr, labelled("note", cyan, text, hints));
}

void Terminal::warning(std::string_view text, const std::vector<std::string>& hints) {
  if (verbosity_ != Verbosity::quiet) write(stderr, labelled("warning", yellow, text, hints));
}

bool Terminal::confirm(std::string_view question) {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDERR_FILENO) == 0) return false;
  const auto set_asking = [this](bool is_asking) {
    const std::lock_guard lock(mutex_);
    is_asking_ = is_asking;
  };
  set_asking(true);
  write(stderr, wrap_message(safe(question) + " [y/N]", 2, terminal_width(STDERR_FILENO)) + " ");
  std::array<char, 64> line{};
  const bool is_answered = std::fgets(line.data(), line.size(), stdin) != nullptr;
  set_asking(false);
  if (!is_answered) return false;
  const std::string answer = lower(trim(line.data()));
  return answer == "y" || answer == "yes";
}

std::string Terminal::labelled(std::string_view label, int color, std::string_view text,
                               const std::vector<std::string>& hints) const {
  std::string message = wrap_message(fmt::format("{}: {}\n", label, safe(text)), label.size() + 2,
                                     terminal_width(STDERR_FILENO));
  if (colored_) message.replace(0, label.size() + 1, fmt::format("\033[1;{}m{}:\033[0m", color, label));
  for (const std::string& hint : hints) message += labelled("hint", cyan, hint, {});
  return message;
}

void Terminal::write(std::FILE* stream, std::string_view text) {
  const std::lock_guard lock(mutex_);
  erase_progress();
  if (stream == stderr) last_message_ = ProgressLine::Clock::now();
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
  if (!written && stream == stdout && errno != EPIPE) throw Error("could not write to standard output");
}

void Terminal::erase_progress() {
  // After the space, because tmux saves the whole screen when it is erased from the top left corner.
  if (progress_drawn_) std::fputs("\r \033[J\r\033[K", stderr);
  progress_drawn_ = false;
}

void Terminal::show_progress() {
  using namespace std::chrono_literals;
  constexpr std::string_view frames = "|/-\\";
  std::unique_lock lock(mutex_);
  // The first wait is longer, so that quick commands never flicker.
  for (std::size_t frame = 0; !wake_.wait_for(lock, frame == 0 ? 400ms : 100ms, [this] { return stopping_; });
       ++frame) {
    if (is_asking_ || writer_ == Writer::users_program) continue;
    if (!interactive_) {
      const auto now = ProgressLine::Clock::now();
      if (longest_silence_ == 0ms || now - last_message_ < longest_silence_) continue;
      std::fputs((progress_.text() + "\n").c_str(), stderr);
      last_message_ = now;
    } else if (writer_ == Writer::gpustack && is_in_foreground()) {
      const std::string line = progress_.text(std::max<std::size_t>(terminal_width(STDERR_FILENO), 4) - 3);
      // The cursor rests at the start, so if a resize folds the line, all of it is still after the cursor.
      // Folding is off meanwhile, as we may learn of a new width late.
      std::fputs(fmt::format("\r\033[?7l{} {}\033[J\033[?7h\r", frames[frame % frames.size()], line).c_str(),
                 stderr);
      progress_drawn_ = true;
    }
  }
}

}  // namespace gpustack
