#include <unistd.h>

#include <future>

#include "base/activity.h"
#include "base/lists.h"
#include "base/quoting.h"
#include "runtime/environment/run_settings.h"
#include "runtime/witness/usage.h"
#include "runtime/witness/witness.h"
#include "workflows/check/command_rows.h"
#include "workflows/check/expectations.h"

namespace gpustack {
namespace {

std::vector<fs::path> cupti_for(const PythonEnvironment* environment) {
  std::vector<fs::path> paths;
  try {
    // With no environment of ours, the command most likely runs the Python on PATH.
    paths = cupti_in_wheels(
        wheel_libraries(environment != nullptr ? *environment : read_environment("python3")), std::nullopt);
  } catch (const Error&) {
    // It need not be a Python program at all.
    paths.clear();
  }
  append(paths, cupti_elsewhere());
  return paths;
}

/// The environment that the command turned out to use.
PythonEnvironment observed_environment(const Observation& observation, const PythonEnvironment* known) {
  PythonEnvironment environment;
  const auto is_known = [&](const fs::path& folder) {
    std::error_code ignored;
    return known != nullptr && fs::equivalent(folder, known->own_folder, ignored);
  };
  const std::vector<fs::path> observed = observed_site_folders(observation);
  if (known != nullptr && (observed.empty() || std::ranges::any_of(observed, is_known))) environment = *known;
  for (const fs::path& folder : observed) {
    // The program's spelling of a folder counts, as it is that of the observed files.
    add_site_folder(environment, folder);
    std::error_code ignored;
    const fs::path python = (folder / "../../../bin/python").lexically_normal();
    if (environment.python.empty() && fs::exists(python, ignored)) environment.python = python;
  }
  if (environment.python.empty()) environment.python = known != nullptr ? known->python : "python";
  return environment;
}

}  // namespace

WatchedCommand watch_command(const std::vector<std::string>& command, const PythonEnvironment* environment,
                             const CommandDemands& demands, const CheckOptions& options, Reporter& reporter) {
  Process process{.arguments = command, .shares_terminal = true, .passes_signals = true};
  if (environment != nullptr) activate(*environment, process);
  const std::vector<fs::path> cupti = options.avoids_cupti ? std::vector<fs::path>() : cupti_for(environment);
  const bool has_cupti =
      std::ranges::any_of(cupti, [](const fs::path& path) { return access(path.c_str(), R_OK) == 0; });
  const Witness witness(
      {.cupti = cupti, .counts_by_cupti = demands.counts_by_cupti && has_cupti, .sees_all = true});
  witness.watch(process);
  reporter.hand_output_to(Reporter::Writer::users_program);
  const auto start = std::chrono::steady_clock::now();
  const ProcessResult result = run_process(process);
  const auto end = std::chrono::steady_clock::now();
  const std::chrono::duration<double> wall_time = end - start;
  reporter.hand_output_to(Reporter::Writer::gpustack);
  const Activity summing_up(reporter, "Summing up the command's use of the GPU");

  auto detection = std::async(std::launch::async, detect_machine, TestKernel::skipped);
  const Observation observation = witness.observation();
  const PythonEnvironment used = observed_environment(observation, environment);
  std::set<std::string> suspects = suspects_of(options);
  suspects.insert(demands.required.begin(), demands.required.end());
  const InstalledGpuPackages gpu_packages = installed_gpu_packages(used, suspects);
  const Attribution attribution(observation, gpu_packages);

  CheckReport report{.machine = detection.get(),
                     .packages = versions_of(gpu_packages),
                     .claim = fmt::format("`{}` used the GPU", shell_words(command))};
  report.usage = sum_up_usage(observation, attribution, gpu_packages, report.machine, wall_time.count(),
                              std::chrono::duration<double>(result.cpu_time).count());
  CheckOptions of_used = options;
  of_used.is_the_projects &= environment != nullptr && used.python == environment->python;
  const Expectations expectations = expectations_of(used, report.machine, nullptr, of_used);
  const std::chrono::duration<double> tail =
      end.time_since_epoch() - std::chrono::nanoseconds(observation.totals.last_seen_time);
  report.rows =
      command_rows({result, witness.evidence(), observation, attribution, *report.usage, report.machine, used,
                    gpu_packages, expectations, demands, options.avoids_cupti, tail.count()});
  return {std::move(report), result.status};
}

}  // namespace gpustack
