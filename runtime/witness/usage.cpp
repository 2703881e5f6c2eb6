#include "runtime/witness/usage.h"

#include "base/lists.h"

namespace gpustack {
namespace {

std::vector<GpuUsage::Launcher> sum_up_launchers(const Observation& observation,
                                                 const Attribution& attribution,
                                                 const InstalledGpuPackages& gpu_packages) {
  std::map<std::string, GpuUsage::Launcher> by_name;
  const auto add = [&](const std::string& name, const InstalledPackage* package, std::uint64_t launches) {
    GpuUsage::Launcher& launcher = by_name[name];
    launcher.name = name;
    launcher.launches += launches;
    if (package != nullptr) launcher.distributions.push_back(package->distribution.name);
    sort_unique(launcher.distributions);
  };
  for (const Observation::Launches& launches : observation.launches) {
    const Attribution::Launcher launcher = attribution.launcher_of(launches);
    add(launcher.name, launcher.package, launches.count);
  }
  for (const InstalledPackage& package : gpu_packages.packages) {
    if (attribution.was_loaded(package)) add(report_name(package), &package, 0);
  }
  auto launchers = transformed(by_name, [](const auto& entry) { return entry.second; });
  std::ranges::stable_sort(launchers, std::greater(), &GpuUsage::Launcher::launches);
  return launchers;
}

std::vector<GpuUsage::Device> sum_up_gpus(const Observation& observation, const Machine& machine,
                                          double wall_seconds) {
  std::map<std::string, GpuUsage::Device> by_uuid;
  for (const Observation::Launches& launches : observation.launches)
    by_uuid[launches.gpu].launches += launches.count;
  // Processes that share a GPU are each timed as if they had it alone.
  for (const auto& [uuid, nanoseconds] : observation.busy_nanoseconds)
    by_uuid[uuid].busy_seconds = std::min(static_cast<double>(nanoseconds) / 1e9, wall_seconds);
  std::vector<GpuUsage::Device> gpus;
  for (auto& [uuid, gpu] : by_uuid) {
    gpu.uuid = uuid;
    if (const Gpu* known = find_by(machine.gpus, &Gpu::uuid, uuid)) gpu.index = known - machine.gpus.data();
    gpus.push_back(gpu);
  }
  std::ranges::stable_sort(gpus, {},
                           [](const GpuUsage::Device& gpu) { return gpu.index.value_or(SIZE_MAX); });
  return gpus;
}

}  // namespace

GpuUsage sum_up_usage(const Observation& observation, const Attribution& attribution,
                      const InstalledGpuPackages& gpu_packages, const Machine& machine, double wall_seconds,
                      double cpu_seconds) {
  const WitnessTotals& totals = observation.totals;
  GpuUsage usage{.launchers = sum_up_launchers(observation, attribution, gpu_packages),
                 .gpus = sum_up_gpus(observation, machine, wall_seconds),
                 .launches = totals.launches,
                 .captured_launches = totals.captured_launches,
                 .wall_seconds = wall_seconds,
                 .cpu_seconds = cpu_seconds};
  if (!usage.busy_seconds()) return usage;
  usage.kernels_run = totals.timed_kernels + totals.estimated_kernels;
  // A thread may launch just as another ends a pause in the timing.
  const std::uint64_t slack = totals.estimated_kernels / 100;
  // A graph may hold no kernel, or many.
  const bool lacks_some = *usage.kernels_run + slack < totals.launches - totals.graph_launches ||
                          (totals.open_timings > 0 && totals.graph_launches > 0);
  usage.timing = totals.profilers > 0 || lacks_some ? GpuUsage::Timing::partial
                 : totals.estimated_kernels > 0     ? GpuUsage::Timing::sampled
                                                    : GpuUsage::Timing::whole;
  return usage;
}

}  // namespace gpustack
