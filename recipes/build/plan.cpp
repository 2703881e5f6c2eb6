#include "recipes/build/plan.h"

#include "base/embedded.h"
#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "platforms/fit.h"
#include "platforms/frameworks.h"
#include "recipes/build/tool_wheels.h"
#include "recipes/format/architectures.h"
#include "recipes/format/toolchain.h"
#include "system/http/file_url.h"
#include "system/process/git.h"
#include "system/process/uv.h"

namespace gpustack {
namespace {

VariableChanges cleared_variables() {
  VariableChanges changes;
  for (const std::string& name : known_toolchain().cleared_variables) changes[name] = std::nullopt;
  return changes;
}

/// A folder's path from the project's root, or only its name if it lies outside. Empty for other sources.
fs::path place_among_neighbours(const BuildRequest& request) {
  if (request.source.kind != RecipeSource::Kind::folder || !request.source.is_users) return {};
  const fs::path folder = weakly_canonical(request.project_root / request.source.location);
  const fs::path inside = folder.lexically_relative(weakly_canonical(request.project_root));
  return *inside.begin() == ".." || inside == "." ? folder.filename() : inside;
}

class BuildPlanner {
 public:
  BuildPlanner(const BuildRequest& request, const BuildSetup& setup)
      : request_(request),
        setup_(setup),
        situation_(request.situation(setup.toolkit.kind())),
        plan_{.work = work_folder(request.identity), .source = work_folder(request.identity) / "source"},
        tools_(plan_.work / "tools"),
        python_((tools_ / "bin/python").string()),
        values_(request.placeholders()) {}

  BuildPlan plan() {
    for (const fs::path& name : place_among_neighbours(request_)) plan_.source /= name;
    add_placeholders();
    // First what is quick and likely to fail: an edit that does not apply should cost no downloads of tools.
    add({"create the build environment",
         uv_with_indexes(request_.indexes,
                         {"venv", "--clear", "--no-project", "--python", setup_.python, tools_.string()})});
    add_base();
    add_source();
    add_edits();
    add_locked_packages();
    add_tools();
    if (steers_nvcc())
      add({"install the build tools",
           WriteAction{nvcc_script(),
                       std::string(embedded_content(recipes_files(), "build/nvcc_for_target.py"))}});
    plan_.preparations = plan_.steps.size();
    for (const RecipeStep& step : request_.recipe.steps) {
      if (step.when.holds(situation_)) add_recipe_step(step);
    }
    plan_.wheel = plan_.source / fill(request_.recipe.wheel);
    return plan_;
  }

 private:
  void add(BuildStep step) { plan_.steps.push_back(std::move(step)); }
  std::string fill(const std::string& text) const { return fill_placeholders(text, values_); }

  /// torch's extension builder takes no notice of TORCH_CUDA_ARCH_LIST where a script names architectures.
  bool steers_nvcc() const {
    return request_.recipe.is_general && request_.recipe.links_torch && request_.recipe.needs_toolkit();
  }
  fs::path nvcc_script() const { return plan_.work / "nvcc_for_target.py"; }

  void add_placeholders() {
    values_.insert({{"build", (plan_.work / "build").string()},
                    {"cuda", setup_.toolkit.version.to_string()},
                    {"cuda_home", setup_.toolkit.root.string()},
                    {"jobs", std::to_string(setup_.jobs)},
                    {"out", (plan_.work / "out").string()},
                    {"prefix", (plan_.work / "prefix").string()},
                    {"python", python_},
                    {"source", plan_.source.string()},
                    {"uv", uv_outside_project({}, {}).arguments[0]}});
    if (setup_.toolkit.is_from_wheels) wheel_roots_.push_back(setup_.toolkit.root);
    for (const std::string& name : request_.libraries()) {
      const ToolchainLibrary& library = known_toolchain().libraries.at(name);
      if (!library.stands_alone()) continue;
      wheel_roots_.push_back(nvidia_wheels_folder(request_.identity) / library.folder);
      values_[name + "_home"] = wheel_roots_.back().string();
    }
    for (const std::string& name : setup_.toolkit.borrowed)
      wheel_roots_.push_back(nvidia_wheels_folder(request_.identity) /
                             known_toolchain().libraries.at(name).cuda12_folder);
    for (const RecipeValues& set : request_.recipe.values) {
      if (!set.when.holds(situation_)) continue;
      for (const auto& [name, value] : set.values) values_[name] = fill(value);
    }
  }

  fs::path kept_list() const { return plan_.work / "kept.txt"; }

  void add_base() {
    if (request_.kept.empty()) return;
    add({"create the build environment", WriteAction{kept_list(), join(request_.kept, "\n")}});
    if (!request_.base) return;
    const fs::path packages =
        tools_ / "lib" / ("python" + request_.identity.python.to_string()) / "site-packages";
    add({"create the build environment",
         WriteAction{packages / request_.base->layer_name, request_.base->layer}});
  }

