#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fs.h"
#include "platforms/cuda.h"
#include "specs/version.h"

namespace gpustack {

/// All that a lock says about a build. It is the same on every machine.
struct BuildIdentity {
  std::string package;
  Version version;
  std::string recipe_digest;
  /// The source's SHA-256, or its address and revision.
  std::string source;
  MajorMinor cuda;
  std::vector<MajorMinor> gpus;
  std::string cpu;
  MajorMinor python;
  /// The digest of the base that it is built on, or empty.
  std::string base;
  /// The version and SHA-256 of the torch that it depends on, or empty.
  std::string torch;
  /// The other locked packages that it is built against, as NAME==VERSION.
  std::vector<std::string> beside;

  /// One TOML line for each of the above.
  std::string text() const;
  std::string key() const;
  /// "flash-attn 2.8.3".
  std::string name() const;
};

/// What is kept beside a built wheel.
struct BuildRecord {
  std::string key;
  /// BuildIdentity::text(), which shows how two builds differ.
  std::string inputs;
  std::string sha256;
  /// What a git source's tag stood for.
  std::string commit;
  std::string toolkit;
  std::string compiler;
  std::string code;
  std::optional<MajorMinor> glibc;
};

/// The record beside a wheel, unless it is absent or damaged.
std::optional<BuildRecord> read_build_record(const fs::path& wheel);

/// Where this build runs. It stays until the wheel is cached, so that a build can resume.
fs::path work_folder(const BuildIdentity& identity);

/// With a `glibc`, a wheel that needs a newer one does not count: a shared home may hold another node's.
std::optional<fs::path> find_built_wheel(const BuildIdentity& identity, std::optional<MajorMinor> glibc);
/// Copies the wheel into the cache, where it appears only when whole.
fs::path store_built_wheel(const BuildIdentity& identity, const fs::path& wheel, BuildRecord record);
/// Copies a cached wheel and its record, and returns their new paths, the wheel's first.
std::vector<fs::path> export_built_wheel(const fs::path& wheel, const fs::path& folder);

/// The wheels in a folder, sorted. None when there is no such folder.
std::vector<fs::path> wheels_in_folder(const fs::path& folder);

}  // namespace gpustack
