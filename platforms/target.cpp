#include "platforms/target.h"

#include "base/error.h"

namespace gpustack {
namespace {

MajorMinor offered_cuda(const Hardware& hardware, std::optional<MajorMinor> cuda, const std::string& driver) {
  const auto offered = cuda_of_driver(driver);
  if (!offered) {
    throw Error(fmt::format("`{}` is not the version of an NVIDIA driver from {} on", driver,
                            driver_for_cuda(cuda_releases().front())),
                {"write what `nvidia-smi` shows as \"Driver Version\", such as \"580.95.05\""});
  }
  if (*offered < hardware.oldest_driver_cuda) {
    throw Error(fmt::format("driver {} cannot run {}, which needs driver {} or later", driver, hardware.name,
                            driver_for_cuda(hardware.oldest_driver_cuda)),
                {"correct `driver`, or leave it out"});
  }
  if (!cuda) return *offered;
  // Of a driver and a CUDA that are both newer than the table, the user knows more than we do.
  if (is_unlisted_driver(driver)) return std::max(*offered, MajorMinor{cuda->major, 0});
  if (cuda->major > offered->major) {
    throw Error(
        fmt::format("CUDA {} needs driver {} or later, and driver {} offers CUDA {}", cuda->to_string(),
                    driver_for_cuda({cuda->major, 0}), driver, offered->to_string()),
        {fmt::format("write `cuda = \"{}\"`, or upgrade the driver", offered->to_string())});
  }
  return *offered;
}

}  // namespace

Target make_target(const Hardware& hardware, const Version& python, std::optional<MajorMinor> cuda,
                   const std::string& driver) {
  if (const MajorMinor oldest = cuda_releases().front(); cuda && *cuda < oldest) {
    throw Error(fmt::format("CUDA {} is older than {}, the oldest that gpustack knows", cuda->to_string(),
                            oldest.to_string()));
  }
  Target target{.name = hardware.name,
                .hardware = hardware,
                .platform = {.cpu = hardware.cpu, .python = python, .glibc = hardware.glibc},
                .cuda = std::max(default_cuda(), hardware.first_cuda),
                .cuda_is_explicit = cuda.has_value(),
                .driver = driver};
  if (!driver.empty()) target.cuda = target.driver_cuda = offered_cuda(hardware, cuda, driver);
  target.cuda = cuda.value_or(std::min(target.cuda, hardware.last_cuda.value_or(target.cuda)));
  if (driver.empty())
    target.driver_cuda = std::max(hardware.oldest_driver_cuda, MajorMinor{target.cuda.major, 0});
  return target;
}

std::vector<std::pair<std::string, std::string>> manifest_settings(const Hardware& hardware,
                                                                   const std::string& driver) {
  std::vector<std::pair<std::string, std::string>> settings;
  if (const auto listed = find_hardware(hardware.name); listed && listed->name == hardware.name) {
    settings.emplace_back("hardware", hardware.name);
    if (listed->cpu != hardware.cpu) settings.emplace_back("cpu", hardware.cpu);
  } else {
    settings = {{"cpu", hardware.cpu}, {"compute-capability", hardware.capability.to_string()}};
  }
  if (cuda_of_driver(driver)) settings.emplace_back("driver", driver);
  return settings;
}

}  // namespace gpustack
