#include "workflows/install_source.h"

#include "base/url.h"
#include "project/local_url.h"
#include "system/sha256.h"
#include "uv/lock_file.h"
#include "uv/verify_lock.h"

namespace gpustack {
namespace {

InstallSource install_source_of(const LockedPackage& package, const UvPackage* in_uv, const fs::path& root) {
  if (package.is_of_base() || (in_uv != nullptr && in_uv->source == "virtual"))
    return {.kind = InstallSource::Kind::nothing};
  InstallSource source{.url = std::string(without_fragment(package.url)),
                       .file_name = package.file_name,
                       .sha256 = package.sha256,
                       .subdirectory = fragment_field(package.url, "subdirectory"),
                       .is_direct_for_uv = in_uv != nullptr && in_uv->source != "registry",
                       .is_editable = in_uv != nullptr && in_uv->source == "editable"};
  const bool is_recipe = package.is_built_by_gpustack();
  const bool is_git = package.url.starts_with("git+");
  if ((is_recipe || is_git) && !source.is_direct_for_uv) {
    throw Error(fmt::format("uv.lock does not say where `{}` comes from", package.name),
                {"run `gpustack lock`"});
  }
  if (is_recipe) return {.kind = InstallSource::Kind::folder, .path = path_from(root, in_uv->location)};
  if (is_git) {
    source.kind = InstallSource::Kind::git;
    source.url = in_uv->location.substr(0, in_uv->location.find_first_of("?#"));
    source.commit = in_uv->commit();
    source.archive = fragment_field(package.url, "path");
    source.uses_lfs = in_uv->location.find("lfs=true") != std::string_view::npos;
  } else if (package.is_users_source() &&
             (package.url.starts_with("file:") || package.url.find("://") == std::string::npos)) {
    source.path = path_from(root, path_named_by(package.url));
    source.kind =
        fs::is_directory(source.path) ? InstallSource::Kind::folder : InstallSource::Kind::local_file;
    if (source.kind == InstallSource::Kind::local_file) source.sha256 = sha256_of_file(source.path);
  }
  return source;
}

}  // namespace

std::map<std::string, InstallSource> install_sources(const Project& project, const LockedTarget& target) {
  const UvLock uv_lock = read_uv_lock(project.root);
  const UvSelection selection = installed_on(project.workspace, target, uv_lock);
  std::map<std::string, InstallSource> sources;
  for (const LockedPackage& package : target.packages) {
    const auto selected = selection.find(package.name);
    sources[package.name] = install_source_of(
        package, selected != selection.end() ? selected->second.first : nullptr, project.root);
  }
  return sources;
}

}  // namespace gpustack
