#include "workflows/sync/sync.h"
#include "cli/values.h"
#include "system/files.h"

namespace gpustack {
namespace {

/// A flag that goes to `uv sync` as it is.
struct SelectionFlag {
  std::string name;
  std::string help;
  std::optional<ValueKind> takes;
  bool is_given = false;
  Option::Values values;
};

struct SyncFlags : CommonFlags {
  Option::Value target;
  Option::Value python;
  bool locked = false;
  bool no_check = false;
  bool no_build = false;
  bool yes = false;
  Option::Values find_links;
  Option::Value from;
  bool json = false;
  std::vector<SelectionFlag> selection = {
      {"--extra", "Also install this extra", takes::extra()},
      {"--all-extras", "Also install every extra"},
      {"--no-extra", "Leave this extra out of --all-extras", takes::extra()},
      {"--group", "Also install this dependency group", takes::group()},
      {"--all-groups", "Install every dependency group"},
      {"--no-group", "Leave out this dependency group", takes::group()},
      {"--only-group", "Install this dependency group alone", takes::group()},
      {"--no-default-groups", "Leave out the default groups, gpu-stack among them"},
      {"--no-dev", "Leave out the dev group"},
      {"--only-dev", "Install the dev group alone"},
      {"--package", "Install this workspace member", ValueKind{"NAME"}},
      {"--all-packages", "Install every workspace member"},
      {"--no-install-project", "Install the project's dependencies, but not the project"},
      {"--no-install-workspace", "Install the members' dependencies, but not the members"},
      {"--no-editable", "Install the project as a copy"},
      {"--inexact", "Keep packages that the lock does not list"}};
};

SyncOptions read_sync_options(const SyncFlags& flags) {
  SyncOptions options{
      .target = flags.target,
      .locked = flags.locked || variable_is_on("UV_LOCKED") || variable_is_on("UV_FROZEN"),
      .checks_gpu = !flags.no_check,
      .network = flags.network,
      .quiet = flags.quiet,
      .bundle = flags.from,
      .build = {.no_build = flags.no_build, .yes = flags.yes, .python = interpreter_for_uv(flags.python)}};
  for (const std::string& folder : flags.find_links) {
    options.build.find_links.push_back(fs::absolute(folder));
  }
  for (const SelectionFlag& flag : flags.selection) {
    if (flag.is_given) options.selection.push_back(flag.name);
    for (const std::string& value : flag.values) options.selection.push_back(flag.name + "=" + value);
  }
  return options;
}

int run_sync(const SyncFlags& flags, Terminal& terminal) {
  const auto outcome = sync_project(flags.directory(), read_sync_options(flags), terminal);
  if (const auto* refusal = std::get_if<Refusal>(&outcome)) return terminal.refuse(*refusal);
  const auto& report = std::get<SyncReport>(outcome);
  if (flags.json) {
    terminal.print_json(Json::object({{"target", report.target},
                                      {"environment", report.environment.string()},
                                      {"installed", report.installed},
                                      {"removed", report.removed},
                                      {"check", report.check ? report_json(*report.check) : Json()}}));
  } else if (report.check) {
    terminal.print_report(report_text(*report.check));
  }
  return !report.check || report.check->passed() ? exit_success : exit_refused;
}

}  // namespace

Command sync_command() {
  const auto flags = std::make_shared<SyncFlags>();
  std::vector<Option> options = {
      {"--target", "Install this target's stack, instead of the one for this machine's GPU", &flags->target,
       takes::target()},
      {"--python,-p", "The interpreter to make the environment with", &flags->python, takes::python()},
      {"--locked", "Refuse if the lock is stale, instead of locking", &flags->locked},
      {"--no-check", "Do not check the GPU afterwards", &flags->no_check},
      {"--no-build", "Refuse if a recipe would have to be built", &flags->no_build},
      {"--yes,-y", "Start a long build without asking", &flags->yes},
      {"--find-links", "Take recipes' wheels from this folder instead of building them", &flags->find_links,
       takes::folder()},
      {"--from", "Install from this bundle, with no network", &flags->from, takes::folder()},
      {"--json", "Print what changed, and the check's report, as JSON", &flags->json}};
  for (SelectionFlag& flag : flags->selection) {
    options.push_back({flag.name, flag.help, &flag.is_given, flag.takes.value_or(ValueKind())});
    if (flag.takes) options.back().field = &flag.values;
  }
  return {.name = "sync",
          .summary = "Install this machine's stack through uv, and check that it uses the GPU",
          .example = "gpustack sync --extra train",
          .options = options,
          .action = {flags, run_sync}};
}

}  // namespace gpustack
