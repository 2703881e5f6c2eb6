#include "workflows/known_metadata.h"

#include "base/text.h"
#include "system/files.h"
#include "uv/files.h"
#include "uv/lock_file.h"

namespace gpustack {
namespace {

std::string metadata_fields(const std::string& name, const std::string& version,
                            const std::vector<std::string>& requirements,
                            const std::vector<std::string>& extras) {
  std::string text = fmt::format("Metadata-Version: 2.2\nName: {}\nVersion: {}\n", name, version);
  for (const std::string& line : requirements) text += fmt::format("Requires-Dist: {}\n", line);
  for (const std::string& extra : extras) text += fmt::format("Provides-Extra: {}\n", extra);
  return text;
}

std::string recorded_requirement(const TomlValue& entry, const std::string& extra) {
  Requirement requirement{.name = entry.at("name").as_string(),
                          .extras = entry.strings_at(entry.find("extras") != nullptr ? "extras" : "extra"),
                          .specifiers = Specifiers::parse(entry.string_or("specifier"))};
  if (const TomlValue* marker = entry.find("marker")) requirement.marker = Marker::parse(marker->as_string());
  if (!extra.empty()) requirement.marker = requirement.marker && Marker::of_extra(extra);
  return requirement.to_string();
}

}  // namespace

std::optional<std::string> declared_metadata_text(const Project& project, const std::string& name) {
  const Metadata* declared = find_by(project.groups.front().request.declared_metadata, &Metadata::name, name);
  if (declared == nullptr || declared->version == Version()) return std::nullopt;
  return metadata_fields(name, declared->version.to_string(),
                         transformed(declared->requirements, &Requirement::to_string), declared->extras);
}

std::optional<std::string> recorded_metadata_text(const fs::path& root, const std::string& name,
                                                  const std::string& version) {
  // UvLock passes over what is needed here.
  const TomlValue uv_lock =
      parse_toml(read_file_if_present(root / uv_lock_file_name).value_or(""), uv_lock_file_name);
  for (const TomlValue& package : uv_lock.children_at("package")) {
    const bool is_release = package.find_path({"source", "registry"}) != nullptr;
    const TomlValue* folder = package.find_path({"source", "directory"});
    if (package.string_or("name") != name || package.find("version") == nullptr ||
        (folder != nullptr && folder->text.starts_with(generated_folder_name)) ||
        (is_release ? Version::parse(package.at("version").text) != Version::parse(version)
                    : !version.empty()))
      continue;
    std::vector<std::string> requirements;
    std::vector<std::string> extras;
    if (const TomlValue* metadata = package.find("metadata")) {
      for (const TomlValue& entry : metadata->children_at("requires-dist"))
        requirements.push_back(recorded_requirement(entry, ""));
      extras = metadata->strings_at("provides-extras");
    } else {
      for (const TomlValue& entry : package.children_at("dependencies"))
        requirements.push_back(recorded_requirement(entry, ""));
      for (const TomlValue& extra : package.children_at("optional-dependencies")) {
        extras.push_back(extra.key);
        for (const TomlValue& entry : extra.children)
          requirements.push_back(recorded_requirement(entry, extra.key));
      }
    }
    return metadata_fields(name, package.at("version").text, requirements, extras);
  }
  return std::nullopt;
}

}  // namespace gpustack
