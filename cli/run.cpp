#include "base/quoting.h"
#include "cli/values.h"
#include "runtime/environment/run_settings.h"
#include "workflows/base/find_base.h"
#include "workflows/environment_choice.h"
#include "workflows/jupyter_kernel.h"

namespace gpustack {
namespace {

struct RunFlags : CommonFlags {
  Option::Value python;
  bool print_env = false;
  Option::Value install_kernel;
};

int install_kernel(const RunFlags& flags, const std::string& name, Terminal& terminal) {
  if (flags.print_env || !flags.command_line.empty())
    throw Error("--install-kernel goes with neither a command nor --print-env");
  const fs::path folder =
      install_jupyter_kernel(name, choose_environment(flags.directory(), flags.python), flags.directory());
  terminal.step(fmt::format("Installed the Jupyter kernel `{}` in {}", name, folder.string()));
  return exit_success;
}

int run_in_environment(const RunFlags& flags, Terminal& terminal) {
  if (flags.install_kernel) return install_kernel(flags, *flags.install_kernel, terminal);
  if (flags.command_line.empty() && !flags.print_env) {
    throw Error("there is no command to run", {"as in `gpustack run python train.py`"});
  }
  const PythonEnvironment environment = choose_environment(flags.directory(), flags.python);
  warn_of_lost_base(flags.directory(), environment, terminal);
  Process process{.arguments = flags.command_line};
  activate(environment, process);
  add_stack_settings(environment, process);
  for (const auto& [name, value] : process.variables) {
    const std::string line = fmt::format("export {}={}", name, shell_words({value.value_or("")}));
    flags.print_env ? terminal.print(line + "\n") : terminal.detail(line);
  }
  if (flags.print_env) return exit_success;
  if (process.arguments.front().ends_with(".py"))
    process.arguments.insert(process.arguments.begin(), environment.python);
  terminal.hand_output_to(Reporter::Writer::users_program);
  replace_process(process);
}

}  // namespace

Command run_command() {
  const auto flags = std::make_shared<RunFlags>();
  return {.name = "run",
          .summary = "Run a command in the environment, with the settings that its GPU stack needs",
          .example = "gpustack run python train.py",
          .options = {{"--python,-p", "An interpreter or an environment's folder, instead of the project's",
                       &flags->python, takes::python()},
                      {"--print-env", "Print those settings for a shell, and run nothing", &flags->print_env},
                      {"--install-kernel",
                       "Give Jupyter a kernel of this name that has those settings",
                       &flags->install_kernel,
                       {"NAME"}}},
          .action = {flags, run_in_environment},
          .command_line = Command::CommandLine::after_options};
}

}  // namespace gpustack
