#include "workflows/check/expectations.h"

namespace gpustack {
namespace {

/// The machines to judge GPU code for: the one named, else this one, else the lock's.
std::vector<Target> targets_to_judge(const PythonEnvironment& environment, const Machine& machine,
                                     const LockedTarget* locked, const CheckOptions& options) {
  if (options.hardware) {
    const Hardware hardware = supported_hardware(*options.hardware);
    if (locked != nullptr && locked->target.hardware.name == hardware.name && options.driver.empty())
      return {locked->target};
    Target target = make_target(hardware, environment.python_version, std::nullopt, options.driver);
    target.platform.glibc = std::max(target.platform.glibc, machine.glibc.value_or(MajorMinor{}));
    return {target};
  }
  std::vector<Target> targets;
  for (const Gpu& gpu : machine.gpus) {
    const auto is_alike = [&](const Target& other) { return other.hardware.capability == gpu.capability; };
    if (std::ranges::any_of(targets, is_alike)) continue;
    Target target = make_target(hardware_of(machine, gpu), environment.python_version);
    target.platform.glibc = machine.glibc.value_or(target.platform.glibc);
    target.glibc_is_known = true;
    target.driver = machine.driver;
    target.driver_cuda = machine.driver_cuda.value_or(target.driver_cuda);
    targets.push_back(std::move(target));
  }
  if (targets.empty() && locked != nullptr) targets.push_back(locked->target);
  return targets;
}

}  // namespace

std::set<std::string> suspects_of(const CheckOptions& options) {
  std::set<std::string> names;
  if (options.manifest != nullptr) names = options.manifest->framework_names();
  names.insert(options.only.begin(), options.only.end());
  const auto add_locked = [&](const LockedTarget& locked) {
    for (const LockedPackage& package : locked.packages) {
      if (package.gpu && package.gpu->is_gpu_build) names.insert(package.name);
    }
  };
  if (options.locked != nullptr) add_locked(*options.locked);
  if (options.lock != nullptr) std::ranges::for_each(options.lock->targets, add_locked);
  return names;
}

Expectations expectations_of(const PythonEnvironment& environment, const Machine& machine,
                             const LockedTarget* locked, const CheckOptions& options) {
  const Cures::Owner owner = options.is_the_projects       ? Cures::Owner::the_project
                             : options.manifest != nullptr ? Cures::Owner::other_than_the_project
                                                           : Cures::Owner::no_project;
  Expectations expectations{.targets = targets_to_judge(environment, machine, locked, options),
                            .judges_cpu = !options.hardware,
                            .cures = Cures(environment, owner)};
  if (!expectations.targets.empty()) expectations.cures.set_machine(expectations.targets.front());
  std::set<std::string> allowed(options.allow_cpu.begin(), options.allow_cpu.end());
  if (options.manifest != nullptr) {
    allowed.merge(std::set(options.manifest->allow_cpu.as_written()));
    expectations.assume_fit = options.manifest->assume_fit;
  }
  expectations.allow_cpu = PackageList(std::move(allowed));
  for (std::size_t at = 0; locked != nullptr && at < locked->packages.size(); ++at) {
    if (locked->packages[at].is_for_other_gpus) expectations.for_other_gpus.insert(locked->packages[at].name);
  }
  return expectations;
}

std::vector<std::pair<std::string, std::string>> versions_of(const InstalledGpuPackages& gpu_packages) {
  std::vector<std::pair<std::string, std::string>> versions;
  for (const auto* packages : {&gpu_packages.packages, &gpu_packages.library_packages}) {
    for (const InstalledPackage& package : *packages)
      versions.emplace_back(package.distribution.name, package.distribution.version.to_string());
  }
  return versions;
}

}  // namespace gpustack
