#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

#include "base/text.h"
#include "base/url.h"
#include "cli/command.h"
#include "system/files.h"

namespace gpustack {
namespace {

constexpr int red = 31;
constexpr int yellow = 33;
constexpr int cyan = 36;

std::string safe(std::string_view text) { return printable(hide_credentials(text)); }

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 20 ? size.ws_col : 80;
}

}  // namespace

Terminal::Terminal()
    : interactive_(isatty(STDERR_FILENO) != 0 && environment_variable("TERM") != "dumb"),
      colored_(!environment_variable("NO_COLOR") && (interactive_ || environment_variable("FORCE_COLOR"))) {}

Terminal::~Terminal() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    erase_status();
  }
  wake_.notify_all();
  if (animator_.joinable()) animator_.join();
}

void Terminal::print(std::string_view data) { write(stdout, safe(data)); }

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
  if (!interactive_ || verbosity_ == Verbosity::quiet) return;
  const std::lock_guard lock(mutex_);
  status_ = text;
  if (text.empty()) {
    erase_status();
  } else if (!animator_.joinable()) {
    animator_ = std::thread([this] { animate_status(); });
  }
}

void Terminal::detail(std::string_view text) {
  if (verbosity_ == Verbosity::verbose) step(text);
}

void Terminal::step(std::string_view text) {
  if (verbosity_ != Verbosity::quiet) write(stderr, safe(text) + "\n");
}

void Terminal::note(std::string_view text, const std::vector<std::string>& hints) {
  if (verbosity_ != Verbosity::quiet) write(stderr, labelled("note", cyan, text, hints));
}

void Terminal::warning(std::string_view text, const std::vector<std::string>& hints) {
  if (verbosity_ != Verbosity::quiet) write(stderr, labelled("warning", yellow, text, hints));
}

bool Terminal::confirm(std::string_view question) {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDERR_FILENO) == 0) return false;
  status("");
  write(stderr, safe(question) + " [y/N] ");
  std::array<char, 64> line{};
  if (std::fgets(line.data(), line.size(), stdin) == nullptr) return false;
  const std::string answer = lower(trim(line.data()));
  return answer == "y" || answer == "yes";
}

std::string Terminal::labelled(std::string_view label, int color, std::string_view text,
                               const std::vector<std::string>& hints) const {
  const std::string prefix =
      colored_ ? fmt::format("\033[1;{}m{}:\033[0m", color, label) : fmt::format("{}:", label);
  std::string message = fmt::format("{} {}\n", prefix, safe(text));
  for (const std::string& hint : hints) message += labelled("hint", cyan, hint, {});
  return message;
}

void Terminal::write(std::FILE* stream, std::string_view text) {
  const std::lock_guard lock(mutex_);
  erase_status();
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
  if (!written && stream == stdout && errno != EPIPE) throw Error("could not write to standard output");
}

void Terminal::erase_status() {
  if (status_drawn_) std::fputs("\r\033[K", stderr);
  status_drawn_ = false;
}

void Terminal::animate_status() {
  using namespace std::chrono_literals;
  constexpr std::string_view frames = "|/-\\";
  std::unique_lock lock(mutex_);
  // The first wait is longer, so that quick commands never flicker.
  for (std::size_t frame = 0; !wake_.wait_for(lock, frame == 0 ? 400ms : 100ms, [this] { return stopping_; });
       ++frame) {
    if (status_.empty()) continue;
    const std::string line = replace_all(safe(status_), "\n", " ").substr(0, terminal_width() - 3);
    std::fprintf(stderr, "\r\033[K%c %s", frames[frame % frames.size()], line.c_str());
    status_drawn_ = true;
  }
}

}  // namespace gpustack
