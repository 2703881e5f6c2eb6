#include "project/chosen_packages.h"

#include "base/text.h"
#include "project/pyproject/tags.h"
#include "specs/name.h"
#include "system/files.h"

namespace gpustack {
namespace {

/// The packages and the members' sections that some requirements lead to.
class DependencyClosure {
 public:
  DependencyClosure(const Workspace& workspace, const LockedTarget& target)
      : workspace_(workspace), target_(target), environment_(target.target.platform.marker_environment()) {}

  void add(const Requirement& requirement, std::string_view extra = {}) {
    if (!requirement.marker.evaluate(environment_, extra)) return;
    if (workspace_.find_member(requirement.name) != nullptr) {
      add(SectionName{requirement.name});
      for (const std::string& name : requirement.extras) add({requirement.name, Section::Kind::extra, name});
    } else if (const LockedPackage* package = target_.provider(requirement.name)) {
      add(*package);
    }
  }

  void add(const SectionName& name) {
    const Section* section = workspace_.find_member(name.member)->find_section(name.kind, name.name);
    if (section == nullptr || !section->requires_python.contains(target_.target.platform.python)) return;
    if (!sections_.insert(name).second) return;
    for (const std::string& group : section->included_groups) add({name.member, Section::Kind::group, group});
    for (const Requirement& requirement : section->requirements) {
      add(requirement, name.kind == Section::Kind::extra ? name.name : "");
    }
  }

  void add(const LockedPackage& package) {
    if (!packages_.insert(&package).second) return;
    for (const std::string& dependency : package.dependencies) add(Requirement::parse(dependency));
  }

  bool has(const LockedPackage& package) const { return packages_.contains(&package); }
  const std::set<SectionName>& sections() const { return sections_; }

