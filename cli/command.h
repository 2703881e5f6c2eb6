#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cli/terminal.h"
#include "project/settings/uv_settings.h"

namespace gpustack {

constexpr int exit_success = 0;
constexpr int exit_refused = 1;
constexpr int exit_error = 2;

/// What an option's value is, for --help and for completion. cli/values.h has the usual ones.
struct ValueKind {
  std::string name = "VALUE";
  /// "files" or "folders", where it is one of those.
  std::string listed_by_shell;
  /// The known values, for a command that starts in this folder.
  std::function<std::vector<std::string>(const fs::path&)> words;
};

/// A flag or a positional argument, bound to the field that receives it. The field's type says what it takes.
struct Option {
  using Value = std::optional<std::string>;
  using Values = std::vector<std::string>;

  /// "--json", "--upgrade-package,-P", or a bare word for a positional argument.
  std::string names;
  std::string help;
  std::variant<bool*, Value*, Values*> field;
  ValueKind kind;
  bool required = false;

  bool takes_value() const { return !std::holds_alternative<bool*>(field); }
};

/// Null unless `flag` is one of the options, and takes a value.
const Option* find_option_with_value(const std::vector<Option>& options, std::string_view flag);

/// What every command takes. Each command's own flags extend this.
struct CommonFlags {
  Option::Value project;
  NetworkFlags network;
  bool quiet = false;
  bool verbose = false;
  /// The user's own command line, for a Command that takes one.
  std::vector<std::string> command_line;

  std::vector<Option> options();
  /// Where the search for the project starts: --project, else UV_PROJECT, else the current folder.
  fs::path directory() const;
};

/// A command's flags, and the function that runs with them once they are parsed.
class Action {
 public:
  template <class Flags>
  Action(std::shared_ptr<Flags> flags, int (*function)(const Flags&, Terminal&))
      : flags_(flags), run_([flags, function](Terminal& terminal) { return function(*flags, terminal); }) {}

  CommonFlags& flags() const { return *flags_; }
  /// Returns the exit status.
  int run(Terminal& terminal) const { return run_(terminal); }

 private:
  std::shared_ptr<CommonFlags> flags_;
  std::function<int(Terminal&)> run_;
};

struct Command {
  /// Where the user's own command line starts, if the command takes one.
  enum class CommandLine { none, after_dashes, after_options };

  std::string name;
  std::string summary;
  std::string example;
  std::vector<Option> options;
  Action action;
  CommandLine command_line = CommandLine::none;
};

/// In the order that --help lists them.
std::vector<Command> all_commands();

/// A --python that is a path becomes absolute, as uv runs in the project's root and not where it was typed.
Option::Value interpreter_for_uv(const Option::Value& python);

}  // namespace gpustack
