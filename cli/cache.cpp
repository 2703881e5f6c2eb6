#include "system/cache.h"
#include "base/text.h"
#include "cli/values.h"
#include "system/cache_cleaning.h"

namespace gpustack {
namespace {

struct CacheFlags : CommonFlags {
  Option::Value action;
  bool json = false;
};

int run_cache(const CacheFlags& flags, Terminal& terminal) {
  const std::string action = flags.action.value_or("");
  const std::string folder = cache_folder().string();
  if (action == "dir") {
    flags.json ? terminal.print_json(Json::object({{"directory", folder}})) : terminal.print(folder + "\n");
    return exit_success;
  }
  if (action != "prune" && action != "clean") {
    throw Error(action.empty() ? "`gpustack cache` needs an action"
                               : fmt::format("unknown cache action `{}`", action),
                {"the actions are dir, prune and clean"});
  }
  terminal.status("Removing files from " + folder);
  const CacheCleaning cleaning = clean_cache(action == "prune" ? BuiltWheels::kept : BuiltWheels::removed);
  if (!cleaning.busy.empty())
    terminal.note(fmt::format("Left {}: still building", list_in_words(cleaning.busy)), {});
  terminal.step(fmt::format("Removed {} ({}) from {}", count_of(cleaning.files, "file"),
                            size_in_words(cleaning.bytes), folder));
  if (flags.json) {
    terminal.print_json(Json::object({{"directory", folder},
                                      {"files", cleaning.files},
                                      {"bytes", cleaning.bytes},
                                      {"busy", cleaning.busy}}));
  }
  return exit_success;
}

}  // namespace

Command cache_command() {
  const auto flags = std::make_shared<CacheFlags>();
  return {
      .name = "cache",
      .summary = "Show or empty the cache",
      .example = "gpustack cache prune",
      .options = {{"action",
                   "dir: print its folder; prune: keep only wheels built from source; clean: keep nothing",
                   &flags->action, takes::one_of("ACTION", {"dir", "prune", "clean"})},
                  {"--json", "Print the result as JSON", &flags->json}},
      .action = {flags, run_cache}};
}

}  // namespace gpustack
