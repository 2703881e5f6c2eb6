#include "platforms/fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

namespace gpustack {
namespace {

std::string gpu_in_words(const Hardware& hardware) {
  std::string architecture = "sm_" + Architecture{hardware.capability}.to_string();
  if (hardware.name.empty() || hardware.name == architecture) return architecture;
  return fmt::format("{} ({})", hardware.name, architecture);
}

std::optional<Misfit> find_code_misfit(const GpuCode& code, std::optional<MajorMinor> cuda,
                                       const Target& target) {
  if (code.sass.empty() && code.ptx.empty()) return std::nullopt;
  const MajorMinor gpu = target.hardware.capability;
  const auto runs = [&](const Architecture& one) { return machine_code_runs(one, gpu); };
  const auto compiles = [&](const Architecture& one) { return ptx_compiles(one, gpu); };
  if (std::ranges::any_of(code.sass, runs)) return std::nullopt;
  if (std::ranges::none_of(code.ptx, compiles)) {
    return Misfit{Misfit::Kind::no_code, fmt::format("has no code for {}, only {}",
                                                     gpu_in_words(target.hardware), code.to_string())};
  }
  if (!cuda || *cuda <= target.driver_cuda) return std::nullopt;
  return Misfit{
      Misfit::Kind::ptx_too_new,
      fmt::format("has only CUDA {} PTX for {}, which a CUDA {} driver cannot compile", cuda->to_string(),
                  gpu_in_words(target.hardware), target.driver_cuda.to_string())};
}

Misfit newer_cuda_misfit(int major, const Target& target) {
  return {Misfit::Kind::cuda_too_new, fmt::format("is built for CUDA {}, not {}", major, target.cuda.major)};
}

}  // namespace

bool machine_code_runs(const Architecture& code, MajorMinor gpu) {
  if (code.suffix == 'a') return code.capability == gpu;
  return code.capability.major == gpu.major && code.capability.minor <= gpu.minor;
}

bool ptx_compiles(const Architecture& code, MajorMinor gpu) {
  return code.suffix == 0 ? code.capability <= gpu : machine_code_runs(code, gpu);
}

const LibraryCode* chosen_alternative(const WheelFacts& facts, MajorMinor cuda) {
  const auto distance = [&](const LibraryCode& library) {
    const MajorMinor built = library.cuda.value_or(cuda);
    const int minors = built.major == cuda.major ? std::abs(cuda.minor - built.minor) : -built.minor;
    return std::tuple(cuda.major - built.major, built > cuda, minors);
  };
  const LibraryCode* chosen = nullptr;
  for (const LibraryCode& library : facts.alternatives) {
    if (library.cuda && library.cuda->major > cuda.major) continue;
    if (chosen == nullptr || distance(library) < distance(*chosen)) chosen = &library;
  }
  return chosen;
}

std::optional<Misfit> find_misfit(const WheelFacts& facts, const Target& target) {
  if (facts.evidence == Evidence::unknown) return std::nullopt;
  if (!facts.cpu.empty() && facts.cpu != target.platform.cpu) {
    return Misfit{Misfit::Kind::wrong_cpu,
                  fmt::format("holds {} binaries, not {}", facts.cpu, target.platform.cpu)};
  }
  if (!facts.is_gpu_build) return Misfit{Misfit::Kind::cpu_build, "is a CPU build"};
  if (facts.glibc && *facts.glibc > target.platform.glibc) {
    return Misfit{Misfit::Kind::glibc_too_new,
                  fmt::format("needs glibc {}, and the target has {}", facts.glibc->to_string(),
                              target.platform.glibc.to_string())};
  }
  if (!facts.alternatives.empty()) {
    const LibraryCode* library = chosen_alternative(facts, target.cuda);
    if (library != nullptr) return find_code_misfit(library->code, library->cuda, target);
    const auto oldest = std::ranges::min_element(
        facts.alternatives, [](const auto& a, const auto& b) { return a.cuda < b.cuda; });
    return newer_cuda_misfit(oldest->cuda.value_or(target.cuda).major, target);
  }
  if (facts.cuda && facts.cuda->major > target.cuda.major)
    return newer_cuda_misfit(facts.cuda->major, target);
  return find_code_misfit(facts.general, facts.cuda, target);
}

std::vector<std::string> partial_fit_notes(const WheelFacts& facts, const Target& target) {
  std::vector<std::string> notes;
  for (const LibraryCode& library : facts.narrower) {
    if (const auto misfit =
            find_code_misfit(library.code, library.cuda ? library.cuda : facts.cuda, target)) {
      notes.push_back(fmt::format("{} {}", library.path, misfit->reason));
    }
  }
  return notes;
}

}  // namespace gpustack
