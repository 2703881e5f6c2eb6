#include "platforms/frameworks.h"

#include "base/embedded.h"
#include "base/text.h"
#include "base/toml/value.h"

namespace gpustack {
namespace {

struct FrameworkTable {
  std::string torch;
  std::vector<Framework> frameworks;
};

Framework read_framework(const TomlValue& row) {
  Framework framework{.name = row.key,
                      .short_names = row.strings_at("short-names"),
                      .twins = row.strings_at("twins"),
                      .family = row.string_or("family", row.key),
                      .extras = row.strings_at("extras"),
                      .file_group = row.string_or("file-group", row.string_or("family")),
                      .per_cuda_minor = row.boolean_or("per-cuda-minor", false),
                      .links_torch = row.boolean_or("links-torch", false)};
  if (const TomlValue* major = row.find("cuda")) framework.cuda_major = static_cast<int>(major->as_integer());
  for (const TomlValue& extra : row.children_at("cuda-extras")) {
    framework.cuda_extras[std::stoi(extra.key)] = extra.as_string();
  }
  return framework;
}

const FrameworkTable& framework_table() {
  static const FrameworkTable table = [] {
    const TomlValue file =
        parse_toml(embedded_content(platforms_files(), "frameworks.toml"), "frameworks.toml");
    FrameworkTable read{.torch = file.at("torch").as_string()};
    for (const TomlValue& row : file.children_at("frameworks"))
      read.frameworks.push_back(read_framework(row));
    return read;
  }();
  return table;
}

}  // namespace

const std::vector<Framework>& known_frameworks() { return framework_table().frameworks; }

const Framework* find_framework(std::string_view name) {
  return find_by(known_frameworks(), &Framework::name, name);
}

const std::string& torch_name() { return framework_table().torch; }

std::string family_of(std::string_view name) {
  for (const Framework& framework : known_frameworks()) {
    if (framework.name == name || contains(framework.twins, name)) return framework.family;
  }
  return std::string(name);
}

std::optional<std::string> gpu_twin(std::string_view name, int cuda_major) {
  for (const Framework& framework : known_frameworks()) {
    if (contains(framework.twins, name) && framework.cuda_major.value_or(cuda_major) == cuda_major) {
      return framework.name;
    }
  }
  return std::nullopt;
}

std::string expand_short_name(std::string_view name) {
  for (const Framework& framework : known_frameworks()) {
    if (contains(framework.short_names, name)) return framework.name;
  }
  return std::string(name);
}

PackageList::PackageList(std::set<std::string> normalized_names) : as_written_(std::move(normalized_names)) {
  for (const std::string& name : as_written_) families_.insert(family_of(expand_short_name(name)));
}

}  // namespace gpustack
