// The entries that hold uv to the locked builds of GPU packages, on the targets alone.

#include <fmt/format.h>
#include <algorithm>

#include "base/lists.h"
#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "platforms/frameworks.h"
#include "project/pyproject/tags.h"
#include "project/torch_sources.h"
#include "recipes/build/source_tree.h"
#include "specs/name.h"
#include "uv/build_identity.h"
#include "uv/index_access.h"
#include "uv/plan/builder.h"

namespace gpustack {
namespace {

std::string alias_pyproject(const std::string& twin, const LockedPackage& package) {
  return fmt::format(
      "# Written by gpustack. It answers to the name {0}, and installs {1} in its place.\n"
      "[project]\nname = \"{0}\"\nversion = \"{2}\"\ndependencies = [\"{1}=={2}\"]\n\n"
      "[tool.uv]\npackage = false\n",
      twin, package.name, package.version.to_string());
}

/// uv resolves with it and installs nothing for it, so the base's copy stays in sight.
std::string stand_in_pyproject(const Metadata& metadata) {
  return fmt::format(
      "# Written by gpustack. It tells uv of the base's {0}, and installs nothing.\n"
      "[project]\nname = \"{0}\"\nversion = \"{1}\"\n{2}\n[tool.uv]\npackage = false\n",
      metadata.name, metadata.version.to_string(), dependency_tables(metadata));
}

/// The base's torch and its extensions, with all that they keep, where the lock lacks them. `uv add` may
/// bring them at any time.
std::vector<const Metadata*> unlocked_stand_ins(const UvStack& stack) {
  std::vector<const Metadata*> found;
  const auto add = [&](const std::string& name) {
    const DirectPackage* kept = stack.request.kept_as(name);
    if (kept != nullptr && stack.locked.find(kept->metadata.name) == nullptr &&
        !contains(found, &kept->metadata) && !stack.is_kept_from_cpu_sections(name))
      found.push_back(&kept->metadata);
  };
  for (const auto& [name, package] : stack.request.direct) {
    const BasePackage* kept = package.of_base;
    if (kept != nullptr && (name == torch_name() || (kept->facts && kept->facts->links_torch))) add(name);
  }
  for (std::size_t next = 0; next < found.size();) {
    for (const Requirement& requirement : found[next++]->requirements) add(requirement.name);
  }
  return found;
}

Requirement exactly(const std::string& name, const Version& version) {
  return {.name = name, .specifiers = Specifiers::parse("===" + version.to_string())};
}

/// The pinned packages of which this one's requirements allow the locked version alone.
std::vector<const LockedPackage*> fixed_by(const LockedTarget& locked, const LockedPackage& package) {
  std::vector<const LockedPackage*> fixed;
  for (const std::string& line : package.dependencies) {
    const Requirement requirement = Requirement::parse(line);
    const LockedPackage* other = locked.find(requirement.name);
    // torch keeps its own pin, to outlast the removal of what needs it.
    if (other == nullptr || other == &package || !other->is_pinned || other->name == torch_name()) continue;
    if (requirement.specifiers.pinned() == other->version ||
        requirement.specifiers.to_string() == "==" + other->version.to_string() + ".*")
      fixed.push_back(other);
  }
  return fixed;
}

/// The packages that need no pin, since another's fixes them. Where torch comes with some extras alone, its
/// own dependencies get none either: the other extras' torch has to have its way with them.
std::set<const LockedPackage*> find_fixed(const UvStack& stack) {
  std::set<const LockedPackage*> fixed;
  for (const LockedPackage& package : stack.locked.packages) {
    if (!package.is_pinned || package.varies) continue;
    for (const LockedPackage* other : fixed_by(stack.locked, package)) {
      // Of two that fix each other, the first keeps its pin.
      if (&package < other || !contains(fixed_by(stack.locked, *other), &package)) fixed.insert(other);
    }
    if (!stack.is_kept_from_cpu_sections(package.name)) continue;
    for (const std::string& line : package.dependencies) {
      const std::string name = Requirement::parse(line).name;
      if (!stack.is_kept_from_cpu_sections(name)) fixed.insert(stack.locked.find(name));
    }
  }
  return fixed;
}

bool serves(const PackageSource& source, const SectionName& section) {
  return (section.kind == Section::Kind::extra ? source.extra : source.group) == section.name;
}

class PinPlanner {
 public:
  explicit PinPlanner(UvPlan& plan)
      : plan_(plan),
        workspace_(plan.project.workspace),
        index_names_(index_names_for_uv(plan.project, plan.lock)) {}

