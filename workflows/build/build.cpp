#include "workflows/build/build.h"

#include "system/files.h"
#include "uv/build_identity.h"
#include "workflows/base/find_base.h"
#include "workflows/build/recipe_requests.h"
#include "workflows/lock/lock.h"
#include "workflows/target_choice.h"

namespace gpustack {
namespace {

std::string why_other_cuda(const LockedTarget& target, const LockedPackage& package, MajorMinor cuda) {
  if (cuda == target.target.cuda) return {};
  const LockedPackage* torch = torch_beneath(target, package);
  const std::string reason = torch != nullptr && torch->gpu && torch->gpu->cuda
                                 ? fmt::format("it must match {} {}", torch->name, torch->version.to_string())
                                 : "the wheel also serves a target with that CUDA";
  return fmt::format("It is built with CUDA {}, not the target's {}, as {}.", cuda.to_string(),
                     target.target.cuda.to_string(), reason);
}

}  // namespace

std::variant<const LockedTarget*, Refusal> choose_build_target(const Project& project,
                                                               const std::optional<std::string>& name) {
  if (const auto staleness = find_staleness_without_uv_lock(project))
    return Refusal{*staleness, {"run `gpustack lock`"}};
  const Lock& lock = project.lock.value();
  const bool is_named = name || environment_variable("GPU_STACK_TARGET");
  if (!is_named && lock.targets.size() == 1) return &lock.targets[0];
  // A build needs no GPU, so this machine's has no say about a named target.
  const auto choice = choose_target(lock, is_named ? Machine() : detect_machine(), name);
  if (const Refusal* refusal = std::get_if<Refusal>(&choice)) return *refusal;
  return std::get<TargetChoice>(choice).target;
}

std::vector<BuildPreview> preview_builds(const Project& project, const Lock& lock, const LockedTarget& target,
                                         BuildOptions options, Reporter& reporter) {
  std::vector<BuildPreview> previews;
  // A lock does not tell a glibc that was stated from the same one by default.
  const Target& described = project.manifest.find_target(target.target.name)->target;
  if (!target.base.empty()) {
    const auto base = find_base(project, target, options.python, reporter);
    if (const auto* found = std::get_if<BaseLocation>(&base)) options.base = *found;
  }
  for (const LockedPackage* package : locked_recipes(target)) {
    const BuildRequest request = request_for_build(project, lock, target, *package, options);
    const BuildSetup setup = preview_build_setup(request, described);
    previews.push_back({request, setup, plan_build(request, setup), find_built_wheel(request.identity, {}),
                        why_other_cuda(target, *package, request.identity.cuda)});
  }
  return previews;
}

void hand_out_wheels(std::vector<BuiltWheel>& wheels, const fs::path& folder, Reporter& reporter) {
  for (BuiltWheel& wheel : wheels) {
    const fs::path copy = folder / wheel.path.filename();
    const auto replaced = read_build_record(copy);
    const auto record = read_build_record(wheel.path);
    if (replaced && record && replaced->key != record->key) {
      reporter.warning(fmt::format("{} was another build, and is replaced", copy.string()),
                       {"wheels for different GPUs have the same name, so give each target its own folder"});
    }
    export_built_wheel(wheel.path, folder);
    wheel.path = copy;
  }
}

}  // namespace gpustack
