#include <simdjson.h>

#include "base/error.h"
#include "indexes/pages/page_fields.h"

namespace gpustack {
namespace {

using JsonElement = simdjson::simdjson_result<simdjson::dom::element>;

/// Empty or zero for a field that is absent or of another type.
template <class Value>
Value json_value(JsonElement element) {
  Value value{};
  return element.get(value) == simdjson::SUCCESS ? value : Value{};
}

/// Such fields are false, true, or the details.
bool is_set(simdjson::dom::element flag) {
  return !flag.is_null() && (!flag.is_bool() || flag.get_bool().value_unsafe());
}

PublishedFile file_of_entry(simdjson::dom::object entry, const PageText& page) {
  PublishedFile file;
  for (simdjson::dom::key_value_pair field : entry) {
    const auto text = [&] { return json_value<std::string_view>(simdjson::dom::element(field.value)); };
    const auto digest = [&] {
      return digest_or_nothing(json_value<std::string_view>(field.value["sha256"]));
    };
    if (field.key == "filename") {
      file.name = text();
    } else if (field.key == "url") {
      file.url = file_address(page, page.url, text());
    } else if (field.key == "hashes") {
      file.sha256 = digest();
      for (const char* name : {"sha512", "sha384"}) {
        if (file.sha256.empty() && file.other_digest.empty())
          file.other_digest =
              other_digest(fmt::format("{}={}", name, json_value<std::string_view>(field.value[name])));
      }
    } else if (field.key == "requires-python") {
      file.requires_python = text();
    } else if (field.key == "size") {
      file.size = json_value<std::uint64_t>(simdjson::dom::element(field.value));
    } else if (field.key == "upload-time") {
      file.upload_time = parse_upload_time(text());
    } else if (field.key == "yanked") {
      file.yanked = is_set(field.value);
    } else if (field.key == "core-metadata" ||
               (field.key.ends_with("dist-info-metadata") && !file.has_sidecar)) {
      file.has_sidecar = is_set(field.value);
      file.sidecar_sha256 = digest();
    }
  }
  return file;
}

}  // namespace

std::vector<PublishedFile> parse_json_page(const PageText& page) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (const simdjson::error_code fault = parser.parse(page.body.data(), page.body.size()).get(root)) {
    throw Error(page.body.ends_with('}')
                    ? fmt::format("it is not valid JSON: {}", simdjson::error_message(fault))
                    : "it is cut short");
  }
  require_known_api(json_value<std::string_view>(root["meta"]["api-version"]));
  simdjson::dom::array entries;
  if (root["files"].get(entries) != simdjson::SUCCESS) throw Error("it is JSON, but has no list of files");

  require_moderate_listing(entries.size(), page.url);
  std::vector<PublishedFile> files;
  files.reserve(entries.size());
  for (const simdjson::dom::element element : entries) {
    simdjson::dom::object entry;
    if (element.get(entry) != simdjson::SUCCESS) continue;
    PublishedFile file = file_of_entry(entry, page);
    if (!file.name.empty() && !file.url.empty()) files.push_back(std::move(file));
  }
  return files;
}

}  // namespace gpustack