  void add_stack(const UvStack& stack) {
    const std::set<const LockedPackage*> fixed = find_fixed(stack);
    for (const LockedPackage& package : stack.locked.packages) {
      for (const std::string& twin : aliased_twins(stack.locked, package)) add_alias(stack, twin, package);
      if (package.is_built_by_gpustack()) {
        add_source_tree(stack, package);
      } else if (package.is_of_base()) {
        add_pinned(stack, package, /*is_fixed=*/false);
      } else if (plan_.survey.pinned_by_url.contains(&package)) {
        // A URL pin needs no index, but credentials go by the index's name.
        if (!package.vendor.empty()) add_index(stack, package);
        clear_the_way(stack, package.name, {});
        plan_.constrain({.name = package.name, .url = package.url + "#sha256=" + package.sha256},
                        stack.marker());
      } else if (!package.is_users_source() && (package.is_pinned || !package.vendor.empty())) {
        add_pinned(stack, package, fixed.contains(&package));
      }
    }
    for (const Metadata* kept : unlocked_stand_ins(stack))
      add_generated(stack, kept->name, kept->version, add_stand_in(stack, *kept));
  }

  /// A marker that uv knows to be false makes it resolve nothing for these.
  void keep_sources_from_uv_remove() {
    const auto frameworks = transformed(
        plan_.literals_at({"dependency-groups", frameworks_group}),
        [](const std::string& literal) { return Requirement::parse(parse_literal(literal).text); });
    for (const std::string& name : sourced_) {
      if (find_by(frameworks, &Requirement::name, name) == nullptr)
        plan_.add_to_group(pins_group, {.name = name, .marker = Marker::parse("python_version < '0'")});
    }
  }

 private:
  /// Narrows the user's sources of a package that would hold on the stack, but for those that name `index`
  /// anyway, which it returns, and those of the extras and groups that keep a torch of their own.
  std::vector<const PackageSource*> clear_the_way(const UvStack& stack, const std::string& name,
                                                  const std::string& index, bool only_torchs = false) {
    const TargetSections& sections = stack.locked.sections;
    std::vector<const PackageSource*> kept;
    for (const LocalProject& member : workspace_.members) {
      for (const PackageSource& source : member.sources) {
        if (source.package != name || !stack.may_meet(source.marker) ||
            (only_torchs && !torch_variant_of(workspace_, member, source)))
          continue;
        const auto is_served = [&](const SectionName& section) { return serves(source, section); };
        const bool is_scoped = !source.extra.empty() || !source.group.empty();
        if (is_scoped && stack.is_kept_from_cpu_sections(name) &&
            std::ranges::none_of(sections.gpu, is_served) &&
            (std::ranges::any_of(sections.cpu, is_served) ||
             std::ranges::any_of(sections.left_out,
                                 [&](const auto& entry) { return is_served(entry.first); })))
          continue;
        if (!index.empty() && index_of_source(workspace_, member, source) == index &&
            source.marker.evaluate(marker_environment_of(stack.locked))) {
          kept.push_back(&source);
        } else {
          plan_.narrow(member, source.entry, stack);
        }
      }
    }
    return kept;
  }

  void add_source(const LocalProject& member, const std::string& name, const std::string& fields,
                  const Marker& where) {
    const PackageSource* users = find_by(member.sources, &PackageSource::package, name);
    plan_.members[&member].entries.push_back(
        {users != nullptr ? users->entry.path : TomlPath{"tool", "uv", "sources", name},
         source_literal(fields, where)});
  }

  /// The root's source holds for every member, as the constraint carries it.
  void add_root_source(const std::string& name, const std::string& fields, const UvStack& stack) {
    add_source(plan_.root(), name, fields, stack.marker());
    if (!sourced_.insert(name).second || !plan_.survey.unknown_to_uv.contains(name)) return;
    Marker elsewhere;
    for (const UvStack& other : plan_.stacks) elsewhere = elsewhere && other.marker().negated();
    add_source(plan_.root(), name, fields, elsewhere);
  }

  void add_pinned(const UvStack& stack, const LockedPackage& package, bool is_fixed) {
    const bool needs_source = !package.vendor.empty() || package.is_of_base();
    const auto source_fields = [&] {
      return package.is_of_base() ? add_stand_in(stack, metadata_of_tree(stack, package))
                                  : add_index(stack, package);
    };
    const auto kept = clear_the_way(stack, package.name, package.index, /*only_torchs=*/!needs_source);
    const auto is_served = [&](const LocalProject& owner, const auto& by) {
      return std::ranges::any_of(owner.sources, [&](const PackageSource& source) {
        return contains(kept, &source) && ((source.extra.empty() && source.group.empty()) || by(source));
      });
    };
    if (!stack.is_kept_from_cpu_sections(package.name)) {
      if (needs_source && !is_served(plan_.root(), [](const PackageSource&) { return false; }))
        add_root_source(package.name, source_fields(), stack);
      if (!package.varies && (needs_source || !is_fixed))
        plan_.constrain(exactly(package.name, package.version), stack.marker());
      return;
    }
    const Selection& gpu = stack.locked.sections.gpu;
    for (const SectionName& name : gpu) {
      // One that passes on to a member's gets its torch from there.
      if (std::ranges::any_of(with_implied_sections(workspace_, name), [&](const SectionName& implied) {
            return implied != name && gpu.contains(implied);
          }))
        continue;
      const LocalProject& member = *workspace_.find_member(name.member);
      pin_in_section(stack, package, member, *member.find_section(name.kind, name.name));
      const bool inherits = find_by(plan_.root().sources, &PackageSource::package, package.name) != nullptr;
      const LocalProject& owner = inherits ? workspace_.owner_of_sources(member, package.name) : member;
      if (!needs_source ||
          is_served(owner, [&](const PackageSource& source) { return serves(source, name); }))
        continue;
      add_source(owner, package.name,
                 fmt::format("{}, {} = {}", source_fields(), word_for(name.kind), double_quoted(name.name)),
                 stack.marker());
    }
  }

