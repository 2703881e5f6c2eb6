#include "uv/freshness.h"

#include <unistd.h>

#include "base/text.h"
#include "base/toml/editor.h"
#include "base/url.h"
#include "system/cache.h"
#include "system/process/uv.h"
#include "uv/files.h"
#include "uv/run_lock.h"

namespace gpustack {
namespace {

/// uv reads these anew each time: local sources, URLs, and what only a backend knows.
bool has_changing_sources(const Project& project, const UvLock& uv_lock) {
  const auto is_changing = [](const auto& entry) {
    const UvPackage& package = entry.second;
    return package.source != "registry" && package.source != "git" && !package.is_member &&
           !package.location.starts_with(generated_folder_name);
  };
  return std::ranges::any_of(uv_lock.packages(), is_changing) ||
         std::ranges::any_of(project.workspace.members, [](const LocalProject& member) {
           return member.has_dynamic_requirements || member.text.find("${") != std::string::npos;
         });
}

/// All that uv's verdict rests on, or nothing where that cannot be known. An Error when there is no uv.
std::optional<std::string> grounds_of_verdict(const Project& project, const UvLock& uv_lock) {
  const std::string uv = uv_identity();
  if (has_changing_sources(project, uv_lock) || project.settings.upgrades_any() ||
      project.workspace.requires_python().empty() || project.workspace.has_stray_folder ||
      project.format_1_pyproject)
    return std::nullopt;
  std::vector<std::string> facts = {uv, fs::current_path(), project.manifest.pypi_url,
                                    project.settings.files.as_read,
                                    inline_toml(project.settings.files.settings),
                                    // SHA-256 of a large lock would take longer than all the rest.
                                    std::to_string(std::hash<std::string>()(uv_lock.text()))};
  for (const LocalProject& member : project.workspace.members) append(facts, {member.folder, member.text});
  for (const auto& [path, content] : read_generated_files(project.root)) append(facts, {path, content});
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::string_view(*variable).starts_with("UV_")) facts.emplace_back(*variable);
  }
  return join(facts, std::string(1, '\0'));
}

/// The one index in uv.lock that no setting names. It was the default one where the project was locked.
std::optional<std::string> find_former_default_index(const Project& project, const UvLock& uv_lock) {
  std::set<std::string> unnamed;
  for (const auto& [name, package] : uv_lock.packages()) {
    if (package.source != "registry" || !is_web_url(package.location)) continue;
    const std::string place = url_prefix(package.location) + '/';
    const auto names_it = [&](const NamedAddress& address) { return place == url_prefix(address.url) + '/'; };
    if (std::ranges::none_of(project.http.logins.addresses, names_it) &&
        project.workspace.root().text.find(package.location) == std::string::npos)
      unnamed.emplace(package.location);
  }
  // An index that gpu-stack.lock has left behind is no default one.
  const auto uses_it = [&](const LockedTarget& locked) {
    return locked.packages.empty() || std::ranges::any_of(locked.packages, [&](const LockedPackage& package) {
             return url_prefix(package.index) == url_prefix(*unnamed.begin());
           });
  };
  const bool is_known = unnamed.size() == 1 && std::ranges::any_of(project.lock->targets, uses_it);
  return is_known ? std::optional(*unnamed.begin()) : std::nullopt;
}

}  // namespace

std::optional<std::string> ask_uv_if_stale(const Project& project, const FreshnessOptions& options,
                                           Reporter& reporter) {
  const auto pass_unjudged = [&](std::string_view cause) {
    reporter.warning(
        fmt::format("uv.lock was compared with {}, but uv could not judge it: {}", lock_file_name, cause),
        {});
    return std::nullopt;
  };
  const UvLock uv_lock = read_uv_lock(project.root);
  std::optional<std::string> grounds;
  try {
    grounds = grounds_of_verdict(project, uv_lock);
  } catch (const Error& no_uv) {
    return pass_unjudged(no_uv.what());
  }
  const Cache passed("fresh-1");
  if (grounds && passed.read(*grounds)) return std::nullopt;
  UvLockRunner uv(project, project.lock.value(), options.python, reporter);
  if (uv.is_fresh()) {
    if (grounds) passed.write(*grounds, "");
    return std::nullopt;
  }
  const std::optional<std::string> former = find_former_default_index(project, uv_lock);
  const auto is_on_a_mirror = [&] {
    if (!former || project.settings.upgrades_any() ||
        uv.check({"--offline"}, {{"UV_DEFAULT_INDEX", *former}}).status != 0)
      return false;
    reporter.note(
        fmt::format("uv.lock was made with {} as the default index, and this machine has another", *former),
        {"it is taken for a mirror; plain uv would write its addresses into uv.lock"});
    return true;
  };
  if (is_on_a_mirror()) return std::nullopt;
  const bool may_need_network = has_changing_sources(project, uv_lock) || project.settings.upgrades_any();
  if (may_need_network && project.http.offline && options.gives_benefit_of_doubt) return std::nullopt;
  const ProcessResult result = uv.check({});
  // uv now has the metadata that it may have lacked.
  if (result.status == 0 || (may_need_network && is_on_a_mirror())) return std::nullopt;
  const std::string complaint = complaint_of(result);
  if (result.status == 2 && (options.gives_benefit_of_doubt || uv.lacks_python()))
    return pass_unjudged(complaint);
  if (result.status > (may_need_network ? 1 : 2)) throw Error("uv could not check uv.lock: " + complaint);
  return "uv does not take uv.lock to be up to date: " +
         std::string(trim(complaint.substr(0, complaint.find("\nhint:"))));
}

}  // namespace gpustack
