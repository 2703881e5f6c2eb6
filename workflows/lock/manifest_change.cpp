#include "workflows/lock/manifest_change.h"

#include "base/quoting.h"
#include "base/text.h"
#include "project/toml_values.h"
#include "system/files.h"

namespace gpustack {
namespace {

using LeadKind = Lead::Kind;

/// From here on, a change gives up the GPU, a verdict or a package.
constexpr int cost_of_giving_up = 20;

struct KindRule {
  std::string_view key;
  int cost = 0;
  bool is_choice = false;
};

/// What keeps every requirement comes before an override, and that before what takes more than an edit.
KindRule rule_of(LeadKind kind) {
  switch (kind) {
    case LeadKind::glibc:
      return {"glibc", 1};
    case LeadKind::driver:
      return {"driver", 1};
    case LeadKind::base_as_release:
      return {"base-as-release", 1};
    case LeadKind::cuda:
      return {"cuda", 2, true};
    case LeadKind::python:
      return {"python", 3, true};
    case LeadKind::same_release:
      return {"overrides", 3, true};
    case LeadKind::base_keep:
      return {"base-keep", 3};
    case LeadKind::base_replace:
      return {"base-replace", 4};
    case LeadKind::next_release:
    case LeadKind::pinned_release:
      return {"overrides", 4, true};
    case LeadKind::newer_release:
    case LeadKind::one_bound:
      return {"overrides", 5, true};
    case LeadKind::stable_channel:
      return {"channel", 6};
    case LeadKind::older_release:
      return {"overrides", 8, true};
    case LeadKind::old_release:
      return {"overrides", 14};
    case LeadKind::allow_cpu:
      return {"allow-cpu", cost_of_giving_up};
    case LeadKind::assume_fit:
      return {"assume-fit", cost_of_giving_up + 2};
    case LeadKind::leave_out:
      break;
  }
  return {"overrides", cost_of_giving_up + 10};
}

/// False where no target could follow it.
bool fit_cuda_to_hardware(MajorMinor& cuda, const std::vector<Target>& targets) {
  const int major = cuda.major;
  for (const Target& target : targets) cuda = std::max(cuda, target.hardware.first_cuda);
  return cuda.major == major && cuda >= cuda_releases().front() && major <= cuda_releases().back().major &&
         std::ranges::all_of(targets, [&](const Target& target) {
           return !target.base && cuda <= target.hardware.last_cuda.value_or(cuda);
         });
}

/// The narrowest range that has this Python too, or nothing if the project allows it already.
std::string widened_requires_python(const Project& project, MajorMinor python) {
  const std::vector<MajorMinor> allowed = transformed(project.workspace.allowed_pythons(), series_of);
  if (allowed.empty() || contains(allowed, python) || !fs::exists(project.root / pyproject_file_name) ||
      project.workspace.root().requires_python.empty())
    return {};
  std::string lower = ">=" + std::min(python, allowed.front()).to_string();
  if (project.workspace.requires_python().contains(*Version::parse("3.99"))) return lower;
  return fmt::format("{},<3.{}", lower, std::max(python, allowed.back()).minor + 1);
}

/// What the manifest leaves unsaid may well be true. What it denies takes an upgrade of the machine.
bool takes_an_upgrade(const Change& change) {
  const Lead& lead = change.lead;
  const auto lacks_glibc = [&](const Target& target) {
    return target.platform.glibc < lead.number &&
           (target.glibc_is_known || likely_glibc(target.platform.cpu) < lead.number);
  };
  if (lead.kind == LeadKind::glibc) return std::ranges::any_of(change.targets, lacks_glibc);
  return std::ranges::any_of(change.targets_lacking_driver(), [&](const Target& target) {
    return !target.driver.empty() || lead.kind == LeadKind::cuda;
  });
}

class ManifestEditor {
 public:
  explicit ManifestEditor(const std::string& text) : editor_(text, manifest_file_name) {}

  void apply(const Change& change) {
    const Lead& lead = change.lead;
    const std::string key(rule_of(lead.kind).key);
    for (const Requirement& wish : lead.overrides) set_override(wish, change.targets.front());
    if (!lead.overrides.empty()) return;
    if (!contains(manifest_target_keys(), key)) return add_item(key, lead.package);
    for (const Target& target : change.targets) {
      if (lead.kind == LeadKind::stable_channel) {
        set_for(target, key, "stable");
      } else if (lead.kind == LeadKind::python ||
                 (lead.kind == LeadKind::cuda && target.cuda != lead.number) ||
                 (lead.kind == LeadKind::glibc && target.platform.glibc < lead.number)) {
        set_for(target, key, lead.number.to_string());
      }
    }
    for (const Target& target : change.targets_lacking_driver()) {
      // A `cuda` says as much, where no `driver` contradicts it.
      if (lead.kind == LeadKind::driver || !target.driver.empty())
        set_for(target, "driver", change.least_driver());
    }
  }

