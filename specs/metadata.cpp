#include "specs/metadata.h"

#include <array>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "specs/ascii.h"
#include "specs/excerpt.h"
#include "specs/name.h"

namespace gpustack {
namespace {

enum class MetadataField {
  requires_dist,
  provides_extra,
  name,
  version,
  requires_python,
  format,
  dynamic,
  classifier,
  survey,
  commit
};
constexpr std::array<std::string_view, 10> metadata_field_names = {
    "Requires-Dist",    "Provides-Extra", "Name",       "Version",       "Requires-Python",
    "Metadata-Version", "Dynamic",        "Classifier", "Source-Survey", "Source-Commit"};

std::optional<MetadataField> metadata_field(std::string_view name) {
  for (std::size_t index = 0; index < metadata_field_names.size(); ++index) {
    if (equals_ignoring_case(name, metadata_field_names[index])) return static_cast<MetadataField>(index);
  }
  return std::nullopt;
}

/// One header with the indented lines that continue it.
std::string_view take_header(std::string_view& text) {
  std::size_t end = text.find('\n');
  while (end < text.size() - 1 && (text[end + 1] == ' ' || text[end + 1] == '\t'))
    end = text.find('\n', end + 1);
  const std::string_view header = text.substr(0, end);
  text.remove_prefix(std::min(header.size() + 1, text.size()));
  return header;
}

/// Calls `visit(field, value)` for each header that matters here, and stops where the description starts.
template <class Visit>
void visit_metadata(std::string_view text, Visit visit) {
  take_prefix(text, byte_order_mark);
  std::string unfolded;
  while (!text.empty() && text.front() != '\n' && text.front() != '\r') {
    const std::string_view header = take_header(text);
    const std::size_t colon = header.find(':');
    const std::optional<MetadataField> field = metadata_field(header.substr(0, colon));
    if (!field || colon == std::string_view::npos) continue;
    std::string_view value = trim(header.substr(colon + 1));
    if (field == MetadataField::classifier && !value.starts_with("Environment :: GPU")) continue;
    if (value.find('\n') != std::string_view::npos) {
      unfolded = value;
      std::erase_if(unfolded, [](char letter) { return letter == '\n' || letter == '\r'; });
      value = unfolded;
    }
    // Old setuptools wrote UNKNOWN for whatever it was not told.
    if (!value.empty() && value != "UNKNOWN") visit(*field, value);
  }
}

bool promises_static_fields(std::string_view format) {
  static const std::optional<Version> first = Version::parse("2.2");
  return Version::parse(format) >= first;
}

/// uv knows these in no other letter case, so it trusts the PKG-INFO of setuptools, which writes them in
/// lower case. uv.lock then has those requirements, whatever the backend would say.
bool decides_resolution(std::string_view field) {
  return field == "Requires-Dist" || field == "Provides-Extra" || field == "Requires-Python";
}

/// False when the value is invalid.
bool read_field(Metadata& metadata, MetadataField field, std::string_view value, RequirementReader& reader) {
  if (field == MetadataField::requires_dist) {
    std::optional<Requirement> requirement = reader.read(value);
    if (!requirement) return false;
    metadata.requirements.push_back(std::move(*requirement));
  } else if (field == MetadataField::provides_extra) {
    if (is_valid_name(value)) metadata.extras.push_back(normalize_name(value));
  } else if (field == MetadataField::name) {
    metadata.name = normalize_name(value);
    return is_valid_name(value);
  } else if (field == MetadataField::version) {
    const std::optional<Version> version = Version::parse(value);
    if (!version) return false;
    metadata.version = *version;
  } else if (field == MetadataField::requires_python) {
    std::optional<Specifiers> specifiers = Specifiers::parse_published(value);
    if (!specifiers) return false;
    metadata.requires_python = std::move(*specifiers);
  }
  return true;
}

}  // namespace

Metadata Metadata::parse(std::string_view text) {
  RequirementReader reader;
  return parse(text, reader);
}

Metadata Metadata::parse(std::string_view text, RequirementReader& reader) {
  Metadata metadata;
  std::array<bool, metadata_field_names.size()> seen = {};
  bool is_dynamic = false;
  visit_metadata(text, [&](MetadataField field, std::string_view value) {
    const auto index = static_cast<std::size_t>(field);
    const bool may_repeat = field == MetadataField::requires_dist || field == MetadataField::provides_extra ||
                            field == MetadataField::dynamic;
    if (std::exchange(seen[index], true) && !may_repeat) return;
    if (field == MetadataField::survey) metadata.survey = value;
    if (field == MetadataField::commit) metadata.commit = value;
    if (field == MetadataField::classifier) metadata.is_classified_as_gpu = true;
    if (field == MetadataField::format) metadata.is_static = promises_static_fields(value);
    if (field == MetadataField::dynamic && decides_resolution(value)) is_dynamic = true;
    if (!read_field(metadata, field, value, reader) && metadata.defect.empty()) {
      metadata.defect =
          fmt::format("its metadata has an invalid {}: `{}`", metadata_field_names[index], excerpt(value));
    }
  });
  if (metadata.name.empty()) throw Error("this is not package metadata: it has no Name field");
  if (!seen[static_cast<std::size_t>(MetadataField::version)])
    metadata.defect = "its metadata has no Version";
  if (is_dynamic) metadata.is_static = false;
  return metadata;
}

std::string essential_metadata(std::string_view text) {
  std::string essential;
  visit_metadata(text, [&](MetadataField field, std::string_view value) {
    essential.append(metadata_field_names[static_cast<std::size_t>(field)]).append(": ").append(value) +=
        '\n';
  });
  return essential;
}

}  // namespace gpustack
