#include "recipes/build/tool_wheels.h"

#include "base/text.h"
#include "base/toml/value.h"
#include "base/url.h"
#include "system/files.h"
#include "system/http/file_url.h"
#include "system/process/uv.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

/// uv resolves for the target, and names every file in a pylock.toml.
TomlValue resolve_build_tools(const std::string& subject, const std::vector<std::string>& requirements,
                              const ToolIndexes& indexes, const Platform& platform) {
  Process process = uv_with_indexes(
      indexes,
      {"pip", "compile", "-", "--quiet", "--no-build", "--format", "pylock.toml", "--python-version",
       platform.python_version().to_string(), "--python-platform",
       fmt::format("{}-manylinux_2_{}", platform.cpu, platform.glibc >= MajorMinor{2, 34} ? 34 : 28)});

  process.input = join(requirements, "\n");
  const ProcessResult result = run_or_throw(process, "uv cannot find the build tools of " + subject);
  return parse_toml(result.output, "uv's list of build tools");
}

fs::path gather_tool(const TomlValue& package, const WheelTags& tags, const fs::path& folder,
                     HttpClient& http) {
  std::string best_url;
  std::string best_sha256;
  std::optional<int> best;
  for (const TomlValue& wheel : package.children_at("wheels")) {
    const std::string url = wheel.string_or("url", "file://" + percent_encode(wheel.string_or("path"), "/"));
    const auto name = WheelName::parse(url_file_name(url));
    const auto priority = name ? tags.priority(*name) : std::nullopt;
    if (priority <= best) continue;
    best = priority;
    best_url = url;
    const TomlValue* digest = wheel.find_path({"hashes", "sha256"});
    best_sha256 = digest != nullptr ? digest->as_string() : "";
  }
  if (!best)
    throw Error(fmt::format("the build tool {} has no wheel for this target", package.at("name").text));
  fs::path file = folder / url_file_name(best_url);
  if (!exists(file) || sha256_of_file(file) != best_sha256) http.download(best_url, file, best_sha256);
  return file;
}

}  // namespace

Process uv_with_indexes(const ToolIndexes& indexes, std::vector<std::string> arguments) {
  if (arguments.at(0) == "pip") {
    if (indexes.no_index) arguments.emplace_back("--no-index");
    for (const fs::path& folder : indexes.find_links)
      arguments.push_back("--find-links=" + file_url_of(folder));
  }
  return uv_outside_project(indexes.uv, std::move(arguments));
}

std::vector<fs::path> download_build_tools(const std::string& subject,
                                           const std::vector<std::string>& requirements,
                                           const ToolIndexes& indexes, const Platform& platform,
                                           const fs::path& folder, HttpClient& http) {
  const WheelTags tags(platform);
  const TomlValue resolved = resolve_build_tools(subject, requirements, indexes, platform);
  return transformed(resolved.children_at("packages"),
                     [&](const TomlValue& package) { return gather_tool(package, tags, folder, http); });
}

}  // namespace gpustack
