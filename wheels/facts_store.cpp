#include "wheels/facts_store.h"

#include <functional>

#include <fmt/ranges.h>
#include "base/activity.h"
#include "base/embedded.h"
#include "base/text.h"
#include "platforms/fit.h"
#include "system/http/file_url.h"
#include "wheels/read_facts.h"
#include "wheels/remote_bytes.h"

namespace gpustack {
namespace {

/// For a full read of a wheel up to this size, one request fetches it all.
constexpr std::uint64_t largest_fetched_at_once = 4U << 20U;

std::string kind_of(const WheelQuestion& question) {
  if (question.kind == WheelQuestion::Kind::facts) return std::to_string(static_cast<int>(question.depth));
  return question.kind == WheelQuestion::Kind::members ? "members" : "exports";
}

std::string key_in_memory(const WheelAddress& wheel, const WheelQuestion& question) {
  return kind_of(question) + ' ' + wheel.url;
}

/// With the rules, so that a gpustack with other rules reads the wheel again. Empty where nothing tells that
/// the file is still the same.
std::string key_on_disk(const WheelAddress& wheel, const WheelQuestion& question) {
  const std::string& identity = wheel.sha256.empty() ? wheel.identity : wheel.sha256;
  if (identity.empty()) return {};
  return fmt::format("{} {} {} {}", identity, wheel.file_name, kind_of(question),
                     embedded_content(platforms_files(), "package_rules.toml"));
}

/// Foretells whether `GpuJudge::read_binaries` will ask for a full read after this quick one. A wrong guess
/// only costs time.
bool goes_on(const WheelQuestion& question, const WheelFacts& facts) {
  return !question.goes_on_for.empty() && wants_full_read(facts) &&
         (!facts.is_gpu_build || std::ranges::none_of(question.goes_on_for, [&](const Target& target) {
           return find_misfit(facts, target).has_value();
         }));
}

}  // namespace

std::unique_ptr<ByteSource> open_wheel(HttpClient& http, const WheelAddress& wheel,
                                       std::uint64_t wanted_tail) {
  if (const auto path = path_of_file_url(wheel.url)) return std::make_unique<FileBytes>(*path);
  return std::make_unique<RemoteBytes>(http, wheel.url, wheel.sha256, wanted_tail);
}

WheelFacts WheelStore::facts(const WheelAddress& wheel, ReadDepth depth) {
  // Through the record, so that a first read and a cached one cannot differ.
  return parse_facts_record(answer(wheel, {.depth = depth}));
}

FileSurvey WheelStore::survey(const WheelAddress& wheel) {
  const std::string record = answer(wheel, {WheelQuestion::Kind::members});
  return {.cuda_sources = parse_number(record.substr(1)).value_or(0), .is_empty = record.at(0) == '1'};
}

TorchExports WheelStore::exports(const WheelAddress& wheel) {
  const std::string record = answer(wheel, {WheelQuestion::Kind::exports});
  std::vector<std::uint32_t> digests;
  for (const std::string_view word : split(record, ' ')) {
    if (const auto digest = parse_number(word)) digests.push_back(static_cast<std::uint32_t>(*digest));
  }
  return TorchExports::of(std::move(digests));
}

void WheelStore::start(const WheelAddress& wheel, const WheelQuestion& question) {
  if (http_.settings().offline || recall(wheel, question) || !http_.may_have_company()) return;
  background_.start(key_in_memory(wheel, question), question.is_large(wheel.size),
                    [this, wheel, question](HttpClient& http) { read(http, wheel, question); });
}

bool WheelStore::is_reading(const WheelAddress& wheel, const WheelQuestion& question) {
  return background_.is_running(key_in_memory(wheel, question));
}

std::string WheelStore::answer(const WheelAddress& wheel, const WheelQuestion& question) {
  background_.finish(key_in_memory(wheel, question));
  if (!recall(wheel, question)) read(http_, wheel, question);
  return recall(wheel, question).value();
}

void WheelStore::read(HttpClient& http, const WheelAddress& wheel, const WheelQuestion& question) {
  Activity reading(reporter_, "Reading " + wheel.file_name, "wheel");
  const bool takes_all = question.kind == WheelQuestion::Kind::facts && question.depth == ReadDepth::full &&
                         wheel.size <= largest_fetched_at_once;
  const auto bytes = open_wheel(http, wheel, takes_all ? wheel.size : 0);
  bytes->count_for(reading);
  if (question.kind == WheelQuestion::Kind::members) {
    const FileSurvey survey = survey_wheel(*bytes, wheel.file_name);
    remember(wheel, question, fmt::format("{:d}{}", survey.is_empty, survey.cuda_sources));
  } else if (question.kind == WheelQuestion::Kind::exports) {
    remember(wheel, question, fmt::format("{}", fmt::join(read_torch_exports(*bytes, wheel.file_name), " ")));
  } else {
    WheelReader reader(*bytes, wheel.file_name);
    const WheelFacts facts = reader.read(question.depth);
    // The quick answer comes second, since whoever finds it takes the full one to be there too.
    if (goes_on(question, facts)) remember(wheel, {}, facts_record(reader.read(ReadDepth::full)));
    remember(wheel, question, facts_record(facts));
  }
  reporter_.detail(fmt::format("Fetched {} of {}", size_in_words(bytes->bytes_fetched()), wheel.file_name));
}

std::optional<std::string> WheelStore::recall(const WheelAddress& wheel, const WheelQuestion& question) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = records_.try_emplace(key_in_memory(wheel, question));
  if (const std::string key = is_new ? key_on_disk(wheel, question) : ""; !key.empty())
    entry->second = cache_.read(key);
  return entry->second;
}

void WheelStore::remember(const WheelAddress& wheel, const WheelQuestion& question,
                          const std::string& record) {
  if (const std::string key = key_on_disk(wheel, question); !key.empty()) cache_.write(key, record);
  const std::lock_guard lock(mutex_);
  records_[key_in_memory(wheel, question)] = record;
}

}  // namespace gpustack
