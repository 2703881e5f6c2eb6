#include "base/json.h"
#include "base/text.h"
#include "project/local_url.h"
#include "project/uv_scope.h"
#include "runtime/environment/python_environment.h"
#include "system/files.h"
#include "system/sha256.h"
#include "workflows/bundle/bundle.h"

// uv syncs only from the addresses in uv.lock. So the bundled packages are installed as plain files, and uv
// is then told where they came from in the first place. Wheels go first and the project's own folders last,
// as a build may need the environment.

namespace gpustack {
namespace {

Process without_network(Process uv, const Bundle& bundle, const std::vector<std::string>& more) {
  // A build requirement with `match-runtime` is among the packages.
  append(uv.arguments, {"--offline", "--no-index", "--find-links=" + file_url_of(bundle.packages())});
  // Not every way to copy a folder keeps an empty one.
  if (is_directory(bundle.build_tools()))
    uv.arguments.push_back("--find-links=" + file_url_of(bundle.build_tools()));
  append(uv.arguments, more);
  uv.shares_terminal = false;
  uv.on_output = nullptr;
  return uv;
}

/// The versions that the sync would install, by name. A package from a URL may have none.
std::map<std::string, std::optional<Version>> planned_installs(const Process& uv_sync, const Bundle& bundle,
                                                               const std::vector<std::string>& reinstall) {
  Process plan = without_network(uv_sync, bundle, {"--dry-run", "--output-format=json"});
  std::erase_if(plan.arguments, [](const std::string& word) { return word == "--quiet" || word == "-q"; });
  for (const std::string& name : reinstall) plan.arguments.push_back("--reinstall-package=" + name);
  const Json report = Json::parse(run_or_throw(plan, "uv cannot plan the installation").output);
  std::map<std::string, std::optional<Version>> installs;
  for (const Json& change : report.at("sync").at("changes")) {
    if (change.at("action") != "uninstalled")
      installs[change.at("name").get<std::string>()] = Version::parse(change.value("version", ""));
  }
  return installs;
}

void verify_bundled_file(const fs::path& file, const InstallSource& source, const LockedTarget& target,
                         Reporter& reporter) {
  const std::string cure =
      fmt::format("run `gpustack bundle --target {}` again with this lock, and copy the whole folder",
                  target.target.name);
  if (!exists(file)) throw Error(fmt::format("the bundle lacks {}", file.string()), {cure});
  if (!source.sha256.empty() && sha256_of_file(file, reporter) != source.sha256) {
    throw Error(fmt::format("{} has the wrong hash: the lock has SHA-256 {}", file.string(), source.sha256),
                {cure});
  }
}

/// PEP 610's record of a direct install.
std::string direct_url_record(const InstallSource& source) {
  Json record = Json::object({{"url", source.url}});
  if (source.kind == InstallSource::Kind::git) {
    record["vcs_info"] = Json::object({{"vcs", "git"}, {"commit_id", source.commit}});
    if (source.uses_lfs) record["vcs_info"]["git_lfs"] = true;
    if (!source.archive.empty()) record["path"] = source.archive;
  } else {
    record["archive_info"] = Json::object();
  }
  if (!source.subdirectory.empty()) record["subdirectory"] = source.subdirectory;
  return json_line(record);
}

void record_true_source(const Distribution& installed, const InstallSource& source) {
  const std::string prefix = installed.info.filename().string() + "/";
  const std::string old_record = read_file(installed.info / "RECORD");
  std::string record;
  for (const std::string_view line : split(trim(old_record), '\n')) {
    if (line.starts_with(prefix + "direct_url.json,") || line.starts_with(prefix + "uv_cache.json,"))
      continue;
    record.append(line) += '\n';
  }
  remove(installed.info / "uv_cache.json");
  remove(installed.info / "direct_url.json");
  if (source.is_direct_for_uv) {
    write_file(installed.info / "direct_url.json", direct_url_record(source));
    record += prefix + "direct_url.json,,\n";
  }
  write_file(installed.info / "RECORD", record);
}

}  // namespace

void install_from_bundle(const Project& project, const LockedTarget& target, const Bundle& bundle,
                         Process uv_sync, const std::vector<std::string>& reinstall, Reporter& reporter) {
  freeze(uv_sync);
  const std::map<std::string, InstallSource> sources = install_sources(project, target);
  std::vector<std::string> clearing_flags;
  std::vector<std::string> last_flags;
  std::vector<std::string> bundled;
  std::vector<std::string> sdists;
  std::string wheel_lines;
  std::string sdist_lines;
  for (const auto& [name, version] : planned_installs(uv_sync, bundle, reinstall)) {
    clearing_flags.push_back("--no-install-package=" + name);
    const auto source = sources.find(name);
    const fs::path file = source != sources.end() ? bundle.file_of(name, source->second) : "";
    if (file.empty()) {
      if (contains(reinstall, name)) last_flags.push_back("--reinstall-package=" + name);
      continue;
    }
    if (version && !source->second.is_direct_for_uv && *version != target.find(name)->version) {
      throw Error(fmt::format("this takes {} {}, and a bundle holds the {} of {}", name, version->to_string(),
                              target.find(name)->version.to_string(), lock_file_name),
                  {"of groups or extras that conflict, a bundle serves the first",
                   "where targets differ by a marker, install on a machine that has the target's kernel"});
    }
    reporter.status(fmt::format("Verifying file {} of the bundle", bundled.size() + 1));
    verify_bundled_file(file, source->second, target, reporter);
    bundled.push_back(name);
    const bool is_wheel = file.extension() == ".whl";
    if (!is_wheel) sdists.push_back(name);
    const bool is_below =
        source->second.kind == InstallSource::Kind::download && !source->second.subdirectory.empty();
    (is_wheel ? wheel_lines : sdist_lines) +=
        fmt::format("{} @ {}{}\n", name, file_url_of(file),
                    is_below ? "#subdirectory=" + source->second.subdirectory : "");
  }

  reporter.status("Installing from " + bundle.folder.string());
  run_or_throw(without_network(uv_sync, bundle, clearing_flags), "uv cannot prepare the environment");
  const fs::path environment = environment_of_project(project.root);
  const auto install = [&](const std::string& lines, const std::vector<std::string>& flags) {
    Process uv = uv_outside_project(scope_for_tools(project),
                                    {"pip", "install", "--no-deps", "--python", environment, "-r", "-"});
    uv.input = lines;
    run_or_throw(without_network(uv, bundle, flags), "uv cannot install from the bundle");
  };
  if (!wheel_lines.empty()) install(wheel_lines, {"--reinstall"});
  // The wheels are named again, for `match-runtime` to find.
  if (!sdists.empty())
    install(wheel_lines + sdist_lines,
            transformed(sdists, [](const std::string& name) { return "--reinstall-package=" + name; }));
  const PythonEnvironment installed = read_environment(environment);
  for (const std::string& name : bundled) {
    if (const Distribution* distribution = installed.find(name))
      record_true_source(*distribution, sources.at(name));
  }
  if (clearing_flags.size() > bundled.size())
    run_or_throw(without_network(uv_sync, bundle, last_flags),
                 "uv cannot install the project from the bundle");
  reporter.status("");
  if (bundled.empty()) return;
  reporter.step(
      fmt::format("Installed {} from {}", count_of(bundled.size(), "package"), bundle.folder.string()));
}

}  // namespace gpustack
