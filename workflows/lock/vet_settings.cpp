#include "workflows/lock/vet_settings.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "platforms/cuda_libraries.h"
#include "project/python_choice.h"
#include "project/requirements/unlocked.h"
#include "project/toml_values.h"
#include "resolver/report/base_report.h"
#include "specs/name.h"
#include "specs/poetry.h"
#include "system/files.h"
#include "system/process/uv.h"
#include "system/process/uv_options.h"
#include "uv/files.h"
#include "workflows/build_settings.h"

namespace gpustack {
namespace {

void vet_file_above(const Project& project, Reporter& reporter) {
  const std::optional<fs::path>& file = project.settings.files.file_above;
  if (!file) return;
  const std::vector<std::string> hints = {"to keep its settings, copy them under [tool.uv] in pyproject.toml",
                                          "to do without them, write an empty [tool.uv] there"};
  if (project.has_entries() || !project.settings.files.above_decides_lock) {
    return reporter.warning(
        fmt::format("uv does not read {} once gpustack's entries give this project a [tool.uv]",
                    file->string()),
        hints);
  }
  throw Error(fmt::format("uv reads {} only while this project has no [tool.uv], and `lock` has to write one",
                          file->string()),
              hints);
}

/// For one bad value in pyproject.toml, uv warns and drops the whole table, a private index too. In a uv.toml
/// it is an error, so uv is shown them as one.
void refuse_bad_values(const Project& project) {
  const TomlValue* table = project.workspace.root().document.find_path({"tool", "uv"});
  if (table == nullptr || !project.settings.files.reads_pyproject) return;
  std::string text;
  for (const TomlValue& setting : table->children) {
    const UvOption* option = find_uv_option(setting.key);
    if (option != nullptr && !option->is_in_pyproject)
      text += fmt::format("{} = {}\n", setting.key, inline_toml(setting));
  }
  if (const auto complaint = text.empty() ? std::nullopt : uvs_complaint_of_settings(text))
    throw Error("uv does not accept the settings under [tool.uv]:\n" + *complaint);
}

void warn_of_unseen_default_index(const Project& project, Reporter& reporter) {
  const std::string url = without_secrets(project.manifest.pypi_url);
  const auto is_it = [&](const ConfiguredIndex& index) { return index.is_default && index.index.url == url; };
  if (url.empty() || project.settings.files.reads_pyproject ||
      std::ranges::any_of(project.settings.indexes, is_it))
    return;
  reporter.warning(
      "plain uv will not know the manifest's `pypi`, as it takes no default index from pyproject.toml "
      "beside a uv.toml, or under UV_CONFIG_FILE or UV_NO_CONFIG",
      {fmt::format("name {} as the default index in that file too", url)});
}

bool has_python(const Manifest& manifest, const Version& python) {
  return std::ranges::any_of(manifest.targets, [&](const ManifestTarget& entry) {
    return entry.target.platform.python_version() == series_of(python);
  });
}

void warn_of_other_python(const Project& project, Reporter& reporter) {
  if (const auto stale = find_stale_python_pin(project)) reporter.warning(*stale, {});
  const std::optional<Version> asked = parse_python(environment_variable("UV_PYTHON").value_or(""));
  if (!asked || has_python(project.manifest, *asked)) return;
  reporter.warning(fmt::format("UV_PYTHON asks for Python {}, which no target has", asked->to_string()),
                   {fmt::format("to lock for it, set `python` in {}", manifest_file_name)});
}

/// uv builds the project's own packages, and would fetch a torch to do it with.
void warn_of_isolated_builds(const Project& project, Reporter& reporter) {
  if (std::ranges::none_of(project.manifest.targets, [](const ManifestTarget& entry) {
        return entry.target.base && entry.target.base->find(torch_name()) != nullptr;
      }))
    return;
  for (const LocalProject& member : project.workspace.members) {
    const auto tools = read_requirements(member.document.find_path({"build-system", "requires"}));
    if (find_by(tools, &Requirement::name, torch_name()) == nullptr ||
        project.settings.no_build_isolation.covers(member.name))
      continue;
    reporter.warning(fmt::format("uv would build {} against a {} from the index, and not the base's",
                                 member.name, torch_name()),
                     {how_to_build_on_base(member.name)});
  }
}

void warn_of_ignored_requirements(const Project& project, Reporter& reporter) {
  std::optional<WrittenRequirements> written;
  try {
    written = find_written_requirements(project.workspace);
  } catch (const Error& fault) {
    return reporter.warning(
        fmt::format("{} is ignored, and cannot be read: {}", requirements_file_name, fault.what()),
        fault.hints());
  }
  if (!written) return;
  const PackageList frameworks(project.manifest.framework_names());
  std::vector<std::string> names;
  for (const RequirementLine& line : written->content.requirements) {
    // `init` advises against these, and the frameworks bring their own.
    if (is_cuda_library_package(line.requirement.name)) continue;
    if (!frameworks.covers(line.requirement.name) && !names_a_member(project.workspace, line) &&
        declared_for(project.workspace, line).empty())
      names.push_back(describe(line, project.root));
  }
  if (names.empty()) return;
  sort_unique(names);
  const fs::path here = fs::current_path();
  std::vector<std::string> cure = {"gpustack", "init", "--requirements",
                                   written->file.lexically_relative(here)};
  if (here != project.root) append(cure, {"--project", project.root.lexically_relative(here)});
  reporter.warning(fmt::format("{} is ignored, and names what pyproject.toml does not: {}",
                               written->file.filename().string(), list_in_words(first_few(names, 6))),
                   {fmt::format("to bring it in, run `{}`", shell_words(cure))});
}

/// These addresses are copied to pyproject.toml. An index's login can be left out, as uv takes it by
/// variables.
void refuse_secrets_in_manifest(const Manifest& manifest) {
  const auto refuse = [](const std::string& url, std::string_view place) {
    throw Error(
        fmt::format("{}: the address {} {} has a login or a token, which would be copied to pyproject.toml",
                    manifest_file_name, hide_credentials(url), place),
        {"take it out, and give the login in ~/.netrc or with `uv auth login`"});
  };
  const auto vet = [&](const std::vector<Requirement>& requirements, std::string_view place) {
    for (const Requirement& requirement : requirements) {
      if (without_secrets(requirement.url) != requirement.url) refuse(requirement.url, place);
    }
  };
  for (const ManifestTarget& entry : manifest.targets) vet(entry.frameworks, "in `frameworks`");
  vet(manifest.overrides, "in `overrides`");
  std::vector<std::string> indexes = {manifest.pypi_url};
  for (const auto& entry : manifest.vendor_roots) indexes.push_back(entry.second);
  for (const VendorIndex& vendor : manifest.vendors) indexes.push_back(vendor.index.url);
  for (const std::string& url : indexes) {
    if (!url_secret_parameters(url).empty()) refuse(url, "under [indexes]");
  }
}

}  // namespace

std::optional<std::string> find_stale_python_pin(const Project& project) {
  const std::optional<Version> pin = pinned_python(project.root);
  const Target& first = project.manifest.targets.front().target;
  if (!pin || first.base || has_python(project.manifest, *pin)) return std::nullopt;
  return fmt::format(
      ".python-version asks for {}, which no target has, so plain uv misses the GPU builds until you run `uv "
      "python pin {}`",
      pin->to_string(), first.platform.python_version().to_string());
}

void warn_of_unread_dependencies(const Workspace& workspace, Reporter& reporter) {
  for (const LocalProject& member : workspace.members) {
    const TomlValue* project = member.document.find("project");
    if (!has_poetrys_dependencies(member.document) ||
        (project != nullptr && contains(project->strings_at("dynamic"), "dependencies")))
      continue;
    reporter.warning("uv does not read [tool.poetry.dependencies], so none of those are locked",
                     {"move them to `dependencies` under [project], as `uvx migrate-to-uv` does"});
  }
}

void warn_of_pin_against_base(const Project& project, const Target& target, Reporter& reporter) {
  const std::optional<Version> pin = target.base ? pinned_python(project.root) : std::nullopt;
  if (!pin || (pin->release().size() > 2 ? *pin == target.base->python
                                         : series_of(*pin) == series_of(target.base->python)))
    return;
  reporter.warning(
      fmt::format(".python-version asks for {}, and the base of {} has Python {}, so plain uv there would "
                  "replace the environment",
                  pin->to_string(), target.name, target.base->python.to_string()),
      {fmt::format("write {} in that file, or delete it", series_of(target.base->python).to_string())});
}

void vet_settings(const Project& project, Reporter& reporter) {
  for (const std::string& warning : project.settings.files.warnings) reporter.warning(warning, {});
  const TomlValue* managed = project.workspace.root().uv_setting("managed");
  if (managed != nullptr && !managed->as_boolean())
    throw managed->error("with `managed = false`, uv neither locks nor syncs this project",
                         {"delete that line"});
  vet_file_above(project, reporter);
  refuse_bad_values(project);
  warn_of_unseen_default_index(project, reporter);
  warn_of_other_python(project, reporter);
  for (const ManifestTarget& entry : project.manifest.targets)
    warn_of_pin_against_base(project, entry.target, reporter);
  warn_of_isolated_builds(project, reporter);
  warn_of_unread_dependencies(project.workspace, reporter);
  warn_of_ignored_requirements(project, reporter);
  refuse_secrets_in_manifest(project.manifest);
}

void refuse_unmatchable_builds(const Project& project, const Lock& lock) {
  const auto has_a_tree = [&](const std::string& name) {
    return std::ranges::any_of(lock.targets, [&](const LockedTarget& locked) {
      const LockedPackage* package = locked.provider(name);
      return package != nullptr && (package->has_generated_tree() || package->name != name);
    });
  };
  for (const TomlValue& row : project.settings.files.settings.children_at("extra-build-dependencies")) {
    for (const std::string& name : build_settings_of(project, normalize_name(row.key)).at_locked_version) {
      if (!has_a_tree(name)) continue;
      throw row.error(
          fmt::format(
              "uv cannot `match-runtime` {0} for {1}, on any machine, once a target's {0} comes from {2}/",
              name, row.key, generated_folder_name),
          {fmt::format("write it as plain \"{}\", with a version if other machines need one; on a target, "
                       "gpustack builds against the locked one anyway",
                       name)});
    }
  }
}

void refuse_ignored_sources(const Project& project, const Lock& lock) {
  const Ban& ban = project.settings.no_sources;
  if (!ban.covers_all && ban.packages.empty()) return;
  for (const LockedTarget& locked : lock.targets) {
    for (const LockedPackage& package : locked.packages) {
      std::set<std::string> names = aliased_twins(locked, package);
      if (!package.vendor.empty() || package.has_generated_tree()) names.insert(package.name);
      for (const std::string& name : names) {
        if (!ban.covers(name)) continue;
        throw Error(fmt::format("uv's {} makes it ignore the source of `{}`, which gives {} its GPU build",
                                ban.covers_all ? "`no-sources` (UV_NO_SOURCES)"
                                               : "`no-sources-package` (UV_NO_SOURCES_PACKAGE)",
                                name, locked.target.name),
                    {"list only the packages that you mean, in `no-sources-package`"});
      }
    }
  }
}

}  // namespace gpustack
