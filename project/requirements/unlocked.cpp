#include "project/requirements/unlocked.h"

#include "base/text.h"
#include "base/url.h"
#include "system/files.h"

namespace gpustack {
namespace {

bool has_file_among_strings(const TomlValue& value, const std::string& name) {
  return (value.kind == TomlValue::Kind::string && fs::path(value.text).lexically_normal() == name) ||
         std::ranges::any_of(value.children,
                             [&](const TomlValue& child) { return has_file_among_strings(child, name); });
}

bool declares_requirements(const LocalProject& member) {
  return member.has_dynamic_requirements ||
         std::ranges::any_of(member.sections, [](const Section& list) { return !list.requirements.empty(); });
}

/// The same for `name @ URL` and for a source, whatever the revision.
std::string source_identity(const std::string& url) {
  std::string address = without_credentials(without_fragment(url));
  if (const std::size_t at = address.rfind('@'); address.starts_with("git+") && at != std::string::npos &&
                                                 at > address.find('/', address.find("://") + 3))
    address.erase(at);
  return address + "#" + fragment_field(url, "subdirectory");
}

/// The name under which the project has a bare address or folder.
std::string name_in_project(const Workspace& workspace, const RequirementLine& line) {
  const std::string wanted = source_identity(line.path.empty() ? line.requirement.url : line.path.string());
  for (const LocalProject& member : workspace.members) {
    for (const PackageSource& source : member.sources) {
      if (source_identity(source.value) == wanted) return source.package;
    }
    for (const Section& section : member.sections) {
      for (const Requirement& own : section.requirements) {
        if (!own.url.empty() && source_identity(own.url) == wanted) return own.name;
      }
    }
  }
  return {};
}

}  // namespace

bool backend_reads(const LocalProject& root, const fs::path& file) {
  if (!root.has_dynamic_requirements) return false;
  const std::string name = file.lexically_relative(root.folder);
  const TomlValue* tools = root.document.find("tool");
  if (tools != nullptr && has_file_among_strings(*tools, name)) return true;
  return std::ranges::any_of(split("setup.py setup.cfg hatch_build.py", ' '), [&](std::string_view script) {
    return read_file_if_present(root.folder / script).value_or("").find(name) != std::string::npos;
  });
}

std::optional<WrittenRequirements> find_written_requirements(const Workspace& workspace) {
  const fs::path& root = workspace.root().folder;
  fs::path file = root / requirements_file_name;
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored) || backend_reads(workspace.root(), file)) return std::nullopt;
  RequirementsFile content = read_requirements_file(file, root);
  const std::string heading = lower(content.heading);
  const auto says = [&](std::string_view words) { return heading.find(words) != std::string::npos; };
  if (says("written by `gpustack export`")) return std::nullopt;
  const bool is_compiled = says("pip-compile") || says("uv pip compile");
  if (!says("generated") || !(is_compiled || says("uv export") || says("by pdm") || says("by rye")))
    return WrittenRequirements{file, std::move(content)};
  // What a compiler adds is one machine's CUDA libraries, which would keep a target from its own.
  if (const fs::path input = root / "requirements.in"; is_compiled && fs::is_regular_file(input, ignored)) {
    if (backend_reads(workspace.root(), input)) return std::nullopt;
    return WrittenRequirements{input, read_requirements_file(input, root)};
  }
  if (std::ranges::any_of(workspace.members, declares_requirements)) return std::nullopt;
  return WrittenRequirements{file, std::move(content)};
}

std::vector<Requirement> declared_for(const Workspace& workspace, const RequirementLine& line) {
  const std::string name =
      line.requirement.name.empty() ? name_in_project(workspace, line) : line.requirement.name;
  std::vector<Requirement> declared;
  for (const LocalProject& member : workspace.members) {
    for (const Section& section : member.sections) {
      for (const Requirement& own : section.requirements) {
        if (own.name == name) declared.push_back(own);
      }
    }
  }
  return declared;
}

bool names_a_member(const Workspace& workspace, const RequirementLine& line) {
  return std::ranges::any_of(workspace.members, [&](const LocalProject& member) {
    return member.folder == line.path || (!member.name.empty() && member.name == line.requirement.name);
  });
}

std::string describe(const RequirementLine& line, const fs::path& root) {
  if (!line.requirement.name.empty()) return line.requirement.name;
  return line.path.empty() ? without_secrets(line.requirement.url)
                           : line.path.lexically_relative(root).string();
}

}  // namespace gpustack
