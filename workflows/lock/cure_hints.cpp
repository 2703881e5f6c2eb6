#include "workflows/lock/cure_hints.h"

#include "base/quoting.h"
#include "base/text.h"
#include "project/target_groups.h"
#include "resolver/report/explanation.h"

namespace gpustack {
namespace {

constexpr std::size_t most_untried_named = 2;

bool is_for_all_machines(const Change& change) { return change.lead.is_for_all_machines; }

/// Each takes the place of the key's line, if the file has one.
std::vector<std::string> lines_to_write(const Project& project, std::vector<Change> changes) {
  std::vector<Requirement> for_uv = users_overrides(project.workspace);
  for (const Change& change : changes) {
    if (!is_for_all_machines(change)) continue;
    std::erase_if(for_uv, [&](const Requirement& old) {
      return find_by(change.lead.overrides, &Requirement::name, old.name) != nullptr;
    });
    append(for_uv, change.lead.overrides);
  }
  const bool overrides_for_uv = std::erase_if(changes, is_for_all_machines) > 0;
  std::vector<std::string> lines;
  for (const Setting& setting : edit_manifest(project.manifest_text, changes).settings) {
    if (setting.path.size() > 1) {
      const std::string header = fmt::format("[targets.{}]", toml_key(setting.path[1]));
      append_once(lines, header);
    }
    lines.push_back(fmt::format("{} = {}", setting.path.back(), setting.value));
  }
  const auto python = std::ranges::find_if(changes, &Change::edits_pyproject);
  if (overrides_for_uv || python != changes.end()) lines.emplace_back("# pyproject.toml");
  if (python != changes.end())
    append(lines, {"[project]", "requires-python = " + double_quoted(python->requires_python)});
  if (overrides_for_uv) {
    append(lines, {"[tool.uv]",
                   "override-dependencies = " + toml_strings(transformed(for_uv, &Requirement::to_string))});
  }
  return lines;
}

std::string files_of(const TriedCure& cure) {
  if (std::ranges::none_of(cure.changes, &Change::edits_pyproject)) return "gpu-stack.toml";
  return std::ranges::all_of(cure.changes, is_for_all_machines) ? "pyproject.toml"
                                                                : "gpu-stack.toml and pyproject.toml";
}

/// Where deleting the user's own lines is plainer than an override.
std::optional<std::string> deletion_hint(const Project& project, const TriedCure& cure) {
  const auto is_own_line = [&](const Change& change) {
    const auto lists_it = [&](const TargetGroup& group) {
      return group.request.listed.covers(change.lead.package);
    };
    return change.lead.kind == Lead::Kind::leave_out && change.lead.cause.empty() &&
           !change.lead.defies_a_package &&
           (is_for_all_machines(change) || std::ranges::any_of(project.groups, lists_it));
  };
  if (!std::ranges::all_of(cure.changes, is_own_line)) return std::nullopt;
  const auto names =
      transformed(cure.changes, [](const Change& change) { return change.lead.overrides.front().name; });
  return fmt::format("the nearest is to do without {}, and the rest then locks", list_in_words(names));
}

std::string marker_cure(const CureSearch& search) {
  return "each of these targets locks alone, but no marker tells them apart, so they share one stack; " +
         how_to_tell_apart(search.fit_alone);
}

std::vector<std::string> untried_hints(const Project& project, const CureSearch& search) {
  std::vector<std::string> hints;
  for (const auto& [changes, reason] : search.untried) {
    if (hints.size() == most_untried_named) break;
    hints.push_back(fmt::format("not tried: {}, as {}",
                                settings_in_words(edit_manifest(project.manifest_text, changes).settings),
                                reason));
  }
  return hints;
}

std::string plain_cure_hint(const Project& project, const TriedCure& cure, bool is_first) {
  const bool is_uvs = std::ranges::any_of(cure.changes, is_for_all_machines);
  return fmt::format("{}this in {} locks{}:{}", is_uvs && is_first ? "plain uv has this conflict too; " : "",
                     files_of(cure), is_first ? "" : " too", describe_cure(project, cure));
}

}  // namespace

std::string describe_cure(const Project& project, const TriedCure& cure) {
  std::string text;
  for (const std::string& line : lines_to_write(project, cure.changes)) text += "\n    " + line;
  return text + indented(cure.costs);
}

std::vector<std::string> cure_hints(const Project& project, const Impasse& impasse, const CureSearch& search,
                                    const std::string& fix_command) {
  std::vector<std::string> others = untried_hints(project, search);
  const bool is_full = search.has_full_cure();
  for (const std::string& hint : is_full ? impasse.hints : search.later_hints) {
    append_once(others, hint);
  }
  if (search.was_cut_short && !is_full)
    others.push_back(
        fmt::format("`{}` tries for longer, and GPU_STACK_CURE_SECONDS sets the time", fix_command));

  std::vector<std::string> hints;
  if (search.is_cured_by_marker()) hints.push_back(marker_cure(search));
  const std::string none =
      others.empty() ? "no cure exists in gpu-stack.toml" : "no cure was found in gpu-stack.toml";
  for (const TriedCure& cure : search.cures) {
    if (&cure == search.fix()) {
      hints.push_back(fmt::format("this in gpu-stack.toml locks{}, and `{}` writes it:{}",
                                  hints.empty() ? "" : " too", fix_command, describe_cure(project, cure)));
    } else if (is_full || !hints.empty()) {
      hints.push_back(plain_cure_hint(project, cure, hints.empty()));
    } else if (const auto deletion = deletion_hint(project, cure)) {
      hints.push_back(fmt::format("{}; {}", none, *deletion));
    } else {
      const bool is_on_cpu = cure.changes.back().lead.kind == Lead::Kind::allow_cpu;
      hints.push_back(fmt::format("{}{}; the nearest is this, which locks:{}", none,
                                  is_on_cpu ? " that keeps the GPU" : "", describe_cure(project, cure)));
    }
  }
  if (hints.empty()) hints.push_back(none);
  // What could not be tried may be better than giving something up.
  hints.insert(is_full ? hints.end() : hints.begin(), others.begin(), others.end());
  return hints;
}

std::vector<std::string> better_cure_hints(const Project& project, const CureSearch& search) {
  std::vector<std::string> hints;
  if (search.is_cured_by_marker()) hints.push_back(marker_cure(search));
  for (const TriedCure* cure = search.cures.data(); cure != search.fix(); ++cure)
    hints.push_back(
        fmt::format("in its place, this in {} locks too:{}", files_of(*cure), describe_cure(project, *cure)));
  append(hints, untried_hints(project, search));
  return hints;
}

}  // namespace gpustack
