#include "workflows/sync/sections.h"

#include <fmt/format.h>
#include <algorithm>

#include "base/lists.h"
#include "base/quoting.h"
#include "platforms/frameworks.h"
#include "project/chosen_packages.h"
#include "project/torch_sources.h"
#include "uv/lock_file.h"
#include "uv/stack.h"

namespace gpustack {
namespace {

SectionChoice choice_of(const std::vector<std::string>& flags) {
  const auto values_of = [&](const std::string& name) {
    std::vector<std::string> values;
    for (const std::string& flag : flags) {
      if (flag.starts_with(name + "=")) values.push_back(flag.substr(name.size() + 1));
    }
    return values;
  };
  SectionChoice choice{.extras = values_of("--extra"),
                       .all_extras = contains(flags, "--all-extras"),
                       .groups = values_of("--only-group"),
                       .all_groups = contains(flags, "--all-groups"),
                       .excluded_groups = values_of("--no-group"),
                       .default_groups = !contains(flags, "--no-default-groups"),
                       .excluded_extras = values_of("--no-extra"),
                       .packages = values_of("--package"),
                       .all_packages = contains(flags, "--all-packages")};
  if (contains(flags, "--only-dev")) choice.groups.emplace_back("dev");
  if (contains(flags, "--no-dev")) choice.excluded_groups.emplace_back("dev");
  choice.only_groups = !choice.groups.empty();
  append(choice.groups, values_of("--group"));
  if (contains(flags, "--dev")) choice.groups.emplace_back("dev");
  return choice;
}

/// uv does not see these variables, so that it and gpustack go by one list of flags.
void add_flags_for_variables(std::vector<std::string>& flags) {
  const SectionChoice typed = choice_of(flags);
  const SectionChoice all = with_uvs_variables(typed);
  if (all.default_groups != typed.default_groups) flags.emplace_back("--no-default-groups");
  // Unlike --group and --no-group, uv takes these for a project that has no such group.
  if (all.groups != typed.groups) flags.emplace_back("--dev");
  for (const std::string& group : all.excluded_groups) {
    if (!contains(typed.excluded_groups, group))
      flags.push_back(group == "dev" ? "--no-dev" : "--no-group=" + group);
  }
}

/// With those that they bring along.
Selection sections_under(const Workspace& workspace, const std::vector<std::string>& flags) {
  const SectionChoice choice = choice_of(flags);
  Selection sections = chosen_sections(workspace, choice);
  for (const SectionName& name : Selection(sections)) {
    Selection implied = with_implied_sections(workspace, name);
    std::erase_if(implied,
                  [](const SectionName& other) { return other.kind == Section::Kind::dependencies; });
    sections.merge(implied);
  }
  return sections;
}

bool overlap(const Selection& left, const Selection& right) {
  return std::ranges::any_of(left, [&](const SectionName& name) { return right.contains(name); });
}

}  // namespace

std::variant<SyncSections, Refusal> choose_sync_sections(const Project& project, const LockedTarget& locked,
                                                         std::vector<std::string> flags, Reporter& reporter) {
  add_flags_for_variables(flags);
  const Workspace& workspace = project.workspace;
  const TargetSections& special = locked.sections;
  if (auto refusal = refuse_left_out(workspace, locked, chosen_sections(workspace, choice_of(flags))))
    return *refusal;
  const bool has_recipes = std::ranges::any_of(locked.packages, &LockedPackage::is_built_by_gpustack);
  if (special.cpu.empty() && !has_recipes) return SyncSections{std::move(flags)};

  const UvLock uv_lock = read_uv_lock(project.root);
  const auto packages_under = [&] {
    std::set<std::string> names;
    for (const auto& entry :
         UvLock::Machine(uv_lock, marker_environment_of(locked)).installs(sections_under(workspace, flags)))
      names.emplace(entry.first->name);
    return names;
  };
  std::vector<std::string> typed = flags;
  typed.emplace_back("--no-default-groups");
  const bool is_for_the_cpu = overlap(sections_under(workspace, typed), special.cpu);
  const Selection chosen = sections_under(workspace, flags);
  const bool lists_torch =
      std::ranges::any_of(project.manifest.frameworks_of(locked.target.name),
                          [](const Requirement& framework) { return is_of_torch_family(framework.name); });
  const bool wants_torch = packages_under().contains(torch_name()) ||
                           (choice_of(flags).default_groups && !choice_of(flags).only_groups && lists_torch);
  if (!is_for_the_cpu && wants_torch && !overlap(chosen, special.gpu)) {
    const std::size_t given = flags.size();
    for (const SectionName& name : special.cpu) {
      if (chosen.contains(name) && name.kind == Section::Kind::group)
        flags.push_back("--no-group=" + name.name);
    }
    const Selection first = installable_selections(workspace, locked.target, special).front();
    for (const SectionName& name : first) {
      const std::string flag = (name.kind == Section::Kind::extra ? "--extra=" : "--group=") + name.name;
      if (!special.gpu.contains(name) || overlap(sections_under(workspace, flags), special.gpu)) continue;
      flags.push_back(flag);
      // It may be that of a member which is not being installed.
      if (!sections_under(workspace, flags).contains(name)) flags.pop_back();
    }
    const std::vector<std::string> added(flags.begin() + static_cast<std::ptrdiff_t>(given), flags.end());
    if (!added.empty())
      reporter.note(
          fmt::format("adding {}, which brings {} its torch", shell_words(added), locked.target.name),
          {"plain `uv run` and `uv sync` need it too"});
  }
  return SyncSections{flags, packages_under(), is_for_the_cpu};
}

}  // namespace gpustack
