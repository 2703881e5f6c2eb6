// Runs `uv lock` after gpustack has written its entries, and steers it with pins until uv.lock agrees with
// gpu-stack.lock.

#include "uv/run_lock.h"

#include "base/quoting.h"
#include "base/text.h"
#include "platforms/frameworks.h"
#include "project/pyproject/owned_entries.h"
#include "system/files.h"
#include "uv/files.h"
#include "uv/survey/platform_survey.h"
#include "uv/verify_lock.h"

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

bool has_no_solution(const ProcessResult& result) {
  return mentions(result, "No solution found") || mentions(result, "Failed to build");
}

/// Constraints hold the pinned packages already. The others are preferences, which `uv add` may move.
void add_version_pin(const LockedTarget& locked, const LockedPackage& package, std::set<std::string>& pins) {
  if (package.is_pinned || package.varies || package.is_users_source()) return;
  pins.insert(fmt::format("--upgrade-package={}=={}; {}", package.name, package.version.to_string(),
                          locked.stack_marker.to_string()));
}

class UvLockRunner {
 public:
  UvLockRunner(const Project& project, const Lock& lock, std::optional<std::string> python,
               Reporter& reporter)
      : project_(project), lock_(lock), reporter_(reporter), python_(std::move(python)) {}

  /// Leaves out other platforms, one by one, for as long as they may be why there is no solution.
  void run(const std::set<std::string>& pins) {
    const fs::path path = project_.root / pyproject_file_name;
    const std::string whole = read_file(path);
    std::string text = whole;
    std::vector<Note> notes;
    ProcessResult result = run_once(pins);
    while (result.status != 0 && has_no_solution(result) && withdraw_platform(result, text, notes)) {
      write_file(path, text);
      result = run_once(pins);
    }
    if (result.status != 0) {
      write_file(path, whole);
      throw failure(result);
    }
    for (const Note& note : notes) note.tell(reporter_);
  }

 private:
  ProcessResult run_once(const std::set<std::string>& pins) {
    std::vector<std::string> arguments = {"lock", "--color=never"};

    if (project_.http.refresh) arguments.emplace_back("--refresh");
    if (python_) arguments.push_back("--python=" + *python_);
    // The flag would hide the user's own UV_NO_BUILD_PACKAGE.
    std::set<std::string> unbuilt = project_.groups.front().request.no_build.packages;
    for (const Framework& framework : known_frameworks()) {
      if (!may_come_from_source(framework.name)) unbuilt.insert(framework.name);
    }
    for (const std::string& name : unbuilt) arguments.push_back("--no-build-package=" + name);
    append(arguments, pins);
    const Process uv = uv_in_project(project_, lock_, arguments);
    reporter_.detail(shell_words(uv.arguments));
    ProcessResult result = run_process(uv);
    if (result.status == 0 || python_ || !lacks_python(result)) return result;
    // .python-version may name one that this machine lacks. To lock, any that the project allows will do.
    const Specifiers allowed = project_.workspace.requires_python();
    python_ = allowed.empty() ? "3" : allowed.to_string();
    return run_once(pins);
  }

  /// Only where uv has its metadata without running its setup.py, or the user gave the source.
  bool may_come_from_source(const std::string& name) const {
    const Request& request = project_.groups.front().request;
    const std::vector<Metadata>& declared = request.declared_metadata;
    const TomlValue* sources = project_.workspace.root().uv_setting("sources");
    return request.direct.contains(name) || (sources != nullptr && sources->find(name) != nullptr) ||
           std::ranges::any_of(declared, [&](const Metadata& entry) { return entry.name == name; }) ||
           std::ranges::any_of(lock_.targets, [&](const LockedTarget& locked) {
             const LockedPackage* package = locked.find(name);
             return package != nullptr && !package->is_index_wheel();
           });
  }

