#include "specs/file_name.h"

#include <array>

#include "specs/ascii.h"
#include "specs/name.h"

namespace gpustack {
namespace {

/// "py2.py3" stands for two tags. None when the field is malformed.
std::vector<std::string> expand_tags(std::string_view field) {
  std::vector<std::string> tags;
  do {
    const std::string_view tag = take_while(field, is_identifier_letter);
    if (tag.empty()) return {};
    for (char& letter : tags.emplace_back(tag)) letter = ascii_lower(letter);
  } while (take_prefix(field, "."));
  if (!field.empty()) tags.clear();
  return tags;
}

bool is_build_tag(std::string_view field) {
  return !field.empty() && is_ascii_digit(field.front()) && std::ranges::all_of(field, is_name_letter);
}

}  // namespace

std::optional<WheelName> WheelName::parse(std::string_view file_name) {
  constexpr std::string_view extension = ".whl";
  if (!file_name.ends_with(extension)) return std::nullopt;
  file_name.remove_suffix(extension.size());

  std::array<std::string_view, 6> fields;
  std::size_t count = 0;
  do {
    if (count == fields.size()) return std::nullopt;
    fields[count++] = take_while(file_name, [](char letter) { return letter != '-'; });
  } while (take_prefix(file_name, "-"));
  // A variant has a label after its tags, which leaves a Python tag where the build tag would be.
  const bool has_build = count == 6 && is_build_tag(fields[2]);
  if ((count != 5 && !has_build) || !is_valid_name(fields[0])) return std::nullopt;

  std::optional<Version> version = Version::parse(fields[1]);
  if (!version) return std::nullopt;
  WheelName wheel{.name = normalize_name(fields[0]),
                  .version = std::move(*version),
                  .build = std::string(has_build ? fields[2] : ""),
                  .python_tags = expand_tags(fields[count - 3]),
                  .abi_tags = expand_tags(fields[count - 2]),
                  .platform_tags = expand_tags(fields[count - 1])};
  if (wheel.python_tags.empty() || wheel.abi_tags.empty() || wheel.platform_tags.empty()) return std::nullopt;
  return wheel;
}

std::string project_of_wheel(std::string_view file_name) {
  return normalize_name(file_name.substr(0, file_name.find('-')));
}

std::optional<Version> sdist_version(std::string_view file_name, std::string_view project) {
  for (const std::string_view extension : {".tar.gz", ".zip"}) {
    if (!file_name.ends_with(extension)) continue;
    file_name.remove_suffix(extension.size());
    // Older archives keep the dashes of both the name and the version, so the name says where to cut.
    if (file_name.size() <= project.size() || file_name[project.size()] != '-') break;
    if (normalize_name(file_name.substr(0, project.size())) != normalize_name(project)) break;
    return Version::parse(file_name.substr(project.size() + 1));
  }
  return std::nullopt;
}

}  // namespace gpustack
