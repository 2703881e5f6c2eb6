#include "recipes/build/toolkit.h"

#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "recipes/format/architectures.h"
#include "recipes/format/toolchain.h"
#include "system/files.h"
#include "system/host.h"
#include "system/process/process.h"
#include "wheels/fatbin.h"

namespace gpustack {
namespace {

fs::path usual_toolkit_root(MajorMinor cuda) { return "/usr/local/cuda-" + cuda.to_string(); }

std::vector<fs::path> system_compilers(MajorMinor cuda, const fs::path& base_python) {
  std::vector<fs::path> places;
  // conda's, which is on PATH only while its environment is active.
  if (!base_python.empty()) places.push_back(base_python.parent_path() / "nvcc");
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = environment_variable(name)) places.emplace_back(*root + "/bin/nvcc");
  }
  if (const auto on_path = find_program("nvcc")) {
    // The nvcc among the HPC SDK's compilers only starts one of the SDK's toolkits.
    const fs::path sdk = on_path->parent_path().parent_path().parent_path();
    if (exists(sdk / "math_libs")) {
      places.push_back(sdk / "cuda" / cuda.to_string() / "bin/nvcc");
      places.push_back(sdk / "cuda/bin/nvcc");
    }
    places.push_back(*on_path);
  }
  places.push_back(usual_toolkit_root(cuda) / "bin/nvcc");
  places.emplace_back(fmt::format("/usr/local/cuda-{}/bin/nvcc", cuda.major));
  places.emplace_back("/usr/local/cuda/bin/nvcc");

  std::vector<fs::path> compilers;
  for (const fs::path& place : places) {
    std::error_code absent;
    // nvcc finds its parts from its own real folder.
    const fs::path real = canonical(place, absent);
    if (!absent && find_program(real.string())) append_once(compilers, real);
  }
  return compilers;
}

std::optional<MajorMinor> version_of_nvcc(const fs::path& nvcc) {
  return find_toolkit_banner(run_process({.arguments = {nvcc.string(), "--version"}}).output);
}

fs::path folder_of_cpu(const fs::path& root, const std::string& cpu) {
  return root / "targets" / ((cpu == "aarch64" ? "sbsa" : cpu) + "-linux");
}

bool has_runtime_headers(const fs::path& folder) {
  return exists(folder / "include" / known_toolchain().libraries.at("cudart").header);
}

CudaToolkit toolkit_of(const fs::path& nvcc, MajorMinor version, const BuildRequest& request) {
  CudaToolkit toolkit{nvcc.parent_path().parent_path(), version};
  // conda's layout, and the HPC SDK's.
  if (!has_runtime_headers(toolkit.root))
    toolkit.annexes.push_back(folder_of_cpu(toolkit.root, request.identity.cpu));
  toolkit.annexes.push_back(toolkit.root.parent_path().parent_path() / "math_libs" / version.to_string());
  std::erase_if(toolkit.annexes, [](const fs::path& annex) { return !exists(annex / "include"); });
  for (const std::string& name : request.libraries()) {
    const ToolchainLibrary& library = known_toolchain().libraries.at(name);
    const auto has_it = [&](const fs::path& folder) { return exists(folder / "include" / library.header); };
    if (!library.stands_alone() && !has_it(toolkit.root) && std::ranges::none_of(toolkit.annexes, has_it))
      toolkit.borrowed.push_back(name);
  }
  return toolkit;
}

/// Empty when it suits.
std::string toolkit_fault(const CudaToolkit& toolkit, const BuildRequest& request, bool allows_newer) {
  const MajorMinor wanted = request.identity.cuda;
  const std::string release = "is CUDA " + toolkit.version.to_string();
  if (toolkit.version.major != wanted.major || (toolkit.version > wanted && !allows_newer)) {
    return fmt::format("{}, and the lock has {}", release, wanted.to_string());
  }
  if (toolkit.version < first_cuda_for(request.code)) return release + ", which is older than the GPU";
  if (!covers_release(request.recipe.cuda, toolkit.version)) {
    return fmt::format("{}, and the recipe needs {}", release, request.recipe.cuda.to_string());
  }
  std::vector<std::string> missing;
  for (const std::string& name : toolkit.borrowed) {
    const ToolchainLibrary& library = known_toolchain().libraries.at(name);
    // On a later CUDA, the wheels are a whole toolkit.
    if (wanted.major != 12 || library.cuda12_wheel.empty()) missing.push_back(library.header);
  }
  return missing.empty() ? "" : "lacks " + list_in_words(missing);
}

}  // namespace

fs::path nvidia_wheels_folder(const BuildIdentity& identity) { return work_folder(identity) / "cuda"; }

std::optional<MajorMinor> toolkit_of_base(const fs::path& python, std::optional<MajorMinor> cuda) {
  for (const fs::path& nvcc : system_compilers(cuda.value_or(default_cuda()), python)) {
    const auto version = version_of_nvcc(nvcc);
    // conda's triton brings an nvcc with no headers, which compiles nothing.
    const fs::path root = nvcc.parent_path().parent_path();
    if (version && version->major == cuda.value_or(*version).major &&
        (has_runtime_headers(root) || has_runtime_headers(folder_of_cpu(root, this_host().cpu))))
      return version;
  }
  return std::nullopt;
}

ToolkitChoice choose_toolkit(const BuildRequest& request, bool looks_here) {
  const MajorMinor cuda = request.identity.cuda;
  const std::string forced = environment_variable("GPU_STACK_TOOLKIT").value_or("");
  if (!forced.empty() && forced != "system" && forced != "wheels") {
    throw Error(fmt::format("GPU_STACK_TOOLKIT is `{}`", forced),
                {"use `system` or `wheels`; CUDA_HOME names a toolkit's folder"});
  }
  const bool may_use_wheels = has_toolkit_wheels(cuda) && forced != "system";
  ToolkitChoice choice{.toolkit = {usual_toolkit_root(cuda), cuda}};
  if (looks_here && !(forced == "wheels" && may_use_wheels)) {
    // A newer minor release may call what the locked runtime lacks, so it is the last resort.
    std::optional<CudaToolkit> newer;
    for (const fs::path& nvcc : system_compilers(cuda, request.base ? request.base->python : "")) {
      const auto version = version_of_nvcc(nvcc);
      const CudaToolkit toolkit = toolkit_of(nvcc, version.value_or(MajorMinor()), request);
      const Inventory* base = request.targets.front().base.get();
      const bool is_of_base = base != nullptr && base->toolkit == version;
      const std::string fault =
          version ? toolkit_fault(toolkit, request, !may_use_wheels || is_of_base) : "has a broken nvcc";
      if (!fault.empty()) {
        choice.passed_over.push_back(toolkit.root.string() + " " + fault);
      } else if (toolkit.version <= cuda || is_of_base) {
        return {.toolkit = toolkit, .is_usable = true, .passed_over = choice.passed_over};
      } else if (!newer) {
        newer = toolkit;
      }
    }
    if (newer) return {.toolkit = *newer, .is_usable = true, .passed_over = choice.passed_over};
  }
  if (!may_use_wheels) return choice;
  const std::string folder = fill_placeholders(known_toolchain().toolkit_folder, request.placeholders());
  return {.toolkit = {.root = nvidia_wheels_folder(request.identity) / folder,
                      .version = cuda,
                      .is_from_wheels = true},
          .is_usable = true,
          .passed_over = choice.passed_over};
}

}  // namespace gpustack
