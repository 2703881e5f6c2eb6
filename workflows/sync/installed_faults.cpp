// Compares an environment with the lock after uv has synced it. uv goes by names and versions, so it misses
// a CPU build of the right version, and files that another package has overwritten.

#include "workflows/sync/installed_faults.h"

#include <sys/stat.h>

#include "base/text.h"
#include "runtime/environment/overlays.h"
#include "system/cache.h"
#include "system/sha256.h"
#include "uv/files.h"
#include "wheels/read_facts.h"
#include "wheels/remote_bytes.h"
#include "wheels/zip_directory.h"

namespace gpustack {
namespace {

/// What is remembered of one installation, so that its RECORD and its binaries are read once.
struct InstalledSummary {
  /// Why it is not the locked build, or empty.
  std::string wrong_build;
  /// The files without which it cannot load.
  std::vector<RecordedFile> vital_files;
};

bool is_vital(const std::string& path, const LockedPackage& package) {
  // NVIDIA's packages share one empty nvidia/__init__.py, which may come and go.
  const bool is_top_module = path.ends_with("/__init__.py") && std::count(path.begin(), path.end(), '/') == 1;
  return is_binary(path) || (is_top_module && package.gpu);
}

/// A version without a label may be shared by a CPU build, or by one for another CUDA.
std::string judge_build(const Distribution& installed, const std::vector<RecordedFile>& files,
                        const LockedPackage& package) {
  const bool may_be_confused =
      package.gpu && package.gpu->is_gpu_build && package.version.local().empty() && package.is_index_wheel();
  // uv itself tells a wheel that it took from a URL from any other.
  if (!may_be_confused || fs::exists(installed.info / "direct_url.json")) return {};
  const auto paths = transformed(files, &RecordedFile::path);
  const WheelFacts facts = read_installed_facts(installed.name, installed.info.parent_path(), paths);
  if (!facts.is_gpu_build) return "is a CPU build";
  if (facts.cuda && package.gpu->cuda && facts.cuda->major != package.gpu->cuda->major) {
    return "is built for CUDA " + facts.cuda->to_string();
  }
  return {};
}

/// Some GPU packages hold no GPU code of their own. Before gigabytes are installed again, the locked wheel's
/// table of contents has the last word.
bool has_the_locked_files(const std::vector<RecordedFile>& files, const LockedPackage& package,
                          HttpClient& http) {
  std::map<std::string_view, std::optional<std::uint64_t>> sizes;
  for (const RecordedFile& file : files) sizes[file.path] = file.size;
  try {
    RemoteBytes wheel(http, package.url, package.sha256);
    return std::ranges::all_of(read_zip_directory(wheel), [&](const ZipMember& member) {
      const bool is_moved_or_rewritten = member.name.ends_with('/') || member.name.ends_with("/RECORD") ||
                                         member.name.find(".data/") != std::string::npos;
      return is_moved_or_rewritten || sizes[member.name] == member.size;
    });
  } catch (const Error&) {
    return false;
  }
}

/// A new installation has a new RECORD, even when it is a link into uv's cache.
std::string installation_key(const Distribution& installed, const LockedPackage& package) {
  struct stat status {};
  ::stat((installed.info / "RECORD").c_str(), &status);
  return fmt::format("{} {} {} {} {}.{}", installed.info.string(), package.sha256, status.st_ino,
                     status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

std::string encode_summary(const InstalledSummary& summary) {
  std::string text = summary.wrong_build;
  for (const RecordedFile& file : summary.vital_files)
    text += fmt::format("\n{}\n{}", file.path, file.size.value_or(0));
  return text;
}

InstalledSummary decode_summary(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  InstalledSummary summary{std::string(lines.front())};
  for (std::size_t at = 1; at + 1 < lines.size(); at += 2) {
    summary.vital_files.push_back({std::string(lines[at]), parse_number(lines[at + 1])});
  }
  return summary;
}

std::optional<std::string> find_damage(const Distribution& installed, const InstalledSummary& summary,
                                       const std::vector<Overlay>& overlays) {
  for (const RecordedFile& file : summary.vital_files) {
    if (is_covered(installed.name, file.path, overlays)) continue;
    std::error_code fault;
    const std::uintmax_t size = fs::file_size(installed.info.parent_path() / file.path, fault);
    if (fault || size != file.size) return fmt::format("has lost {}", file.path);
  }
  return std::nullopt;
}

std::optional<std::string> examine_files(const Distribution& installed, const LockedPackage& package,
                                         const std::vector<Overlay>& overlays, bool is_fresh,
                                         HttpClient& http) {
  const Cache cache("installed-1");
  const std::string key = installation_key(installed, package);
  if (const auto remembered = cache.read(key)) {
    const InstalledSummary summary = decode_summary(*remembered);
    return summary.wrong_build.empty() ? find_damage(installed, summary, overlays) : summary.wrong_build;
  }
  const std::vector<RecordedFile> files = recorded_files(installed);
  InstalledSummary summary;
  std::copy_if(files.begin(), files.end(), std::back_inserter(summary.vital_files),
               [&](const RecordedFile& file) { return file.size && is_vital(file.path, package); });
  if (auto damage = find_damage(installed, summary, overlays)) return damage;
  // What uv has just taken from the locked file is the locked build, whatever its binaries look like.
  if (!is_fresh) summary.wrong_build = judge_build(installed, files, package);
  if (!summary.wrong_build.empty() && has_the_locked_files(files, package, http)) summary.wrong_build.clear();
  cache.write(key, encode_summary(summary));
  return summary.wrong_build.empty() ? std::nullopt : std::optional(summary.wrong_build);
}

/// The packages that overlay each other, or did at some time. Finding them reads every RECORD, which a sync
/// with nothing to do cannot afford.
std::vector<InstalledPackage> overlaid_packages(const PythonEnvironment& environment) {
  const Cache cache("overlays-1");
  const std::string state =
      sha256(join(transformed(environment.distributions, &Distribution::to_string), "\n"));
  const std::string remembered = cache.read(environment.own_folder.string()).value_or("");
  std::vector<std::string> names =
      transformed(split(remembered, ' '), [](auto word) { return std::string(word); });
  if (!contains(names, state)) {
    std::erase_if(names, [&](const std::string& name) { return environment.find(name) == nullptr; });
    for (const Overlay& overlay : find_overlays(read_installed_packages(environment)))
      append(names, {overlay.top.name, overlay.bottom.name});
    names.push_back(state);
    sort_unique(names);
    cache.write(environment.own_folder.string(), join(names, " "));
  }
  std::vector<InstalledPackage> packages;
  for (const std::string& name : names) {
    if (const Distribution* installed = environment.find(name))
      packages.push_back(read_installed_package(*installed));
  }
  return packages;
}

void add_overlay_faults(const std::vector<InstalledPackage>& packages, const std::vector<Overlay>& overlays,
                        const LockedTarget& locked, std::vector<InstalledFault>& faults) {
  for (const InstalledPackage& package : packages) {
    const Distribution& installed = package.distribution;
    std::optional<std::string> fault;
    // The one on top takes the shared files with it when it is removed.
    if (const RecordedFile* lost = package.find_lost_binary())
      fault = installed.to_string() + " has lost " + lost->path;
    for (const Overlay& overlay : overlays) {
      if (!fault && overlay.top.name == installed.name) fault = overlay.find_disorder();
    }
    if (fault && locked.find(installed.name) != nullptr)
      faults.push_back({installed.name, *fault, InstalledFault::Cure::reinstall});
  }
}

void add_missing_additions(const PythonEnvironment& environment, const LockedTarget& locked,
                           const LockedPackage& package, std::vector<InstalledFault>& faults) {
  for (const std::string& line : package.added) {
    const std::string name = Requirement::parse(line).name;
    const LockedPackage* added = locked.provider(name);
    if (environment.find(name) == nullptr && (added == nullptr || !added->is_of_base())) {
      faults.push_back({name, fmt::format("{} needs {}, which uv did not install", package.name, name)});
    }
  }
}

}  // namespace

std::vector<InstalledFault> find_installed_faults(const PythonEnvironment& environment,
                                                  const LockedTarget& locked,
                                                  const std::set<std::string>& fresh, HttpClient& http) {
  using Cure = InstalledFault::Cure;
  std::vector<InstalledFault> faults;
  const std::vector<InstalledPackage> overlaid = overlaid_packages(environment);
  const std::vector<Overlay> overlays = find_overlays(overlaid);
  add_overlay_faults(overlaid, overlays, locked, faults);
  for (const LockedPackage& package : locked.packages) {
    const Distribution* installed = environment.find(package.name);
    if (installed == nullptr || package.varies || package.is_users_source()) continue;
    if (package.is_of_base()) {
      if (installed->info.parent_path() == environment.own_folder)
        faults.push_back({package.name, installed->to_string() + " hides the base's", Cure::uninstall});
      continue;
    }
    // An sdist's or a recipe's build may add a label of its own.
    const bool is_built = !package.is_index_wheel();
    if (installed->version != package.version &&
        !(is_built && installed->version.without_local() == package.version)) {
      faults.push_back({package.name,
                        fmt::format("{} is installed, and the lock has {}", installed->to_string(),
                                    package.version.to_string()),
                        Cure::reinstall});
      continue;
    }
    if (!package.is_pinned || find_by(faults, &InstalledFault::package, package.name) != nullptr) continue;
    if (const auto fault = examine_files(*installed, package, overlays, fresh.contains(package.name), http)) {
      faults.push_back({package.name, installed->to_string() + " " + *fault, Cure::reinstall});
    }
    for (const std::string& twin : aliased_twins(locked, package)) {
      if (environment.find(twin) == nullptr) continue;
      faults.push_back(
          {twin, fmt::format("{} has the same files as {}", twin, package.name), Cure::uninstall});
      faults.push_back({package.name, {}, Cure::reinstall});
    }
    add_missing_additions(environment, locked, package, faults);
  }
  return faults;
}

}  // namespace gpustack
