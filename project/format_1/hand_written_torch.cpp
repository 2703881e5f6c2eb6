#include "project/format_1/hand_written_torch.h"

#include <map>
#include "base/lists.h"

#include "platforms/platform.h"
#include "project/toml_values.h"
#include "project/torch_sources.h"

namespace gpustack {
namespace {

using SkippedValues = std::set<const TomlValue*>;

bool may_hold_on_linux(const Marker& marker) {
  const std::string text = marker.to_string();
  if (text.find("platform_release") != std::string::npos) return true;
  for (const char* cpu : {"aarch64", "x86_64"}) {
    for (std::uint64_t minor = 9; minor < 20; ++minor) {
      const Platform platform{.cpu = cpu, .python = *Version::parse(fmt::format("3.{}", minor))};
      if (marker.evaluate(platform.marker_environment())) return true;
    }
  }
  return false;
}

/// Whether a source that goes, and one that stays, name an index.
struct IndexUse {
  bool by_replaced = false;
  bool by_kept = false;
};

std::map<std::string, IndexUse> take_sources(const TomlValue& uv, const SkippedValues& skipped,
                                             std::vector<TomlEntry>& entries) {
  std::map<std::string, IndexUse> uses;
  const auto may_be_torch_index = [&](const std::string& name) {
    const std::vector<TomlValue>& indexes = uv.children_at("index");
    return std::ranges::any_of(indexes, [&](const TomlValue& index) {
      return index.string_or("name") == name && may_be_torch_address(index.string_or("url"));
    });
  };
  for (const TomlValue& source : uv.children_at("sources")) {
    const TomlPath path{"tool", "uv", "sources", source.key};
    const std::vector<const TomlValue*> alternatives = items_of(&source);
    std::vector<TomlEntry> going;
    for (const TomlValue* alternative : alternatives) {
      const std::string index = alternative->string_or("index");
      if (index.empty() || skipped.contains(alternative)) continue;
      const bool goes = may_be_torch_index(index) && is_of_torch_family(source.key) &&
                        may_hold_on_linux(read_marker(alternative->find("marker")));
      (goes ? uses[index].by_replaced : uses[index].by_kept) = true;
      if (goes) going.push_back({path, inline_toml(*alternative)});
    }
    if (!going.empty() && going.size() == alternatives.size()) {
      going = {{path, inline_toml(source), TomlEntry::Kind::value}};
    }
    append(entries, going);
  }
  return uses;
}

void take_indexes(const TomlValue& uv, const SkippedValues& skipped, std::map<std::string, IndexUse> uses,
                  std::vector<TomlEntry>& entries) {
  for (const TomlValue& index : uv.children_at("index")) {
    const IndexUse use = uses[index.string_or("name")];
    if (skipped.contains(&index) || use.by_kept || index.boolean_or("default", false)) continue;
    // An explicit index that no source here names does no harm, and a workspace member may be using it.
    if (use.by_replaced ||
        (!index.boolean_or("explicit", false) && is_torch_address(index.string_or("url")))) {
      entries.push_back({{"tool", "uv", "index"}, inline_toml(index)});
    }
  }
  for (const TomlValue& url : uv.children_at("extra-index-url")) {
    if (is_torch_address(url.as_string())) entries.push_back({{"tool", "uv", url.key}, inline_toml(url)});
  }
}

/// An override replaces a requirement everywhere, so overrides that all hold elsewhere remove it from Linux.
void take_overrides(const TomlValue& uv, const SkippedValues& skipped, std::vector<TomlEntry>& entries) {
  std::vector<std::pair<std::string, const TomlValue*>> elsewhere;
  std::set<std::string> on_linux;
  for (const TomlValue& line : uv.children_at("override-dependencies")) {
    const auto requirement = RequirementReader().read(line.text);
    if (!requirement || skipped.contains(&line)) continue;
    if (may_hold_on_linux(requirement->marker)) {
      on_linux.insert(requirement->name);
    } else {
      elsewhere.emplace_back(requirement->name, &line);
    }
  }
  for (const auto& [name, line] : elsewhere) {
    if (!on_linux.contains(name) && is_of_torch_family(name)) {
      entries.push_back({{"tool", "uv", line->key}, inline_toml(*line)});
    }
  }
}

}  // namespace

std::vector<TomlEntry> hand_written_torch_entries(const TomlValue& pyproject, const SkippedValues& skipped) {
  std::vector<TomlEntry> entries;
  if (const TomlValue* uv = pyproject.find_path({"tool", "uv"})) {
    take_indexes(*uv, skipped, take_sources(*uv, skipped, entries), entries);
    take_overrides(*uv, skipped, entries);
  }
  return entries;
}

}  // namespace gpustack
