#include "runtime/probes/witness.h"

#include <sys/statvfs.h>

#include <cstring>

#include "base/embedded.h"
#include "system/cache.h"

namespace gpustack {
namespace {

/// Hardened clusters mount /tmp so that no library loads from it.
fs::path folder_for_libraries() {
  std::error_code unusable;
  fs::path folder = fs::temp_directory_path(unusable);
  struct statvfs mount {};
  if (unusable || statvfs(folder.c_str(), &mount) != 0 || (mount.f_flag & ST_NOEXEC) != 0) {
    folder = cache_folder();
    fs::create_directories(folder);
  }
  return fs::absolute(folder);
}

}  // namespace

Witness::Witness(fs::path cupti) : cupti_(std::move(cupti)), folder_(folder_for_libraries()) {
  write_file(folder() / "libwitness.so", embedded_content(runtime_files(), "libwitness.so"));
  write_file(folder() / "tally", std::string(sizeof(WitnessTally), '\0'));
}

void Witness::watch(Process& process) const {
  const std::string library = folder() / "libwitness.so";
  process.variables["GPU_STACK_WITNESS_TALLY"] = folder() / "tally";
  if (cupti_.empty()) {
    const auto others = environment_variable("LD_AUDIT");
    process.variables["LD_AUDIT"] = others ? *others + ":" + library : library;
  } else {
    process.variables["CUDA_INJECTION64_PATH"] = library;
    process.variables["GPU_STACK_WITNESS_CUPTI"] = cupti_;
  }
}

WitnessTally Witness::tally() const {
  WitnessTally counts{};
  const std::string bytes = read_file(folder() / "tally");
  std::memcpy(&counts, bytes.data(), std::min(bytes.size(), sizeof counts));
  return counts;
}

std::string Witness::evidence() const {
  return cupti_.empty() ? "counted at the driver's launch functions" : "counted by CUPTI";
}

fs::path find_cupti(const std::vector<WheelLibrary>& libraries, std::optional<int> cuda_major) {
  const WheelLibrary* best = nullptr;
  for (const WheelLibrary& library : libraries) {
    if (!library.path.filename().string().starts_with("libcupti.so")) continue;
    if (cuda_major && library.cuda_major != cuda_major) continue;
    if (best == nullptr || library.cuda_major > best->cuda_major) best = &library;
  }
  return best != nullptr ? best->path : fs::path();
}

}  // namespace gpustack
