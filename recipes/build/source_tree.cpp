#include "recipes/build/source_tree.h"

#include <fmt/core.h>

#include "base/embedded.h"
#include "base/json.h"
#include "base/quoting.h"

namespace gpustack {

// A requirement's marker keeps its `extra == ...`, which holds wherever that extra's list is used.
std::string dependency_tables(const Metadata& metadata) {
  std::vector<std::string> always;
  std::map<std::string, std::vector<std::string>> by_extra;
  for (const std::string& extra : metadata.extras) by_extra.try_emplace(extra);
  for (const Requirement& requirement : metadata.requirements) {
    const std::vector<std::string> extras = requirement.marker.extras();
    if (extras.empty()) always.push_back(requirement.to_string());
    for (const std::string& extra : extras) by_extra[extra].push_back(requirement.to_string());
  }
  std::string text = "dependencies = " + toml_strings(always) + "\n";
  if (!by_extra.empty()) text += "\n[project.optional-dependencies]\n";
  for (const auto& [extra, requirements] : by_extra) {
    text += fmt::format("{} = {}\n", toml_key(extra), toml_strings(requirements));
  }
  return text;
}

std::map<std::string, std::string> cached_wheel_source_tree(const BuildIdentity& identity,
                                                            const Metadata& metadata) {
  const std::string version = identity.version.to_string();
  // The key is in pyproject.toml as well, because that is the file whose changes uv watches.
  const std::string pyproject = fmt::format(
      "# Written by `gpustack lock`. It stands for build {} in gpustack's cache.\n"
      "[project]\nname = {}\nversion = {}\n{}\n"
      "[build-system]\nrequires = []\nbuild-backend = \"gpu_stack_backend\"\nbackend-path = [\".\"]\n",
      identity.key(), double_quoted(identity.package), double_quoted(version), dependency_tables(metadata));
  const Json build =
      Json::object({{"package", identity.package}, {"version", version}, {"key", identity.key()}});
  return {{"pyproject.toml", pyproject},
          {"build.json", json_line(build) + "\n"},
          {"gpu_stack_backend.py", std::string(embedded_content(recipes_files(), "build/backend.py"))}};
}

}  // namespace gpustack
