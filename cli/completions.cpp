// The scripts in shells/ know nothing of gpustack. At each Tab they hand over the words so far, and the
// answer comes from the same Commands that parse a command line.

#include "base/embedded.h"
#include "base/text.h"
#include "cli/values.h"

namespace gpustack {
namespace {

struct CompletionsFlags : CommonFlags {
  Option::Value shell;
};

struct Completion {
  /// As ValueKind::listed_by_shell, or "programs".
  std::string listed_by_shell;
  /// Each with its description, if it has one.
  std::map<std::string, std::string> words;
};

Option::Values known_shells() { return {"bash", "zsh", "fish"}; }

Completion complete_flag(const std::vector<Option>& options) {
  Completion completion{.words = {{"--help", "Print the help"}}};
  for (const Option& option : options) {
    for (const std::string_view name : split(option.names, ',')) {
      if (name.starts_with('-')) completion.words.emplace(name, option.help);
    }
  }
  return completion;
}

Completion complete_value(const Option& option, const CommonFlags& flags) {
  Completion completion{option.kind.listed_by_shell};
  if (!option.kind.words) return completion;
  for (const std::string& word : option.kind.words(flags.directory())) completion.words.emplace(word, "");
  return completion;
}

Completion complete_command(const std::vector<Command>& commands) {
  Completion completion;
  for (const Command& command : commands) completion.words.emplace(command.name, command.summary);
  return completion;
}

Completion complete(const Option::Values& before, const std::string& current) {
  const std::vector<Command> commands = all_commands();
  const Command* command = nullptr;
  CommonFlags flags;
  std::vector<Option> options = flags.options();
  bool has_argument = false;
  for (std::size_t at = 0; at < before.size(); ++at) {
    const std::string& word = before[at];
    const Command::CommandLine own = command != nullptr ? command->command_line : Command::CommandLine::none;
    if (word == "--" && own != Command::CommandLine::none)
      return {at + 1 == before.size() ? "programs" : "files"};
    if (word.starts_with('-')) {
      const std::size_t equals = word.find('=');
      const Option* option = find_option_with_value(options, word.substr(0, equals));
      if (option == nullptr) continue;
      if (equals == std::string::npos && ++at == before.size()) return complete_value(*option, flags);
      if (option->names == "--project")
        flags.project = equals == std::string::npos ? before[at] : word.substr(equals + 1);
    } else if (own == Command::CommandLine::after_options) {
      return {"files"};
    } else if (command != nullptr) {
      has_argument = true;
    } else if (word != "help") {
      command = find_by(commands, &Command::name, word);
      if (command == nullptr) return {};
      append(options, command->options);
    }
  }
  if (current.starts_with('-')) {
    Completion completion = complete_flag(options);
    if (command == nullptr) completion.words.emplace("--version", "Print the version");
    return completion;
  }
  if (command == nullptr) return complete_command(commands);
  if (command->command_line == Command::CommandLine::after_options) return {"programs"};
  for (const Option& option : options) {
    if (!option.names.starts_with('-') &&
        (!has_argument || std::holds_alternative<Option::Values*>(option.field)))
      return complete_value(option, flags);
  }
  return current.empty() ? complete_flag(options) : Completion();
}

/// A line that says what the shell should offer, and for "words" one more for each.
std::string answer_to_shell(Option::Values words) {
  const std::string current = words.back();
  words.pop_back();
  const Completion completion = complete(words, current);
  std::string answer = (completion.listed_by_shell.empty() ? "words" : completion.listed_by_shell) + "\n";
  for (const auto& [word, description] : completion.words) {
    if (word.starts_with(current)) answer += word + (description.empty() ? "" : "\t" + description) + "\n";
  }
  return answer;
}

int run_completions(const CompletionsFlags& flags, Terminal& terminal) {
  if (!flags.command_line.empty()) {
    terminal.print(answer_to_shell(flags.command_line));
  } else if (flags.shell && contains(known_shells(), *flags.shell)) {
    terminal.print(embedded_content(cli_files(), "shells/gpustack." + *flags.shell));
  } else {
    throw Error(flags.shell ? fmt::format("unknown shell `{}`", *flags.shell)
                            : "`gpustack completions` needs a shell",
                {"the shells are " + list_in_words(known_shells())});
  }
  return exit_success;
}

}  // namespace

Command completions_command() {
  const auto flags = std::make_shared<CompletionsFlags>();
  return {.name = "completions",
          .summary = "Print the script that makes Tab complete gpustack in a shell",
          .example = "gpustack completions fish > ~/.config/fish/completions/gpustack.fish",
          .options = {{"shell", list_in_words(known_shells(), "or"), &flags->shell,
                       takes::one_of("SHELL", known_shells())}},
          .action = {flags, run_completions},
          .command_line = Command::CommandLine::after_dashes};
}

}  // namespace gpustack
