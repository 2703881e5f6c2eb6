#include "platforms/fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "platforms/frameworks.h"

namespace gpustack {
namespace {

/// The first CUDA whose driver unpacks Zstandard.
constexpr MajorMinor zstandard_cuda{12, 4};

/// CUDA 13 renamed Thor's 10.1 to 11.0.
MajorMinor capability_today(MajorMinor capability) {
  return capability == MajorMinor{10, 1} ? MajorMinor{11, 0} : capability;
}

bool is_tegras(MajorMinor capability) {
  return std::ranges::any_of(known_hardware(), [&](const Hardware& hardware) {
    return hardware.is_tegra && hardware.capability == capability;
  });
}

bool may_have_glibc(const Target& target, MajorMinor glibc) {
  return glibc <= target.platform.glibc ||
         (!target.glibc_is_known && glibc <= likely_glibc(target.platform.cpu));
}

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
  const MajorMinor built = capability_today(code.capability);
  if (code.suffix == 'a' || is_tegras(built)) return built == gpu;
  return built.major == gpu.major && built.minor <= gpu.minor;
}

bool ptx_compiles(const Architecture& code, MajorMinor gpu) {
  return code.suffix == 0 ? capability_today(code.capability) <= gpu : machine_code_runs(code, gpu);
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

ReadDepth first_read_depth(const std::string& package, std::uint64_t size) {
  constexpr std::uint64_t largest_read_at_once = 128'000'000;
  return size != 0 && size <= largest_read_at_once && package != torch_name() ? ReadDepth::full
                                                                              : ReadDepth::quick;
}

bool wants_full_read(const WheelFacts& facts) {
  return !facts.needed_libraries && (facts.is_gpu_build || facts.links_torch);
}

std::optional<Misfit> find_misfit(const WheelFacts& facts, const Target& target) {
  if (facts.evidence == Evidence::unknown) return std::nullopt;
  if (!facts.cpu.empty() && facts.cpu != target.platform.cpu) {
    return Misfit{Misfit::Kind::wrong_cpu,
                  fmt::format("holds {} binaries, not {}", facts.cpu, target.platform.cpu)};
  }
  if (!facts.is_gpu_build) return Misfit{Misfit::Kind::cpu_build, "is a CPU build"};
  if (facts.glibc && !may_have_glibc(target, *facts.glibc)) {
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
  if (auto misfit = find_code_misfit(facts.general, facts.cuda, target)) return misfit;
  if (!facts.uses_zstandard || !lacks_zstandard(target)) return std::nullopt;
  return Misfit{Misfit::Kind::driver_too_old,
                fmt::format("has GPU code that is compressed with Zstandard, which needs driver {} or later",
                            driver_for_cuda(zstandard_cuda))};
}

bool lacks_zstandard(const Target& target) {
  return !target.driver.empty() && target.driver_cuda < zstandard_cuda;
}

std::optional<std::string> doubt_of_glibc(const WheelFacts& facts, const Target& target) {
  if (facts.glibc <= target.platform.glibc) return std::nullopt;
  return fmt::format("binaries need glibc {}, and gpustack assumes only {} for {}", facts.glibc->to_string(),
                     target.platform.glibc.to_string(), target.hardware.name);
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
