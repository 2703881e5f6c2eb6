#include "wheels/facts_store.h"

#include <cstring>
#include <functional>

#include <fmt/ranges.h>
#include "base/activity.h"
#include "base/embedded.h"
#include "base/text.h"
#include "system/cache.h"
#include "system/files.h"
#include "system/http/file_url.h"
#include "wheels/little_endian.h"
#include "wheels/read_facts.h"
#include "wheels/remote_bytes.h"

namespace gpustack {
namespace {

constexpr std::size_t sha256_digits = 64;

/// What `read` makes of a wheel, from the cache if it is there. `kind` tells it from what other reads make.
std::string cached_read(HttpClient& http, const WheelAddress& wheel, std::string_view kind,
                        Reporter& reporter, const std::function<std::string(ByteSource&)>& read) {
  const Cache cache("wheel-facts-3");
  const std::string& identity = wheel.sha256.empty() ? wheel.identity : wheel.sha256;
  // With the rules, so that a gpustack with other rules reads the wheel again.
  const std::string key = fmt::format("{} {} {} {}", identity, wheel.file_name, kind,
                                      embedded_content(platforms_files(), "package_rules.toml"));
  if (auto record = identity.empty() ? std::nullopt : cache.read(key)) return std::move(*record);
  Activity reading(reporter, "Reading " + wheel.file_name, "wheel");
  const auto bytes = open_wheel(http, wheel);
  bytes->count_for(reading);
  std::string record = read(*bytes);
  reporter.detail(fmt::format("Fetched {} of {}", size_in_words(bytes->bytes_fetched()), wheel.file_name));
  if (!identity.empty()) cache.write(key, record);
  return record;
}

bool uses_shipped_facts() {
  return lower(environment_variable("GPU_STACK_SHIPPED_FACTS").value_or("")) != "off";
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
    if (found == nullptr || !uses_shipped_facts()) break;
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
  // Through the record, so that a first read and a cached one cannot differ.
  return parse_facts_record(cached_read(
      http, wheel, std::to_string(static_cast<int>(depth)), reporter,
      [&](ByteSource& bytes) { return facts_record(read_wheel_facts(bytes, wheel.file_name, depth)); }));
}

FileSurvey fetch_survey(HttpClient& http, const WheelAddress& file, Reporter& reporter) {
  const std::string record = cached_read(http, file, "members", reporter, [&](ByteSource& bytes) {
    const FileSurvey survey = survey_wheel(bytes, file.file_name);
    return fmt::format("{:d}{}", survey.is_empty, survey.cuda_sources);
  });
  return {.cuda_sources = parse_number(record.substr(1)).value_or(0), .is_empty = record.at(0) == '1'};
}

// The file is a line that names the series, and then sorted pairs of 32-bit words: a digest, and a bit for
// each series that has it.
std::optional<TorchExports> find_shipped_exports(MajorMinor series) {
  std::string_view table = embedded_content(wheels_files(), "shipped/torch-symbols.bin");
  const std::vector<std::string_view> names = split(table.substr(0, table.find('\n')), ' ');
  const auto place = std::ranges::find(names, series.to_string());
  if (place == names.end() || !uses_shipped_facts()) return std::nullopt;
  table.remove_prefix(table.find('\n') + 1);
  // It is searched where it lies: copying out each series would double the time of a warm lock.
  return TorchExports{[table, bit = static_cast<unsigned>(place - names.begin())](std::uint32_t digest) {
    std::size_t first = 0;
    for (std::size_t end = table.size() / 8; first < end;) {
      const std::size_t middle = (first + end) / 2;
      const std::uint32_t found = u32_at(table, 8 * middle);
      if (found == digest) return ((u32_at(table, 8 * middle + 4) >> bit) & 1U) != 0;
      if (found < digest) {
        first = middle + 1;
      } else {
        end = middle;
      }
    }
    return false;
  }};
}

TorchExports fetch_torch_exports(HttpClient& http, const WheelAddress& wheel, Reporter& reporter) {
  const std::string record = cached_read(http, wheel, "exports", reporter, [&](ByteSource& bytes) {
    reporter.step(
        fmt::format("Reading the symbols of {} ({}), once", wheel.file_name, size_in_words(bytes.size())));
    return fmt::format("{}", fmt::join(read_torch_exports(bytes, wheel.file_name), " "));
  });
  std::vector<std::uint32_t> digests;
  for (const std::string_view word : split(record, ' ')) {
    if (const auto digest = parse_number(word)) digests.push_back(static_cast<std::uint32_t>(*digest));
  }
  return TorchExports::of(std::move(digests));
}

}  // namespace gpustack
