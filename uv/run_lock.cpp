#include "uv/run_lock.h"

#include <algorithm>
#include <set>

#include "base/lists.h"
#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "platforms/frameworks.h"
#include "uv/files.h"

namespace gpustack {
namespace {

bool mentions(const ProcessResult& result, std::string_view words) {
  return result.errors.find(words) != std::string::npos;
}

/// uv's report from its first complaint on.
std::string complaint_of(const ProcessResult& result) {
  const std::string_view errors = result.errors;
  const std::size_t start = std::min(errors.find("error: "), errors.find("×"));
  const std::string_view complaint = trim(errors.substr(start == std::string_view::npos ? 0 : start));
  return std::string(complaint.starts_with("error: ") ? complaint.substr(7) : complaint);
}

bool lacks_python(const ProcessResult& result) {
  return mentions(result, "No interpreter found") || mentions(result, "python-build-standalone") ||
         mentions(result, "incompatible with the project's Python requirement");
}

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

UvLockRunner::UvLockRunner(const Project& project, const Lock& lock, std::optional<std::string> python,
                           Reporter& reporter)
    : project_(project), lock_(lock), reporter_(reporter), python_(std::move(python)) {}

bool UvLockRunner::is_fresh() { return run_uv({"--check", "--offline"}).status == 0; }

std::optional<std::string> UvLockRunner::run(const std::vector<std::string>& flags) {
  std::vector<std::string> all = flags;
  if (project_.http.refresh && !has_refreshed_) all.emplace_back("--refresh");
  const ProcessResult result = run_uv(all);
  has_refreshed_ = true;
  if (result.status == 0) return std::nullopt;
  const std::string complaint = hide_credentials(complaint_of(result));
  reporter_.detail(complaint);
  // uv gives 1 for a package that its cache lacks, too.
  const bool is_no_answer = project_.http.offline && mentions(result, "network was disabled");
  if (!is_no_answer && (result.status == 1 || mentions(result, "Failed to build"))) return complaint;
  throw Error("uv could not write uv.lock: " + complaint,
              {lacks_python(result)
                   ? "install a Python that requires-python allows (`uv python install`), and lock again"
                   : "no file was changed; lock again once that is mended",
               "`gpustack lock --no-uv` skips this step"});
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

ProcessResult UvLockRunner::run_uv(const std::vector<std::string>& flags) {
  std::vector<std::string> arguments = {"lock", "--color=never"};
  if (python_) arguments.push_back("--python=" + *python_);
  append(arguments, flags);
  const Process uv = uv_in_project(project_, lock_, arguments);
  reporter_.detail(shell_words(uv.arguments));
  ProcessResult result = run_process(uv);
  if (result.status == 0 || python_ || !lacks_python(result)) return result;
  // .python-version may name one that this machine lacks. To lock, any that the project allows will do.
  const Specifiers allowed = project_.workspace.requires_python();
  python_ = allowed.empty() ? "3" : allowed.to_string();
  return run_uv(flags);
}

}  // namespace gpustack