  void add_source() {
    const RecipeSource& source = request_.source;
    const fs::path local = request_.project_root / source.location;
    if (source.kind == RecipeSource::Kind::folder) {
      const fs::path place = place_among_neighbours(request_);
      add({"copy the source",
           CopyAction{local, plan_.source, static_cast<int>(std::distance(place.begin(), place.end()))}});
    } else if (source.kind == RecipeSource::Kind::archive && source.is_local()) {
      add({"unpack the source", UnpackAction{local, plan_.source, source.sha256}});
    } else if (request_.bundle) {
      add({"unpack the source",
           UnpackAction{*request_.bundle / source_archive_name(source), plan_.source, source.sha256}});
    } else if (source.kind == RecipeSource::Kind::git) {
      for (BuildStep& step : git_steps(request_, plan_.source)) add(std::move(step));
    } else {
      const fs::path archive = plan_.work / source_archive_name(source);
      add({"fetch the source", DownloadAction{source.location, archive, source.sha256}});
      add({"unpack the source", UnpackAction{archive, plan_.source, ""}});
    }
  }

  void add_edits() {
    EditAction action{.source = plan_.source};
    for (SourceEdit edit : request_.recipe.edits) {
      edit.file = (fs::path(request_.source.subdirectory) / edit.file).string();
      edit.replace = fill(edit.replace);
      if (edit.when.holds(situation_)) action.edits.push_back(edit);
    }
    if (!action.edits.empty()) add({"edit the source", action});
  }

  Process installation(const std::vector<std::string>& arguments) const {
    std::vector<std::string> all{"pip", "install", "--python", python_};
    append(all, arguments);
    return uv_with_indexes(request_.indexes, all);
  }

  /// By name and index rather than by URL, so that uv downloads each wheel once for this and for `sync`.
  void add_locked_packages() {
    std::map<std::string, std::string> lines_by_index;
    for (const PinnedPackage& package : request_.built_against) {
      lines_by_index[request_.indexes.no_index ? "" : package.index] += package.requirement + "\n";
    }
    for (const auto& [index, lines] : lines_by_index) {
      // They are locked, and a vendor's pages give no dates.
      Process process = installation({"--no-deps", "--exclude-newer=false", "-r", "-"});
      process.input = lines;
      if (!index.empty()) process.variables["UV_INDEX"] = index;
      add({"install the locked " +
               (request_.recipe.links_torch && request_.kept.empty() ? torch_name() : "packages"),
           process});
    }
  }

  void add_tools() {
    const std::vector<std::string> tools = tool_requirements(request_);
    if (!tools.empty()) {
      // No tool may bring another torch.
      std::vector<std::string> constraints = request_.recipe.settings.constraints;
      for (const PinnedPackage& package : request_.built_against) {
        if (package.name == torch_name())
          constraints.push_back(package.name + "==" + request_.locked.at(package.name).to_string());
      }
      Process process = installation(tools);
      if (!request_.kept.empty()) process.arguments.push_back("--excludes=" + file_url_of(kept_list()));
      if (!constraints.empty()) {
        process.arguments.emplace_back("--constraints=-");
        process.input = join(constraints, "\n");
      }
      add({"install the build tools", process});
    }
    std::vector<std::string> nvidia = nvidia_requirements(request_, setup_.toolkit.is_from_wheels);
    append(nvidia, borrowed_requirements(request_, setup_.toolkit));
    if (nvidia.empty()) return;
    nvidia.insert(nvidia.begin(), {"--target", nvidia_wheels_folder(request_.identity).string()});
    add({"install NVIDIA's wheels", installation(nvidia)});
    for (const fs::path& root : wheel_roots_) add({"install NVIDIA's wheels", LinkAction{root}});
    if (!setup_.toolkit.is_from_wheels) return;
    Process stub{.arguments = {python_, "-IB", "-", setup_.toolkit.root.string()},
                 .input = std::string(embedded_content(recipes_files(), "build/driver_stub.py"))};
    append(stub.arguments, setup_.compiler_command);
    add({"make a stub of the driver's library", stub});
  }

