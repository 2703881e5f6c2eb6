#include "workflows/sync/sync.h"

#include "base/text.h"
#include "platforms/frameworks.h"
#include "runtime/environment/library_hook.h"
#include "system/cache.h"
#include "system/files.h"
#include "uv/stack.h"
#include "workflows/base/find_base.h"
#include "workflows/check/check.h"
#include "workflows/lock/lock.h"
#include "workflows/lock/vet_settings.h"
#include "workflows/sync/sections.h"
#include "workflows/sync/stack_installer.h"
#include "workflows/target_choice.h"

namespace gpustack {
namespace {

/// Reloads the project when it had to be locked.
std::optional<Refusal> lock_if_stale(Project& project, const SyncOptions& options, Reporter& reporter) {
  const std::optional<std::string> staleness =
      find_staleness(project, reporter,
                     {.python = options.build.python, .gives_benefit_of_doubt = options.bundle.has_value()});
  if (!staleness) return std::nullopt;
  if (options.locked || options.bundle) {
    return Refusal{fmt::format("the project must be locked again, which {} forbids: {}",
                               !options.locked               ? "--from"
                               : variable_is_on("UV_LOCKED") ? "UV_LOCKED"
                               : variable_is_on("UV_FROZEN") ? "UV_FROZEN"
                                                             : "--locked",
                               *staleness),
                   {"run `gpustack lock`"}};
  }
  reporter.note("locking, because " + *staleness, {});
  const auto outcome = lock_project(project, {.hand_over = {.python = options.build.python}}, reporter);
  if (const auto* refusal = std::get_if<Refusal>(&outcome)) return *refusal;
  std::get<Locked>(outcome).report_findings(reporter);
  project = load_project(project.root, options.network);
  return std::nullopt;
}

/// Planning the hook reads every package's binaries, which a sync with nothing to do cannot afford. The
/// folder's time changes whenever a package or the hook comes or goes.
void refresh_library_hook(const PythonEnvironment& environment) {
  const auto time_of = [](const fs::path& path) {
    std::error_code unknown;
    return fs::last_write_time(path, unknown).time_since_epoch().count();
  };
  const auto state = [&] {
    return fmt::format("{} {}", time_of(environment.own_folder), time_of("/proc/self/exe"));
  };
  const Cache cache("hooked-1");
  if (cache.read(environment.own_folder.string()) == state()) return;
  install_library_hook(environment);
  cache.write(environment.own_folder.string(), state());
}

std::variant<PythonEnvironment, Refusal> install_target(const Project& project, const LockedTarget& locked,
                                                        const Machine& machine, const SyncOptions& options,
                                                        SyncReport& report, Reporter& reporter) {
  BuildOptions building =
      options.bundle ? building_from(open_bundle(*options.bundle), options.build) : options.build;
  if (!locked.base.empty()) {
    const auto base = find_base(project, locked, options.build.python, reporter);
    if (const auto* refusal = std::get_if<Refusal>(&base)) return *refusal;
    building.base = std::get<BaseLocation>(base);
    building.python = building.base->python;
  }
  reporter.status("Finding a Python");
  const auto python = choose_sync_python(project, locked, machine, building.python);
  if (const auto* refusal = std::get_if<Refusal>(&python)) return *refusal;

  if (options.bundle && std::get<SyncPython>(python).has_other_kernel) {
    return Refusal{
        fmt::format("the marker of target `{}` does not hold on this kernel, as --from needs it to",
                    locked.target.name),
        {"run this on one of the target's own machines"}};
  }

  reporter.status("");
  const auto built = ensure_recipes_built(project, *project.lock, locked, building, reporter);
  if (const auto* refusal = std::get_if<Refusal>(&built)) return *refusal;
  std::set<std::string> rebuilt;
  for (const BuiltWheel& wheel : std::get<std::vector<BuiltWheel>>(built)) {
    if (wheel.provenance != BuiltWheel::Provenance::cached) rebuilt.insert(wheel.package);
  }

  reporter.status("Installing the stack for " + locked.target.name);
  PythonEnvironment environment =
      StackInstaller(project, locked, std::get<SyncPython>(python), options, reporter)
          .install(building.base, rebuilt, report);
  refresh_library_hook(environment);
  reporter.status("");
  return environment;
}

void report_stack(const Project& project, const LockedTarget& locked, const PythonEnvironment& environment,
                  const SyncReport& report, Reporter& reporter) {
  std::set<std::string> families;
  for (const Distribution& distribution : environment.distributions)
    families.insert(family_of(distribution.name));
  std::vector<std::string> absent;
  for (const Requirement& framework : project.manifest.frameworks_of(locked.target.name)) {
    if (framework.marker.evaluate(marker_environment_of(locked)) &&
        !families.contains(family_of(framework.name)))
      absent.push_back(framework.name);
  }
  std::vector<std::string> pinned;
  for (const LockedPackage& package : locked.packages) {
    if (package.gpu && package.gpu->is_gpu_build) pinned.push_back(package.name);
  }
  const auto is_there = [&](const std::string& name) { return families.contains(family_of(name)); };
  if (absent.empty() && std::ranges::none_of(pinned, is_there)) absent = pinned;
  if (!absent.empty()) {
    return reporter.warning(
        fmt::format("the environment is synced without {}, which the chosen extras and groups leave out",
                    list_in_words(absent)),
        {"variables such as UV_NO_DEFAULT_GROUPS and UV_NO_GROUP count as the flags do"});
  }
  const bool changed = !report.installed.empty() || !report.removed.empty();
  reporter.step(fmt::format("The environment {} the stack for {}{}", changed ? "now has" : "already has",
                            report.target,
                            environment.base ? ", on the base of " + environment.base->python.string() : ""));
}

}  // namespace

std::variant<SyncReport, Refusal> sync_project(const fs::path& start, SyncOptions options,
                                               Reporter& reporter) {
  const fs::path root = require_project_root(start);
  std::optional<FileLock> turn(std::in_place, root, &reporter);
  Project project = load_project(root, options.bundle ? NetworkFlags{.offline = true} : options.network);
  const std::string inputs = project.lock ? project.lock->inputs : "";
  if (auto refusal = lock_if_stale(project, options, reporter)) return *refusal;

  reporter.status("Looking for this machine's GPU");
  const Machine machine = detect_machine();
  reporter.status("");
  const auto chosen = choose_target(project.lock.value(), machine, options.target);
  if (const auto* refusal = std::get_if<Refusal>(&chosen)) return *refusal;
  const auto& choice = std::get<TargetChoice>(chosen);

  // A lock that was just made has said this.
  if (project.lock->inputs == inputs && !choice.target->base.empty())
    warn_of_pin_against_base(project, project.manifest.find_target(choice.target->target.name)->target,
                             reporter);

  auto sections = choose_sync_sections(project, *choice.target, options.selection, reporter);
  if (const auto* refusal = std::get_if<Refusal>(&sections)) return *refusal;
  options.selection = std::move(std::get<SyncSections>(sections).flags);
  options.build.only = std::move(std::get<SyncSections>(sections).packages);
  options.is_for_the_cpu = std::get<SyncSections>(sections).is_for_the_cpu;

  SyncReport report{.target = choice.target->target.name, .environment = environment_of_project(root)};
  const auto installed = install_target(project, *choice.target, machine, options, report, reporter);
  if (const auto* refusal = std::get_if<Refusal>(&installed)) return *refusal;
  turn.reset();
  report_stack(project, *choice.target, std::get<PythonEnvironment>(installed), report, reporter);

  if (options.is_for_the_cpu) {
    reporter.note("the chosen extras and groups have a torch without CUDA, so the GPU was not tested", {});
  } else if (!choice.has_gpu && choice.was_named) {
    reporter.warning("this machine has no GPU, so the GPU was not tested",
                     {"run `gpustack check` on the target itself"});
  } else if (options.checks_gpu) {
    report.check = check_environment(
        std::get<PythonEnvironment>(installed),
        {.locked = choice.target, .manifest = &project.manifest, .is_the_projects = true}, reporter);
  }
  return report;
}

}  // namespace gpustack
