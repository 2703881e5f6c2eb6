#include "workflows/lock/lock.h"
#include "base/text.h"
#include "cli/values.h"
#include "system/files.h"
#include "workflows/lock/lock_changes.h"

namespace gpustack {
namespace {

struct LockFlags : CommonFlags {
  bool check = false;
  bool gpu_only = false;
  bool dry_run = false;
  bool allow_other_changes = false;
  bool upgrade = false;
  Option::Values upgrade_package;
  bool fix = false;
  Option::Values extra;
  Option::Values group;
  bool inspect = false;
  bool no_uv = false;
  Option::Value python;
  bool json = false;
};

int check_lock(const LockFlags& flags, Terminal& terminal) {
  for (const auto& [other, is_given] : {std::pair("--upgrade", flags.upgrade),
                                        {"--upgrade-package", !flags.upgrade_package.empty()},
                                        {"--dry-run", flags.dry_run},
                                        {"--fix", flags.fix},
                                        {"--extra", !flags.extra.empty()},
                                        {"--group", !flags.group.empty()},
                                        {"--inspect", flags.inspect},
                                        {"--allow-other-changes", flags.allow_other_changes}}) {
    if (is_given) throw Error(fmt::format("--check cannot be combined with {}", other));
  }
  const Project project = load_project(flags.directory(), flags.network);
  for (const std::string& warning : project.settings.files.warnings) terminal.warning(warning, {});
  const auto staleness =
      flags.gpu_only ? find_gpu_staleness(project)
      : flags.no_uv  ? find_staleness_without_uv_lock(project)
                     : find_staleness(project, terminal, {.python = interpreter_for_uv(flags.python)});
  if (flags.json) terminal.print_json(Json::object({{"fresh", !staleness}, {"reason", staleness}}));
  if (staleness) return terminal.refuse({*staleness, {"run `gpustack lock`"}});
  terminal.step(flags.gpu_only ? "uv.lock gives each target its locked GPU packages"
                               : "The lock is up to date");
  return exit_success;
}

Json fixes_as_json(const Fix& fix) {
  return transformed(fix.settings, [](const Setting& setting) {
    const TomlValue value = parse_literal(setting.value);
    return Json::object(
        {{"key", setting.path.back()},
         {"target", text_or_null(setting.path.size() > 1 ? setting.path[1] : "")},
         {"value", value.kind == TomlValue::Kind::array ? Json(value.as_strings()) : Json(value.text)}});
  });
}

Json changes_as_json(const std::vector<LockChange>& changes, const Fix& fix) {
  const auto rows = transformed(changes, [](const LockChange& change) {
    return Json::object({{"target", change.target},
                         {"package", change.package},
                         {"before", change.before},
                         {"after", change.after}});
  });
  return Json::object({{"changes", rows}, {"fixes", fixes_as_json(fix)}, {"costs", fix.costs}});
}

/// A first lock changes everything, so its table is the GPU packages, unless the table is all that was asked
/// for.
std::string changes_as_table(const std::vector<LockChange>& changes, bool gpu_packages_only) {
  std::vector<std::vector<std::string>> rows;
  for (const LockChange& change : changes) {
    if (gpu_packages_only && !change.is_gpu_package) continue;
    const char* sign = !change.before ? "+" : !change.after ? "-" : "~";
    const std::string versions = change.before.value_or("") + (change.before && change.after ? " -> " : "") +
                                 change.after.value_or("");
    rows.push_back({change.target, fmt::format("{} {}", sign, change.package), versions});
  }
  return aligned_table(rows);
}

int run_lock(const LockFlags& flags, Terminal& terminal) {
  if (flags.gpu_only && (!flags.check || flags.no_uv))
    throw Error("--gpu-only goes with --check, and reads uv.lock");
  if (flags.check) return check_lock(flags, terminal);
  const LockOptions options{.upgrade = flags.upgrade,
                            .upgrade_packages = flags.upgrade_package,
                            .inspect = flags.inspect,
                            .extras = flags.extra,
                            .groups = flags.group,
                            .fix = flags.fix,
                            .hand_over = {.dry_run = flags.dry_run,
                                          .runs_uv = !flags.no_uv,
                                          .allows_other_changes = flags.allow_other_changes,
                                          .python = interpreter_for_uv(flags.python)}};
  for (const char* variable : {"UV_LOCKED", "UV_FROZEN"}) {
    if (variable_is_on(variable) && !flags.dry_run)
      terminal.warning(fmt::format("{} holds for `sync`, and does not keep `lock` from locking", variable),
                       {"`gpustack lock --check` changes nothing"});
  }
  const FileLock turn(require_project_root(flags.directory()), &terminal);
  const Project project = load_project(flags.directory(), flags.network);
  const auto outcome = lock_project(project, options, terminal);
  if (const Refusal* refusal = std::get_if<Refusal>(&outcome)) return terminal.refuse(*refusal);

  const std::vector<LockChange> changes = find_lock_changes(project.lock, std::get<Locked>(outcome).lock);
  if (flags.json) {
    terminal.print_json(changes_as_json(changes, std::get<Locked>(outcome).fix.value_or(Fix())));
  } else if (changes.empty()) {
    terminal.step("No package changes");
  } else if (flags.dry_run || terminal.verbosity() != Terminal::Verbosity::quiet) {
    terminal.print(changes_as_table(changes, !project.lock && !flags.dry_run));
  }
  std::get<Locked>(outcome).report_findings(terminal);
  return exit_success;
}

}  // namespace

Command lock_command() {
  const auto flags = std::make_shared<LockFlags>();
  return {.name = "lock",
          .summary = "Choose builds that run on each target, and make uv keep them",
          .example = "gpustack lock --upgrade-package torch",
          .options = {{"--check", "Change nothing; exit 1 if the lock is out of date", &flags->check},
                      {"--gpu-only", "With --check, ask only whether uv.lock keeps the GPU packages",
                       &flags->gpu_only},
                      {"--fix", "If no stack fits, write the best cure in gpu-stack.toml", &flags->fix},
                      {"--extra", "Refuse rather than leave this extra out; may be repeated", &flags->extra,
                       takes::extra()},
                      {"--group", "The same for a dependency group", &flags->group, takes::group()},
                      {"--dry-run", "Show what would change, and write nothing", &flags->dry_run},
                      {"--upgrade,-U", "Let go of all locked versions", &flags->upgrade},
                      {"--upgrade-package,-P", "Let go of one, as NAME or as a requirement",
                       &flags->upgrade_package, takes::package()},
                      {"--inspect", "Read each GPU wheel, even where gpustack knows it", &flags->inspect},
                      {"--allow-other-changes", "Lock even if machines that are no target would change",
                       &flags->allow_other_changes},
                      {"--no-uv", "Leave uv.lock alone", &flags->no_uv},
                      {"--python,-p", "The interpreter for uv's step", &flags->python, takes::python()},
                      {"--json", "Print the changes as JSON", &flags->json}},
          .action = {flags, run_lock}};
}

}  // namespace gpustack
