#include "workflows/bundle/bundle.h"

#include "base/activity.h"
#include "base/text.h"
#include "base/url.h"
#include "indexes/metadata/pep517_metadata.h"
#include "recipes/build/tool_wheels.h"
#include "system/cache.h"
#include "system/files.h"
#include "system/process/git.h"
#include "system/sha256.h"
#include "uv/files.h"
#include "uv/index_access.h"
#include "workflows/build/recipe_requests.h"
#include "workflows/build_scope.h"
#include "workflows/build_settings.h"

namespace gpustack {
namespace {

class BundleWriter {
 public:
  BundleWriter(const Project& project, const LockedTarget& target, const Bundle& bundle, Reporter& reporter)
      : project_(project),
        target_(target),
        bundle_(bundle),
        indexes_(tool_indexes(project, {})),
        scope_(build_scope_of(project)),
        http_(http_for_locked_files(project), reporter),
        reporter_(reporter) {}

  void add_package(const LockedPackage& package, const InstallSource& source) {
    if (source.kind == InstallSource::Kind::nothing) return;
    const fs::path file = bundle_.file_of(package.name, source);
    if (source.kind == InstallSource::Kind::download) {
      if (!exists(file) || sha256_of_file(file, reporter_) != source.sha256)
        http_.download(source.url, file, source.sha256);
    } else if (source.kind == InstallSource::Kind::git && !exists(file)) {
      pack_repository(package.name, source, file);
    }
    if (!file.empty()) files_.push_back(file);
    const fs::path tree = file.empty() ? source.path : file;
    const bool is_download = source.kind == InstallSource::Kind::download;
    if (tree.extension() != ".whl")
      add_build_tools(package.name, tree, is_download ? source.subdirectory : "");
  }

  void add_build_tools(const std::string& name, const fs::path& tree, const std::string& subdirectory) {
    // Without isolation, a build has the project's environment and nothing else.
    if (project_.settings.no_build_isolation.covers(name) || !equipped_.insert(name).second) return;
    const Activity fetching(reporter_, "Fetching the build tools of " + name);
    const BuildBackend backend(
        {.path = tree, .subdirectory = subdirectory, .name = name, .label = name, .is_always_built = true},
        scope_);
    std::vector<std::string> needs = backend.declared_requirements();
    try {
      append(needs, backend.more_requirements());
    } catch (const Error& fault) {
      reporter_.warning(fault.what(), {"only the build tools in its pyproject.toml are bundled"});
    }
    if (needs.empty()) return;
    WantedTools wanted{.subject = name, .requirements = needs, .sources = backend.additions().sources};
    wanted.constraints = build_settings_of(project_, name).constraints;
    const DownloadedTools tools =
        download_build_tools(wanted, indexes_, target_.target.platform, bundle_.build_tools(), http_);
    append(files_, tools.files);
    for (const auto& [tool, folder] : tools.folders) add_build_tools(tool, folder, {});
  }

  const std::vector<fs::path>& files() const { return files_; }

 private:
  /// As an sdist, which keeps a version that comes from the repository's tags.
  void pack_repository(const std::string& name, const InstallSource& source, const fs::path& file) {
    const Activity fetching(reporter_, "Fetching " + source.url);
    const TemporaryFolder scratch(cache_folder());
    const fs::path clone = scratch.path() / "clone";
    GitSource git{source.url, source.commit};
    // The locks have the address without its login.
    for (const TargetGroup& group : project_.groups) {
      const UnreadSource* written = find_by(group.unread_sources, &UnreadSource::name, name);
      if (written != nullptr && group.stack_marker == target_.stack_marker &&
          written->url.starts_with("git+"))
        git.repository = GitSource::parse(without_fragment(written->url)).repository;
    }
    git.uses_lfs = source.uses_lfs;
    git.offline = http_.settings().offline;
    git.check_out(clone);
    if (!source.archive.empty()) {
      write_file(file, MappedFile(clone / source.archive).bytes());
      return;
    }
    Process build = uv_with_indexes(
        indexes_, {"build", "--quiet", "--sdist", "--out-dir", scratch.path(), clone / source.subdirectory});

    run_or_throw(build, "cannot make an sdist of " + name);
    for (const auto& entry : fs::directory_iterator(scratch.path())) {
      if (entry.path().extension() == ".gz") write_file(file, MappedFile(entry.path()).bytes());
    }
  }

  const Project& project_;
  const LockedTarget& target_;
  const Bundle& bundle_;
  ToolIndexes indexes_;
  BuildScope scope_;
  HttpClient http_;
  Reporter& reporter_;
  std::vector<fs::path> files_;
  /// The packages whose build tools are there.
  std::set<std::string> equipped_;
};

}  // namespace

fs::path Bundle::file_of(const std::string& name, const InstallSource& source) const {
  if (!source.archive.empty()) return packages() / source.commit / fs::path(source.archive).filename();
  if (source.kind == InstallSource::Kind::git)
    return packages() / fmt::format("{}-{}.tar.gz", name, source.commit);
  if (source.kind != InstallSource::Kind::download) return {};
  const std::string& file = source.file_name;
  if (file.empty() || file.starts_with('.') || contains(file, '/') || contains(file, '\0'))
    throw Error(fmt::format("cannot bundle {}: `{}` is not the name of a file", source.url, file));
  // An archive at a URL of the user's may have any name, such as main.zip.
  return packages() / (source.is_direct_for_uv && !file.ends_with(".whl") ? name + "-" + file : file);
}

std::vector<BundledFile> write_bundle(const Project& project, const LockedTarget& target,
                                      const Bundle& bundle, Reporter& reporter) {
  const std::map<std::string, InstallSource> sources = install_sources(project, target);
  create_directories(bundle.packages());
  create_directories(bundle.build_tools());
  const FileLock turn(bundle.packages(), &reporter);

  BundleWriter writer(project, target, bundle, reporter);
  std::size_t count = 0;
  for (const LockedPackage& package : target.packages) {
    reporter.status(fmt::format("Bundling {} of {}", ++count, target.packages.size()));
    if (!package.is_built_by_gpustack()) writer.add_package(package, sources.at(package.name));
  }
  reporter.status("Bundling");
  for (const LocalProject& member : project.workspace.members) {
    // uv builds a member that another one requires, unless it is told not to.
    const bool is_built =
        member.is_package || (member.folder != project.root && member.uv_setting("package") == nullptr);
    if (is_built) writer.add_build_tools(member.name, member.folder, {});
  }
  std::vector<fs::path> paths = writer.files();
  for (const auto& path : bundle_recipes(project, project.lock.value(), target, bundle.recipes(), reporter)) {
    paths.push_back(bundle.recipes() / path);
  }
  reporter.status("");

  sort_unique(paths);
  std::vector<BundledFile> files;
  files.reserve(paths.size());
  for (const auto& path : paths) files.push_back({path.lexically_relative(bundle.folder), file_size(path)});
  return files;
}

Bundle open_bundle(const fs::path& folder) {
  Bundle bundle{absolute(folder)};
  if (!is_directory(bundle.packages())) {
    throw Error(fmt::format("{} is not a bundle", folder.string()),
                {"make one on a machine with a network: `gpustack bundle --target NAME DIR`"});
  }
  return bundle;
}

BuildOptions building_from(const Bundle& bundle, BuildOptions options) {
  options.bundle = bundle.recipes();
  options.find_links.push_back(bundle.packages());
  return options;
}

}  // namespace gpustack
