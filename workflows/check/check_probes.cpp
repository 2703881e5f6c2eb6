#include "workflows/check/check_probes.h"

#include "base/activity.h"
#include "base/text.h"
#include "platforms/frameworks.h"
#include "runtime/environment/run_settings.h"
#include "runtime/environment/tool_audit.h"
#include "runtime/probes/probe_run.h"
#include "runtime/witness/attribution.h"
#include "runtime/witness/witness.h"
#include "system/host.h"
#include "system/parallel_for.h"
#include "workflows/check/expectations.h"

namespace gpustack {
namespace {

/// A probe, or the import of a package that has none.
struct PlannedProbe {
  /// Of those that share a probe, the one that users name.
  const InstalledPackage* package = nullptr;
  std::optional<int> cuda_major;
  bool is_allowed_on_cpu = true;
};

std::vector<PlannedProbe> plan_probes(const InstalledGpuPackages& gpu_packages,
                                      const Expectations& expectations, const CheckOptions& options) {
  // Probes are in one table, so this keeps its order.
  std::map<const Probe*, PlannedProbe> probes;
  std::vector<PlannedProbe> imports;
  for (const InstalledPackage& package : gpu_packages.packages) {
    if (!is_selected(package.distribution.name, options.only) ||
        expectations.unused.contains(package.distribution.name))
      continue;
    PlannedProbe& entry = package.probe != nullptr ? probes[package.probe] : imports.emplace_back();
    if (entry.package == nullptr || !tools_of(package).empty()) entry.package = &package;
    if (const auto cuda = cuda_of(package, gpu_packages)) entry.cuda_major = cuda->major;
    // What is built on a CPU build can do no better.
    const InstalledPackage* beneath = gpu_packages.framework_beneath(package);
    entry.is_allowed_on_cpu &=
        is_allowed_on_cpu(package, gpu_packages, expectations) ||
        (beneath != nullptr && is_allowed_on_cpu(*beneath, gpu_packages, expectations));
  }
  std::vector<PlannedProbe> planned = transformed(probes, [](const auto& entry) { return entry.second; });
  append(planned, imports);
  return planned;
}

/// Why a package is left alone without failing the check, or empty.
std::string excuse_of(const PlannedProbe& entry, const PythonEnvironment& environment,
                      const Expectations& expectations, const CheckOptions& options) {
  const InstalledPackage& package = *entry.package;
  if (entry.is_allowed_on_cpu) return "`allow-cpu` accepts it as it is";
  if (expectations.for_other_gpus.contains(package.distribution.name)) return "it is for other GPUs";
  // Its row in the environment has the warning and the cure. A stack often works without such a package.
  const auto missing = missing_tools(package, environment, expectations.cures);
  const bool lacks_only_nvcc = missing.size() == 1 && missing.front().name == "nvcc";
  if (missing.empty() || is_useless_on_cpu(package) || !options.only.empty() ||
      (lacks_only_nvcc && toolkit_in_wheels(environment)))
    return {};
  return missing_tools_in_words(missing);
}

/// What the GPU packages require, directly or not, and the manifest does not list.
std::set<std::string> side_packages(const InstalledGpuPackages& gpu_packages, const Manifest* manifest) {
  std::set<std::string> names;
  std::vector<const InstalledPackage*> waiting;
  for (const InstalledPackage& package : gpu_packages.packages) waiting.push_back(&package);
  while (!waiting.empty()) {
    const Metadata& metadata = waiting.back()->metadata;
    waiting.pop_back();
    for (const Requirement& requirement : metadata.requirements) {
      if (!requirement.marker.extras().empty() || !names.insert(requirement.name).second) continue;
      for (const InstalledPackage& other : gpu_packages.others) {
        if (other.distribution.name == requirement.name) waiting.push_back(&other);
      }
    }
  }
  if (manifest == nullptr) return names;
  for (const std::string& listed : manifest->framework_names()) names.erase(listed);
  return names;
}

/// The package that needs it at once fails in a row of its own.
void lower_to_warning(CheckRow& row) {
  if (row.status != CheckStatus::failed) return;
  row.status = CheckStatus::not_tested;
  row.warnings.push_back(
      std::exchange(row.detail, "it does not import, and what requires it may work without"));
}

/// Each probe holds a CUDA context of up to a gigabyte, and must leave room for a job that is running.
std::size_t probes_at_once(const Gpu& gpu) {
  constexpr std::size_t most = 12;
  constexpr std::uint64_t free_memory_for_each = std::uint64_t{8} << 30;
  return gpu.is_exclusive
             ? 1
             : std::min<std::size_t>({most, usable_cores(), gpu.free_memory / free_memory_for_each});
}

}  // namespace

bool is_selected(const std::string& package, const std::vector<std::string>& only) {
  const Probe* probe = find_probe(package);
  // cuml-cu13 is cuml, and mlx-cuda-13 is mlx.
  const auto is_flavour_of = [&](const std::string& name) {
    return package.starts_with(name + "-") &&
           std::ranges::all_of(
               split(std::string_view(package).substr(name.size() + 1), '-'),
               [](std::string_view word) { return mentions_gpu(word) || parse_number(word); });
  };
  return only.empty() || std::ranges::any_of(only, [&](const std::string& name) {
           return name == package || expand_short_name(name) == package || is_flavour_of(name) ||
                  (probe != nullptr && (name == probe->name || find_probe(name) == probe));
         });
}

std::vector<CheckRow> check_probes(const PythonEnvironment& environment,
                                   const InstalledGpuPackages& gpu_packages, const Expectations& expectations,
                                   const Machine& machine, const CheckOptions& options, Reporter& reporter) {
  const std::vector<PlannedProbe> planned = plan_probes(gpu_packages, expectations, options);
  const bool has_gpu = !machine.gpus.empty() && machine.gpus.front().launched;
  const auto names =
      transformed(planned, [](const PlannedProbe& entry) { return report_name(*entry.package); });
  std::atomic<std::size_t> finished = 0;
  const auto show_count = [&](std::size_t count) {
    reporter.status(fmt::format("Checked {} of {} on the GPU", count, count_of(planned.size(), "package")));
  };
  show_count(0);

  const ProbeBench bench{environment, gpu_packages, expectations.cures, options.time_limit};
  const std::set<std::string> on_the_side = side_packages(gpu_packages, options.manifest);
  std::vector<ProbeRows> results(planned.size());
  const auto run = [&](std::size_t index) {
    const PlannedProbe& entry = planned[index];
    const Activity running(reporter, "Running " + names[index]);
    const bool has_probe = entry.package->probe != nullptr;
    if (const std::string excuse = excuse_of(entry, environment, expectations, options); !excuse.empty()) {
      results[index] = untested_probe(names[index], excuse, /*is_required=*/false);
    } else if (!has_gpu) {
      results[index] = untested_probe(names[index], "there is no working GPU", /*is_required=*/has_probe);
    } else if (has_probe) {
      const auto cupti = cupti_in_wheels(gpu_packages.libraries, entry.cuda_major);
      results[index] =
          run_probe(*entry.package, options.avoids_cupti ? std::vector<fs::path>() : cupti, bench);
    } else {
      results[index] = try_import(*entry.package, bench);
      results[index].work.is_required = !options.only.empty();
      if (options.only.empty() && on_the_side.contains(names[index])) lower_to_warning(results[index].work);
    }
    show_count(++finished);
  };
  const auto runs_alone = [&](std::size_t index) {
    return planned[index].package->probe != nullptr && planned[index].package->probe->runs_alone;
  };
  parallel_for(planned.size(), has_gpu ? probes_at_once(machine.gpus.front()) : 1, [&](std::size_t index) {
    if (!runs_alone(index)) run(index);
  });
  for (std::size_t index = 0; index < planned.size(); ++index) {
    if (runs_alone(index)) run(index);
  }
  reporter.status("");

  std::vector<CheckRow> rows;
  for (const ProbeRows& result : results) {
    if (!result.output.empty())
      reporter.detail(fmt::format("{} printed:\n{}", result.work.name, trim(result.output)));
    rows.push_back(result.work);
    if (result.work.status != CheckStatus::not_tested && !result.witness.name.empty())
      rows.push_back(result.witness);
  }
  return rows;
}

}  // namespace gpustack
