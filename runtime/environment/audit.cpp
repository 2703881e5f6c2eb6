#include "runtime/environment/audit.h"

#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "platforms/fit.h"
#include "platforms/frameworks.h"
#include "runtime/environment/file_audit.h"
#include "runtime/environment/library_audit.h"
#include "runtime/environment/library_hook.h"
#include "runtime/environment/requirement_audit.h"
#include "runtime/environment/tool_audit.h"
#include "runtime/environment/torch_audit.h"

namespace gpustack {
namespace {

/// With uv alone, where its default index has the GPU form under another name or extra.
std::optional<std::string> cure_by_hand(const Distribution& distribution, const Expectations& expectations) {
  const Cures& cures = expectations.cures;
  const int cuda = expectations.targets.empty()
                       ? default_cuda().major
                       : std::min(default_cuda().major, expectations.targets.front().driver_cuda.major);
  const auto twin = gpu_twin(distribution.name, cuda);
  const Framework* framework = find_framework(twin.value_or(distribution.name));
  if (cures.syncs() || framework == nullptr) return std::nullopt;
  if (twin && !framework->extras.empty()) {
    const Requirement replacement{.name = framework->name, .extras = framework->extras};
    return fmt::format("or run {}, then {}", cures.pip("uninstall", {distribution.name}),
                       cures.install({replacement.to_string()}));
  }
  const auto extra = framework->cuda_extras.find(cuda);
  if (extra == framework->cuda_extras.end()) return std::nullopt;
  return "or run " + cures.pip("install", {fmt::format("{}[{}]=={}", distribution.name, extra->second,
                                                       distribution.version.to_string())});
}

void take_cpu_of(const InstalledPackage& package, Target& target, CheckRow& row) {
  if (package.facts.cpu.empty() || package.facts.cpu == target.platform.cpu) return;
  row.notes.push_back(fmt::format("only its GPU code was judged: it is built for {}, and {} is {}",
                                  package.facts.cpu, target.hardware.name, target.platform.cpu));
  target.platform.cpu = package.facts.cpu;
}

void judge_fit(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages,
               const PythonEnvironment& environment, const Expectations& expectations, Target target,
               CheckRow& row) {
  // What counts here is what the driver can run. Of several builds, a package loads that of its framework's
  // CUDA.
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
  const std::string relock = expectations.cures.describe_machine(package.distribution.name);
  if (misfit->kind >= Misfit::Kind::cuda_too_new &&
      expectations.for_other_gpus.contains(package.distribution.name)) {
    row.detail = package.distribution.version.to_string() + ", for other GPUs";
    row.notes.push_back("it " + misfit->reason);
  } else if (environment.base && misfit->kind >= Misfit::Kind::cuda_too_new &&
             misfit->kind != Misfit::Kind::no_code) {
    row.warn({fmt::format(
        "the driver offers CUDA {}, too old for it unless the base brings compatibility libraries; "
        "only running it tells",
        target.driver_cuda.to_string())});
  } else if (misfit->kind == Misfit::Kind::cuda_too_new && package.facts.cuda) {
    const int major = package.facts.cuda->major;
    row.fail({fmt::format("{} is built for CUDA {}, and the driver is too old for that: it offers CUDA {}",
                          subject, major, target.driver_cuda.to_string()),
              {relock, fmt::format("or upgrade the driver to {} or later", driver_for_cuda({major, 0}))}});
  } else {
    row.fail({subject + " " + misfit->reason, {relock}});
  }
}

void judge_tools(const InstalledPackage& package, const PythonEnvironment& environment, const Cures& cures,
                 CheckRow& row) {
  const std::vector<MissingTool> missing = missing_tools(package, environment, cures);
  if (!missing.empty()) row.warn({missing_tools_in_words(missing), transformed(missing, &MissingTool::cure)});
}

std::string build_in_words(const InstalledPackage& package, const std::vector<TracedLibrary>& traced,
                           const std::vector<Target>& judged) {
  const WheelFacts& facts = package.facts;
  std::vector<std::string> parts{package.distribution.version.to_string()};
  if (package.compiles_at_run_time) parts.emplace_back("compiles its kernels at first use");
  if (facts.cuda) parts.push_back("CUDA " + facts.cuda->to_string());
  if (facts.has_gpu_code()) {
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
                       const Loader& loader, const TorchAudit& torch) {
  const Cures& cures = expectations.cures;
  const Distribution& distribution = package.distribution;
  CheckRow row{.layer = Layer::environment, .name = distribution.name, .status = CheckStatus::passed};
  const bool is_whole = judge_files(package, gpu_packages, cures, row);
  if (!package.read_fault.empty()) {
    row.fail({package.read_fault, {cures.reinstall(distribution)}});
  } else if (is_allowed_on_cpu(package, gpu_packages, expectations) && is_whole) {
    row.detail = distribution.version.to_string() +
                 (is_cpu_build(package, gpu_packages) ? ", a CPU build" : "") + ", which `allow-cpu` accepts";
  } else if (is_whole && is_cpu_build(package, gpu_packages)) {
    row.fail(*cpu_build_fault(package, gpu_packages, expectations));
  } else if (is_whole) {
    const bool is_assumed = expectations.assume_fit.covers(distribution.name);
    const bool is_judged = package.facts.is_gpu_build && !is_assumed;
    const std::vector<Target> targets = is_judged ? expectations.targets : std::vector<Target>{};
    const auto traced =
        trace_libraries(package, gpu_packages, environment, loader, hooked_libraries(environment, package));
    row.detail = build_in_words(package, traced, targets);
    for (Target target : targets) {
      if (!expectations.judges_cpu) take_cpu_of(package, target, row);
      judge_fit(package, gpu_packages, environment, expectations, target, row);
    }
    std::optional<Refusal> mismatch = torch.judge_cuda(package);
    if (!mismatch && !is_assumed) mismatch = torch.judge_symbols(package);
    // The libraries of a build that must go do not matter.
    mismatch ? row.fail(*mismatch) : judge_libraries(traced, package, gpu_packages, cures, loader, row);
    judge_tools(package, environment, cures, row);
    // The lock has the last word on a project's versions.
    if (!cures.syncs() && !mismatch) judge_requirements(package, gpu_packages, environment, cures, row);
  }
  const bool has_plugin = package.probe != nullptr && !package.probe->plugin.empty();
  if (row.status == CheckStatus::passed && package.binaries.empty() && !has_plugin) {
    row.status = CheckStatus::not_tested;
    row.detail += !package.files.empty() ? ", with no binary of its own to read"
                                         : ", installed with no list of its files";
    row.is_required = false;
  }
  return row;
}

void tell_import_folder(const InstalledPackage& package, const PythonEnvironment& environment,
                        CheckRow& row) {
  row.folder = import_folder(package, environment);
  if (row.folder != package.folder()) {
    row.fail({fmt::format("{} is in {}, and Python imports {} from {}", package.distribution.to_string(),
                          package.folder().string(), main_module(package, environment), row.folder),
              {"remove that copy, or take its folder off PYTHONPATH"}});
  } else if (environment.is_of_base(package.distribution)) {
    row.notes.insert(row.notes.begin(), "imported from the base, " + row.folder);
  } else if (environment.base || package.folder() != environment.own_folder) {
    row.notes.insert(row.notes.begin(), "imported from " + row.folder);
  }
}

CheckRow audit_library_packages(const InstalledGpuPackages& gpu_packages, const Expectations& expectations) {
  CheckRow row{.layer = Layer::environment,
               .name = "libraries",
               .status = CheckStatus::passed,
               .detail = count_of(gpu_packages.library_packages.size(), "NVIDIA package") +
                         ", with no file lost or overwritten"};
  for (const InstalledPackage& package : gpu_packages.library_packages) {
    judge_files(package, gpu_packages, expectations.cures, row);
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
  const InstalledPackage* beneath = gpu_packages.framework_beneath(package);
  return package.facts.cuda || beneath == nullptr ? package.facts.cuda : beneath->facts.cuda;
}

bool is_allowed_on_cpu(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages,
                       const Expectations& expectations) {
  return (is_cpu_build(package, gpu_packages) || !is_useless_on_cpu(package)) &&
         (expectations.allow_cpu.covers(package.distribution.name) ||
          (package.probe != nullptr && expectations.allow_cpu.covers(package.probe->name)) ||
          (package.placeholder && expectations.allow_cpu.covers(package.placeholder->name)));
}

std::optional<Refusal> cpu_build_fault(const InstalledPackage& package,
                                       const InstalledGpuPackages& gpu_packages,
                                       const Expectations& expectations) {
  if (!is_cpu_build(package, gpu_packages)) return std::nullopt;
  const Distribution& distribution = package.distribution;
  const Cures& cures = expectations.cures;
  Refusal fault{distribution.to_string() + " is a CPU build", {cures.list(distribution.name)}};
  if (package.placeholder) {
    const std::string older = fmt::format("{}<{}", distribution.name, distribution.version.to_string());
    fault = {fmt::format("{} has no kernels: they are to come from {}, which is an empty placeholder",
                         distribution.to_string(), package.placeholder->to_string()),
             {"for an older release with kernels of its own: " + cures.list(older)}};
  } else if (lacks_plugin(package, gpu_packages)) {
    fault.message = distribution.to_string() + " has no CUDA plugin, so it runs on the CPU";
  }
  if (const auto by_hand = cure_by_hand(distribution, expectations)) fault.hints.push_back(*by_hand);
  fault.hints.push_back(cures.allow_cpu(distribution.name));
  return fault;
}

std::vector<CheckRow> audit_environment(const PythonEnvironment& environment,
                                        const InstalledGpuPackages& gpu_packages,
                                        const Expectations& expectations) {
  const Loader loader = Loader::of_this_machine();
  const TorchAudit torch(gpu_packages, expectations.cures);
  std::vector<CheckRow> rows;
  rows.reserve(gpu_packages.packages.size() + 1);
  for (const InstalledPackage& package : gpu_packages.packages) {
    if (expectations.unused.contains(package.distribution.name)) continue;
    rows.push_back(audit_package(package, gpu_packages, environment, expectations, loader, torch));
    tell_import_folder(package, environment, rows.back());
  }
  // `sync` puts any overlay in order, whether or not it concerns the GPU.
  for (const InstalledPackage& package : gpu_packages.others) {
    const auto is_top = [&](const Overlay& overlay) { return overlay.top.name == package.distribution.name; };
    CheckRow row{.layer = Layer::environment, .name = package.distribution.name};
    if (std::ranges::any_of(gpu_packages.overlays, is_top) && !environment.is_of_base(package.distribution) &&
        !judge_files(package, gpu_packages, expectations.cures, row))
      rows.push_back(std::move(row));
  }
  if (!gpu_packages.library_packages.empty())
    rows.push_back(audit_library_packages(gpu_packages, expectations));
  return rows;
}

}  // namespace gpustack
