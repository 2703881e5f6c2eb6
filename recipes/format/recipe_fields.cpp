#include "recipes/format/recipe_fields.h"

#include "base/text.h"

namespace gpustack {

Specifiers recipe_bounds(const TomlValue& table, std::string_view key) {
  const TomlValue* value = table.find(key);
  if (value == nullptr) return {};
  const std::string& text = value->as_string();
  try {
    return Specifiers::parse(text);
  } catch (const Error& fault) {
    throw value->error(fault.what(), {fmt::format("write bounds such as `{} = \">=1.2,<2\"`", key)});
  }
}

std::optional<std::vector<Requirement>> recipe_requirements(const TomlValue& table, std::string_view key) {
  const TomlValue* value = table.find(key);
  if (value == nullptr) return std::nullopt;
  return transformed(value->as_strings(), [&](const std::string& text) {
    return located(*value, [&] { return Requirement::parse(text); });
  });
}

BuildCondition recipe_condition(const TomlValue& table) {
  const TomlValue* when = table.find("when");
  if (when == nullptr) return {};
  when->allow_keys({"version", "cuda", "torch", "cpu", "toolkit"});
  BuildCondition condition{.version = recipe_bounds(*when, "version"),
                           .cuda = recipe_bounds(*when, "cuda"),
                           .torch = recipe_bounds(*when, "torch")};
  if (const TomlValue* cpu = when->find("cpu")) condition.cpu = recipe_choice(*cpu, {"aarch64", "x86_64"});
  if (const TomlValue* kit = when->find("toolkit")) {
    condition.toolkit = recipe_choice(*kit, {"system", "wheels"});
  }
  return condition;
}

std::string recipe_choice(const TomlValue& value, const std::vector<std::string>& choices) {
  if (contains(choices, value.as_string())) return value.text;
  throw value.error(fmt::format("`{}` cannot be `{}`", value.key, value.text),
                    {"use " + list_in_words(choices, "or")});
}

std::string recipe_template(const TomlValue& value, const std::vector<std::string>& names) {
  for (const std::string& name : placeholders_in(value.as_string())) {
    if (contains(names, name)) continue;
    const auto nearest = nearest_spelling(name, names);
    throw value.error(fmt::format("unknown placeholder `{{{}}}`", name),
                      {nearest ? fmt::format("did you mean `{{{}}}`?", *nearest)
                               : "the placeholders here are " + list_in_words(names),
                       fmt::format("for the text itself, write `{{{{{}}}}}`", name)});
  }
  return value.text;
}

std::string recipe_inner_path(const TomlValue& value, std::string_view folder) {
  const std::string& path = value.as_string();
  if (path.empty() || path.starts_with('/') || contains(split(path, '/'), "..")) {
    throw value.error(fmt::format("`{}` must be a path inside {}, not `{}`", value.key, folder, path));
  }
  return path;
}

bool covers_release(const Specifiers& bounds, MajorMinor release) {
  return bounds.contains(Version::parse(release.to_string()).value_or(Version()));
}

bool BuildCondition::holds(const BuildSituation& situation) const {
  return version.contains(situation.version) && covers_release(cuda, situation.cuda) &&
         (torch.empty() || (situation.torch && torch.contains(*situation.torch))) &&
         (cpu.empty() || cpu == situation.cpu) && (toolkit.empty() || toolkit == situation.toolkit);
}

}  // namespace gpustack
