#include "workflows/build/recipe_builds.h"

#include "base/text.h"
#include "recipes/build/prerequisites.h"
#include "recipes/build/runner.h"
#include "recipes/build/shared_wheels.h"
#include "system/process/git.h"
#include "uv/files.h"
#include "uv/index_access.h"
#include "workflows/base/find_base.h"
#include "workflows/build/recipe_requests.h"

namespace gpustack {
namespace {

constexpr int most_minutes_without_asking = 3;

std::string names_of_builds(const std::vector<BuildRequest>& requests) {
  const auto names =
      transformed(requests, [](const BuildRequest& request) { return request.identity.name(); });
  return list_in_words(names);
}

/// For all the builds at once, so that the second does not fail after the first has taken an hour.
void require_prerequisites(const std::vector<BuildRequest>& requests) {
  BuildSetup missing;
  std::vector<std::string> lines;
  for (const BuildRequest& request : requests) {
    const BuildSetup setup = find_build_setup(request);
    missing.package_managers = setup.package_managers;
    for (const Prerequisite& need : setup.prerequisites) {
      const std::string line = "\n  " + need.name + (need.detail.empty() ? "" : " (" + need.detail + ")");
      if (need.state != Prerequisite::State::missing || contains(lines, line)) continue;
      missing.prerequisites.push_back(need);
      lines.push_back(line);
    }
  }
  if (lines.empty()) return;
  throw Error(fmt::format("cannot build {} without:{}", names_of_builds(requests), join(lines, "")),
              prerequisite_cures(missing));
}

std::optional<Refusal> ask_before_long_builds(const std::vector<BuildRequest>& requests, Reporter& reporter) {
  int minutes = 0;
  std::vector<std::string> costs;
  for (const BuildRequest& request : requests) {
    minutes += request.recipe.minutes;
    costs.push_back(fmt::format("{} takes {}", request.identity.name(), request.recipe.cost()));
  }
  const std::string cost = list_in_words(costs);
  if (minutes <= most_minutes_without_asking ||
      reporter.confirm(fmt::format("Building {}. Start now?", cost))) {
    return std::nullopt;
  }
  return Refusal{fmt::format("building {}, so it was not started", cost),
                 {"pass --yes to build, or take built wheels with `gpustack sync --find-links DIR`"}};
}

}  // namespace

std::variant<std::vector<BuiltWheel>, Refusal> ensure_recipes_built(const Project& project, const Lock& lock,
                                                                    const LockedTarget& target,
                                                                    BuildOptions options,
                                                                    Reporter& reporter) {
  for (const fs::path& folder : options.find_links) {
    if (!is_directory(folder)) throw Error(fmt::format("the folder {} does not exist", folder.string()));
  }
  std::vector<BuiltWheel> wheels;
  std::vector<BuildRequest> unbuilt;
  for (const LockedPackage* package : locked_recipes(target)) {
    if (options.only && !options.only->contains(package->name)) continue;
    const BuildIdentity identity = identity_of_build(lock, target, *package);
    const auto cached = find_built_wheel(identity, glibc_that_must_run(identity));
    if (cached && !options.rebuild) {
      wheels.push_back({package->name, package->version, *cached, BuiltWheel::Provenance::cached});
      continue;
    }
    if (!target.base.empty() && !options.base) {
      const auto base = find_base(project, target, options.python, reporter);
      if (const Refusal* refusal = std::get_if<Refusal>(&base)) return *refusal;
      options.base = std::get<BaseLocation>(base);
    }
    BuildRequest request = request_for_build(project, lock, target, *package, options);
    std::vector<fs::path> folders = options.find_links;
    if (request.bundle) folders.push_back(*request.bundle);
    if (const auto found = adopt_shared_wheel(request, folders, reporter)) {
      wheels.push_back({package->name, package->version, *found, BuiltWheel::Provenance::found});
    } else {
      unbuilt.push_back(std::move(request));
    }
  }
  if (unbuilt.empty()) return wheels;
  if (options.no_build) {
    return Refusal{
        fmt::format("{} must be built from source, which --no-build forbids", names_of_builds(unbuilt)),
        {"run `gpustack build`, or take built wheels with `--find-links DIR`"}};
  }
  require_prerequisites(unbuilt);
  if (!options.yes) {
    if (auto refusal = ask_before_long_builds(unbuilt, reporter)) return *refusal;
  }
  HttpClient http(http_for_locked_files(project), reporter);
  for (const BuildRequest& request : unbuilt) {
    if (!request.bundle && request.source.kind == RecipeSource::Kind::git)
      GitSource{.repository = request.source.location, .offline = project.http.offline}.require_reachable();
    const auto built = build_wheel(request, options.rebuild, http, reporter);
    if (const Refusal* refusal = std::get_if<Refusal>(&built)) return *refusal;
    wheels.push_back({request.identity.package, request.identity.version, std::get<fs::path>(built),
                      BuiltWheel::Provenance::built});
  }
  return wheels;
}

std::vector<fs::path> bundle_recipes(const Project& project, const Lock& lock, const LockedTarget& target,
                                     const fs::path& folder, Reporter& reporter) {
  HttpClient http(http_for_locked_files(project), reporter);
  std::vector<fs::path> files;
  for (const LockedPackage* package : locked_recipes(target)) {
    const fs::path own = absolute(folder / package->name);
    remove_all(own);
    if (const auto built = find_built_wheel(identity_of_build(lock, target, *package), std::nullopt)) {
      export_built_wheel(*built, own);
    } else {
      const BuildRequest request = request_for_build(project, lock, target, *package, {});
      if (request.recipe.downloads) {
        reporter.warning(fmt::format("{} fetches more sources while it builds, so it cannot be built offline",
                                     request.identity.name()),
                         {"run `gpustack build` on a machine with a network, and make the bundle there"});
      }
      gather_build_inputs(request, own, http, reporter);
    }
    for (const auto& entry : fs::directory_iterator(own)) {
      files.push_back(package->name / entry.path().filename());
    }
  }
  sort_unique(files);
  return files;
}

}  // namespace gpustack
