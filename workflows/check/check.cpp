#include "workflows/check/check.h"

#include <future>

#include "base/text.h"
#include "platforms/frameworks.h"
#include "runtime/report/machine_rows.h"
#include "workflows/check/check_base.h"
#include "workflows/check/check_drift.h"
#include "workflows/check/check_probes.h"
#include "workflows/check/expectations.h"
#include "workflows/target_choice.h"

namespace gpustack {
namespace {

/// Which layers the options ask for.
struct Scope {
  bool machine = true;
  bool whole_environment = true;
  bool probes = true;
  /// The packages that --only names.
  std::vector<std::string> packages;
};

Scope scope_of(const CheckOptions& options) {
  Scope scope{.packages = options.only};
  std::erase(scope.packages, "machine");
  std::erase(scope.packages, "environment");
  scope.probes = !options.quick && (options.only.empty() || !scope.packages.empty());
  scope.whole_environment = options.only.empty() || contains(options.only, "environment");
  scope.machine =
      scope.probes || contains(options.only, "machine") || (options.only.empty() && !options.hardware);
  return scope;
}

void add_uninstalled(const std::vector<std::string>& names, const InstalledGpuPackages& gpu_packages,
                     const PythonEnvironment& environment, std::vector<CheckRow>& rows) {
  std::vector<std::string> known{"machine", "environment"};
  for (const InstalledPackage& package : gpu_packages.packages) known.push_back(package.distribution.name);
  const std::string choices = "--only takes " + list_in_words(known, "or");
  for (const Probe& probe : probe_table().probes) known.push_back(probe.name);
  for (const std::string& name : names) {
    const auto is_named = [&](const InstalledPackage& package) {
      return is_selected(package.distribution.name, {name});
    };
    if (std::ranges::any_of(gpu_packages.packages, is_named)) continue;
    if (!contains(known, name) && find_probe(name) == nullptr &&
        find_framework(expand_short_name(name)) == nullptr) {
      throw Error(fmt::format("`{}` is not a GPU package in {}", name, environment.python.string()),
                  {did_you_mean(name, known, choices)});
    }
    rows.push_back({.layer = Layer::environment, .name = name, .detail = "it is not installed"});
  }
}

/// A refusal becomes a row: a failure where there is a GPU to disagree with.
const LockedTarget* choose_locked(const Machine& machine, const CheckOptions& options,
                                  std::vector<CheckRow>& rows) {
  if (options.locked != nullptr || options.lock == nullptr) return options.locked;
  const auto choice =
      choose_target(*options.lock, options.hardware ? Machine{.cpu = machine.cpu} : machine, options.target);
  if (const auto* chosen = std::get_if<TargetChoice>(&choice)) return chosen->target;
  Refusal refusal = std::get<Refusal>(choice);
  std::erase(refusal.hints, hidden_gpu_hint);
  if (refusal.hints.empty()) refusal.hints = {"name this machine's target, or leave out --target"};
  CheckRow row{.layer = Layer::environment,
               .name = "lock",
               .detail = "name its target with --target",
               .is_required = false};
  if (!machine.gpus.empty() && !options.hardware) row.fail(refusal);
  rows.push_back(std::move(row));
  return nullptr;
}

std::optional<int> newest_cuda_major(const LockedTarget* locked) {
  std::optional<int> newest;
  if (locked == nullptr) return newest;
  for (const LockedPackage& package : locked->packages) {
    if (package.gpu && package.gpu->cuda) newest = std::max(newest.value_or(0), package.gpu->cuda->major);
  }
  return newest;
}

std::string claim_of(const CheckReport& report, const Scope& scope,
                     const InstalledGpuPackages& gpu_packages) {
  std::vector<std::string> proven;
  for (const CheckRow& row : report.rows) {
    if (row.layer == Layer::witness && row.status == CheckStatus::passed) proven.push_back(row.name);
  }
  if (!proven.empty()) return list_in_words(proven) + " used the GPU";
  const std::string packages =
      gpu_packages.packages.empty() ? "no GPU package is installed" : "no fault was found in the packages";
  if (!scope.machine) return packages + "; no GPU was tested";
  return "the GPU runs kernels, and " + packages +
         (gpu_packages.packages.empty() ? "" : "; no framework was run");
}

}  // namespace

CheckReport check_machine() {
  CheckReport report{.machine = detect_machine(TestKernel::launched),
                     .claim = "the GPU runs kernels; no package was looked at"};
  report.rows = machine_rows(report.machine, std::nullopt);
  return report;
}

CheckReport check_environment(const PythonEnvironment& environment, const CheckOptions& options,
                              Reporter& reporter) {
  const Scope scope = scope_of(options);
  reporter.status("Checking the machine and the environment");
  auto detection = std::async(std::launch::async, detect_machine,
                              scope.machine ? TestKernel::launched : TestKernel::skipped);
  const InstalledGpuPackages gpu_packages = installed_gpu_packages(environment, suspects_of(options));
  CheckReport report{.machine = detection.get(),
                     .python = environment.python,
                     .python_version = environment.python_version.to_string()};
  report.packages = versions_of(gpu_packages);

  std::vector<CheckRow> lock_rows;
  const LockedTarget* locked = choose_locked(report.machine, options, lock_rows);
  Expectations expectations = expectations_of(environment, report.machine, locked, options);
  expectations.unused = unused_of_base(environment, gpu_packages, locked, options);
  if (locked != nullptr) {
    report.target = locked->target.name;
    if (!locked->base.empty())
      lock_rows.push_back(base_row(environment, *locked, *options.manifest, expectations.unused));
    lock_rows.push_back(drift_row(environment, gpu_packages, *locked, options.manifest));
  }

  // A base may bring compatibility libraries, so only running its packages tells whether the driver will do.
  if (scope.machine)
    report.rows = machine_rows(report.machine, environment.base ? std::nullopt : newest_cuda_major(locked));
  for (CheckRow& row : audit_environment(environment, gpu_packages, expectations)) {
    const bool is_named = !scope.packages.empty() && is_selected(row.name, scope.packages);
    if (scope.whole_environment || is_named) report.rows.push_back(std::move(row));
  }
  add_uninstalled(scope.packages, gpu_packages, environment, report.rows);
  if (scope.whole_environment) append(report.rows, lock_rows);
  if (scope.probes) {
    append(report.rows,
           check_probes(environment, gpu_packages, expectations, report.machine, options, reporter));
  }
  reporter.status("");
  report.claim = claim_of(report, scope, gpu_packages);
  return report;
}

}  // namespace gpustack
