#include "runtime/probe_table.h"

#include "base/embedded.h"
#include "base/toml/value.h"

namespace gpustack {
namespace {

Probe read_probe(const TomlValue& row) {
  row.allow_keys({"name", "packages", "variables", "preloads", "searches", "plugin", "built-on", "alone"});
  Probe probe{.name = row.at("name").as_string(),
              .packages = row.strings_at("packages"),
              .searches = row.boolean_or("searches", false),
              .plugin = row.string_or("plugin"),
              .built_on = row.string_or("built-on"),
              .runs_alone = row.boolean_or("alone", false)};
  for (const TomlValue& variable : row.children_at("variables"))
    probe.variables[variable.key] = variable.text;
  if (const TomlValue* versions = row.find("preloads")) probe.preloads = Specifiers::parse(versions->text);
  return probe;
}

ProbeTable read_probe_table() {
  const TomlValue document = parse_toml(embedded_content(runtime_files(), "probes.toml"), "probes.toml");
  ProbeTable table{.bindings = document.strings_at("bindings")};
  for (const TomlValue& row : document.children_at("tools"))
    table.tools[row.key] = document.at("tools").strings_at(row.key);
  for (const TomlValue& row : document.children_at("probes")) table.probes.push_back(read_probe(row));
  for (const TomlValue& row : document.children_at("symptoms")) {
    table.symptoms.push_back({row.strings_at("signs"), row.at("cause").text, row.at("cure").text});
  }
  for (const TomlValue& row : document.children_at("assemblers")) {
    table.assemblers.push_back({row.at("path").text, row.at("variable").text,
                                MajorMinor::parse(row.string_or("from-capability")).value_or(MajorMinor{})});
  }
  for (const TomlValue& row : document.children_at("cuda-version-functions")) {
    table.cuda_version_functions[row.key] = row.text;
  }
  for (const TomlValue& row : document.children_at("companions")) table.companions[row.key] = row.text;
  return table;
}

}  // namespace

const ProbeTable& probe_table() {
  static const ProbeTable table = read_probe_table();
  return table;
}

bool matches_package(std::string_view pattern, std::string_view package) {
  return pattern.ends_with('*') ? package.starts_with(pattern.substr(0, pattern.size() - 1))
                                : package == pattern;
}

const Probe* find_probe(std::string_view package) {
  for (const Probe& probe : probe_table().probes) {
    for (const std::string& pattern : probe.packages) {
      if (matches_package(pattern, package)) return &probe;
    }
  }
  return nullptr;
}

}  // namespace gpustack
