// The one file that includes CLI11, and the one place where an Error is caught for good.
#include <CLI/CLI.hpp>

#include "base/text.h"
#include "cli/command.h"
#include "system/files.h"

namespace gpustack {
namespace {

void declare(CLI::App& app, const Option& option) {
  if (!option.takes_value()) {
    app.add_flag(option.names)->description(option.help);
    return;
  }
  CLI::Option* declared = app.add_option(option.names)->description(option.help)->required(option.required);
  declared->type_name(option.names.starts_with('-') ? option.kind.name : "");
  if (std::holds_alternative<Option::Values*>(option.field)) {
    declared->take_all();
    if (!option.names.starts_with('-')) declared->expected(1, -1)->allow_extra_args();
  }
}

void fill_field(const CLI::App& app, const Option& option) {
  const CLI::Option* parsed = app.get_option(option.names.substr(0, option.names.find(',')));
  if (parsed->count() == 0) return;
  if (auto* const* flag = std::get_if<bool*>(&option.field)) **flag = true;
  if (auto* const* value = std::get_if<Option::Value*>(&option.field)) **value = parsed->results().back();
  if (auto* const* values = std::get_if<Option::Values*>(&option.field)) **values = parsed->results();
}

/// Where the user's own command line starts, so that its flags are never taken for ours.
std::size_t command_line_start(const std::vector<std::string>& words, const std::vector<Option>& options) {
  std::size_t at = 0;
  while (at < words.size() && words[at].starts_with('-') && words[at] != "--") {
    at += find_option_with_value(options, words[at]) != nullptr ? 2 : 1;
  }
  return std::min(at, words.size());
}

void enter_uvs_working_folder() {
  for (const char* variable : {"UV_WORKING_DIR", "UV_WORKING_DIRECTORY"}) {
    const std::optional<std::string> folder = environment_variable(variable);
    if (!folder) continue;
    if (!fs::is_directory(*folder))
      throw Error(fmt::format("{} is {}, which is not a folder", variable, *folder));
    return fs::current_path(*folder);
  }
}

int run_command(const Command& command, std::vector<std::string> words, Terminal& terminal) {
  CommonFlags& flags = command.action.flags();
  std::vector<Option> options = command.options;
  append(options, flags.options());
  if (command.command_line != Command::CommandLine::none) {
    const auto start = command.command_line == Command::CommandLine::after_dashes
                           ? std::find(words.begin(), words.end(), "--")
                           : words.begin() + static_cast<std::ptrdiff_t>(command_line_start(words, options));
    flags.command_line.assign(start != words.end() && *start == "--" ? start + 1 : start, words.end());
    words.erase(start, words.end());
  }

  CLI::App app(command.summary, "gpustack " + command.name);
  app.footer("Example:\n  " + command.example);
  for (const Option& option : options) declare(app, option);
  try {
    std::reverse(words.begin(), words.end());
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    terminal.print_report(app.help());
    return exit_success;
  } catch (const CLI::ParseError& fault) {
    throw Error(fault.what(), {fmt::format("see `gpustack {} --help`", command.name)});
  }
  for (const Option& option : options) fill_field(app, option);
  terminal.start_command(command.name, flags.quiet     ? Terminal::Verbosity::quiet
                                       : flags.verbose ? Terminal::Verbosity::verbose
                                                       : Terminal::Verbosity::normal);
  enter_uvs_working_folder();
  return command.action.run(terminal);
}

std::string overview(const std::vector<Command>& commands) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(commands.size());
  for (const Command& command : commands) rows.push_back({"", command.name, command.summary});
  return "Makes uv install a Python GPU stack that really uses the GPU.\n\n"
         "Usage: gpustack COMMAND [OPTIONS]\n\nCommands:\n" +
         aligned_table(rows) + "\nSee `gpustack COMMAND --help` for its options and an example.\n";
}

int dispatch(std::vector<std::string> words, Terminal& terminal) {
  const std::vector<Command> commands = all_commands();
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  // As with uv, the options that every command takes may come before the command.
  const std::size_t at = command_line_start(words, CommonFlags().options());
  if (at == words.size()) {
    if (contains(words, "--version") || contains(words, "-V")) {
      terminal.print("gpustack " GPU_STACK_VERSION "\n");
      return exit_success;
    }
    terminal.print_report(overview(commands));
    return contains(words, "--help") || contains(words, "-h") ? exit_success : exit_error;
  }
  const std::string name = words[at];
  words.erase(words.begin() + static_cast<std::ptrdiff_t>(at));
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == name) return run_command(command, std::move(words), terminal);
    names.push_back(command.name);
  }
  throw Error(fmt::format("unknown command `{}`", name),
              {did_you_mean(name, names, "see `gpustack --help`")});
}

}  // namespace
}  // namespace gpustack

int main(int count, char** words) {
  gpustack::Terminal terminal;
  try {
    return gpustack::dispatch({words + 1, words + count}, terminal);
  } catch (const gpustack::Error& error) {
    terminal.error(error.what(), error.hints());
  } catch (const std::exception& error) {
    terminal.error(error.what(), {});
  }
  return gpustack::exit_error;
}
