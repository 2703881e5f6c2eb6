#pragma once

#include <string>
#include <vector>

#include "recipes/build/build_request.h"
#include "system/http/client.h"
#include "system/process/process.h"

namespace gpustack {

/// uv, set to use these indexes. The project's constraints are not for build tools.
Process uv_with_indexes(const ToolIndexes& indexes, std::vector<std::string> arguments);

struct WantedTools {
  /// What they build.
  std::string subject;
  std::vector<std::string> requirements;
  std::vector<std::string> constraints;
  std::vector<std::string> excluded;
  /// As BuildAdditions::sources.
  std::string sources;
};

struct DownloadedTools {
  std::vector<fs::path> files;
  /// Tools that are source trees on this machine, by name. They need tools of their own.
  std::map<std::string, fs::path> folders;
};

/// Downloads the wheels of some build tools, and of all that they need, for any platform.
DownloadedTools download_build_tools(const WantedTools& wanted, const ToolIndexes& indexes,
                                     const Platform& platform, const fs::path& folder, HttpClient& http);

}  // namespace gpustack
