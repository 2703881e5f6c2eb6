#include "uv/run_lock.h"

#include <algorithm>
#include <set>

#include "base/activity.h"
#include "base/lists.h"
#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "platforms/frameworks.h"
#include "uv/index_access.h"

namespace gpustack {
namespace {

/// Only where uv has its metadata without running its setup.py, or the user gave the source.
bool may_come_from_source(const Project& project, const Lock& lock, const std::string& name) {
  const Request& request = project.groups.front().request;
  return request.direct.contains(name) ||
         find_by(project.workspace.root().sources, &PackageSource::package, name) != nullptr ||
         find_by(request.declared_metadata, &Metadata::name, name) != nullptr ||
         std::ranges::any_of(lock.targets, [&](const LockedTarget& locked) {
           const LockedPackage* package = locked.find(name);
           return package != nullptr && !package->is_index_wheel();
         });
}

}  // namespace

std::string complaint_of(const ProcessResult& result) {
  const std::string errors = hide_credentials(result.complaint());
  const std::size_t start = std::min(errors.find("error: "), errors.find("×"));
  const std::string complaint = errors.substr(start == std::string::npos ? 0 : start);
  return complaint.starts_with("error: ") ? complaint.substr(7) : complaint;
}

UvLockRunner::UvLockRunner(const Project& project, const Lock& lock, std::optional<std::string> python,
                           Reporter& reporter, std::vector<std::string> moving)
    : project_(project),
      lock_(lock),
      reporter_(reporter),
      python_(std::move(python)),
      moving_(std::move(moving)) {}

ProcessResult UvLockRunner::check(const std::vector<std::string>& flags, const VariableChanges& variables) {
  std::vector<std::string> all = {"--check"};
  append(all, flags);
  return run_uv(all, variables);
}

bool UvLockRunner::is_fresh() {
  return moving_.empty() && !project_.settings.upgrades_any() && check({"--offline"}).status == 0;
}

std::optional<std::string> UvLockRunner::run(const std::vector<std::string>& flags) {
  std::vector<std::string> all = flags;
  if (project_.http.refresh && !project_.http.offline && !has_refreshed_) all.emplace_back("--refresh");
  for (const std::string& name : moving_) all.push_back("--upgrade-package=" + name);
  const ProcessResult result = run_uv(all);
  has_refreshed_ = true;
  if (result.status == 0) return std::nullopt;
  const std::string complaint = complaint_of(result);
  reporter_.detail(complaint);
  if (result.status != 1 && !contains(flags, "--offline")) throw failure(complaint);
  return complaint;
}

Error UvLockRunner::failure(const std::string& complaint) {
  return Error(
      "uv could not write uv.lock: " + complaint,
      {lacks_python() ? "install a Python that requires-python allows (`uv python install`), and lock again"
       : project_.http.offline
           ? "no file was changed; uv's cache may lack something, so lock once with the network on"
           : "no file was changed; lock again once that is mended",
       "`gpustack lock --no-uv` skips this step"});
}

bool UvLockRunner::lacks_python() {
  Process find = uv_in_project(project_, lock_, {"python", "find", "--show-version"});
  if (python_) append(find.arguments, {"--", *python_});
  if (const std::optional<Version> found = Version::parse(trim(run_process(find).output)))
    return !project_.workspace.requires_python().contains(*found);
  // Settings that uv turns down, such as `required-version`, stop every command.
  return run_process(uv_in_project(project_, lock_, {"cache", "dir"})).status == 0;
}

std::vector<std::string> UvLockRunner::flags_against_builds(const UvLock& before) const {
  // The flag would hide the user's own UV_NO_BUILD_PACKAGE.
  std::set<std::string> unbuilt = project_.groups.front().request.no_build.packages;
  for (const Framework& framework : known_frameworks()) {
    if (!before.packages().contains(framework.name) && !may_come_from_source(project_, lock_, framework.name))
      unbuilt.insert(framework.name);
  }
  return transformed(unbuilt, [](const std::string& name) { return "--no-build-package=" + name; });
}

ProcessResult UvLockRunner::run_uv(const std::vector<std::string>& flags, const VariableChanges& variables) {
  std::vector<std::string> arguments = {"lock", "--color=never"};
  if (python_) arguments.push_back("--python=" + *python_);
  append(arguments, flags);
  Process uv = uv_in_project(project_, lock_, arguments);
  for (const auto& [name, value] : variables) uv.variables[name] = value;
  reporter_.detail(shell_words(uv.arguments));
  const Activity waiting(reporter_, "Running uv lock", "run");
  ProcessResult result = run_process(uv);
  if (result.status != 2 || python_ || !lacks_python()) return result;
  // .python-version may name one that this machine lacks. To lock, any that the project allows will do.
  const Specifiers allowed = project_.workspace.requires_python();
  python_ = allowed.empty() ? "3" : allowed.to_string();
  return run_uv(flags, variables);
}

}  // namespace gpustack
