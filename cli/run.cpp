#include "base/quoting.h"
#include "cli/command.h"
#include "runtime/environment/run_settings.h"
#include "workflows/environment_choice.h"

namespace gpustack {
namespace {

int run_in_environment(const Arguments& arguments, Terminal& terminal) {
  const bool prints = arguments.flag("--print-env");
  if (arguments.command_line.empty() && !prints) {
    throw Error("there is no command to run", {"as in `gpustack run python train.py`"});
  }
  const PythonEnvironment environment =
      choose_environment(arguments.directory(), arguments.value("--python"));
  Process process{.arguments = arguments.command_line};
  activate(environment, process);
  add_stack_settings(environment, process);
  for (const auto& [name, value] : process.variables) {
    const std::string line = fmt::format("export {}={}", name, shell_words({value.value_or("")}));
    prints ? terminal.print(line + "\n") : terminal.detail(line);
  }
  if (prints) return exit_success;
  if (process.arguments.front().ends_with(".py"))
    process.arguments.insert(process.arguments.begin(), environment.python);
  replace_process(process);
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Run a command in the environment, with the settings that its GPU stack needs",
          .example = "gpustack run python train.py",
          .options = {{"--python,-p", "An interpreter or an environment's folder, instead of the project's",
                       Option::Takes::value},
                      {"--print-env", "Print those settings for a shell, and run nothing"}},
          .run = run_in_environment,
          .takes_command_line = true};
}

}  // namespace gpustack
