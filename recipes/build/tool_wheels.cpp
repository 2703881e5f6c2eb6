#include "recipes/build/tool_wheels.h"

#include "base/quoting.h"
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
TomlValue resolve_build_tools(const WantedTools& wanted, const ToolIndexes& indexes,
                              const Platform& platform) {
  // Only a project can have sources.
  const TemporaryFolder folder;
  write_file(
      folder.path() / "pyproject.toml",
      fmt::format("[project]\nname = \"gpu-stack-build-tools\"\nversion = \"0\"\ndependencies = {}\n{}",
                  toml_strings(wanted.requirements), wanted.sources));
  Process process = uv_with_indexes(
      indexes,
      {"pip", "compile", folder.path() / "pyproject.toml", "--constraints=-", "--quiet", "--format",
       "pylock.toml", "--python-version", platform.python_version().to_string(), "--python-platform",
       fmt::format("{}-manylinux_2_{}", platform.cpu, platform.glibc >= MajorMinor{2, 34} ? 34 : 28)});
  if (!wanted.excluded.empty()) {
    write_file(folder.path() / "excluded.txt", join(wanted.excluded, "\n"));
    process.arguments.push_back("--excludes=" + file_url_of(folder.path() / "excluded.txt"));
  }
  if (wanted.sources.empty()) process.arguments.emplace_back("--no-build");
  process.input = join(wanted.constraints, "\n");
  const ProcessResult result = run_or_throw(process, "uv cannot find the build tools of " + wanted.subject);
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

DownloadedTools download_build_tools(const WantedTools& wanted, const ToolIndexes& indexes,
                                     const Platform& platform, const fs::path& folder, HttpClient& http) {
  const WheelTags tags(platform);
  const TomlValue resolved = resolve_build_tools(wanted, indexes, platform);
  DownloadedTools tools;
  for (const TomlValue& package : resolved.children_at("packages")) {
    if (const TomlValue* tree = package.find_path({"directory", "path"})) {
      tools.folders[package.at("name").text] = fs::absolute(tree->text);
    } else if (const TomlValue* file = package.find_path({"archive", "path"})) {
      fs::create_directories(folder);
      tools.files.push_back(folder / fs::path(file->text).filename());
      fs::copy_file(file->text, tools.files.back(), fs::copy_options::overwrite_existing);
    } else {
      tools.files.push_back(gather_tool(package, tags, folder, http));
    }
  }
  return tools;
}

}  // namespace gpustack
