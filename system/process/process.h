#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/fs.h"

namespace gpustack {

/// Changes to our own environment. No value removes the variable.
using VariableChanges = std::map<std::string, std::optional<std::string>>;

/// Puts `first` at the front of a search path such as PATH, after any earlier change to it.
void prepend_search_path(VariableChanges& changes, const std::string& name, const std::string& first);

/// A child to run. No shell is involved, and no child outlives gpustack, on Ctrl-C either.
struct Process {
  std::vector<std::string> arguments;
  fs::path directory;
  VariableChanges variables;
  std::string input;
  /// A flag such as "--config-file=", and the content of the file that it names. The flag goes first, and the
  /// file is in memory, as it may hold logins.
  std::optional<std::pair<std::string, std::string>> file_flag;
  /// The child uses our stdin, stdout and stderr, and nothing is captured.
  bool shares_terminal = false;
  /// The signals that end a job or warn it, such as SIGTERM and SIGUSR1, go to the child instead of ending
  /// us. Any other thread must have them blocked.
  bool passes_signals = false;
  /// Past this, the child and all that it started are killed.
  std::optional<std::chrono::milliseconds> time_limit;
  /// They are also killed when another thread asks for a stop.
  std::stop_token stop;
  /// Receives stdout and stderr as they come, which are then not captured.
  std::function<void(std::string_view)> on_output;
};

struct ProcessResult {
  /// As a shell gives it: 128 plus the number of the signal that killed the child.
  int status = 0;
  int signal = 0;
  bool timed_out = false;
  /// Of the child and all that it started.
  std::chrono::microseconds cpu_time{};
  std::string output;
  std::string errors;

  /// What the child wrote to stderr, and the signal that killed it, if one did.
  std::string complaint() const;
};

/// An Error when the program cannot be started. Several threads may call it at once.
ProcessResult run_process(const Process& process);
/// The same, but any status other than zero is an Error: `failure`, then what the child wrote to stderr.
ProcessResult run_or_throw(const Process& process, std::string_view failure);

/// Becomes the program, as exec does.
[[noreturn]] void replace_process(const Process& process);

/// Searches PATH.
std::optional<fs::path> find_program(const std::string& name);

}  // namespace gpustack
