#include "recipes/build/jobs.h"

#include <fstream>

#include "base/text.h"
#include "system/files.h"
#include "system/host.h"

namespace gpustack {
namespace {

using Amount = std::optional<std::uint64_t>;

/// Empty when the file is absent or forbidden, as many are in a container.
std::string kernel_file(const fs::path& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

Amount leading_amount(std::string_view text) {
  text = trim(text);
  return parse_number(text.substr(0, text.find_first_not_of("0123456789")));
}

/// The number on the line that starts with `label`.
Amount labelled_amount(std::string_view text, std::string_view label) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(label)) return leading_amount(line.substr(label.size()));
  }
  return std::nullopt;
}

/// Zero counts as unset: to Slurm it means all that the node has.
Amount variable_amount(const std::string& name) {
  const Amount amount = leading_amount(environment_variable(name).value_or(""));
  return amount == 0U ? std::nullopt : amount;
}

void cap_memory(BuildLimits& limits, std::uint64_t bytes) {
  limits.memory = std::min(limits.memory.value_or(bytes), bytes);
}

void cap_cores(BuildLimits& limits, Amount cores) {
  if (cores) limits.cores = static_cast<int>(std::clamp<std::uint64_t>(*cores, 1, limits.cores));
}

/// Reads the files of cgroup versions 2 and 1 alike; a folder has only one kind.
void apply_cgroup(BuildLimits& limits, const fs::path& folder) {
  const auto amount = [&](const char* name) { return leading_amount(kernel_file(folder / name)); };
  const std::string statistics = kernel_file(folder / "memory.stat");
  const std::uint64_t reclaimable = labelled_amount(statistics, "total_inactive_file ")
                                        .value_or(labelled_amount(statistics, "inactive_file ").value_or(0));
  std::uint64_t used = amount("memory.current").value_or(amount("memory.usage_in_bytes").value_or(0));
  used -= std::min(used, reclaimable);
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    if (const Amount limit = amount(name)) cap_memory(limits, *limit - std::min(*limit, used));
  }

  const std::string bandwidth = kernel_file(folder / "cpu.max");
  const bool is_unified = !bandwidth.empty();
  const Amount quota = is_unified ? leading_amount(bandwidth) : amount("cpu.cfs_quota_us");
  const Amount period =
      is_unified ? leading_amount(split(bandwidth, ' ').back()) : amount("cpu.cfs_period_us");
  if (quota && period && *period > 0) cap_cores(limits, (*quota + *period - 1) / *period);
}

void apply_cgroups(BuildLimits& limits, const fs::path& root) {
  const std::string membership = kernel_file(root / "proc/self/cgroup");
  for (const std::string_view line : split(membership, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    // Every ancestor's limit counts. Inside a container, only the topmost folder may exist.
    fs::path folder = root / "sys/fs/cgroup" / fields[1];
    apply_cgroup(limits, folder);
    for (const std::string_view name : split(line.substr(line.find(':', fields[0].size() + 1) + 1), '/')) {
      if (!name.empty()) apply_cgroup(limits, folder /= name);
    }
  }
}

void apply_slurm(BuildLimits& limits) {
  const Amount on_node = variable_amount("SLURM_CPUS_ON_NODE");
  const Amount per_task = variable_amount("SLURM_CPUS_PER_TASK");
  cap_cores(limits, on_node);
  cap_cores(limits, per_task);
  if (const Amount mebibytes = variable_amount("SLURM_MEM_PER_NODE")) cap_memory(limits, *mebibytes << 20);
  if (const Amount mebibytes = variable_amount("SLURM_MEM_PER_GPU"))
    cap_memory(limits, (*mebibytes << 20) * variable_amount("SLURM_GPUS_ON_NODE").value_or(1));
  if (const Amount mebibytes = variable_amount("SLURM_MEM_PER_CPU")) {
    cap_memory(limits, (*mebibytes << 20) * per_task.value_or(on_node.value_or(1)));
  }
}

}  // namespace

BuildLimits read_build_limits(const fs::path& root) {
  BuildLimits limits;
  limits.cores = static_cast<int>(usable_cores());
  if (const Amount kibibytes = labelled_amount(kernel_file(root / "proc/meminfo"), "MemAvailable:")) {
    limits.memory = *kibibytes << 10;
  }
  apply_cgroups(limits, root);
  apply_slurm(limits);
  cap_cores(limits, variable_amount("MAX_JOBS"));
  return limits;
}

int jobs_within(const BuildLimits& limits, std::uint64_t memory_per_job) {
  if (!limits.memory) return 1;
  if (*limits.memory < memory_per_job) return 0;
  // Where the GPU shares the CPU's memory, as on a GB10, running out freezes the machine.
  const std::uint64_t reserve = std::min(*limits.memory / 8, std::uint64_t{16} << 30);
  return static_cast<int>(
      std::clamp<std::uint64_t>((*limits.memory - reserve) / memory_per_job, 1, limits.cores));
}

}  // namespace gpustack