  /// A constraint can hold for one extra, but not for one group. Either way, the list must name the package.
  void pin_in_section(const UvStack& stack, const LockedPackage& package, const LocalProject& member,
                      const Section& section) {
    Requirement pin = exactly(package.name, package.version);
    if (section.kind == Section::Kind::extra) {
      plan_.constrain(pin, stack.marker() && Marker::of_extra(section.name));
      const auto names_it = [&](const Requirement& requirement) {
        return requirement.name == package.name &&
               requirement.marker.evaluate(marker_environment_of(stack.locked), section.name);
      };
      if (std::ranges::any_of(section.requirements, names_it)) return;
      // An extra is published with the project, so it gets no version that only one index has.
      pin.specifiers = {};
    }
    pin.marker = stack.marker();
    plan_.members[&member].entries.push_back({section.path, double_quoted(pin.to_string())});
  }

  /// Adds the vendor's index unless the user has it, and returns the field that names it.
  std::string add_index(const UvStack& stack, const LockedPackage& package) {
    const std::string& name = index_names_.at(package.index);
    const bool is_flat = stack.vendors_index(package).is_flat;
    if (std::ranges::none_of(plan_.root().indexes,
                             [&](const ConfiguredIndex& users) { return users.index.name == name; })) {
      plan_.add({{"tool", "uv", "index"},
                 fmt::format("{{ name = {}, url = {}, explicit = true{} }}", double_quoted(name),
                             double_quoted(package.index), is_flat ? ", format = \"flat\"" : ""),
                 TomlEntry::Kind::table});
    }
    return "index = " + double_quoted(name);
  }

  /// Adds a folder below .gpu-stack/, and returns the field that names it.
  std::string add_tree(const UvStack& stack, const std::string& name,
                       const std::map<std::string, std::string>& files) {
    const std::string folder =
        normalize_name(replace_all(percent_encode(stack.locked.target.name), "%", "")) + "/" + name;
    for (const auto& [path, content] : files) plan_.files.generated[folder + "/" + path] = content;
    return "path = " + double_quoted(fmt::format("{}/{}", generated_folder_name, folder));
  }

  std::string add_virtual_tree(const UvStack& stack, const std::string& name, const std::string& pyproject) {
    return add_tree(stack, name, {{"pyproject.toml", pyproject}}) + ", package = false";
  }

  std::string add_stand_in(const UvStack& stack, const Metadata& metadata) {
    return add_virtual_tree(stack, metadata.name, stand_in_pyproject(metadata));
  }

  void add_generated(const UvStack& stack, const std::string& name, const Version& version,
                     const std::string& fields) {
    clear_the_way(stack, name, {});
    add_root_source(name, fields, stack);
    plan_.constrain(exactly(name, version), stack.marker());
  }

  void add_alias(const UvStack& stack, const std::string& twin, const LockedPackage& package) {
    add_generated(stack, twin, package.version,
                  add_virtual_tree(stack, twin, alias_pyproject(twin, package)));
  }

  Metadata metadata_of_tree(const UvStack& stack, const LockedPackage& package) const {
    Metadata metadata{.name = package.name, .version = package.version};
    if (const Metadata* declared = stack.metadata(package.name)) metadata = *declared;
    metadata.requirements = requirements_on_target(stack, package, metadata.requirements);
    // uv locks the entry's requirements, and later checks its lock against the tree's.
    for (const ReleaseForUv& release : plan_.survey.releases) {
      if (release.metadata.name == package.name && release.metadata.version == package.version &&
          is_described_in_full(plan_, release))
        metadata = release.metadata;
    }
    return metadata;
  }

  void add_source_tree(const UvStack& stack, const LockedPackage& package) {
    const auto files = cached_wheel_source_tree(identity_of_build(plan_.lock, stack.locked, package),
                                                metadata_of_tree(stack, package));
    add_generated(stack, package.name, package.version, add_tree(stack, package.name, files));
  }

  UvPlan& plan_;
  const Workspace& workspace_;
  /// By URL.
  std::map<std::string, std::string> index_names_;
  std::set<std::string> sourced_;
};

}  // namespace

void plan_pins(UvPlan& plan) {
  PinPlanner planner(plan);
  for (const UvStack& stack : plan.stacks) planner.add_stack(stack);
  planner.keep_sources_from_uv_remove();
}

}  // namespace gpustack
