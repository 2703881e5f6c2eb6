#include "workflows/sync/sync.h"

#include "cli/command.h"

namespace gpustack {
namespace {

/// These go to `uv sync` as they are.
std::vector<Option> selection_options() {
  using Takes = Option::Takes;
  return {{"--extra", "Also install this extra", Takes::values},
          {"--all-extras", "Also install every extra"},
          {"--no-extra", "Leave this extra out of --all-extras", Takes::values},
          {"--group", "Also install this dependency group", Takes::values},
          {"--all-groups", "Install every dependency group"},
          {"--no-group", "Leave out this dependency group", Takes::values},
          {"--only-group", "Install this dependency group alone", Takes::values},
          {"--no-default-groups", "Leave out the default groups, gpu-stack among them"},
          {"--no-dev", "Leave out the dev group"},
          {"--only-dev", "Install the dev group alone"},
          {"--package", "Install this workspace member", Takes::values},
          {"--all-packages", "Install every workspace member"},
          {"--no-install-project", "Install the project's dependencies, but not the project"},
          {"--no-install-workspace", "Install the members' dependencies, but not the members"},
          {"--no-editable", "Install the project as a copy"},
          {"--inexact", "Keep packages that the lock does not list"}};
}

SyncOptions read_sync_options(const Arguments& arguments) {
  SyncOptions options{.target = arguments.value("--target"),
                      .locked = arguments.flag("--locked"),
                      .checks_gpu = !arguments.flag("--no-check"),
                      .refresh = arguments.flag("--refresh"),
                      .quiet = arguments.flag("--quiet"),
                      .bundle = arguments.value("--from"),
                      .build = {.no_build = arguments.flag("--no-build"),
                                .yes = arguments.flag("--yes"),
                                .offline = arguments.flag("--offline"),
                                .python = arguments.value("--python")}};
  for (const std::string& folder : arguments.values("--find-links")) {
    options.build.find_links.push_back(std::filesystem::absolute(folder));
  }
  // uv runs in the project's root, which need not be where a path was typed.
  std::optional<std::string>& python = options.build.python;
  if (python && python->find('/') != std::string::npos) python = std::filesystem::absolute(*python);
  for (const Option& option : selection_options()) {
    if (option.takes == Option::Takes::nothing) {
      if (arguments.flag(option.names)) options.selection.push_back(option.names);
      continue;
    }
    for (const std::string& value : arguments.values(option.names))
      options.selection.push_back(option.names + "=" + value);
  }
  return options;
}

int run_sync(const Arguments& arguments, Terminal& terminal) {
  const auto outcome = sync_project(arguments.directory(), read_sync_options(arguments), terminal);
  if (const auto* refusal = std::get_if<Refusal>(&outcome)) return terminal.refuse(*refusal);
  const auto& report = std::get<SyncReport>(outcome);
  if (arguments.flag("--json")) {
    terminal.print_json(Json::object({{"target", report.target},
                                      {"environment", report.environment.string()},
                                      {"installed", report.installed},
                                      {"removed", report.removed},
                                      {"check", report.check ? report_json(*report.check) : Json()}}));
  } else if (report.check) {
    terminal.print(report_text(*report.check));
  }
  return !report.check || report.check->passed() ? exit_success : exit_refused;
}

}  // namespace

Command sync_command() {
  using Takes = Option::Takes;
  std::vector<Option> options = {
      {"--target", "Install this target's stack, instead of the one for this machine's GPU", Takes::value},
      {"--python,-p", "The interpreter to make the environment with", Takes::value},
      {"--locked", "Refuse if the lock is stale, instead of locking"},
      {"--no-check", "Do not check the GPU afterwards"},
      {"--no-build", "Refuse if a recipe would have to be built"},
      {"--yes,-y", "Start a long build without asking"},
      {"--find-links", "Take recipes' wheels from this folder instead of building them", Takes::values},
      {"--from", "Install from this bundle, with no network", Takes::value},
      {"--json", "Print what changed, and the check's report, as JSON"}};
  for (const Option& option : selection_options()) options.push_back(option);
  return {.name = "sync",
          .summary = "Install this machine's stack through uv, and check that it uses the GPU",
          .example = "gpustack sync --extra train",
          .options = options,
          .run = run_sync};
}

}  // namespace gpustack
