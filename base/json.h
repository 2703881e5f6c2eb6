#pragma once

#define JSON_USE_IMPLICIT_CONVERSIONS 0
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(ordered_json& json, const std::optional<Value>& value) {
    if (value) json = *value;
  }
};

namespace gpustack {

/// JSON for output. An object keeps its fields in the order given.
using Json = nlohmann::ordered_json;

/// One line, so that the reports of many nodes can share a file. Bytes that are not UTF-8 become U+FFFD.
std::string json_line(const Json& json);

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace gpustack
