#include "uv/plan/plan.h"

#include "base/dates.h"
#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "project/toml_values.h"
#include "specs/name.h"
#include "uv/plan/builder.h"

namespace gpustack {
namespace {

void set_uv_value(UvPlan& plan, TomlPath path, const std::string& literal) {
  path.insert(path.begin(), {"tool", "uv"});
  const TomlValue* users = find_at(plan.users, path);
  if (users != nullptr && inline_toml(*users) != literal) {
    plan.owned.displaced.push_back({path, inline_toml(*users), TomlEntry::Kind::value});
  }
  plan.owned.entries.push_back({path, literal, TomlEntry::Kind::value});
}

std::string metadata_literal(const Metadata& metadata) {
  const auto requirements = transformed(metadata.requirements, &Requirement::to_string);
  std::string fields =
      fmt::format("name = \"{}\", version = \"{}\"", metadata.name, metadata.version.to_string());
  if (!metadata.requires_python.empty())
    fields += ", requires-python = " + double_quoted(metadata.requires_python.to_string());
  fields += ", requires-dist = " + toml_strings(requirements);
  if (!metadata.extras.empty()) fields += ", provides-extras = " + toml_strings(metadata.extras);
  return "{ " + fields + " }";
}

void plan_dependency_metadata(UvPlan& plan, const IndexSurvey& survey) {
  for (const Metadata& metadata : survey.metadata) {
    for (const TomlValue* users : items_of(plan.users_setting("dependency-metadata"))) {
      if (normalize_name(users->string_or("name")) == metadata.name &&
          Version::parse(users->string_or("version")) == metadata.version) {
        plan.displace(*users);
      }
    }
    plan.owned.entries.push_back(
        {{"tool", "uv", "dependency-metadata"}, metadata_literal(metadata), TomlEntry::Kind::table});
  }
}

/// The way to add requirements where `dependency-metadata` cannot: a new one goes into the default group, and
/// a corrected one overrides that of its package alone.
void plan_additions_without_metadata(UvPlan& plan, const UvStack& stack, const LockedPackage& package) {
  const Metadata* metadata = stack.metadata(package.name);
  if (metadata == nullptr) return;
  const MarkerEnvironment environment = marker_environment_of(stack.locked);
  for (const std::string& line : package.added) {
    Requirement added = Requirement::parse(line);
    const auto published = std::ranges::find_if(metadata->requirements, [&](const Requirement& requirement) {
      return requirement.name == added.name && requirement.marker.evaluate(environment);
    });
    const bool corrects = published != metadata->requirements.end();
    added.marker = corrects ? published->marker : stack.marker();
    if (corrects) {
      plan.owned.entries.push_back(
          {{"tool", "uv", "override-dependencies"},
           fmt::format(R"({{ package = {{ name = "{}", version = "{}" }}, dependencies = {} }})",
                       package.name, package.version.to_string(), toml_strings({added.to_string()}))});
    } else {
      plan.add_to_group(frameworks_group, added.to_string());
    }
  }
}

void plan_requirements(UvPlan& plan, const Project& project, const std::vector<UvStack>& stacks,
                       const IndexSurvey& survey) {
  plan_dependency_metadata(plan, survey);
  for (const UvStack& stack : stacks) {
    for (const LockedPackage& package : stack.locked.packages) {
      // uv does not read `dependency-metadata` from a pyproject.toml that has a uv.toml beside it.
      if (project.has_uv_toml || package.is_users_source())
        plan_additions_without_metadata(plan, stack, package);
    }
  }
  for (const Requirement& wish : project.manifest.overrides)
    plan.add_setting("override-dependencies", wish.to_string());
}

void plan_default_groups(UvPlan& plan) {
  const TomlValue* users = plan.users_setting("default-groups");
  const bool has_group = std::ranges::any_of(
      plan.owned.entries, [](const TomlEntry& entry) { return entry.path.back() == frameworks_group; });
  if (!has_group || (users != nullptr && users->kind != TomlValue::Kind::array)) return;
  if (users == nullptr) {
    // `dev` stops being a default once the setting is written, and must exist once it is listed.
    plan.add_setting("default-groups", "dev");
    plan.owned.entries.push_back({{"dependency-groups", "dev"}, ""});
  }
  plan.add_setting("default-groups", frameworks_group);
}

void plan_default_index(UvPlan& plan, const Manifest& manifest) {
  if (manifest.pypi_url.empty()) return;
  for (const TomlValue* index : items_of(plan.users_setting("index"))) {
    if (index->boolean_or("default", false)) plan.displace(*index);
  }
  plan.owned.entries.push_back(
      {{"tool", "uv", "index"},
       fmt::format("{{ name = \"{}\", url = {}, default = true }}", default_index_name,
                   double_quoted(without_credentials(manifest.pypi_url))),
       TomlEntry::Kind::table});
}

/// uv would read a bare date in each machine's own time zone.
std::string exclude_newer_for_uv(const Manifest& manifest) {
  const std::string& typed = manifest.exclude_newer_text;
  return parse_iso_date(typed) ? format_timestamp(manifest.exclude_newer.value_or(0)) : typed;
}

void plan_version_rules(UvPlan& plan, const Manifest& manifest, const std::vector<UvStack>& stacks) {
  const Request& rules = stacks.front().request;
  if (manifest.exclude_newer && manifest.exclude_newer == rules.exclude_newer) {
    set_uv_value(plan, {"exclude-newer"}, double_quoted(exclude_newer_for_uv(manifest)));
  }
  for (const UvStack& stack : stacks) {
    for (const LockedPackage& package : stack.locked.packages) {
      if (package.vendor.empty()) continue;
      // Vendors' pages give no upload times, and uv takes such files for too new.
      if (rules.exclude_newer && !rules.exclude_newer_package.contains(package.name)) {
        set_uv_value(plan, {"exclude-newer-package", package.name}, "false");
      }
      if (rules.prereleases_of(package.name) == Request::Prereleases::disallow &&
          package.version.is_prerelease()) {
        set_uv_value(plan, {"prerelease-package", package.name}, "\"allow\"");
      }
    }
  }
}

Note replacement_note(const std::vector<TomlEntry>& replaced) {
  std::string text = "gpustack's entries take the place of these in pyproject.toml:";
  for (const TomlEntry& entry : replaced) {
    text += fmt::format("\n  {}{} {}", join(entry.path, "."),
                        entry.kind == TomlEntry::Kind::value ? " =" : ":", hide_credentials(entry.literal));
  }
  return {.level = Note::Level::warning, .text = text, .hints = {"`gpustack remove-config` puts them back"}};
}

}  // namespace

void UvPlan::add_setting(const std::string& key, const std::string& item) {
  owned.entries.push_back({{"tool", "uv", key}, double_quoted(item)});
}

void UvPlan::add_to_group(const std::string& group, const std::string& requirement) {
  owned.entries.push_back({{"dependency-groups", group}, double_quoted(requirement)});
}

void UvPlan::displace(const TomlValue& item) {
  owned.displaced.push_back({{"tool", "uv", item.key}, inline_toml(item)});
}

UvFiles plan_uv_files(const Project& project, const Lock& lock, const std::vector<UvStack>& stacks,
                      const IndexSurvey& survey) {
  UvPlan plan{project.workspace.root().document};
  plan_environments(plan, project, stacks, survey.other_platforms);
  plan_requirements(plan, project, stacks, survey);
  plan_pins(plan, lock, stacks, survey);
  plan_default_groups(plan);
  plan_default_index(plan, project.manifest);
  plan_version_rules(plan, project.manifest, stacks);
  // Each key is followed by its sub-tables, and those by arrays of tables, as people write them.
  std::ranges::stable_sort(plan.owned.entries, [](const TomlEntry& left, const TomlEntry& right) {
    return std::pair(left.kind == TomlEntry::Kind::table, left.path.size()) <
           std::pair(right.kind == TomlEntry::Kind::table, right.path.size());
  });

  plan.owned.stamp = uv_stamp(lock, plan.generated);
  EditedPyproject edited = with_owned_entries(project.pyproject_text, pyproject_file_name, plan.owned);
  UvFiles files{std::move(edited.text), std::move(plan.generated), survey.other_platforms.left_out};
  if (!edited.newly_replaced.empty()) files.notes.push_back(replacement_note(edited.newly_replaced));
  return files;
}

}  // namespace gpustack
