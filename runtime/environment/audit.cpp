#include "runtime/environment/audit.h"

#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "platforms/fit.h"
#include "platforms/frameworks.h"
#include "runtime/environment/file_audit.h"
#include "runtime/environment/library_audit.h"
#include "runtime/environment/library_hook.h"

namespace gpustack {
namespace {

bool lacks_plugin(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages) {
  if (package.probe == nullptr || package.probe->plugin.empty()) return false;
  return std::ranges::none_of(gpu_packages.packages, [&](const InstalledPackage& other) {
    return matches_package(package.probe->plugin, other.distribution.name);
  });
}

bool is_cpu_build(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages) {
  if (lacks_plugin(package, gpu_packages)) return true;
  // A plugin may be only the glue around another package's GPU code.
  if (package.probe != nullptr && !package.probe->plugin.empty()) return false;
  return package.facts.evidence == Evidence::inspected && !package.facts.is_gpu_build;
}

Refusal cpu_build_fault(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages,
                        const PythonEnvironment& environment) {
  const std::string& name = package.distribution.name;
  const auto twin = gpu_twin(name, default_cuda().major);
  Refusal fault{fmt::format(
      "{} {}", package.distribution.to_string(),
      lacks_plugin(package, gpu_packages) ? "has no CUDA plugin, so it runs on the CPU" : "is a CPU build")};
  fault.hints = {
      fmt::format("list `{}` under `frameworks` in gpu-stack.toml and run `gpustack sync`, which installs {}",
                  name, twin.value_or("a GPU build")),
      fmt::format("or accept it with `allow-cpu = [\"{}\"]`", name)};
  if (const Framework* framework = twin ? find_framework(*twin) : nullptr;
      framework != nullptr && !framework->extras.empty()) {
    const Requirement replacement{.name = framework->name, .extras = framework->extras};
    fault.hints.push_back(fmt::format("or, by hand, {} and {}", pip_command(environment, "uninstall", {name}),
                                      pip_command(environment, "install", {replacement.to_string()})));
  }
  return fault;
}

void take_cpu_of(const InstalledPackage& package, Target& target, CheckRow& row) {
  if (package.facts.cpu.empty() || package.facts.cpu == target.platform.cpu) return;
  row.notes.push_back(fmt::format("only its GPU code was judged: it is built for {}, and {} is {}",
                                  package.facts.cpu, target.hardware.name, target.platform.cpu));
  target.platform.cpu = package.facts.cpu;
}

void judge_fit(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages,
               const Expectations& expectations, Target target, CheckRow& row) {
  // What counts here is what the driver can run. Of several builds, a package loads that of its base's CUDA.
  target.cuda = target.driver_cuda;
  if (!package.facts.alternatives.empty()) {
    target.cuda = std::min(target.cuda, cuda_of(package, gpu_packages).value_or(target.cuda));
  }
  append(row.notes, partial_fit_notes(package.facts, target));
  const auto knows_the_gpu = [&](const LibraryCode& compiler) {
    return !compiler.cuda || *compiler.cuda >= target.hardware.first_cuda;
  };
  const std::vector<LibraryCode>& compilers = package.facts.compilers;
  if (!compilers.empty() && std::ranges::none_of(compilers, knows_the_gpu)) {
    row.notes.push_back(
        fmt::format("its ptxas does not know {}; `gpustack run` looks for one of CUDA {} or later",
                    target.hardware.name, target.hardware.first_cuda.to_string()));
  }
  const auto misfit = find_misfit(package.facts, target);
  if (!misfit) return;
  const std::string subject = package.distribution.to_string();
  const std::string relock =
      "describe this machine in gpu-stack.toml (`gpustack init`), and run `gpustack sync`";
  if (misfit->kind >= Misfit::Kind::cuda_too_new &&
      expectations.for_other_gpus.contains(package.distribution.name)) {
    row.detail = package.distribution.version.to_string() + ", for other GPUs";
    row.notes.push_back("it " + misfit->reason);
  } else if (misfit->kind == Misfit::Kind::cuda_too_new && package.facts.cuda) {
    const int major = package.facts.cuda->major;
    row.fail({fmt::format("{} is built for CUDA {}, and the driver is too old for that: it offers CUDA {}",
                          subject, major, target.driver_cuda.to_string()),
              {relock, fmt::format("or upgrade the driver to {} or later", driver_for_cuda({major, 0}))}});
  } else {
    row.fail({subject + " " + misfit->reason, {relock}});
  }
}

void judge_base(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages, CheckRow& row) {
  const InstalledPackage* base = gpu_packages.base_of(package);
  if (base == nullptr || !package.facts.links_torch || !package.facts.cuda || !base->facts.cuda) return;
  if (package.facts.cuda->major == base->facts.cuda->major) return;
  row.fail({fmt::format("{} is built for CUDA {}, and {} for CUDA {}", package.distribution.to_string(),
                        package.facts.cuda->major, base->distribution.to_string(), base->facts.cuda->major),
            {"list both in gpu-stack.toml and run `gpustack sync`, which keeps them in step"}});
}

std::string build_in_words(const InstalledPackage& package, const std::vector<TracedLibrary>& traced,
                           const std::vector<Target>& judged) {
  const WheelFacts& facts = package.facts;
  std::vector<std::string> parts{package.distribution.version.to_string()};
  if (facts.cuda) parts.push_back("CUDA " + facts.cuda->to_string());
  if (facts.general != GpuCode{} || !facts.alternatives.empty()) {
    for (const Target& target : judged) parts.push_back("has code for " + target.hardware.name);
    if (judged.empty() && facts.general != GpuCode{})
      parts.push_back(facts.general.to_string() + ", not judged for a GPU");
  }
  const auto count = std::ranges::count_if(traced, [](const auto& one) { return !one.is_companion; });
  if (count > 0)
    parts.push_back(count == 1 ? "finds its CUDA library"
                               : fmt::format("finds its {} CUDA libraries", count));
  return join(parts, ", ");
}

CheckRow audit_package(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages,
                       const PythonEnvironment& environment, const Expectations& expectations,
                       const Loader& loader) {
  const Distribution& distribution = package.distribution;
  CheckRow row{.layer = Layer::environment, .name = distribution.name, .status = CheckStatus::passed};
  const bool is_whole = judge_files(package, gpu_packages, environment, row);
  if (!package.read_fault.empty()) {
    row.fail({package.read_fault, {reinstall_cure(distribution, environment)}});
  } else if (is_allowed_on_cpu(package, gpu_packages, expectations) && is_whole) {
    row.detail = distribution.version.to_string() + ", a CPU build, which `allow-cpu` accepts";
  } else if (is_whole && is_cpu_build(package, gpu_packages)) {
    row.fail(cpu_build_fault(package, gpu_packages, environment));
  } else if (is_whole) {
    const bool is_judged = package.facts.is_gpu_build && !expectations.assume_fit.covers(distribution.name);
    const std::vector<Target> targets = is_judged ? expectations.targets : std::vector<Target>{};
    const auto traced =
        trace_libraries(package, gpu_packages, environment, loader, hooked_libraries(environment, package));
    row.detail = build_in_words(package, traced, targets);
    for (Target target : targets) {
      if (!expectations.judges_cpu) take_cpu_of(package, target, row);
      judge_fit(package, gpu_packages, expectations, target, row);
    }
    judge_base(package, gpu_packages, row);
    judge_libraries(traced, package, gpu_packages, environment, loader, row);
  }
  const bool has_plugin = package.probe != nullptr && !package.probe->plugin.empty();
  if (row.status == CheckStatus::passed && package.binaries.empty() && !has_plugin) {
    row.status = CheckStatus::not_tested;
    row.detail +=
        package.has_record ? ", with no binary of its own to read" : ", installed with no list of its files";
    row.is_required = false;
  }
  return row;
}

CheckRow audit_library_packages(const InstalledGpuPackages& gpu_packages,
                                const PythonEnvironment& environment, const Expectations& expectations) {
  CheckRow row{.layer = Layer::environment,
               .name = "libraries",
               .status = CheckStatus::passed,
               .detail = count_of(gpu_packages.library_packages.size(), "NVIDIA package") +
                         ", with no file lost or overwritten"};
  for (const InstalledPackage& package : gpu_packages.library_packages) {
    judge_files(package, gpu_packages, environment, row);
    const auto known = cuda_library_package(package.distribution.name, package.distribution.version);
    if (!known || !known->is_compiler || !known->toolkit) continue;
    for (const Target& target : expectations.targets) {
      if (*known->toolkit >= target.hardware.first_cuda) continue;
      row.notes.push_back(fmt::format("{} cannot compile for {}, which needs CUDA {}",
                                      package.distribution.to_string(), target.hardware.name,
                                      target.hardware.first_cuda.to_string()));
    }
  }
  return row;
}

}  // namespace

std::optional<MajorMinor> cuda_of(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages) {
  const InstalledPackage* base = gpu_packages.base_of(package);
  return package.facts.cuda || base == nullptr ? package.facts.cuda : base->facts.cuda;
}

bool is_allowed_on_cpu(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages,
                       const Expectations& expectations) {
  return is_cpu_build(package, gpu_packages) && expectations.allow_cpu.covers(package.distribution.name);
}

std::vector<CheckRow> audit_environment(const PythonEnvironment& environment,
                                        const InstalledGpuPackages& gpu_packages,
                                        const Expectations& expectations) {
  const Loader loader = Loader::of_this_machine();
  std::vector<CheckRow> rows;
  rows.reserve(gpu_packages.packages.size() + 1);
  for (const InstalledPackage& package : gpu_packages.packages) {
    rows.push_back(audit_package(package, gpu_packages, environment, expectations, loader));
  }
  if (!gpu_packages.library_packages.empty())
    rows.push_back(audit_library_packages(gpu_packages, environment, expectations));
  return rows;
}

}  // namespace gpustack
