#include "base/toml/value.h"

#include <cstdlib>

#include "base/text.h"

namespace gpustack {
namespace {

const TomlValue& expect_kind(const TomlValue& value, TomlValue::Kind kind, std::string_view wanted) {
  if (value.kind != kind) throw value.error(fmt::format("`{}` must be {}", value.key, wanted));
  return value;
}

}  // namespace

const TomlValue* TomlValue::find(std::string_view name) const {
  if (kind != Kind::table) return nullptr;
  return find_by(children, &TomlValue::key, name);
}

const TomlValue* TomlValue::find_path(const std::vector<std::string_view>& path) const {
  const TomlValue* value = this;
  for (const std::string_view name : path) {
    if (value != nullptr) value = value->find(name);
  }
  return value;
}

const TomlValue& TomlValue::at(std::string_view name) const {
  const TomlValue* value = expect_kind(*this, Kind::table, "a table").find(name);
  if (value == nullptr) throw error(fmt::format("`{}` is missing", name));
  return *value;
}

const std::string& TomlValue::as_string() const {
  return expect_kind(*this, Kind::string, "a string in quotes").text;
}

std::int64_t TomlValue::as_integer() const {
  const std::string digits = replace_all(expect_kind(*this, Kind::integer, "a whole number").text, "_", "");
  if (digits.starts_with("0o")) return std::strtoll(&digits[2], nullptr, 8);
  if (digits.starts_with("0b")) return std::strtoll(&digits[2], nullptr, 2);
  return std::strtoll(digits.c_str(), nullptr, 0);
}

bool TomlValue::as_boolean() const {
  return expect_kind(*this, Kind::boolean, "true or false").text == "true";
}

const std::vector<TomlValue>& TomlValue::as_table() const {
  return expect_kind(*this, Kind::table, "a table").children;
}

const std::vector<TomlValue>& TomlValue::as_array() const {
  return expect_kind(*this, Kind::array, "a list").children;
}

std::vector<std::string> TomlValue::as_strings() const {
  if (kind == Kind::string) return {text};
  std::vector<std::string> strings;
  for (const TomlValue& item : as_array()) {
    strings.push_back(expect_kind(item, Kind::string, "a list of strings").text);
  }
  return strings;
}

std::string TomlValue::string_or(std::string_view name, std::string_view fallback) const {
  const TomlValue* value = find(name);
  return value != nullptr ? value->as_string() : std::string(fallback);
}

bool TomlValue::boolean_or(std::string_view name, bool fallback) const {
  const TomlValue* value = find(name);
  return value != nullptr ? value->as_boolean() : fallback;
}

std::vector<std::string> TomlValue::strings_at(std::string_view name) const {
  const TomlValue* value = find(name);
  return value != nullptr ? value->as_strings() : std::vector<std::string>();
}

const std::vector<TomlValue>& TomlValue::children_at(std::string_view name) const {
  static const std::vector<TomlValue> none;
  const TomlValue* value = find(name);
  if (value == nullptr) return none;
  return value->kind == Kind::table ? value->children : value->as_array();
}

void TomlValue::allow_keys(const std::vector<std::string>& known) const {
  for (const TomlValue& child : as_table()) {
    if (contains(known, child.key)) continue;
    throw child.error(fmt::format("unknown key `{}`", child.key),
                      {did_you_mean(child.key, known, "the keys here are " + list_in_words(known))});
  }
}

Error TomlValue::error(std::string_view message, std::vector<std::string> hints) const {
  return Error(fmt::format("{}:{}: {}", file ? *file : "", std::max(line, 1), message), std::move(hints));
}

}  // namespace gpustack