  /// Takes the platform that uv's complaint names, else the last one.
  bool withdraw_platform(const ProcessResult& result, std::string& text, std::vector<Note>& notes) const {
    const TomlPath path{"tool", "uv", "environments"};
    const TomlValue pyproject = parse_toml(text, pyproject_file_name);
    const std::string complaint = complaint_of(result);
    const std::string_view headline = split(complaint, '\n').front();
    std::optional<std::pair<OtherPlatform, const TomlValue*>> chosen;
    bool is_named = false;
    for (const OtherPlatform& other : other_platforms(lock_)) {
      for (const TomlValue* item : owned_items(pyproject, path)) {
        if (is_named || !item->text.starts_with(other.marker.to_string())) continue;
        chosen = {other, item};
        is_named = headline.find(fmt::format("platform_machine == '{}'", other.platform.cpu)) !=
                   std::string_view::npos;
      }
    }
    if (!chosen || (!is_named && headline.find("platform_machine == ") != std::string_view::npos))
      return false;
    reporter_.detail(complaint);
    notes.push_back(
        platform_left_out(chosen->first, "uv cannot lock the project for it (--verbose shows why)"));
    text = with_item_withdrawn(text, pyproject_file_name, {path, inline_toml(*chosen->second)});
    return true;
  }

  static Error failure(const ProcessResult& result) {
    const std::string cure =
        lacks_python(result)
            ? "install a Python that requires-python allows (`uv python install`), and lock again"
            : "lock again once that is mended; `gpustack lock --no-uv` skips this step";
    return Error("uv could not write uv.lock: " + complaint_of(result),
                 {"gpu-stack.lock and pyproject.toml are written", cure});
  }

  const Project& project_;
  const Lock& lock_;

  Reporter& reporter_;
  std::optional<std::string> python_;
};

Error lasting_disagreement(const std::vector<Disagreement>& disagreements) {
  const Disagreement& first = disagreements.front();
  std::string message = "uv.lock could not be brought into agreement: " + first.text;
  if (disagreements.size() > 1) message += fmt::format(" (and {} more)", disagreements.size() - 1);
  if (first.kind != Disagreement::Kind::absent) {
    return Error(
        message,
        {"look for a uv setting or UV_* variable that changes resolution, or delete uv.lock and lock again"});
  }
  return Error(message, {"uv reads one wheel's requirements for all platforms, and that one may lack it",
                         fmt::format("require it yourself: uv add --frozen \"{}; {}\"", first.package->name,
                                     first.target->target.platform.marker().to_string())});
}

/// Where only uv.lock has changed, the user may have meant it, and the table of changes will not show it.
void report_undone_changes(const Project& project, const std::vector<Disagreement>& disagreements,
                           Reporter& reporter) {
  std::string lines;
  for (const Disagreement& found : disagreements) {
    if (found.kind != Disagreement::Kind::other_version) continue;
    const LockedTarget* before = find_locked_target(project.lock, found.target->target.name);
    const LockedPackage* old = before != nullptr ? before->find(found.package->name) : nullptr;
    if (old != nullptr && old->version == found.package->version) lines += "\n  " + found.text;
  }
  if (lines.empty()) return;
  reporter.note("uv.lock is brought back to gpu-stack.lock's versions:" + lines,
                {"to go down to a version, run `gpustack lock --upgrade-package NAME==VERSION`"});
}

}  // namespace

void run_uv_lock(const Project& project, const Lock& lock, const std::optional<std::string>& python,
                 Reporter& reporter) {
  const auto compare = [&] { return find_disagreements(lock, UvLock(project.root / uv_lock_file_name)); };
  std::vector<Disagreement> disagreements = compare();
  if (disagreements.empty() && read_file(project.root / pyproject_file_name) == project.pyproject_text &&
      !find_uv_files_drift(project, lock) && !find_uv_lock_drift(project, lock)) {
    return;
  }
  report_undone_changes(project, disagreements, reporter);
  reporter.status("Updating uv.lock");
  UvLockRunner runner(project, lock, python, reporter);
  // A pin makes uv forget that package's version on other platforms too, so at first only the packages that
  // disagree are pinned.
  std::set<std::string> names;
  for (const Disagreement& disagreement : disagreements) {
    if (disagreement.package != nullptr) names.insert(disagreement.package->name);
  }
  for (const bool pins_all : {false, true}) {
    std::set<std::string> pins;
    for (const LockedTarget& locked : lock.targets) {
      for (const LockedPackage& package : locked.packages) {
        if (pins_all || names.contains(package.name)) add_version_pin(locked, package, pins);
      }
    }
    runner.run(pins);
    disagreements = compare();
    if (disagreements.empty()) break;
  }
  reporter.status("");
  if (!disagreements.empty()) throw lasting_disagreement(disagreements);
  reporter.step("uv.lock agrees");
}

}  // namespace gpustack
