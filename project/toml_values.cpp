#include "project/toml_values.h"

#include "base/text.h"
#include "specs/name.h"

namespace gpustack {

std::string scalar_text(const TomlValue& value) {
  using Kind = TomlValue::Kind;
  const bool is_unquoted =
      value.kind == Kind::integer || value.kind == Kind::floating || value.kind == Kind::date;
  return std::string(trim(is_unquoted ? value.text : value.as_string()));
}

std::vector<const TomlValue*> items_of(const TomlValue* value) {
  if (value == nullptr) return {};
  if (value->kind != TomlValue::Kind::array) return {value};
  return transformed(value->children, [](const TomlValue& item) { return &item; });
}

Requirement read_requirement(const TomlValue& value) {
  if (value.kind != TomlValue::Kind::string) {
    throw value.error(fmt::format("`{}` must be a list of requirements in quotes", value.key));
  }
  return located(value, [&] { return Requirement::parse(trim(value.text)); });
}

std::vector<Requirement> read_requirements(const TomlValue* list) {
  return transformed(items_of(list), [](const TomlValue* item) { return read_requirement(*item); });
}

std::string read_package_name(const TomlValue& value) {
  const std::string_view name = trim(value.as_string());
  if (!is_valid_name(name)) {
    throw value.error(fmt::format("`{}` in `{}` is not a name", name, value.key),
                      {"a name has only letters, digits, `-`, `_` and `.`"});
  }
  return normalize_name(name);
}

std::set<std::string> read_package_names(const TomlValue* list) {
  std::set<std::string> names;
  for (const TomlValue* item : items_of(list)) names.insert(read_package_name(*item));
  return names;
}

Specifiers read_specifiers(const TomlValue* value) {
  if (value == nullptr) return {};
  const std::string& text = value->as_string();
  return located(*value, [&] { return Specifiers::parse(text); });
}

Marker read_marker(const TomlValue* value) {
  if (value == nullptr || trim(value->as_string()).empty()) return {};
  return located(*value, [&] { return Marker::parse(value->text); });
}

Version read_version(const TomlValue& value) {
  const auto version = Version::parse(scalar_text(value));
  if (!version) throw value.error(fmt::format("`{}` is not a version", value.text));
  return *version;
}

MajorMinor read_major_minor(const TomlValue& value) {
  return expect_valid(MajorMinor::parse(value.as_string()), value);
}

}  // namespace gpustack
