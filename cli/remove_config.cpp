#include "cli/command.h"
#include "uv/files.h"

namespace gpustack {
namespace {

int run_remove_config(const CommonFlags& flags, Terminal& terminal) {
  if (remove_uv_files(flags.directory(), terminal)) {
    terminal.step("Took gpustack's entries out of pyproject.toml");
    terminal.note(
        "gpu-stack.toml and gpu-stack.lock are left, and `gpustack lock` would write the entries again",
        {"`uv sync` now brings uv.lock and the environment back to ordinary packages"});
  } else {
    terminal.step("pyproject.toml has no entries of gpustack's");
  }
  return exit_success;
}

}  // namespace

Command remove_config_command() {
  const auto flags = std::make_shared<CommonFlags>();
  return {.name = "remove-config",
          .summary = "Take gpustack's entries out of pyproject.toml, and its markers out of yours",
          .example = "gpustack remove-config",
          .action = {flags, run_remove_config}};
}

}  // namespace gpustack
