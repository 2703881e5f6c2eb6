#include "runtime/report/machine_rows.h"

namespace gpustack {
namespace {

CheckRow driver_row(const Machine& machine, std::optional<int> cuda_major) {
  CheckRow row{.layer = Layer::machine, .name = "driver"};
  if (machine.driver_fault) {
    row.fail(*machine.driver_fault);
    return row;
  }
  const MajorMinor offered = machine.driver_cuda.value_or(MajorMinor{});
  row.status = CheckStatus::passed;
  row.detail =
      fmt::format("{}, CUDA {}", machine.driver.empty() ? machine.driver_library.string() : machine.driver,
                  offered.to_string());
  MajorMinor needed =
      std::max(MajorMinor{cuda_major.value_or(0), 0}, MajorMinor{cuda_releases().front().major, 0});
  std::string purpose = fmt::format("CUDA {}", needed.major);
  const Hardware hardware = hardware_of(machine, machine.gpus.front());
  if (!machine.is_tegra && hardware.oldest_driver_cuda > needed) {
    needed = hardware.oldest_driver_cuda;
    purpose = hardware.name;
  }
  if (offered < needed) {
    row.fail({fmt::format("the driver ({}) is too old for {}", row.detail, purpose),
              {fmt::format("upgrade it to {} or later", driver_for_cuda(needed))}});
    if (cuda_major == needed.major && needed.minor == 0) {
      row.cures.emplace_back("or put its version in gpu-stack.toml as `driver`, and run `gpustack sync`");
    }
  }
  return row;
}

CheckRow gpu_row(const Machine& machine, std::size_t index) {
  const Gpu& gpu = machine.gpus[index];
  const std::string words = fmt::format("{}, capability {}, {} GiB{}", gpu.name, gpu.capability.to_string(),
                                        gpu.memory >> 30, gpu.unified_memory ? ", unified memory" : "");
  CheckRow row{.layer = Layer::machine, .name = fmt::format("gpu {}", index), .detail = words};
  if (gpu.launch_fault) row.fail({words + ": " + gpu.launch_fault->message, gpu.launch_fault->hints});
  if (gpu.launched) {
    row.status = CheckStatus::passed;
    row.detail += ": ran a kernel";
  }
  if (const Hardware hardware = hardware_of(machine, gpu); !hardware.unsupported.empty()) {
    row.notes.push_back(hardware.unsupported);
  }
  return row;
}

}  // namespace

std::vector<CheckRow> machine_rows(const Machine& machine, std::optional<int> cuda_major) {
  std::vector<CheckRow> rows{driver_row(machine, cuda_major)};
  for (std::size_t index = 0; index < machine.gpus.size(); ++index) rows.push_back(gpu_row(machine, index));
  return rows;
}

}  // namespace gpustack
