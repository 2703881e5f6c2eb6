#include "wheels/facts_store.h"

#include <cstring>

#include "base/embedded.h"
#include "base/text.h"
#include "system/cache.h"
#include "system/files.h"
#include "system/http/file_url.h"
#include "wheels/facts_record.h"
#include "wheels/read_facts.h"
#include "wheels/remote_bytes.h"

namespace gpustack {
namespace {

constexpr std::size_t sha256_digits = 64;

/// The rules are part of the key, so that a gpustack with other rules reads the wheel again.
std::string facts_cache_key(const WheelAddress& wheel, ReadDepth depth) {
  return fmt::format("{} {} {} {}", wheel.sha256.empty() ? wheel.identity : wheel.sha256, wheel.file_name,
                     depth == ReadDepth::quick ? "quick" : "full",
                     embedded_content(platforms_files(), "package_rules.toml"));
}

WheelFacts read_uncached(HttpClient& http, const WheelAddress& wheel, ReadDepth depth, Reporter& reporter) {
  reporter.status(fmt::format("Reading {}", wheel.file_name));
  const auto bytes = open_wheel(http, wheel);
  WheelFacts facts = read_wheel_facts(*bytes, wheel.file_name, depth);
  reporter.detail(fmt::format("Fetched {} of {}", size_in_words(bytes->bytes_fetched()), wheel.file_name));
  reporter.status("");
  return facts;
}

}  // namespace

// A file is a list of pairs of lines: `sha256 = [...]`, then `facts = {...}`. Only the one line is parsed.
std::optional<WheelFacts> find_shipped_facts(std::string_view package, std::string_view sha256) {
  if (sha256.size() != sha256_digits) return std::nullopt;
  const std::string name = fmt::format("shipped/{}.toml", package);
  for (const EmbeddedFile& file : wheels_files()) {
    if (file.name != name) continue;
    const std::string_view text = file.content;
    const auto* found =
        static_cast<const char*>(::memmem(text.data(), text.size(), sha256.data(), sha256.size()));
    if (found == nullptr || lower(environment_variable("GPU_STACK_SHIPPED_FACTS").value_or("")) == "off")
      break;
    const std::size_t start = text.find('{', static_cast<std::size_t>(found - text.data()));
    return parse_facts_record(text.substr(start, text.find('\n', start) - start));
  }
  return std::nullopt;
}

std::unique_ptr<ByteSource> open_wheel(HttpClient& http, const WheelAddress& wheel) {
  if (const auto path = path_of_file_url(wheel.url)) return std::make_unique<FileBytes>(*path);
  return std::make_unique<RemoteBytes>(http, wheel.url, wheel.sha256);
}

WheelFacts fetch_wheel_facts(HttpClient& http, const WheelAddress& wheel, ReadDepth depth,
                             Reporter& reporter) {
  if (wheel.sha256.empty() && wheel.identity.empty()) return read_uncached(http, wheel, depth, reporter);
  const Cache cache("wheel-facts-1");
  const std::string key = facts_cache_key(wheel, depth);
  if (const auto record = cache.read(key)) {
    try {
      return parse_facts_record(*record);
    } catch (const Error&) {
      reporter.detail(fmt::format("The cached facts of {} are damaged", wheel.file_name));
    }
  }
  const std::string record = facts_record(read_uncached(http, wheel, depth, reporter));
  cache.write(key, record);
  // Through the record, so that a first read and a cached one cannot differ.
  return parse_facts_record(record);
}

}  // namespace gpustack
