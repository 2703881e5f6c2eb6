#include "project/selections.h"

#include <fmt/format.h>
#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "platforms/cuda_labels.h"
#include "project/torch_sources.h"

namespace gpustack {
namespace {

void add_with_implied_sections(const Workspace& workspace, const SectionName& name, Selection& names) {
  const LocalProject* member = workspace.find_member(name.member);
  const Section* section = member != nullptr ? member->find_section(name.kind, name.name) : nullptr;
  if (section == nullptr || !names.insert(name).second) return;
  add_with_implied_sections(workspace, {name.member}, names);
  for (const std::string& group : section->included_groups)
    names.insert({name.member, Section::Kind::group, group});
  for (const Requirement& requirement : section->requirements) {
    add_with_implied_sections(workspace, {requirement.name}, names);
    for (const std::string& extra : requirement.extras) {
      add_with_implied_sections(workspace, {requirement.name, Section::Kind::extra, extra}, names);
    }
  }
}

void add_unless_conflicting(const Workspace& workspace, const SectionName& name, Selection& selection) {
  Selection wider = selection;
  add_with_implied_sections(workspace, name, wider);
  if (conflicting_sections(workspace, wider).empty()) selection = std::move(wider);
}

std::vector<SectionName> all_sections(const Workspace& workspace) {
  std::vector<SectionName> all;
  for (const LocalProject& member : workspace.members) {
    for (const Section& section : member.sections) all.push_back({member.name, section.kind, section.name});
  }
  return all;
}

/// The folder of PyTorch's index to which each extra or group sends torch, on Linux.
std::map<SectionName, std::string> variants_by_section(const Workspace& workspace) {
  std::map<SectionName, std::string> variants;
  for (const LocalProject& member : workspace.members) {
    for (const LocalProject* owner : {&member, &workspace.root()}) {
      for (const PackageSource& source : owner->sources) {
        const auto variant = torch_variant_of(workspace, *owner, source);
        if (!variant || owner != &workspace.owner_of_sources(member, source.package)) continue;
        const SectionName name{member.name,
                               source.extra.empty() ? Section::Kind::group : Section::Kind::extra,
                               source.extra + source.group};
        if (member.find_section(name.kind, name.name) == nullptr ||
            !source.marker.may_hold({{"sys_platform", "linux"}, {"platform_system", "Linux"}}))
          continue;
        // A GPU extra may well send Arm to the CPU index.
        if (!is_variant_without_cuda(*variant) || !variants.contains(name)) variants[name] = *variant;
      }
    }
  }
  return variants;
}

}  // namespace

Selection with_implied_sections(const Workspace& workspace, const SectionName& name) {
  Selection names;
  add_with_implied_sections(workspace, name, names);
  return names;
}

std::vector<SectionName> conflicting_sections(const Workspace& workspace, const Selection& selection) {
  for (const std::vector<SectionName>& conflict : workspace.conflicts) {
    std::vector<SectionName> sides;
    for (const SectionName& side : conflict) {
      if (selection.contains(side)) sides.push_back(side);
    }
    if (sides.size() > 1) return sides;
  }
  return {};
}

TargetSections find_target_sections(const Workspace& workspace) {
  TargetSections sections;
  if (workspace.conflicts.empty()) return sections;
  const auto variants = variants_by_section(workspace);
  const auto is_cpu = [&](const SectionName& name) {
    return std::ranges::any_of(with_implied_sections(workspace, name), [&](const SectionName& implied) {
      return variants.contains(implied) && is_variant_without_cuda(variants.at(implied));
    });
  };
  for (const std::vector<SectionName>& conflict : workspace.conflicts) {
    if (std::ranges::none_of(conflict, is_cpu)) continue;
    for (const SectionName& side : conflict) {
      if (side.kind != Section::Kind::dependencies && !is_cpu(side) &&
          !with_implied_sections(workspace, side).empty())
        sections.gpu.insert(side);
    }
  }
  for (const SectionName& name : all_sections(workspace)) {
    if (!sections.gpu.empty() && name.kind != Section::Kind::dependencies && is_cpu(name))
      sections.cpu.insert(name);
  }
  return sections;
}

Selection sections_for_other_gpus(const Workspace& workspace, const TargetSections& sections) {
  Selection names;
  for (const auto& [name, variant] : variants_by_section(workspace)) {
    if (sections.cpu.contains(name) && variant != "cpu") names.insert(name);
  }
  return names;
}

std::vector<Selection> installable_selections(const Workspace& workspace, const Target& target,
                                              const TargetSections& sections) {
  const auto is_absent = [&](const SectionName& name) {
    return sections.cpu.contains(name) || sections.left_out.contains(name);
  };
  std::vector<SectionName> all = all_sections(workspace);
  std::erase_if(all, is_absent);
  if (workspace.conflicts.empty()) return {Selection(all.begin(), all.end())};

  const auto variants = variants_by_section(workspace);
  const auto rank = [&](const SectionName& name) {
    const auto cuda = variants.contains(name) ? variant_cuda(variants.at(name)) : std::nullopt;
    const bool suits = cuda && *cuda <= target.cuda;
    const bool is_default = name.kind == Section::Kind::group && !is_optional(workspace, name);
    return std::tuple(is_default, suits, suits ? *cuda : MajorMinor(), !cuda);
  };
  std::ranges::stable_sort(
      all, [&](const SectionName& left, const SectionName& right) { return rank(left) > rank(right); });

  std::vector<Selection> selections;
  for (const SectionName& seed : all) {
    if (std::ranges::any_of(selections, [&](const Selection& selection) { return selection.contains(seed); }))
      continue;
    Selection selection;
    add_unless_conflicting(workspace, seed, selection);
    if (selection.empty()) continue;
    for (const SectionName& name : all) add_unless_conflicting(workspace, name, selection);
    std::erase_if(selection, is_absent);
    selections.push_back(std::move(selection));
  }
  if (selections.empty())
    throw Error("pyproject.toml: `tool.uv.conflicts` leaves nothing that can be installed");
  return selections;
}

bool is_optional(const Workspace& workspace, const SectionName& name) {
  if (name.kind != Section::Kind::group) return name.kind == Section::Kind::extra;
  return name.member != workspace.root().name || !contains(workspace.default_groups, name.name);
}

std::string describe(const Workspace& workspace, const SectionName& name) {
  if (name.kind == Section::Kind::dependencies) return name.member;
  return fmt::format("{} `{}`{}", word_for(name.kind), name.name,
                     name.member == workspace.root().name ? "" : " of " + name.member);
}

}  // namespace gpustack
