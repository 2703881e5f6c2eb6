#include "workflows/check/check_probes.h"

#include <sched.h>

#include "base/text.h"
#include "platforms/frameworks.h"
#include "runtime/probes/probe_run.h"
#include "runtime/probes/witness.h"
#include "system/parallel_for.h"

namespace gpustack {
namespace {

struct PlannedProbe {
  const Probe* probe = nullptr;
  std::optional<int> cuda_major;
  bool is_allowed_on_cpu = true;
};

std::vector<PlannedProbe> plan_probes(const InstalledGpuPackages& gpu_packages,
                                      const Expectations& expectations, const CheckOptions& options) {
  // Probes are in one table, so this keeps its order.
  std::map<const Probe*, PlannedProbe> planned;
  for (const InstalledPackage& package : gpu_packages.packages) {
    if (package.probe == nullptr || !is_selected(package.distribution.name, options.only)) continue;
    PlannedProbe& entry = planned[package.probe];
    entry.probe = package.probe;
    if (const auto cuda = cuda_of(package, gpu_packages)) entry.cuda_major = cuda->major;
    // What is built on a CPU build can do no better.
    const InstalledPackage* base = gpu_packages.base_of(package);
    entry.is_allowed_on_cpu &= is_allowed_on_cpu(package, gpu_packages, expectations) ||
                               (base != nullptr && is_allowed_on_cpu(*base, gpu_packages, expectations));
  }
  return transformed(planned, [](const auto& entry) { return entry.second; });
}

/// Each probe holds a CUDA context of up to a gigabyte, and must leave room for a job that is running.
std::size_t probes_at_once(const Gpu& gpu) {
  constexpr std::size_t most = 6;
  constexpr std::uint64_t free_memory_for_each = std::uint64_t{8} << 30;
  cpu_set_t cores;
  if (gpu.is_exclusive || sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return std::min<std::size_t>(
      {most, static_cast<std::size_t>(CPU_COUNT(&cores)), gpu.free_memory / free_memory_for_each});
}

}  // namespace

bool is_selected(const std::string& package, const std::vector<std::string>& only) {
  const Probe* probe = find_probe(package);
  return only.empty() || std::ranges::any_of(only, [&](const std::string& name) {
           return name == package || expand_short_name(name) == package ||
                  (probe != nullptr && (name == probe->name || find_probe(name) == probe));
         });
}

std::vector<CheckRow> check_probes(const PythonEnvironment& environment,
                                   const InstalledGpuPackages& gpu_packages, const Expectations& expectations,
                                   const Machine& machine, const CheckOptions& options, Reporter& reporter) {
  const std::vector<PlannedProbe> planned = plan_probes(gpu_packages, expectations, options);
  const bool has_gpu = !machine.gpus.empty() && machine.gpus.front().launched;
  const auto names = transformed(planned, [](const PlannedProbe& entry) { return entry.probe->name; });
  reporter.status("Running " + list_in_words(names) + " on the GPU");

  std::vector<ProbeRows> results(planned.size());
  parallel_for(planned.size(), has_gpu ? probes_at_once(machine.gpus.front()) : 1, [&](std::size_t index) {
    const PlannedProbe& entry = planned[index];
    if (entry.is_allowed_on_cpu) {
      results[index] =
          untested_probe(entry.probe->name, "`allow-cpu` accepts its CPU build", /*is_required=*/false);
    } else if (!has_gpu) {
      results[index] = untested_probe(entry.probe->name, "there is no working GPU", /*is_required=*/true);
    } else {
      const auto cupti =
          options.avoids_cupti ? fs::path() : find_cupti(gpu_packages.libraries, entry.cuda_major);
      results[index] = run_probe(*entry.probe, environment, cupti, options.time_limit);
    }
  });
  reporter.status("");

  std::vector<CheckRow> rows;
  for (const ProbeRows& result : results) {
    if (!result.output.empty())
      reporter.detail(fmt::format("{} printed:\n{}", result.work.name, trim(result.output)));
    rows.push_back(result.work);
    if (result.work.status != CheckStatus::not_tested) rows.push_back(result.witness);
  }
  for (const InstalledPackage& package : gpu_packages.packages) {
    const std::string& name = package.distribution.name;
    if (package.probe != nullptr || !is_selected(name, options.only)) continue;
    rows.push_back({.layer = Layer::frameworks,
                    .name = name,
                    .detail = "it has no probe; `gpustack check -- COMMAND` watches a program that uses it",
                    .is_required = !options.only.empty()});
  }
  return rows;
}

}  // namespace gpustack
