#include "recipes/build/wheel_cache.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/toml/value.h"
#include "system/cache.h"
#include "system/files.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

/// Where this build's wheel, record and log are kept. backend.py looks there too.
fs::path built_folder(const BuildIdentity& identity) {
  return cache_folder() / "built-1" / (identity.package + "-" + identity.key());
}

fs::path record_beside(const fs::path& wheel) { return wheel.string() + ".toml"; }

std::string record_lines(const std::vector<std::pair<std::string, std::string>>& fields) {
  std::string text;
  for (const auto& [key, value] : fields) {
    if (!value.empty()) text += fmt::format("{} = {}\n", key, double_quoted(value));
  }
  return text;
}

void copy_whole_file(const fs::path& from, const fs::path& to) {
  const auto [lock, partial] = open_partial_file(to);
  copy_file(from, partial, fs::copy_options::overwrite_existing);
  rename(partial, to);
}

}  // namespace

std::string BuildIdentity::text() const {
  return record_lines({{"package", package},
                       {"version", version.to_string()},
                       {"recipe", recipe_digest},
                       {"source", source},
                       {"cuda", cuda.to_string()},
                       {"gpus", join(transformed(gpus, &MajorMinor::to_string), " ")},
                       {"cpu", cpu},
                       {"python", python.to_string()},
                       {"base", base},
                       {"torch", torch},
                       {"beside", join(beside, " ")}});
}

std::string BuildIdentity::key() const { return sha256(text()).substr(0, 20); }

std::string BuildIdentity::name() const { return package + " " + version.to_string(); }

std::optional<BuildRecord> read_build_record(const fs::path& wheel) {
  const auto text = read_file_if_present(record_beside(wheel));
  if (!text) return std::nullopt;
  try {
    const TomlValue root = parse_toml(*text, record_beside(wheel).string());
    std::vector<std::pair<std::string, std::string>> inputs;
    for (const TomlValue& input : root.children_at("inputs"))
      inputs.emplace_back(input.key, input.as_string());
    return BuildRecord{.key = root.at("key").as_string(),
                       .inputs = record_lines(inputs),
                       .sha256 = root.at("sha256").as_string(),
                       .commit = root.string_or("commit"),
                       .toolkit = root.string_or("toolkit"),
                       .compiler = root.string_or("compiler"),
                       .code = root.string_or("code"),
                       .glibc = MajorMinor::parse(root.string_or("glibc"))};
  } catch (const Error&) {
    return std::nullopt;
  }
}

fs::path work_folder(const BuildIdentity& identity) {
  return cache_folder() / "work-1" / (identity.package + "-" + identity.key());
}

std::vector<fs::path> wheels_in_folder(const fs::path& folder) {
  std::vector<fs::path> wheels;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    if (entry.path().extension() == ".whl") wheels.push_back(entry.path());
  }
  sort_unique(wheels);
  return wheels;
}

std::optional<fs::path> find_built_wheel(const BuildIdentity& identity, std::optional<MajorMinor> glibc) {
  for (const fs::path& wheel : wheels_in_folder(built_folder(identity))) {
    const auto record = read_build_record(wheel);
    if (record && !(glibc && record->glibc > glibc)) return wheel;
  }
  return std::nullopt;
}

fs::path store_built_wheel(const BuildIdentity& identity, const fs::path& wheel, BuildRecord record) {
  fs::path stored = built_folder(identity) / wheel.filename();
  record.sha256 = sha256_of_file(wheel);
  copy_whole_file(wheel, stored);
  write_file(record_beside(stored), record_lines({{"key", identity.key()},
                                                  {"sha256", record.sha256},
                                                  {"commit", record.commit},
                                                  {"toolkit", record.toolkit},
                                                  {"compiler", record.compiler},
                                                  {"code", record.code},
                                                  {"glibc", record.glibc ? record.glibc->to_string() : ""}}) +
                                        "\n[inputs]\n" + identity.text());
  for (const fs::path& other : wheels_in_folder(stored.parent_path())) {
    if (other == stored) continue;
    remove(other);
    remove(record_beside(other));
  }
  return stored;
}

std::vector<fs::path> export_built_wheel(const fs::path& wheel, const fs::path& folder) {
  const fs::path copy = folder / wheel.filename();
  copy_whole_file(wheel, copy);
  write_file(record_beside(copy), read_file(record_beside(wheel)));
  return {copy, record_beside(copy)};
}

}  // namespace gpustack
