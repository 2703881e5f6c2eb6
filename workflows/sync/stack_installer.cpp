#include "workflows/sync/stack_installer.h"

#include "base/activity.h"
#include "base/quoting.h"
#include "base/text.h"
#include "base/toml/layout.h"
#include "base/url.h"
#include "project/toml_values.h"
#include "project/uv_scope.h"
#include "runtime/environment/base_layer.h"
#include "system/files.h"
#include "uv/files.h"
#include "uv/index_access.h"
#include "uv/stack.h"
#include "workflows/sync/labels.h"

namespace gpustack {
namespace {

/// Each distribution, with the time at which it was installed.
using Installations = std::map<std::string, std::pair<Distribution, fs::file_time_type>>;

Installations installations_of(const PythonEnvironment& environment) {
  Installations installations;
  for (const Distribution& distribution : environment.distributions) {
    if (environment.is_of_base(distribution)) continue;
    std::error_code unknown;
    installations[distribution.name] = {distribution,
                                        fs::last_write_time(distribution.info / "RECORD", unknown)};
  }
  return installations;
}

Installations installations_in(const fs::path& folder) {
  try {
    return installations_of(read_environment(folder));
  } catch (const Error&) {
    // uv makes an environment that is absent or broken anew.
    return {};
  }
}

std::vector<Distribution> installed_only_in(const Installations& these, const Installations& others) {
  std::vector<Distribution> found;
  for (const auto& [name, installation] : these) {
    const auto other = others.find(name);
    if (other == others.end() || other->second.second != installation.second)
      found.push_back(installation.first);
  }
  return found;
}

/// uv's export lists every platform's packages, each with a marker. This keeps those of one, unmarked.
std::string pylock_for(const std::string& text, const MarkerEnvironment& environment) {
  const TomlValue pylock = parse_toml(text, "uv's export");
  Removal removal;
  for (const TomlValue& package : pylock.children_at("packages")) {
    const TomlValue* marker = package.find("marker");
    if (marker != nullptr)
      removal.values.insert(read_marker(marker).evaluate(environment) ? marker : &package);
  }
  return spliced(text, removal_splices(text, pylock, removal));
}

void add_reinstall_flags(Process& process, const std::set<std::string>& names) {
  for (const std::string& name : names) process.arguments.push_back("--reinstall-package=" + name);
}

}  // namespace

StackInstaller::StackInstaller(const Project& project, const LockedTarget& locked, SyncPython python,
                               const SyncOptions& options, Reporter& reporter)
    : project_(project),
      locked_(locked),
      python_(std::move(python)),
      options_(options),
      reporter_(reporter),
      folder_(environment_of_project(project.root)),
      http_(project.http, reporter) {}

PythonEnvironment StackInstaller::install(const std::optional<BaseLocation>& base,
                                          const std::set<std::string>& reinstall, SyncReport& report) {
  const Installations before = installations_in(folder_);
  if (base) make_environment_on(*base);
  run_uv_sync(reinstall);
  // uv may have put it elsewhere, and left a file that says where.
  folder_ = environment_of_project(project_.root);
  PythonEnvironment environment = read_synced_environment();
  // Again, as a package that uv has removed may have had the place of a launcher.
  if (base || environment.base) lay_on_base(environment, base);
  if (base != environment.base) environment = read_synced_environment();
  Installations after = installations_of(environment);
  const auto find_faults = [&] {
    if (options_.is_for_the_cpu) return std::vector<InstalledFault>();
    std::set<std::string> fresh;
    for (const Distribution& distribution : installed_only_in(after, before)) fresh.insert(distribution.name);
    return find_installed_faults(environment.without_base(), locked_, fresh, http_);
  };

  std::vector<InstalledFault> faults = find_faults();
  // Mending a package may undo the one that lies over it.
  constexpr int most_rounds = 3;
  for (int round = 0; round < most_rounds && repair(faults, environment); ++round) {
    environment = read_synced_environment();
    after = installations_of(environment);
    const std::vector<InstalledFault> mended = std::exchange(faults, find_faults());
    if (transformed(faults, &InstalledFault::text) == transformed(mended, &InstalledFault::text)) break;
  }
  if (!faults.empty()) {
    throw Error(fmt::format("the environment does not match gpu-stack.lock: {}", faults.front().text),
                {"look for a uv setting or UV_* variable that overrides pyproject.toml, or delete " +
                 folder_.string() + " and sync again"});
  }
  for (const Distribution& distribution : installed_only_in(after, before))
    report.installed.push_back(distribution.to_string());
  for (const Distribution& distribution : installed_only_in(before, after))
    report.removed.push_back(distribution.to_string());
  return environment;
}

/// uv would take any Python of the right version. The layer comes first, as a build may import from the base.
void StackInstaller::make_environment_on(const BaseLocation& base) {
  const fs::path python = folder_ / "bin/python";
  std::error_code absent;
  const bool exists = fs::exists(folder_ / "pyvenv.cfg");
  const PythonEnvironment old =
      exists && fs::exists(python, absent) ? read_environment(folder_) : PythonEnvironment();
  if (exists && !old.base)
    reporter_.note("the environment did not see its base, as when uv has made it anew", {});
  const bool has_its_python =
      (old.base && old.base->python == base.python) || fs::equivalent(python, base.python, absent);
  // A new image may have another Python at the same path.
  if (!has_its_python || series_of(old.python_version) != locked_.target.platform.python_version()) {
    Process venv = uv_apart({"venv", "--no-project", "--python=" + base.python.string(), folder_.string()});
    if (exists) venv.arguments.emplace_back("--clear");
    run_or_throw(venv, "uv cannot make an environment from the base's Python");
  }
  if (const PythonEnvironment made = read_environment(folder_); made.base != base) lay_on_base(made, base);
  python_.request = python;
  if (python_.has_other_kernel) {
    reporter_.warning(
        "the target's `marker` does not hold on this kernel, so plain uv here would install over the base",
        {"use `gpustack run` or `uv run --no-sync` on this machine"});
  }
}

bool StackInstaller::repair(const std::vector<InstalledFault>& faults, const PythonEnvironment& environment) {
  std::set<std::string> damaged;
  for (const InstalledFault& fault : faults) {
    if (fault.cure == InstalledFault::Cure::none) continue;
    if (!fault.text.empty()) reporter_.note("repairing the environment: " + fault.text, {});
    if (fault.cure == InstalledFault::Cure::reinstall) {
      damaged.insert(fault.package);
    } else {
      run_installation(
          uv_apart({"pip", "uninstall", "--python=" + environment.python.string(), fault.package}));
    }
  }
  if (!damaged.empty()) run_uv_sync(damaged);
  return std::ranges::any_of(
      faults, [](const InstalledFault& fault) { return fault.cure != InstalledFault::Cure::none; });
}

PythonEnvironment StackInstaller::read_synced_environment() const {
  PythonEnvironment environment = read_environment(folder_);
  if (!options_.is_for_the_cpu) restore_labels(locked_, environment);
  return environment;
}

Process StackInstaller::uv(std::vector<std::string> arguments) const {
  if (options_.quiet) arguments.emplace_back("--quiet");
  return uv_in_project(project_, *project_.lock, std::move(arguments));
}

Process StackInstaller::uv_apart(std::vector<std::string> arguments) const {
  if (options_.quiet) arguments.emplace_back("--quiet");
  return uv_outside_project(scope_for_tools(project_), std::move(arguments));
}

void StackInstaller::run_uv_sync(const std::set<std::string>& reinstall) {
  Process sync = uv({"sync", "--python=" + python_.request});
  if (!locked_.base.empty()) sync.variables["PYTHONDONTWRITEBYTECODE"] = "1";
  // What was to be upgraded has been.
  if (project_.settings.upgrades_any()) sync.arguments.emplace_back("--no-upgrade");
  append(sync.arguments, options_.selection);
  // A recipe's tree only hands over a wheel, and has no use for the package's `extra-build-dependencies`.
  for (const LockedPackage& package : locked_.packages) {
    if (package.is_built_by_gpustack())
      sync.arguments.push_back("--no-build-isolation-package=" + package.name);
  }
  if (options_.bundle) {
    install_from_bundle(project_, locked_, open_bundle(*options_.bundle), sync,
                        {reinstall.begin(), reinstall.end()}, reporter_);
  } else if (python_.has_other_kernel) {
    sync_for_another_kernel(reinstall);
  } else {
    // uv has judged uv.lock already. Its own --locked would also refuse a mirror.
    if (options_.locked) freeze(sync);
    add_reinstall_flags(sync, reinstall);
    run_installation(std::move(sync));
  }
}

/// `uv sync` would go by this kernel, and install another target's stack.
void StackInstaller::sync_for_another_kernel(const std::set<std::string>& reinstall) {
  Process exporting = uv_in_project(project_, *project_.lock,
                                    {"export", "--format=pylock.toml", "--python=" + python_.request});
  freeze(exporting);
  Process installing = uv_apart({"pip", "sync", "--preview-features=pylock", "--allow-empty-requirements",
                                 "--python=" + folder_.string()});
  for (const std::string& flag : options_.selection) {
    if (flag == "--inexact") {
      installing.arguments[2] = "install";
      std::erase(installing.arguments, "--allow-empty-requirements");
    } else {
      exporting.arguments.push_back(flag);
    }
  }
  const ProcessResult exported = run_or_throw(exporting, "uv could not export uv.lock");

  // Its paths are relative to the project's root, so it must lie there.
  struct Scratch {
    fs::path path;
    ~Scratch() { std::remove(path.c_str()); }
  } const pylock{project_.root / "pylock.gpu-stack-sync.toml"};
  write_file(pylock.path, pylock_for(exported.output, marker_environment_of(locked_)));
  if (!fs::exists(folder_ / "pyvenv.cfg"))
    run_installation(uv_apart({"venv", "--no-project", "--python=" + python_.request, folder_.string()}));
  if (installing.arguments[2] == "install") installing.arguments.emplace_back("--requirements");
  installing.arguments.push_back(pylock.path.string());
  add_reinstall_flags(installing, reinstall);
  run_installation(std::move(installing));
}

void StackInstaller::run_installation(Process process) {
  const Activity waiting(reporter_, "Waiting for uv");
  reporter_.detail(shell_words(process.arguments));
  // uv prints a source's URL as it stands, so one with a secret must pass through the reporter.
  process.shares_terminal = std::ranges::none_of(project_.groups, [](const TargetGroup& group) {
    return std::ranges::any_of(group.unread_sources, [](const UnreadSource& source) {
      return without_secrets(source.url) != source.url;
    });
  });
  if (process.shares_terminal) reporter_.hand_output_to(Reporter::Writer::uv);
  const ProcessResult result = run_process(process);
  reporter_.hand_output_to(Reporter::Writer::gpustack);
  if (result.status == 0) {
    if (!result.errors.empty()) reporter_.step(trim(result.errors));
    return;
  }
  if (!http_.settings().offline) explain_vanished_files();
  const std::string complaint = result.complaint();
  throw Error(fmt::format("uv could not install target `{}`{}", locked_.target.name,
                          complaint.empty() ? "; its message is above" : ": " + complaint));
}

/// Throws when a locked nightly is gone from its index.
void StackInstaller::explain_vanished_files() {
  for (const LockedPackage& package : locked_.packages) {
    if (!package.is_index_wheel() || (package.vendor.empty() && !package.version.is_development())) continue;
    int status = 0;
    try {
      status = http_
                   .fetch({.url = package.url,
                           .range = "0-0",
                           .on_data = [](std::uint64_t, std::string_view) { return false; }})
                   .status;
    } catch (const Error&) {
      return;
    }
    // The PyTorch index answers 403 for a file that it does not have.
    if (status != 403 && status != 404 && status != 410) continue;
    throw Error(
        fmt::format("{} {} is no longer at {} (HTTP {}){}", package.name, package.version.to_string(),
                    package.url, status,
                    package.version.is_development() ? ": nightlies are deleted after some weeks" : ""),
        {fmt::format("move to a newer build: `gpustack lock --refresh --upgrade-package {}`", package.name),
         "to keep a stack for longer than its index does, save it with `gpustack bundle`"});
  }
}

}  // namespace gpustack
