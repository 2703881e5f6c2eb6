#include "workflows/init/init.h"

#include "base/quoting.h"
#include "base/text.h"
#include "project/base/inventory_file.h"
#include "project/local_url.h"
#include "project/project.h"
#include "system/files.h"
#include "system/rollback.h"
#include "workflows/base/record_base.h"
#include "workflows/init/bring_requirements.h"
#include "workflows/init/manifest_edits.h"
#include "workflows/init/telling_apart.h"
#include "workflows/lock/vet_settings.h"

namespace gpustack {
namespace {

enum class InitMode {
  create,
  add_target,
  /// Records a base, corrects a target or brings in requirements, for the manifest that is there.
  amend
};

InitMode choose_init_mode(const fs::path& folder, const InitOptions& options) {
  if (options.add && options.force)
    throw Error("--add keeps the manifest, and --force replaces it: give one");
  if (options.no_requirements && !options.requirements.empty())
    throw Error("--requirements and --no-requirements contradict each other");
  if (options.force) return InitMode::create;
  const bool is_here = fs::exists(folder / manifest_file_name);
  if (options.add) return find_project_root(folder) ? InitMode::add_target : InitMode::create;
  const MachineFlags& machine = options.machine;
  const bool names_machine = !machine.hardware.empty() || machine.report || !options.frameworks.empty();
  const bool amends =
      machine.settings().empty() ? options.base || !options.requirements.empty() : options.target.has_value();
  if (is_here && amends && !names_machine) return InitMode::amend;
  if (!is_here || options.dry_run) return InitMode::create;
  if (options.base) {
    throw Error((folder / manifest_file_name).string() + " exists already",
                {"--base alone records the base for it, --add adds a target, and --force replaces it"});
  }
  throw Error((folder / manifest_file_name).string() + " exists already",
              {"--add adds a target to it, and --target NAME with a flag such as --driver corrects one",
               "--force replaces it, and --dry-run shows with what"});
}

/// A listed package is required under every extra and on other machines too, so what the project asks for
/// itself is not repeated.
std::vector<std::string> frameworks_to_list(const InitOptions& options, const std::optional<Inventory>& base,
                                            const std::vector<FoundGpuPackage>& found) {
  std::vector<std::string> lines = options.frameworks;
  const bool lists_torch = std::ranges::any_of(lines, [](const std::string& line) {
    return expand_short_name(Requirement::parse(line).name) == torch_name();
  });
  if (base && base->find(torch_name()) != nullptr && !lists_torch &&
      find_by(found, &FoundGpuPackage::name, torch_name()) == nullptr)
    lines.push_back(torch_name());
  return lines;
}

void tell_of_assumed_driver(const Target& target, Reporter& reporter) {
  if (!target.driver.empty()) return;
  reporter.note(
      fmt::format(
          "the driver of {} is not known, so gpustack assumes driver {} or later, and locks for CUDA {}",
          target.name, driver_for_cuda(target.driver_cuda), target.cuda.to_string()),
      {fmt::format("`nvidia-smi` there shows it; to set it, run `{}`",
                   shell_words({"gpustack", "init", "--target", target.name, "--driver", "VERSION"}))});
}

Workspace workspace_with(const fs::path& root, const std::optional<std::string>& pyproject) {
  return load_workspace(
      root, pyproject ? *pyproject : read_file_if_present(root / pyproject_file_name).value_or(""));
}

}  // namespace

std::variant<Initialized, Refusal> init_project(const fs::path& folder, const InitOptions& options,
                                                NetworkFlags network, Reporter& reporter) {
  const InitMode mode = choose_init_mode(folder, options);
  Initialized result{.root = mode == InitMode::add_target ? require_project_root(folder) : folder};
  const fs::path root = path_from(fs::current_path(), result.root);
  refuse_workspace_member(root);
  const std::string before = mode == InitMode::create ? "" : read_file(root / manifest_file_name);
  std::vector<NewTarget> targets;
  if (mode != InitMode::amend) {
    auto described = describe_targets(options.machine, options.target, options.base.has_value());
    if (auto* refusal = std::get_if<Refusal>(&described)) return std::move(*refusal);
    targets = std::get<std::vector<NewTarget>>(std::move(described));
  }
  if (options.base) reporter.status("Recording the packages of " + *options.base);
  const auto inventory = options.base ? std::optional(take_inventory_for(root, *options.base)) : std::nullopt;
  reporter.status("");

  const auto draft = [&](const std::vector<std::string>& frameworks) {
    if (mode == InitMode::create) return new_manifest(targets, options.target.has_value(), frameworks);
    if (mode == InitMode::add_target) return with_new_targets(before, targets, frameworks);
    return options.machine.settings().empty()
               ? before
               : with_settings(before, *options.target, options.machine.settings());
  };
  const std::string label = fmt::format("the new {}", manifest_file_name);
  if (mode != InitMode::create) parse_manifest(before, manifest_file_name);
  Manifest manifest = parse_manifest(draft(options.frameworks), label);
  if (!options.requirements.empty() || (mode == InitMode::create && !options.no_requirements)) {
    if (inventory) manifest.targets.back().target.platform.python = inventory->python;
    result.pyproject = bring_requirements(root, manifest, options.requirements, network, reporter);
  }
  if (mode != InitMode::amend || result.pyproject) {
    const Workspace workspace = workspace_with(root, result.pyproject);
    warn_of_unread_dependencies(workspace, reporter);
    result.gpu_packages = find_gpu_packages(workspace);
  }
  result.manifest = draft(frameworks_to_list(options, inventory, result.gpu_packages));

  std::optional<RecordedBase> recorded;
  if (inventory) {
    const bool is_added = mode == InitMode::add_target && targets.size() == 1;
    recorded = give_base(root, result.manifest, *inventory, is_added ? targets.front().name : options.target);
    reporter.step(recorded->summary());
    result.manifest = recorded->manifest;
    result.files.push_back(result.base.emplace(recorded->file));
  }
  // Another target's base may be yet to be recorded.
  manifest = parse_manifest(result.manifest, label);
  if (recorded) {
    manifest = parse_manifest(result.manifest, label, [&](const std::string& file) {
      return file == recorded->file ? recorded->inventory : read_inventory(root, file);
    });
  }
  if (mode == InitMode::create || result.pyproject)
    tell_of_gpu_packages(result.gpu_packages, manifest, reporter);
  for (const NewTarget& target : targets) {
    if (!target.machine) tell_of_assumed_driver(manifest.find_target(target.name)->target, reporter);
  }
  if (!targets.empty()) result.manifest = tell_apart(result.manifest, manifest, root, targets, reporter);

  if (result.manifest != before) result.files.emplace_back(manifest_file_name);
  if (result.pyproject) result.files.emplace_back(pyproject_file_name);
  if (options.dry_run) return result;
  FileRollback files;
  if (recorded) files.write(root / recorded->file, format_inventory(recorded->inventory));
  if (result.pyproject) files.write(root / pyproject_file_name, *result.pyproject);
  files.write(root / manifest_file_name, result.manifest);
  files.commit();
  return result;
}

}  // namespace gpustack
