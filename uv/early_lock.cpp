#include "uv/early_lock.h"

#include <set>

#include "base/activity.h"
#include "base/quoting.h"
#include "base/url.h"
#include "uv/seed.h"
#include "uv/survey/offers.h"

namespace gpustack {
namespace {

/// A dynamic version gets a number, as the project's own backend must not write among its files from a trial.
TomlEditor trial_project(const std::string& pyproject, const std::set<std::string>& lines) {
  TomlEditor editor(pyproject, pyproject_file_name);
  if (const TomlValue* dynamic = find_at(editor.root(), {"project", "dynamic"})) {
    std::vector<std::string> fields = dynamic->as_strings();
    if (std::erase(fields, "version") > 0) {
      editor.replace(*dynamic, toml_strings(fields));
      editor.add_value({"project", "version"}, "\"0\"");
    }
  }
  if (!lines.empty())
    editor.add_items({"dependency-groups", "gpu-stack-trial"}, transformed(lines, double_quoted));
  return editor;
}

/// For these machines alone, and with nothing but `pins` left to follow.
std::string flat_project(const std::string& pyproject, const std::set<std::string>& pins,
                         const std::set<std::string>& others, const std::set<std::string>& machines) {
  TomlEditor editor = trial_project(pyproject, pins);
  editor.add_items({"tool", "uv", "exclude-dependencies"}, transformed(others, double_quoted));
  const TomlPath path{"tool", "uv", "environments"};
  const std::string literal = array_literal(transformed(machines, double_quoted));
  const TomlValue* old = find_at(editor.root(), path);
  old != nullptr ? editor.replace(*old, literal) : editor.add_value(path, literal);
  return editor.text();
}

std::set<std::string> frameworks_beyond_own(const Project& project) {
  std::set<std::string> lines;
  for (const TargetGroup& group : project.groups) {
    for (const Requirement& framework : group.frameworks) {
      const Requirement ordinary = ordinary_form(framework);
      if (ordinary.url.empty() && !group.request.direct.contains(framework.name) &&
          find_by(group.own_requirements, &Requirement::name, ordinary.name) == nullptr)
        lines.insert(ordinary.to_string());
    }
  }
  return lines;
}

/// A folder of links would not lead to a local index, and uv would go on to the next. A login would stay
/// behind after Ctrl-C. The gate would hold up keyring, which is a Python program, and a PYTHONPATH would get
/// past it.
bool suits_a_trial(const Project& project, const UvLock& old) {
  const Request& request = project.groups.front().request;
  const auto has_secrets = [](const std::string& text) { return hide_credentials(text) != text; };
  const TomlValue* variables = project.settings.files.settings.find("extra-build-variables");
  return std::ranges::all_of(request.indexes, is_web_url, &Index::url) &&
         std::ranges::all_of(request.find_links, is_web_url, &Index::url) &&
         !has_secrets(project.workspace.root().text) && !has_secrets(old.text()) &&
         !project.http.logins.uses_keyring &&
         (variables == nullptr || inline_toml(*variables).find("PYTHONPATH") == std::string::npos);
}

/// A bare pin would not lead to any other index, and its name would reach those that should not see it.
bool is_found_by_name(const UvStack& stack, const LockedPackage& package) {
  return package.index.empty() || !package.vendor.empty() ||
         find_by(stack.request.indexes, &Index::url, package.index) != nullptr ||
         find_by(stack.request.find_links, &Index::url, package.index) != nullptr;
}

}  // namespace

void EarlyLock::start(const Project& project, const std::optional<std::string>& python, HttpClient& http) {
  // A later lock mostly needs no run of uv.
  if ((project.lock && fs::exists(project.root / uv_lock_file_name)) || project.has_entries() ||
      project.http.offline || project.http.refresh || !http.may_have_company())
    return;
  project_ = &project;
  python_ = python;
  try {
    const UvLock old = read_uv_lock(project.root);
    if (!suits_a_trial(project, old)) return;
    const std::string& own = project.workspace.root().text;
    const std::string text = trial_project(own, frameworks_beyond_own(project)).text();
    only_fills_cache_ = text != own;
    // uv would take a whole uv.lock as it is, and fetch nothing.
    const std::string seed = old.packages().empty() ? "" : seed_for_uv(old, old.all_packages(), {});
    trial_.emplace(project, project.lock.value_or(Lock()), python);
    thread_ = std::jthread([this, seed, text](const std::stop_token& stop) {
      answer_ = trial_->run(text, seed, stop).value_or("");
      has_ended_ = true;
    });
  } catch (const std::exception&) {
    return;
  }
}

void EarlyLock::allow_backend(const std::string& name, const Version& version) const {
  if (trial_) trial_->allow_backend(name, version);
}

void EarlyLock::finish(const Lock& lock, const std::vector<UvStack>& stacks, const UvFiles& files,
                       Reporter& reporter) {
  if (!thread_.joinable()) return;
  const Activity waiting(reporter, "Running uv lock", "run");
  trial_->allow_no_more();
  // uv's step can go on from what it has fetched.
  if (only_fills_cache_) thread_.request_stop();
  // Most of them are what the plain run has yet to come upon, so this hastens it too.
  if (!only_fills_cache_ && !has_ended_)
    has_target_releases_ = fetch_target_releases(UvLock(), lock, stacks, files);
  thread_.join();
  if (!only_fills_cache_) plain_ = UvLock(std::move(answer_));
  reporter.detail(plain_.packages().empty() ? "uv's early run has only filled its cache"
                                            : "uv's early run has locked the project");
}

bool EarlyLock::has_cached(const Baseline& baseline, const Lock& lock, const std::vector<UvStack>& stacks,
                           const UvFiles& files) const {
  const auto is_cached = [&](const UvPackage* package) {
    return plain_.has_version(package->name, package->version);
  };
  const bool has_baseline =
      baseline.is_new() || std::ranges::all_of(baseline.lock().all_packages(), is_cached);
  return trial_ && baseline.exists() && has_baseline &&
         (has_target_releases_ || fetch_target_releases(baseline.lock(), lock, stacks, files));
}

/// Those that are not `cached`, side by side. uv's own solve would come upon them one after another.
bool EarlyLock::fetch_target_releases(const UvLock& cached, const Lock& lock,
                                      const std::vector<UvStack>& stacks, const UvFiles& files) const {
  // The pins would also count where an extra that gives a source is off.
  if (!project_->workspace.conflicts.empty()) return false;
  std::set<std::string> pins;
  std::set<std::string> others;
  std::set<std::string> machines;
  for (const UvPackage* package : cached.all_packages()) {
    if (!package->is_member) others.emplace(package->name);
  }
  for (const UvStack& stack : stacks) {
    const LockedTarget& locked = stack.locked;
    for (const LockedPackage& package : locked.packages) {
      if (!is_found_by_name(stack, package)) return false;
      const std::string version = package.version.to_string();
      if ((!package.is_index_wheel() && !package.is_index_sdist()) ||
          (package.vendor.empty() && cached.has_version(package.name, version)))
        continue;
      // As a requirement of the project's own, it would take a source that does not hold for it.
      if (find_by(project_->workspace.root().sources, &PackageSource::package, package.name) == nullptr)
        pins.insert(fmt::format("{}=={} ; {}", package.name, version, locked.stack_marker.to_string()));
      others.erase(package.name);
      machines.insert(locked.stack_marker.to_string());
    }
  }
  if (pins.empty()) return true;
  try {
    const TrialLock trial(*project_, lock, python_);
    trial.allow_no_more();
    return trial.run(flat_project(files.pyprojects.front(), pins, others, machines)).has_value();
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace gpustack
