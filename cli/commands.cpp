#include "cli/command.h"

namespace gpustack {

Command lock_command();
Command why_command();
Command build_command();
Command remove_config_command();
Command cache_command();
Command inspect_command();
Command init_command();
Command sync_command();
Command check_command();
Command run_command();
Command show_command();
Command export_command();
Command bundle_command();
Command completions_command();

std::vector<Command> all_commands() {
  return {init_command(),    lock_command(),          sync_command(),   check_command(),      build_command(),
          show_command(),    why_command(),           export_command(), bundle_command(),     run_command(),
          inspect_command(), remove_config_command(), cache_command(),  completions_command()};
}

}  // namespace gpustack