 private:
  const Workspace& workspace_;
  const LockedTarget& target_;
  MarkerEnvironment environment_;
  std::set<SectionName> sections_;
  std::set<const LockedPackage*> packages_;
};

void require_sections(const LocalProject& root, Section::Kind kind, const std::vector<std::string>& typed) {
  std::vector<std::string> known;
  for (const Section& section : root.sections) {
    if (section.kind == kind) known.push_back(section.name);
  }
  for (const std::string& name : typed) {
    if (contains(known, normalize_name(name))) continue;
    throw Error(fmt::format("pyproject.toml has no {} `{}`", word_for(kind), name),
                {did_you_mean(name, known, "it has " + (known.empty() ? "none" : list_in_words(known)))});
  }
}

bool is_typed(const std::vector<std::string>& typed, const std::string& name) {
  return contains(transformed(typed, normalize_name), name);
}

bool is_chosen(const Workspace& workspace, const SectionName& name, const SectionChoice& choice) {
  if (name.kind == Section::Kind::dependencies) return !choice.only_groups;
  if (name.kind == Section::Kind::extra)
    return (choice.all_extras || is_typed(choice.extras, name.name)) &&
           !is_typed(choice.excluded_extras, name.name);
  const bool is_default =
      name.name == frameworks_group ||
      (name.member == workspace.root().name ? !is_optional(workspace, name)
                                            : name.name == "dev" && !choice.packages.empty());
  return (choice.all_groups || is_typed(choice.groups, name.name) ||
          (is_default && choice.default_groups && !choice.only_groups)) &&
         !is_typed(choice.excluded_groups, name.name);
}

void require_locked_selection(const Workspace& workspace, const DependencyClosure& chosen,
                              const LockedTarget& target) {
  if (const auto sides = conflicting_sections(workspace, chosen.sections()); !sides.empty()) {
    const auto names = transformed(sides, [&](const SectionName& side) { return describe(workspace, side); });
    throw Error(
        fmt::format("{} cannot be installed together, says `tool.uv.conflicts`", list_in_words(names)),
        {"choose one of them; --no-group leaves out a default group"});
  }
  if (const auto refusal = refuse_left_out(workspace, target, chosen.sections()))
    throw Error(refusal->message, refusal->hints);
  const Selection locked = installable_selections(workspace, target.target, target.sections).front();
  const bool varies = std::ranges::any_of(
      target.packages, [&](const LockedPackage& package) { return package.varies && chosen.has(package); });
  for (const SectionName& name : chosen.sections()) {
    if (!target.sections.cpu.contains(name) && (!varies || locked.contains(name))) continue;
    throw Error(fmt::format("`{}` conflicts with other groups or extras, and {} holds their versions",
                            name.name, lock_file_name),
                {"uv.lock holds both: use `uv export`"});
  }
}

}  // namespace

SectionChoice with_uvs_variables(SectionChoice typed) {
  if (variable_is_on("UV_NO_DEFAULT_GROUPS")) typed.default_groups = false;
  const bool names_dev = contains(typed.groups, "dev") || contains(typed.excluded_groups, "dev");
  if (std::ranges::all_of(typed.excluded_groups, [](const std::string& group) { return group == "dev"; }))
    append(typed.excluded_groups, words_of_variable("UV_NO_GROUP"));
  if (names_dev) return typed;
  if (variable_is_on("UV_NO_DEV")) {
    typed.excluded_groups.emplace_back("dev");
  } else if (variable_is_on("UV_DEV") && !typed.only_groups) {
    typed.groups.emplace_back("dev");
  }
  return typed;
}

Selection chosen_sections(const Workspace& workspace, const SectionChoice& choice) {
  const LocalProject& root = workspace.root();
  Selection chosen;
  if (const SectionName ours{root.name, Section::Kind::group, frameworks_group};
      is_chosen(workspace, ours, choice))
    chosen.insert(ours);
  for (const LocalProject& member : workspace.members) {
    // A root that is no project stands for all its members.
    const bool is_meant = choice.packages.empty()
                              ? &member == &root || root.name.empty() || choice.all_packages
                              : is_typed(choice.packages, member.name);
    for (const Section& section : member.sections) {
      const SectionName name{member.name, section.kind, section.name};
      const bool is_inherited = &member == &root && section.kind == Section::Kind::group;
      if ((is_meant || is_inherited) && is_chosen(workspace, name, choice)) chosen.insert(name);
    }
  }
  return chosen;
}

std::optional<Refusal> refuse_left_out(const Workspace& workspace, const LockedTarget& target,
                                       const Selection& chosen) {
  for (const auto& [name, reason] : target.sections.left_out) {
    if (!chosen.contains(name)) continue;
    return Refusal{
        fmt::format("{} is left out of {}: {}", describe(workspace, name), target.target.name, reason),
        {fmt::format("do without it; beside --all-{0}s, pass --no-{0} {1}", word_for(name.kind), name.name)}};
  }
  return std::nullopt;
}

std::vector<const LockedPackage*> chosen_packages(const Project& project, const LockedTarget& target,
                                                  const SectionChoice& choice) {
  require_sections(project.workspace.root(), Section::Kind::extra, choice.extras);
  require_sections(project.workspace.root(), Section::Kind::group, choice.groups);
  DependencyClosure chosen(project.workspace, target);
  for (const SectionName& name : chosen_sections(project.workspace, choice)) {
    if (!target.sections.cpu.contains(name) || is_optional(project.workspace, name)) chosen.add(name);
  }
  for (const Requirement& framework : project.manifest.frameworks_of(target.target.name))
    chosen.add(framework);
  require_locked_selection(project.workspace, chosen, target);

  // What no section leads to is there for a reason that only the solve saw, such as dynamic dependencies.
  DependencyClosure explained(project.workspace, target);
  for (const LocalProject& member : project.workspace.members) {
    for (const Section& section : member.sections) explained.add({member.name, section.kind, section.name});
  }
  for (const LockedPackage& package : target.packages) {
    if (!explained.has(package)) chosen.add(package);
  }

  std::vector<const LockedPackage*> packages;
  for (const LockedPackage& package : target.packages) {
    if (chosen.has(package)) packages.push_back(&package);
  }
  return packages;
}

}  // namespace gpustack
