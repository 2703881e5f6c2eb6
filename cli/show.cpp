#include "workflows/show.h"
#include "cli/values.h"

namespace gpustack {
namespace {

struct ShowFlags : CommonFlags {
  Option::Value target;
  bool json = false;
};

int run_show(const ShowFlags& flags, Terminal& terminal) {
  const Lock lock = lock_to_show(flags.directory(), flags.target);
  if (flags.json) {
    terminal.print_json(lock_json(lock));
  } else {
    terminal.print_report(lock_tables(lock));
  }
  return exit_success;
}

}  // namespace

Command show_command() {
  const auto flags = std::make_shared<ShowFlags>();
  return {.name = "show",
          .summary = "Print the lock as a table of packages and targets",
          .example = "gpustack show --json",
          .options = {{"--target", "Show this target alone", &flags->target, takes::target()},
                      {"--json", "Print JSON", &flags->json}},
          .action = {flags, run_show}};
}

}  // namespace gpustack