  EditedManifest result() const {
    EditedManifest edited{editor_.text()};
    for (const auto& [depth, path] : touched_)
      edited.settings.push_back({path, inline_toml(*find_at(editor_.root(), path))});
    return edited;
  }

 private:
  void set_for(const Target& target, const std::string& key, const std::string& value) {
    const TomlPath path = path_of_target_key(editor_.root(), target.name, key);
    touched_.emplace(path.size(), path);
    if (const TomlValue* old = find_at(editor_.root(), path))
      return editor_.replace(*old, double_quoted(value));
    editor_.add_value(path, double_quoted(value));
  }

  void add_item(const std::string& key, const std::string& item) {
    touched_.emplace(1, TomlPath{key});
    // One string may stand for a list.
    if (const TomlValue* old = editor_.root().find(key);
        old != nullptr && old->kind != TomlValue::Kind::array)
      editor_.replace(*old, "[" + inline_toml(*old) + "]");
    editor_.add_items({key}, {double_quoted(item)});
  }

  /// One that holds on the target already gives way, and keeps its marker.
  void set_override(Requirement wish, const Target& target) {
    for (const TomlValue* item : items_of(editor_.root().find("overrides"))) {
      const Requirement old = read_requirement(*item);
      if (old.name != wish.name || !old.marker.evaluate(target.platform.marker_environment())) continue;
      if (wish.marker.empty()) wish.marker = old.marker;
      touched_.emplace(1, TomlPath{"overrides"});
      return editor_.replace(*item, double_quoted(wish.to_string()));
    }
    add_item("overrides", wish.to_string());
  }

  TomlEditor editor_;
  std::set<std::pair<std::size_t, TomlPath>> touched_;
};

}  // namespace

std::string Change::subject() const {
  const std::string key(rule_of(lead.kind).key);
  return key + " " + (contains(manifest_target_keys(), key) ? targets.front().name : lead.package);
}

bool Change::gives_something_up() const { return rule_of(lead.kind).cost >= cost_of_giving_up; }

std::vector<Target> Change::targets_lacking_driver() const {
  std::vector<Target> lacking = targets;
  std::erase_if(lacking, [&](const Target& target) {
    return !(lead.kind == LeadKind::driver && target.driver_cuda < lead.number) &&
           !(lead.kind == LeadKind::cuda && target.driver_cuda.major < lead.number.major);
  });
  return lacking;
}

std::string Change::least_driver() const {
  return driver_for_cuda(lead.kind == LeadKind::cuda ? MajorMinor{lead.number.major, 0} : lead.number);
}

std::optional<Change> weigh_lead(Lead lead, const std::vector<Target>& targets, const Project& project) {
  constexpr int cost_of_a_guess = 7;
  constexpr int cost_of_an_upgrade = 9;
  if (lead.kind == LeadKind::cuda && !fit_cuda_to_hardware(lead.number, targets)) return std::nullopt;
  if (targets.front().base && (lead.kind == LeadKind::python || lead.kind == LeadKind::glibc))
    return std::nullopt;
  const KindRule rule = rule_of(lead.kind);
  Change change{lead, targets, rule.cost};
  if (lead.kind == LeadKind::python) change.requires_python = widened_requires_python(project, lead.number);
  const bool upgrades = takes_an_upgrade(change);
  // A package's lower bound is mostly there for something that older releases lack.
  const bool may_break = lead.kind == LeadKind::older_release && lead.defies_a_package;
  change.is_choice = rule.is_choice && !upgrades && !may_break && !change.edits_pyproject();
  change.is_likely = !rule.is_choice && !upgrades && rule.cost <= rule_of(LeadKind::next_release).cost;
  change.cost += (lead.defies_a_package ? 2 : 0) + (change.requires_python.empty() ? 0 : 3) +
                 (lead.is_guess ? cost_of_a_guess : 0) + (upgrades ? cost_of_an_upgrade : 0);
  return change;
}

Project project_with(const Project& project, const std::vector<Change>& changes) {
  std::optional<std::string> pyproject = read_file_if_present(project.root / pyproject_file_name);
  for (const Change& change : changes) {
    if (change.requires_python.empty()) continue;
    TomlEditor editor(pyproject.value(), pyproject_file_name);
    editor.replace(editor.root().at("project").at("requires-python"), double_quoted(change.requires_python));
    pyproject = editor.text();
  }
  // On the targets, an override of the manifest does what one of uv's would.
  return load_project_with(project.root, edit_manifest(project.manifest_text, changes).text, pyproject,
                           {.offline = project.http.offline});
}

std::string settings_in_words(const std::vector<Setting>& settings) {
  return list_in_words(transformed(settings, [](const Setting& setting) {
    return fmt::format("{} = {}", join(transformed(setting.path, toml_key), "."), setting.value);
  }));
}

EditedManifest edit_manifest(const std::string& text, const std::vector<Change>& changes) {
  ManifestEditor editor(text);
  // Each item goes to the front of its list.
  std::for_each(changes.rbegin(), changes.rend(), [&](const Change& change) { editor.apply(change); });
  return editor.result();
}

}  // namespace gpustack
