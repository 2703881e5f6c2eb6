#include "system/cache.h"

#include "base/text.h"
#include "cli/command.h"
#include "system/cache_cleaning.h"

namespace gpustack {
namespace {

int run_cache(const Arguments& arguments, Terminal& terminal) {
  const std::string action = arguments.value("action").value_or("");
  const std::string folder = cache_folder().string();
  if (action == "dir") {
    arguments.flag("--json") ? terminal.print_json(Json::object({{"directory", folder}}))
                             : terminal.print(folder + "\n");
    return exit_success;
  }
  if (action != "prune" && action != "clean") {
    throw Error(action.empty() ? "`gpustack cache` needs an action"
                               : fmt::format("unknown cache action `{}`", action),
                {"the actions are dir, prune and clean"});
  }
  const CacheCleaning cleaning = clean_cache(action == "prune" ? BuiltWheels::kept : BuiltWheels::removed);
  if (!cleaning.busy.empty())
    terminal.note(fmt::format("Left {}: still building", list_in_words(cleaning.busy)), {});
  terminal.step(fmt::format("Removed {} ({}) from {}", count_of(cleaning.files, "file"),
                            size_in_words(cleaning.bytes), folder));
  if (arguments.flag("--json")) {
    terminal.print_json(Json::object({{"directory", folder},
                                      {"files", cleaning.files},
                                      {"bytes", cleaning.bytes},
                                      {"busy", cleaning.busy}}));
  }
  return exit_success;
}

}  // namespace

Command cache_command() {
  return {
      .name = "cache",
      .summary = "Show or empty the cache",
      .example = "gpustack cache prune",
      .options = {{"action",
                   "dir: print its folder; prune: keep only wheels built from source; clean: keep nothing",
                   Option::Takes::value},
                  {"--json", "Print the result as JSON"}},
      .run = run_cache};
}

}  // namespace gpustack