  void add_toolkit_variables(VariableChanges& changes) const {
    const fs::path& toolkit = setup_.toolkit.root;
    for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"}) changes[name] = toolkit.string();
    // nvcc takes the last of these flags, and has them from 12.8 on.
    if (setup_.toolkit.version >= MajorMinor{12, 8} && std::ranges::any_of(request_.targets, lacks_zstandard))
      changes["NVCC_APPEND_FLAGS"] = "--compress-mode=speed";
    changes["CUDACXX"] = (toolkit / "bin/nvcc").string();
    if (steers_nvcc()) {
      changes["PYTORCH_NVCC"] =
          shell_words({python_, "-IB", nvcc_script().string(),
                       architecture_setting({.separator = ","}, request_.code), *changes["CUDACXX"]});
    }
    prepend_search_path(changes, "PATH", toolkit / "bin");
    // CUDA 13 moved Thrust and CUB to where only nvcc looks.
    if (request_.recipe.is_general && setup_.toolkit.version.major >= 13)
      prepend_search_path(changes, "CPLUS_INCLUDE_PATH", toolkit / "include/cccl");
    std::vector<fs::path> parts = setup_.toolkit.annexes;
    append(parts, wheel_roots_);
    for (const fs::path& part : parts) {
      const fs::path libraries =
          part / (contains(setup_.toolkit.annexes, part) && exists(part / "lib64") ? "lib64" : "lib");
      // nvcc adds the toolkit's own headers, and CMake finds its parts.
      if (part != toolkit) {
        prepend_search_path(changes, "CPATH", part / "include");
        prepend_search_path(changes, "CMAKE_PREFIX_PATH", part);
      }
      if (part == toolkit || exists(libraries / "stubs"))
        prepend_search_path(changes, "LIBRARY_PATH", libraries / "stubs");
      for (const char* name : {"LIBRARY_PATH", "LD_LIBRARY_PATH"})
        prepend_search_path(changes, name, libraries);
    }
  }

  VariableChanges compile_variables() const {
    VariableChanges changes = cleared_variables();
    // A step may run uv itself.
    changes.merge(uv_outside_project({}, {}).variables);
    if (request_.recipe.needs_toolkit()) add_toolkit_variables(changes);
    for (const char* name : {"MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"}) changes[name] = values_.at("jobs");
    if (request_.base) changes["PYTHONDONTWRITEBYTECODE"] = "1";
    changes["VIRTUAL_ENV"] = tools_.string();
    // A source with no repository of its own must not take its version from one around the cache.
    changes["GIT_CEILING_DIRECTORIES"] = plan_.work.string();
    prepend_search_path(changes, "PATH", tools_ / "bin");
    return changes;
  }

  /// The user's flags join gpustack's, and their number of jobs has been counted in.
  void add_users_settings(const RecipeStep& step, Process& process) const {
    for (const auto& [name, value] : request_.recipe.settings.variables) {
      std::optional<std::string>& set = process.variables[name];
      if (name == "MAX_JOBS") continue;
      set = set && (name == "CMAKE_ARGS" || name.starts_with("NVCC_")) ? *set + " " + value : value;
    }
    for (const std::string& setting : request_.recipe.settings.config_settings) {
      if (step.is_uv_build) process.arguments.push_back("--config-setting=" + setting);
    }
  }

  void add_recipe_step(const RecipeStep& step) {
    const fs::path tree =
        request_.source.subdirectory.empty() ? plan_.source : plan_.source / request_.source.subdirectory;
    Process process{.directory = step.directory.empty() ? tree : tree / fill(step.directory),
                    .variables = compile_variables()};
    for (const std::string& word : step.arguments) process.arguments.push_back(fill(word));
    for (const auto& [name, value] : request_.recipe.variables) process.variables[name] = fill(value);
    for (const auto& [name, value] : step.variables) process.variables[name] = fill(value);
    add_users_settings(step, process);
    add({step.name, process});
  }

  const BuildRequest& request_;
  const BuildSetup& setup_;
  BuildSituation situation_;
  BuildPlan plan_;
  fs::path tools_;
  std::string python_;
  Placeholders values_;
  /// The folders that NVIDIA's wheels install.
  std::vector<fs::path> wheel_roots_;
};

}  // namespace

BuildPlan plan_build(const BuildRequest& request, const BuildSetup& setup) {
  return BuildPlanner(request, setup).plan();
}

std::vector<BuildStep> git_steps(const BuildRequest& request, const fs::path& folder) {
  const RecipeSource& source = request.source;
  const GitSource git{
      .repository = source.is_local() ? (request.project_root / source.location).string() : source.location,
      .revision = source.commit.empty() ? "refs/tags/" + source.tag : source.commit,
      .tag = source.tag,
      .uses_lfs = source.uses_lfs,
      .offline = request.indexes.offline};
  std::vector<BuildStep> steps;
  for (Process& command : git.checkout_commands(
           folder, source.is_users ? GitSource::History::whole : GitSource::History::last_commit)) {
    command.variables.merge(cleared_variables());
    steps.push_back({"fetch the source", std::move(command)});
  }
  steps.back().name = "fetch the submodules";
  return steps;
}

std::string source_archive_name(const RecipeSource& source) {
  if (source.kind == RecipeSource::Kind::git) return "source.tar";
  return url_file_name(source.location).ends_with(".zip") ? "source.zip" : "source.archive";
}

}  // namespace gpustack
