#include "project/chosen_packages.h"

#include "base/text.h"
#include "specs/name.h"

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

std::set<std::string> existing_sections(const LocalProject& root, Section::Kind kind,
                                        const std::vector<std::string>& typed) {
  std::vector<std::string> known;
  for (const Section& section : root.sections) {
    if (section.kind == kind) known.push_back(section.name);
  }
  std::set<std::string> names;
  for (const std::string& name : typed) {
    names.insert(normalize_name(name));
    if (contains(known, normalize_name(name))) continue;
    throw Error(
        fmt::format("pyproject.toml has no {} `{}`", kind == Section::Kind::extra ? "extra" : "group", name),
        {did_you_mean(name, known, "it has " + (known.empty() ? "none" : list_in_words(known)))});
  }
  return names;
}

std::vector<SectionName> chosen_sections(const Workspace& workspace, const SectionChoice& choice) {
  const LocalProject& root = workspace.root();
  const std::set<std::string> extras = existing_sections(root, Section::Kind::extra, choice.extras);
  std::set<std::string> groups = existing_sections(root, Section::Kind::group, choice.groups);
  if (choice.default_groups) groups.insert(workspace.default_groups.begin(), workspace.default_groups.end());

  std::vector<SectionName> names;
  for (const LocalProject& member : workspace.members) {
    // A root that is no project stands for all its members.
    if (&member == &root || root.name.empty()) names.push_back({member.name});
  }
  for (const Section& section : root.sections) {
    const auto is_it = [&](const std::string& name) { return normalize_name(name) == section.name; };
    const bool is_group = section.kind == Section::Kind::group;
    if (is_group && std::ranges::any_of(choice.excluded_groups, is_it)) continue;
    if (is_group ? choice.all_groups || groups.contains(section.name)
                 : choice.all_extras || extras.contains(section.name)) {
      names.push_back({root.name, section.kind, section.name});
    }
  }
  return names;
}

void require_locked_selection(const Workspace& workspace, const DependencyClosure& chosen,
                              const LockedTarget& target) {
  const std::set<SectionName> locked = installable_selections(workspace).front();
  const bool varies = std::ranges::any_of(
      target.packages, [&](const LockedPackage& package) { return package.varies && chosen.has(package); });
  for (const SectionName& name : chosen.sections()) {
    if (!varies || locked.contains(name)) continue;
    throw Error(fmt::format("`{}` conflicts with other groups or extras, and {} holds their versions",
                            name.name, lock_file_name),
                {"uv.lock holds both: use `uv export`"});
  }
}

}  // namespace

std::vector<const LockedPackage*> chosen_packages(const Project& project, const LockedTarget& target,
                                                  const SectionChoice& choice) {
  DependencyClosure chosen(project.workspace, target);
  for (const SectionName& name : chosen_sections(project.workspace, choice)) chosen.add(name);
  for (const ManifestTarget& entry : project.manifest.targets) {
    if (entry.target.name != target.target.name) continue;
    for (const Requirement& framework : entry.frameworks) chosen.add(framework);
  }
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
