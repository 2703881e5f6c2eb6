#include "workflows/base/stocktaking.h"

#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "platforms/frameworks.h"
#include "platforms/package_rules.h"
#include "recipes/build/toolkit.h"
#include "runtime/environment/installed_gpu_packages.h"
#include "runtime/environment/loader.h"
#include "system/host.h"
#include "system/parallel_for.h"
#include "system/sha256.h"
#include "wheels/read_facts.h"

namespace gpustack {
namespace {

using Role = BasePackage::Role;

/// RECORD's hashes spare reading gigabytes. Scripts and the installer's own files are left out, as they hold
/// the path that it was installed to.
std::string digest_of_files(const InstalledPackage& package) {
  std::vector<std::string> lines;
  for (const RecordedFile& file : package.files) {
    if (file.path.starts_with("../") || file.path.ends_with(".pyc") ||
        file.path.find(".dist-info/") != std::string::npos)
      continue;
    std::error_code absent;
    lines.push_back(fmt::format("{} {} {}", file.path, file.hash,
                                is_binary(file.path) ? fs::file_size(package.path_of(file), absent) : 0));
  }
  std::ranges::sort(lines);
  return sha256(join(lines, "\n"));
}

bool links_a_library_of_the_site(const InstalledPackage& package) {
  return std::ranges::any_of(package.binaries, [&](const RecordedFile& file) {
    const auto binary = Requester::read(package.path_of(file));
    return binary && std::ranges::any_of(binary->elf.needed, is_library_of_the_site);
  });
}

/// No index has its like: it is made for the GPU, for this torch or for this site, or is a build of the
/// base's own.
bool is_worth_keeping(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages) {
  const Distribution& distribution = package.distribution;
  if (distribution.name == torch_name() || package.facts.links_torch ||
      is_cuda_library_package(distribution.name))
    return true;
  if (gpu_packages.find(distribution.name) != nullptr) return !is_cpu_build(package, gpu_packages);
  return !distribution.version.local().empty() || links_a_library_of_the_site(package);
}

BasePackage describe_installed(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages) {
  BasePackage described{.name = package.distribution.name, .version = package.distribution.version};
  for (Requirement requirement : package.metadata.requirements) {
    // It may be a path of this machine, and the base has the package anyway.
    requirement.url.clear();
    described.requirements.push_back(requirement.to_string());
  }
  if (!is_worth_keeping(package, gpu_packages)) return described;
  if (!package.read_fault.empty())
    throw Error(
        fmt::format("cannot record the base's {}: {}", package.distribution.to_string(), package.read_fault));
  described.role = Role::kept;
  described.files = digest_of_files(package);
  if (package.facts.is_gpu_build || package.facts.links_torch || is_cpu_build(package, gpu_packages)) {
    described.facts = package.facts;
    described.facts->torch_imports.clear();
  }
  return described;
}

/// NVIDIA's libraries that the base's Python can load by name, such as "libcudnn.so.9", each with its real
/// file.
std::map<std::string, fs::path> loadable_libraries(const fs::path& python) {
  std::error_code absent;
  const auto program = Requester::read(fs::canonical(python, absent));
  if (!program) return {};
  const Loader loader = Loader::of_this_machine();
  std::vector<std::string> names = transformed(loader.cache, [](const auto& entry) { return entry.first; });
  for (const auto& folders : {loader.library_path, program->rpath()}) {
    for (const fs::path& folder : folders) {
      for (const auto& entry : fs::directory_iterator(folder, absent))
        names.push_back(entry.path().filename());
    }
  }
  std::map<std::string, fs::path> libraries;
  for (const std::string& name : names) {
    if (std::ranges::count(name, '.') != 2 || !is_cuda_library(name) || libraries.contains(name)) continue;
    if (const auto found = loader.find(name, *program)) libraries[name] = fs::canonical(found->path, absent);
  }
  return libraries;
}

/// The system's libraries and compiler of one CUDA major, under the names of the wheels that they make
/// needless.
std::vector<BasePackage> system_packages(const PythonEnvironment& base, MajorMinor cuda,
                                         std::optional<MajorMinor> toolkit) {
  std::vector<BasePackage> packages;
  const auto add = [&](const std::string& name, const Version& version) {
    if (base.find(name) == nullptr && find_by(packages, &BasePackage::name, name) == nullptr)
      packages.push_back({.name = name, .version = version, .role = Role::system});
  };
  for (const auto& [soname, path] : loadable_libraries(base.python)) {
    const auto provider = library_provider(soname, cuda.major);
    if (!provider || cuda_major_of_library(soname).value_or(cuda.major) != cuda.major) continue;
    // The real file's name mostly has the wheel's version, as libcublas.so.13.1.0.3 does. CUPTI's has a year.
    const std::string file = path.filename();
    for (const std::string& number :
         {file.substr(std::min(file.find(".so."), file.size() - 4) + 4), cuda.to_string()}) {
      const auto version = Version::parse(number);
      if (version && provider->specifiers.contains(*version)) add(provider->name, *version);
    }
  }
  if (!toolkit) return packages;
  for (const std::string& name : compiler_packages(*toolkit))
    add(name, *Version::parse(toolkit->to_string()));
  return packages;
}

std::optional<std::string> describe_difference(const BasePackage& recorded, const Version* version,
                                               const Distribution* installed) {
  if (version == nullptr) return recorded.name + " is missing";
  if (*version != recorded.version)
    return fmt::format("{} is {}, not {}", recorded.name, version->to_string(), recorded.version.to_string());
  if (installed == nullptr || recorded.files.empty() ||
      digest_of_files(read_installed_package(*installed)) == recorded.files)
    return std::nullopt;
  return fmt::format("{} is another build, with other files", recorded.to_string());
}

}  // namespace

Inventory take_inventory(const PythonEnvironment& base) {
  const InstalledGpuPackages gpu_packages = installed_gpu_packages(base);
  Inventory inventory{.cpu = this_host().cpu, .python = base.python_version};
  for (const auto* kind : {&gpu_packages.packages, &gpu_packages.library_packages, &gpu_packages.others}) {
    for (const InstalledPackage& package : *kind) {
      // Of two versions in one folder, one is left over from an upgrade.
      if (base.find(package.distribution.name)->info == package.distribution.info)
        inventory.packages.push_back(describe_installed(package, gpu_packages));
    }
  }
  std::ranges::sort(inventory.packages, {}, &BasePackage::name);
  const std::optional<MajorMinor> of_packages = inventory.cuda();
  if (const InstalledPackage* torch = gpu_packages.find(torch_name())) {
    inventory.torch_symbols = read_torch_exports(
        transformed(torch->binaries, [&](const auto& file) { return torch->path_of(file); }));
    // Its Python may run under an emulator.
    if (!torch->facts.cpu.empty()) inventory.cpu = torch->facts.cpu;
  } else if (gpu_packages.packages.empty()) {
    throw Error(
        fmt::format("{} has no GPU package to serve as a base", base.python.string()),
        {"name the Python that imports torch, with its module loaded; a plain CUDA image needs no base"});
  }
  if (inventory.cpu == this_host().cpu) inventory.glibc = MajorMinor::parse(this_host().glibc);
  inventory.toolkit = toolkit_of_base(base.python, of_packages);
  if (const auto cuda = inventory.cuda())
    append(inventory.packages, system_packages(base, *cuda, inventory.toolkit));
  std::ranges::sort(inventory.packages, {}, &BasePackage::name);
  return inventory;
}

std::vector<BaseDifference> compare_with_inventory(const PythonEnvironment& base, const Inventory& recorded) {
  if (series_of(base.python_version) != series_of(recorded.python))
    return {{"", fmt::format("Python is {}, not {}", base.python_version.to_string(),
                             recorded.python.to_string())}};
  const auto cuda = recorded.cuda();
  const std::vector<BasePackage> system =
      cuda ? system_packages(base, *cuda, toolkit_of_base(base.python, cuda)) : std::vector<BasePackage>();
  std::vector<std::optional<std::string>> texts(recorded.packages.size());
  parallel_for(texts.size(), reading_threads, [&](std::size_t at) {
    const BasePackage& package = recorded.packages[at];
    const Distribution* installed = base.find(package.name);
    const BasePackage* of_system = find_by(system, &BasePackage::name, package.name);
    const Version* version = installed != nullptr   ? &installed->version
                             : of_system != nullptr ? &of_system->version
                                                    : nullptr;
    texts[at] = describe_difference(package, version, installed);
  });
  std::vector<BaseDifference> differences;
  for (std::size_t at = 0; at < texts.size(); ++at) {
    if (texts[at]) differences.push_back({recorded.packages[at].name, *texts[at]});
  }
  for (const Distribution& distribution : base.distributions) {
    if (recorded.find(distribution.name) == nullptr && base.find(distribution.name) == &distribution)
      differences.push_back({distribution.name, distribution.to_string() + " is new"});
  }
  return differences;
}

}  // namespace gpustack
