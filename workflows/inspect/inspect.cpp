#include "workflows/inspect/inspect.h"

#include <algorithm>

#include "base/activity.h"
#include "base/text.h"
#include "base/url.h"
#include "indexes/index_catalog.h"
#include "platforms/cuda_libraries.h"
#include "platforms/fit.h"
#include "platforms/frameworks.h"
#include "project/python_choice.h"
#include "system/host.h"
#include "system/http/file_url.h"
#include "wheels/facts_store.h"
#include "wheels/read_facts.h"
#include "wheels/shipped_facts.h"
#include "workflows/inspect/inspect_verdict.h"
#include "workflows/inspect/published_wheel.h"

namespace gpustack {
namespace {

/// A wheel on disk up to this size is always read in full, since that takes well under a second.
constexpr std::uint64_t small_wheel_size = 32U << 20U;

template <class Parse>
auto parse_inspect_option(const std::string& text, std::string_view flag, std::string_view example,
                          Parse parse) {
  decltype(parse(text)) value;
  if (text.empty()) return value;
  value = parse(text);
  if (!value)
    throw Error(fmt::format("{} cannot be '{}'", flag, text), {fmt::format("write it as {}", example)});
  return value;
}

std::vector<std::string> cpus_to_try(const InspectOptions& options) {
  if (!options.hardware.empty()) return {supported_hardware(options.hardware).cpu};
  std::vector<std::string> cpus{"x86_64", "aarch64"};
  if (contains(cpus, options.cpu)) return {options.cpu};
  if (!options.cpu.empty())
    throw Error(fmt::format("--cpu cannot be '{}'", options.cpu), {"it is aarch64 or x86_64"});
  if (this_host().cpu == cpus.back()) std::reverse(cpus.begin(), cpus.end());
  return cpus;
}

/// Best first. What the user did not name is no obstacle.
std::vector<Platform> platforms_to_try(const InspectOptions& options) {
  std::vector<Version> pythons;
  if (const auto python = parse_inspect_option(options.python, "--python-version", "3.12", parse_python)) {
    pythons.push_back(*python);
  } else {
    for (const int minor : {12, 13, 14, 15, 16, 17, 18, 11, 10, 9, 8, 7}) {
      pythons.push_back(Version::parse(fmt::format("3.{}", minor)).value_or(Version()));
    }
  }
  const MajorMinor usual_glibc =
      options.hardware.empty() ? MajorMinor{2, 99} : supported_hardware(options.hardware).glibc;
  const MajorMinor glibc =
      parse_inspect_option(options.glibc, "--glibc", "2.34", MajorMinor::parse).value_or(usual_glibc);
  std::vector<Platform> platforms;
  for (const std::string& cpu : cpus_to_try(options)) {
    for (const Version& python : pythons) platforms.push_back({.cpu = cpu, .python = python, .glibc = glibc});
  }
  return platforms;
}

/// The one that the wheel's tags suit, or miss by least.
Platform platform_for_wheel(const std::string& file_name, const std::vector<Platform>& platforms) {
  const auto name = WheelName::parse(file_name);
  if (!name) return platforms.front();
  const auto nearness = [&](const Platform& platform) {
    const WheelTags tags(platform);
    return tags.priority(*name) ? 3 : static_cast<int>(tags.mismatch(*name));
  };
  return *std::ranges::max_element(
      platforms, [&](const Platform& a, const Platform& b) { return nearness(a) < nearness(b); });
}

WheelAddress address_of_wheel_url(const std::string& url) {
  return {std::string(without_fragment(url)), url_file_name(url), lower(fragment_field(url, "sha256"))};
}

std::variant<WheelAddress, Refusal> locate_wheel(const std::string& text,
                                                 const std::vector<Platform>& platforms,
                                                 const IndexAccess& access, HttpClient& http,
                                                 Reporter& reporter) {
  Requirement requirement = Requirement::parse(text);
  if (!requirement.url.empty()) return address_of_wheel_url(requirement.url);
  IndexCatalog catalog(http, reporter);
  auto found = find_published_wheel(catalog, access, requirement, platforms);
  if (const auto* file = std::get_if<PublishedFile>(&found))
    return WheelAddress{file->url, file->name, file->sha256, "", file->size};
  return std::get<Refusal>(found);
}

void note_inner_tag(ByteSource& bytes, Inspection& inspection) {
  const auto name = WheelName::parse(inspection.file_name);
  const std::vector<std::string> tags = read_inner_platform_tags(bytes, inspection.file_name);
  if (!name || tags.empty() || contains(tags, "any")) return;
  // Tools retag wheels for other glibc versions without harm. An unknown CPU is what installers trip over.
  const auto cpu_of = [](const std::string& tag) { return tag.substr(tag.rfind('_') + 1); };
  const auto agrees = [&](const std::string& tag) {
    return cpu_of(tag) == cpu_of(name->platform_tags.front());
  };
  if (std::ranges::any_of(tags, agrees)) return;
  std::string note = fmt::format("its WHEEL file says {}, so uv reinstalls it on every sync", tags.front());
  const auto package = cuda_library_package(name->name, name->version);
  if (package && package->corrected_release) {
    note +=
        fmt::format("; {} is the same library with the right tag", package->corrected_release->to_string());
  }
  inspection.notes.push_back(note);
}

/// A verdict rests on the facts that `lock` would have.
void read_for_inspection(Inspection& inspection, std::uint64_t size,
                         const std::function<WheelFacts(ReadDepth)>& read) {
  const std::string package = WheelName::parse(inspection.file_name).value_or(WheelName()).name;
  const bool judges = inspection.target && inspection.depth == ReadDepth::quick;
  const auto shipped = judges ? find_shipped_facts(package, inspection.sha256) : std::nullopt;
  if (judges) inspection.depth = shipped ? ReadDepth::full : first_read_depth(package, size);
  inspection.facts = shipped ? *shipped : read(inspection.depth);
  if (judges && !find_misfit(inspection.facts, *inspection.target) && wants_full_read(inspection.facts) &&
      package != torch_name())
    inspection.facts = read(inspection.depth = ReadDepth::full);
}

void read_wheel_bytes(ByteSource& bytes, bool is_local, Inspection& inspection, Reporter& reporter) {
  Activity reading(reporter, "Reading " + inspection.file_name);
  bytes.count_for(reading);
  if (is_local && bytes.size() <= small_wheel_size) inspection.depth = ReadDepth::full;
  note_inner_tag(bytes, inspection);
  WheelReader reader(bytes, inspection.file_name);
  read_for_inspection(inspection, bytes.size(), [&](ReadDepth depth) { return reader.read(depth); });
  if (inspection.torch_exports) inspection.torch_exports = read_torch_exports(bytes, inspection.file_name);
  inspection.bytes_fetched = bytes.bytes_fetched();
}

void read_from_index_or_url(const InspectOptions& options, const std::vector<Platform>& platforms,
                            bool is_url, Inspection& inspection, Reporter& reporter) {
  const IndexAccess access = load_index_access(options.directory, options.network);
  HttpClient http(access.http, reporter);
  const auto located = is_url ? address_of_wheel_url(options.wheel)
                              : locate_wheel(options.wheel, platforms, access, http, reporter);
  if (const auto* refusal = std::get_if<Refusal>(&located)) {
    inspection.misfit = refusal->message;
    return;
  }
  const auto& wheel = std::get<WheelAddress>(located);
  inspection.file_name = wheel.file_name;
  inspection.url = without_credentials(wheel.url);
  inspection.sha256 = wheel.sha256;
  const bool is_local = path_of_file_url(wheel.url).has_value();
  if (!access.http.offline || is_local)
    return read_wheel_bytes(*open_wheel(http, wheel), is_local, inspection, reporter);

  const auto shipped =
      find_shipped_facts(WheelName::parse(wheel.file_name).value_or(WheelName()).name, wheel.sha256);
  if (shipped) inspection.depth = ReadDepth::full;
  read_for_inspection(inspection, wheel.size, [&](ReadDepth depth) {
    return shipped ? *shipped : WheelStore(http, reporter).facts(wheel, depth);
  });
}

}  // namespace

Inspection inspect_wheel(const InspectOptions& options, Reporter& reporter) {
  const auto cuda = parse_inspect_option(options.cuda, "--cuda", "13.0", parse_cuda);
  const std::vector<Platform> platforms = platforms_to_try(options);
  Inspection inspection{.depth = options.full ? ReadDepth::full : ReadDepth::quick};
  if (options.torch_symbols) inspection.torch_exports.emplace();
  if (!options.hardware.empty()) {
    inspection.target =
        make_target(supported_hardware(options.hardware), platforms.front().python, cuda, options.driver);
  }

  const std::string& text = options.wheel;
  const bool is_url = text.find("://") < text.find('@');
  if (!is_url && text.find("://") == std::string::npos &&
      (text.find('/') != std::string::npos || lower(text).ends_with(".whl"))) {
    inspection.file_name = fs::path(text).filename().string();
    FileBytes bytes(text);
    read_wheel_bytes(bytes, /*is_local=*/true, inspection, reporter);
  } else {
    read_from_index_or_url(options, platforms, is_url, inspection, reporter);
  }
  if (inspection.file_name.empty()) return inspection;

  inspection.gpus = gpu_support(inspection.facts,
                                inspection.target ? inspection.target->cuda : cuda.value_or(default_cuda()));
  if (inspection.target) {
    inspection.target->platform = platform_for_wheel(inspection.file_name, platforms);
    inspection.target->glibc_is_known = !options.glibc.empty();
    judge_for_target(inspection);
  }
  return inspection;
}

}  // namespace gpustack
