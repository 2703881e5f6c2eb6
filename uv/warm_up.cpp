#include "uv/warm_up.h"

#include "base/activity.h"
#include "uv/files.h"

namespace gpustack {

UvWarmUp::UvWarmUp(const Project& project, const std::optional<std::string>& python, HttpClient& http) {
  // Where uv has locked before, its step has little to fetch. keyring is a Python program, and would not
  // start.
  if (fs::exists(project.root / uv_lock_file_name) || project.http.offline ||
      project.http.logins.uses_keyring || !http.may_have_company())
    return;
  try {
    Process uv = uv_in_project(project, project.lock.value_or(Lock()), {"lock", "--dry-run"});
    if (python) uv.arguments.push_back("--python=" + *python);
    // Only the solve can tell whether an sdist may be run. With this, a build backend cannot even start,
    // while uv asks interpreters in isolated mode, which ignores it. --no-build would send uv through every
    // old release.
    uv.variables["PYTHONHOME"] = "/nonexistent";
    thread_ = std::jthread([uv](std::stop_token stop) mutable {
      uv.stop = std::move(stop);
      try {
        run_process(uv);
      } catch (const Error&) {
        return;
      }
    });
  } catch (const std::exception&) {
    // uv's step will tell of a missing uv, and needs no thread.
    return;
  }
}

void UvWarmUp::finish(Reporter& reporter) {
  if (!thread_.joinable()) return;
  reporter.status("Updating uv.lock");
  const Activity waiting(reporter, "Running uv lock", "run");
  thread_.join();
}

}  // namespace gpustack
