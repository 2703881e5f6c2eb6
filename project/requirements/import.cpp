#include "project/requirements/import.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/toml/layout.h"
#include "base/url.h"
#include "platforms/cuda_libraries.h"
#include "project/pyproject/tags.h"
#include "project/requirements/pip_options.h"
#include "specs/poetry.h"

namespace gpustack {
namespace {

constexpr const char* imported_group = "requirements";

/// Where another tool's files say what the project requires, `[project] dependencies` would overrule them.
bool can_take_dependencies(const LocalProject& root) {
  if (has_poetrys_dependencies(root.document)) return false;
  if (const TomlValue* project = root.document.find("project"))
    return project->find("dependencies") != nullptr ||
           !contains(project->strings_at("dynamic"), "dependencies");
  return root.document.find("build-system") == nullptr && root.uv_setting("workspace") == nullptr &&
         !fs::exists(root.folder / "setup.py");
}

void make_default_group(const LocalProject& root, TomlEditor& editor) {
  const TomlValue* own = root.uv_setting("default-groups");
  if (own != nullptr && own->text == "all") return;
  const TomlPath path = {"tool", "uv", "default-groups"};
  if (own != nullptr) return add_missing_strings(editor, path, {imported_group});
  // A list takes the place of uv's default, `dev`, and may name only groups that exist.
  const TomlPath dev = {"dependency-groups", "dev"};
  if (find_at(editor.root(), dev) == nullptr) editor.add_value(dev, "[]");
  // `lock` would take out an empty one of its own, now that the list is the user's.
  std::vector<Splice> tags;
  for (const TaggedValue& tagged : read_tags(editor.text(), editor.root(), {})) {
    if (tagged.path == dev && tagged.role == TaggedValue::Role::container) tags.push_back(tagged.tag);
  }
  editor = TomlEditor(spliced(editor.text(), tags), pyproject_file_name);
  add_missing_strings(editor, path, {"dev", imported_group});
}

bool covers_line(const Requirement& own, const Requirement& wanted) {
  return (own.marker.empty() || own.marker == wanted.marker) &&
         std::ranges::includes(own.extras, wanted.extras);
}

bool is_one_variable(std::string_view text) {
  return text.starts_with("${") && text.find('}') == text.size() - 1;
}

/// uv expands a variable here, and keeps git's login out of uv.lock.
bool has_login_by_variable(const std::string& url) {
  const std::vector<std::string_view> parts = split(url_credentials(url), ':');
  // Beside a password, a long user name may be the token itself.
  constexpr std::size_t longest_plain_user = 16;
  return url.starts_with("git+") && url_secret_parameters(url).empty() && parts.size() <= 2 &&
         is_one_variable(parts.back()) &&
         (is_one_variable(parts.front()) || parts.front().size() <= longest_plain_user);
}

Requirement fit_to_commit(const RequirementLine& line, Reporter& reporter) {
  Requirement requirement = line.requirement;
  if (without_secrets(requirement.url) == requirement.url || has_login_by_variable(requirement.url))
    return requirement;
  requirement.url = without_secrets(requirement.url);
  warn_of_dropped_login(line.place, requirement.url, "", reporter);
  return requirement;
}

std::vector<RequirementLine> lines_to_bring(const Workspace& workspace, const WrittenRequirements& written,
                                            const SourceNamer& namer, Reporter& reporter) {
  std::vector<RequirementLine> lines;
  std::vector<std::string> overruled;
  for (RequirementLine line : written.content.requirements) {
    if (names_a_member(workspace, line)) {
      if (line.path == workspace.root().folder && !workspace.root().is_package) {
        reporter.warning(
            fmt::format("{}: uv installs the project itself, and what its setup.py requires, only "
                        "if pyproject.toml has [project] and [build-system]",
                        line.place),
            {});
      }
      continue;
    }
    const std::vector<Requirement> declared = declared_for(workspace, line);
    Requirement& wanted = line.requirement;
    const auto own =
        std::ranges::find_if(declared, [&](const Requirement& one) { return covers_line(one, wanted); });
    if (own != declared.end()) {
      const bool has_source =
          find_by(workspace.root().sources, &PackageSource::package, own->name) != nullptr;
      const bool names_source = !wanted.url.empty() || !line.path.empty();
      if (names_source
              ? own->url.empty() && !has_source
              : !wanted.specifiers.empty() && wanted.specifiers.to_string() != own->specifiers.to_string())
        overruled.push_back(fmt::format("{}{} ({})", own->name, wanted.specifiers.to_string(), line.place));
      continue;
    }
    if (std::error_code ignored; !line.path.empty() && !fs::exists(line.path, ignored)) {
      throw Error(fmt::format("{}: there is no {}", line.place, line.path.string()),
                  {"if the line comes from `pip freeze` on another machine, write the package's name alone"});
    }
    if (wanted.url.starts_with("hg+") || wanted.url.starts_with("svn+") || wanted.url.starts_with("bzr+"))
      throw Error(fmt::format("{}: uv takes sources from git, and no other version control", line.place));
    if (wanted.name.empty()) wanted.name = namer(line);
    lines.push_back(std::move(line));
  }
  if (!overruled.empty()) {
    reporter.note(fmt::format("pyproject.toml has its own line for {}, and that stands",
                              list_in_words(first_few(overruled, 8))),
                  {});
  }
  return lines;
}

void add_path_sources(const std::vector<RequirementLine>& lines, const fs::path& root, TomlEditor& editor) {
  std::map<std::string, std::vector<std::string>> sources;
  for (const RequirementLine& line : lines) {
    if (line.path.empty()) continue;
    const std::string source =
        source_literal(fmt::format("path = {}{}", double_quoted(line.path.lexically_relative(root).string()),
                                   line.is_editable ? ", editable = true" : ""),
                       line.requirement.marker);
    if (!contains(sources[line.requirement.name], source)) sources[line.requirement.name].push_back(source);
  }
  for (const auto& [name, entries] : sources) add_sources(editor, name, entries);
}

void add_constraints(const std::vector<RequirementLine>& lines, TomlEditor& editor, Reporter& reporter) {
  std::vector<std::string> constraints;
  for (const RequirementLine& line : lines) {
    if (line.requirement.name.empty() || !line.path.empty())
      throw Error(fmt::format("{}: a constraint must be a name, with versions or an address", line.place));
    Requirement constraint = fit_to_commit(line, reporter);
    constraint.extras.clear();
    constraints.push_back(constraint.to_string());
  }
  add_missing_strings(editor, {"tool", "uv", "constraint-dependencies"}, constraints);
}

void warn_of_frozen_libraries(const std::vector<Requirement>& added, bool are_in_group, Reporter& reporter) {
  std::vector<std::string> names;
  for (const Requirement& requirement : added) {
    if (is_cuda_library_package(requirement.name) && requirement.specifiers.pinned())
      names.push_back(requirement.name);
  }
  if (names.empty()) return;
  sort_unique(names);
  if (are_in_group) append(names, {"--group", imported_group});
  reporter.warning(
      "the requirements pin NVIDIA's libraries, as `pip freeze` does, and a target may need others",
      {fmt::format("unless you use them directly, run `uv remove --frozen {}`", shell_words(names))});
}

/// The editor would start the items right after the bracket.
std::string with_list_opened(const std::string& text, const TomlPath& path) {
  const TomlValue document = parse_toml(text, pyproject_file_name);
  const TomlValue* list = find_at(document, path);
  if (list == nullptr || text.substr(list->begin, list->end - list->begin) != "[]") return text;
  return spliced(text, {insertion_at(text, list->begin + 1, "\n")});
}

}  // namespace

std::string with_requirements(const Workspace& workspace, const std::string& new_project,
                              const WrittenRequirements& written, const SourceNamer& namer,
                              Reporter& reporter) {
  const LocalProject& root = workspace.root();
  const std::vector<RequirementLine> lines = lines_to_bring(workspace, written, namer, reporter);
  const auto added =
      transformed(lines, [&](const RequirementLine& line) { return fit_to_commit(line, reporter); });
  const bool takes_dependencies = can_take_dependencies(root);
  const TomlPath path = takes_dependencies ? TomlPath{"project", "dependencies"}
                                           : TomlPath{"dependency-groups", imported_group};
  std::string text = root.text;
  if (takes_dependencies && root.name.empty() && !added.empty())
    text = text.empty() ? new_project : spliced(text, {insert_section(text, trim(new_project))});
  TomlEditor editor(added.empty() ? text : with_list_opened(text, path), pyproject_file_name);
  add_missing_strings(editor, path, transformed(added, &Requirement::to_string));
  if (!takes_dependencies && !added.empty()) make_default_group(root, editor);

  const TomlValue* backend = root.document.find_path({"build-system", "build-backend"});
  const TomlPath permission = {"tool", "hatch", "metadata", "allow-direct-references"};
  if (takes_dependencies && backend != nullptr && backend->text == "hatchling.build" &&
      find_at(editor.root(), permission) == nullptr &&
      std::ranges::any_of(added, [](const Requirement& one) { return !one.url.empty(); }))
    editor.add_value(permission, "true");
  add_constraints(written.content.constraints, editor, reporter);
  add_path_sources(lines, root.folder, editor);
  std::vector<Requirement> wanted = root.sections.front().requirements;
  append(wanted, added);
  bring_pip_options(written.content.options, wanted, root, editor, reporter);

  warn_of_frozen_libraries(added, !takes_dependencies, reporter);

  const std::string file = written.file.lexically_relative(root.folder);
  if (editor.text() == root.text) {
    reporter.step(fmt::format("{} has nothing to add to pyproject.toml", file));
  } else {
    reporter.step(fmt::format(
        "{} gives {} to {} of pyproject.toml", file, count_of(added.size(), "requirement"),
        takes_dependencies ? "the dependencies" : fmt::format("the default group `{}`", imported_group)));
  }
  return editor.text();
}

}  // namespace gpustack
