// Gathers all that the builder needs for one locked recipe: its source, the GPU code to make, the locked
// torch to build against, and the indexes for its tools.

#include "workflows/build/recipe_requests.h"

#include "base/text.h"
#include "base/url.h"
#include "platforms/frameworks.h"
#include "project/uv_scope.h"
#include "recipes/format/architectures.h"
#include "recipes/format/recipe_files.h"
#include "recipes/format/toolchain.h"
#include "runtime/environment/base_layer.h"
#include "workflows/build_settings.h"

namespace gpustack {
namespace {

/// A flat index cannot be named in a variable, and needs no naming unless it is explicit.
bool is_found_unasked(const Project& project, const std::string& url) {
  const Request& request = project.groups.front().request;
  const auto is_it = [&](const Index& index) { return index.is_flat && index.url == url; };
  return std::ranges::any_of(request.indexes, is_it) || std::ranges::any_of(request.find_links, is_it);
}

PinnedPackage pinned_package(const Project& project, const LockedPackage& package,
                             const ToolIndexes& indexes) {
  if (package.is_built_by_gpustack()) {
    throw Error(fmt::format("cannot build against {}, which is itself built by a recipe", package.name));
  }
  const std::string hash = package.sha256.empty() ? "" : " --hash=sha256:" + package.sha256;
  const std::string by_name = fmt::format("{}=={}{}", package.name, package.version.to_string(), hash);
  if (indexes.no_index) return {package.name, by_name};
  if (!package.is_users_source())
    return {package.name, by_name,
            is_found_unasked(project, package.index) ? ""
                                                     : project.http.logins.with_given_secrets(package.index)};
  const bool is_path = package.url.find("://") == std::string::npos;
  const std::string url = is_path ? "file://" + percent_encode((project.root / package.url).string(), "/")
                                  : project.http.logins.with_given_parameters(package.url);
  return {package.name, fmt::format("{} @ {}{}", package.name, url, hash)};
}

void collect_closure(const LockedTarget& target, const std::string& name,
                     std::map<std::string, const LockedPackage*>& found) {
  const LockedPackage* package = target.find(name);
  if (package == nullptr || !found.emplace(name, package).second) return;
  for (const std::string& dependency : package->dependencies) {
    collect_closure(target, Requirement::parse(dependency).name, found);
  }
}

Error changed_recipe(const LockedPackage& package) {
  return Error(fmt::format("the recipe for {} is not the one that was locked", package.name),
               {"run `gpustack lock`"});
}

RecipeSource locked_source(const Project& project, const Recipe& recipe, const LockedPackage& package) {
  if (recipe.digest != package.recipe_digest) throw changed_recipe(package);
  if (package.is_built_from_users_source()) {
    RecipeSource source = users_source(project, package.url);
    if (source.kind == RecipeSource::Kind::git) source.commit = package.recipe_pin;
    if (source.kind == RecipeSource::Kind::archive) source.sha256 = package.recipe_pin;
    return source;
  }
  if (package.survey || recipe.releases.empty()) {
    return {.location = package.url, .sha256 = package.sha256.empty() ? package.recipe_pin : package.sha256};
  }
  for (const RecipeRelease& release : recipe.releases) {
    if (release.version == package.version &&
        source_pin(release.source, project.root, project.lock->version) == package.recipe_pin) {
      return release.source;
    }
  }
  throw changed_recipe(package);
}

/// The locked packages that a build sees. Other builds are not among them.
std::map<std::string, const LockedPackage*> packages_for_build(const LockedTarget& target,
                                                               const LockedPackage& package,
                                                               const Recipe& recipe) {
  std::map<std::string, const LockedPackage*> closure;
  if (recipe.links_torch) {
    if (torch_beneath(target, package) == nullptr) {
      throw Error(fmt::format("{} links to {}, and does not depend on it", package.name, torch_name()),
                  {"list the package's dependencies under `requires` in its recipe"});
    }
    collect_closure(target, torch_name(), closure);
  }
  if (!recipe.is_general) return closure;
  for (const LockedPackage& locked : target.packages) {
    const bool is_gpu_tool =
        locked.is_pinned && find_by(recipe.tools, &Requirement::name, locked.name) != nullptr;
    if ((locked.is_index_wheel() || locked.is_of_base()) &&
        (is_gpu_tool || !recipe.settings.is_isolated || contains(package.built_against, locked.name)))
      collect_closure(target, locked.name, closure);
  }
  std::erase_if(closure, [](const auto& entry) {
    return entry.second->is_built_by_gpustack() && entry.first != torch_name();
  });
  return closure;
}

void add_base(const Project& project, const LockedTarget& target, const BuildOptions& options, bool is_seen,
              BuildRequest& request) {
  const std::shared_ptr<const Inventory> base = project.manifest.find_target(target.target.name)->target.base;
  for (Target& sharing : request.targets) sharing.base = base;
  for (const BasePackage& package : base->packages) {
    const LockedPackage* locked = target.find(package.name);
    if (locked != nullptr ? !locked->is_of_base() : package.role == BasePackage::Role::ordinary) continue;
    request.locked.emplace(package.name, package.version);
    if (is_seen) request.kept.push_back(package.name);
  }
  if (options.base)
    request.base = {options.base->python, std::string(base_layer_name), base_layer_text(*options.base)};
}

}  // namespace

ToolIndexes tool_indexes(const Project& project, const BuildOptions& options) {
  ToolIndexes indexes{.uv = scope_for_tools(project),
                      .no_index = options.bundle.has_value(),
                      .offline = project.http.offline};
  for (const fs::path& folder : options.find_links) indexes.find_links.push_back(absolute(folder));
  return indexes;
}

std::vector<const LockedPackage*> locked_recipes(const LockedTarget& target) {
  std::vector<const LockedPackage*> recipes;
  for (const LockedPackage& package : target.packages) {
    if (package.is_built_by_gpustack()) recipes.push_back(&package);
  }
  return recipes;
}

BuildRequest request_for_build(const Project& project, const Lock& lock, const LockedTarget& target,
                               const LockedPackage& package, const BuildOptions& options) {
  BuildRequest request{.identity = identity_of_build(lock, target, package),
                       .recipe = recipe_in(project, package.name, package.survey),
                       .survey = package.survey,
                       .project_root = project.root,

                       .accounted_libraries = package.system_libraries,
                       .indexes = tool_indexes(project, options),
                       .python = options.python,
                       .jobs = options.jobs};
  for (const LockedTarget* sharing : lock.targets_of_stack(target.stack_marker))
    request.targets.push_back(sharing->target);
  request.source = locked_source(project, request.recipe, package);
  const auto code =
      choose_architectures(request.recipe.architectures, request.targets, request.identity.cuda);
  if (const Refusal* obstacle = std::get_if<Refusal>(&code)) {
    throw Error(fmt::format("cannot build {}: {}", request.identity.name(), obstacle->message));
  }
  request.code = std::get<std::vector<Architecture>>(code);
  for (const LockedPackage& locked : target.packages) request.locked[locked.name] = locked.version;
  if (package.gpu && package.gpu->needed_libraries) {
    append(request.accounted_libraries, *package.gpu->needed_libraries);
  }
  if (options.bundle) {
    request.bundle = absolute(*options.bundle / package.name);
    if (exists(*request.bundle)) request.indexes.find_links.push_back(*request.bundle);
  }
  if (takes_cuda_from_torch(request.recipe))
    append(request.accounted_libraries, sonames_of(request.libraries(), request.identity.cuda.major));
  bool sees_base = false;
  for (const auto& [name, needed] : packages_for_build(target, package, request.recipe)) {
    sees_base |= needed->is_of_base();
    if (!needed->is_of_base())
      request.built_against.push_back(pinned_package(project, *needed, request.indexes));
  }
  if (!target.base.empty()) add_base(project, target, options, sees_base, request);
  return request;
}

}  // namespace gpustack
