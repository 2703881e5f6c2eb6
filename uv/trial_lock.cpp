#include "uv/trial_lock.h"

#include <algorithm>

#include "base/embedded.h"
#include "base/url.h"
#include "uv/index_access.h"
#include "uv/lock_file.h"

namespace gpustack {
namespace {

void link_all_but(const std::vector<fs::path>& names, const fs::path& from, const fs::path& to) {
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    const fs::path name = entry.path().filename();
    if (!contains(names, name)) fs::create_symlink(entry.path(), to / name);
  }
}

}  // namespace

TrialLock::TrialLock(const Project& project, const Lock& lock, const std::optional<std::string>& python)
    : project_(project),
      gate_(folder_.path() / "gate"),
      copy_(folder_.path() / "around" / project.root.filename()),
      uv_(uv_in_project(project, lock, {"lock"})) {
  fs::create_directories(copy_);
  fs::create_directories(gate_ / "open");
  write_file(gate_ / "sitecustomize.py", embedded_content(uv_files(), "backend_gate.py"));
  // uv looks upwards for a workspace and for settings, and must not find a stranger's.
  write_file(folder_.path() / pyproject_file_name, "[project]\nname = \"top\"\nversion = \"0\"\n[tool.uv]\n");
  if (python) uv_.arguments.push_back("--python=" + *python);
  uv_.variables["UV_PROJECT"] = copy_.string();
  prepend_search_path(uv_.variables, "PYTHONPATH", gate_);
  // The entry that names the manifest's index may not be written yet.
  if (const std::string url = default_index_to_write(project); !url.empty())
    uv_.variables["UV_DEFAULT_INDEX"] = project.http.logins.with_given_secrets(without_secrets(url));
}

std::optional<std::string> TrialLock::run(const std::string& pyproject, const std::string& seed,
                                          std::stop_token stop) const {
  const auto reaches_up = [](const LocalProject& member) {
    return member.text.find("../") != std::string::npos;
  };
  try {
    link_all_but({pyproject_file_name, uv_lock_file_name}, project_.root, copy_);
    if (std::ranges::any_of(project_.workspace.members, reaches_up))
      link_all_but({pyproject_file_name, copy_.filename()}, project_.root.parent_path(), copy_.parent_path());
    write_file(copy_ / pyproject_file_name, pyproject);
    if (!seed.empty()) write_file(copy_ / uv_lock_file_name, seed);
    Process uv = uv_;
    uv.stop = std::move(stop);
    const bool has_locked = run_process(uv).status == 0;
    const std::optional<std::string> text = read_file_if_present(copy_ / uv_lock_file_name);
    // Its links may have secrets.
    fs::remove(copy_ / uv_lock_file_name);
    return has_locked ? text : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

void TrialLock::allow_backend(const std::string& name, const Version& version) const {
  std::error_code ignored;
  fs::create_directory(gate_ / "open" / (name + ' ' + version.to_string()), ignored);
}

void TrialLock::allow_no_more() const { write_file(gate_ / "closed", ""); }

}  // namespace gpustack
