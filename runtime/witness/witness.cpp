#include "runtime/witness/witness.h"

#include <sys/statvfs.h>

#include <cstring>

#include "base/embedded.h"
#include "base/text.h"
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

Witness::Witness(WitnessSettings settings) : settings_(std::move(settings)), folder_(folder_for_libraries()) {
  write_file(folder() / "libwitness.so", embedded_content(runtime_files(), "libwitness.so"));
  // Every byte is written, since a page that finds the disk full later would kill the program.
  std::string tally(sizeof(WitnessTally), '\0');
  const auto set = [&](std::size_t offset, std::uint32_t value) {
    std::memcpy(&tally[offset], &value, sizeof value);
  };
  set(offsetof(WitnessTally, counts_by_cupti), settings_.counts_by_cupti);
  set(offsetof(WitnessTally, times_kernels), settings_.sees_all && !settings_.cupti.empty());
  write_file(folder() / "tally", tally);
}

void Witness::watch(Process& process) const {
  const std::string library = folder() / "libwitness.so";
  process.variables["GPU_STACK_WITNESS_TALLY"] = folder() / "tally";
  if (settings_.sees_all || !settings_.counts_by_cupti) {
    std::vector<std::string> auditors = words_of_variable("LD_AUDIT", ':');
    // That of an outer check would count into our tally.
    std::erase_if(auditors, [](const std::string& other) { return other.ends_with("/libwitness.so"); });
    auditors.push_back(library);
    process.variables["LD_AUDIT"] = join(auditors, ":");
  }
  // A profiler that runs gpustack keeps its place.
  if (settings_.counts_by_cupti ||
      (!settings_.cupti.empty() && !environment_variable("CUDA_INJECTION64_PATH"))) {
    process.variables["CUDA_INJECTION64_PATH"] = library;
    process.variables["GPU_STACK_WITNESS_CUPTI"] =
        join(transformed(settings_.cupti, [](const fs::path& path) { return path.string(); }), ":");
  }
}

Observation Witness::observation() const { return parse_tally(read_file(folder() / "tally")); }

std::string Witness::evidence() const {
  return settings_.counts_by_cupti ? "counted by CUPTI" : "counted at the driver's launch functions";
}

std::vector<fs::path> cupti_in_wheels(const std::vector<WheelLibrary>& libraries,
                                      std::optional<int> cuda_major) {
  std::vector<WheelLibrary> found;
  for (const WheelLibrary& library : libraries) {
    if (library.path.filename().string().starts_with("libcupti.so") &&
        (!cuda_major || library.cuda_major == cuda_major))
      found.push_back(library);
  }
  std::ranges::stable_sort(found, std::greater(), &WheelLibrary::cuda_major);
  return transformed(found, &WheelLibrary::path);
}

std::vector<fs::path> cupti_elsewhere() {
  const fs::path toolkit = environment_variable("CUDA_HOME").value_or("/usr/local/cuda");
  std::vector<fs::path> paths;
  // Before CUDA 12 the name had the minor in it.
  for (int major = cuda_releases().back().major; major >= 12; --major) {
    const std::string name = fmt::format("libcupti.so.{}", major);
    append(paths, {name, toolkit / "extras/CUPTI/lib64" / name, toolkit / "lib64" / name});
  }
  return paths;
}

}  // namespace gpustack
