#include "workflows/show.h"

#include "base/text.h"
#include "project/project.h"
#include "uv/build_identity.h"
#include "workflows/target_choice.h"

namespace gpustack {
namespace {

using TableRows = std::vector<std::vector<std::string>>;

TableRows target_rows(const Lock& lock) {
  TableRows rows = {{"Target", "Hardware", "CUDA", "Python", "Packages"}};
  for (const LockedTarget& locked : lock.targets) {
    const Target& target = locked.target;
    rows.push_back({target.name,
                    fmt::format("{} ({}, capability {})", target.hardware.name, target.hardware.cpu,
                                target.hardware.capability.to_string()),
                    target.cuda.to_string() + (target.nightly ? " nightly" : ""),
                    target.platform.python.to_string(), std::to_string(locked.packages.size())});
  }
  return rows;
}

std::string version_cell(const LockedPackage* package) {
  if (package == nullptr) return "-";
  const std::string origin = package->is_index_wheel() ? package->vendor : to_string(package->source);
  return package->version.to_string() + (origin.empty() ? "" : " (" + origin + ")");
}

TableRows version_rows(const Lock& lock) {
  TableRows rows = {{"Package"}};
  std::set<std::string> names;
  for (const LockedTarget& locked : lock.targets) {
    rows.front().push_back(locked.target.name);
    for (const LockedPackage& package : locked.packages) names.insert(package.name);
  }
  for (const std::string& name : names) {
    rows.push_back({name});
    for (const LockedTarget& locked : lock.targets) rows.back().push_back(version_cell(locked.find(name)));
  }
  return rows;
}

TableRows gpu_build_rows(const Lock& lock) {
  TableRows rows = {{"GPU package", "Target", "CUDA", "Evidence", "Code"}};
  for (const LockedTarget& locked : lock.targets) {
    for (const LockedPackage& package : locked.packages) {
      if (!package.gpu) continue;
      const WheelFacts& facts = *package.gpu;
      std::string code = facts.general == GpuCode() ? "-" : facts.general.to_string();
      if (!facts.is_gpu_build && facts.evidence != Evidence::unknown) code = "none: a CPU build";
      if (!package.system_libraries.empty())
        code += "; needs the system's " + list_in_words(package.system_libraries);
      rows.push_back({package.name, locked.target.name, facts.cuda ? facts.cuda->to_string() : "-",
                      to_string(facts.evidence), code});
    }
  }
  std::stable_sort(rows.begin() + 1, rows.end(),
                   [](const auto& left, const auto& right) { return left[0] < right[0]; });
  return rows;
}

Json shown_facts(const std::optional<WheelFacts>& facts) {
  if (!facts || (!facts->is_gpu_build && facts->evidence != Evidence::unknown)) return {};
  return Json::object({{"cuda", facts->cuda ? Json(facts->cuda->to_string()) : Json()},
                       {"sass", architecture_names(facts->general.sass)},
                       {"ptx", architecture_names(facts->general.ptx)},
                       {"evidence", to_string(facts->evidence)}});
}

Json shown_package(const LockedPackage& package) {
  return Json::object({{"name", package.name},
                       {"version", package.version.to_string()},
                       {"source", to_string(package.source)},
                       {"index", text_or_null(package.index)},
                       {"vendor", text_or_null(package.vendor)},
                       {"url", text_or_null(package.url)},
                       {"sha256", text_or_null(package.sha256)},
                       {"gpu", shown_facts(package.gpu)},
                       {"system_needs", package.system_libraries}});
}

}  // namespace

Lock lock_to_show(const fs::path& start, const std::optional<std::string>& target) {
  const fs::path root = require_project_root(start);
  std::optional<Lock> lock = read_lock(root);
  if (!lock)
    throw Error(fmt::format("there is no {} in {}", lock_file_name, root.string()), {"run `gpustack lock`"});
  for (LockedTarget& locked : lock->targets) {
    for (LockedPackage& package : locked.packages) {
      if (package.gpu && package.gpu->cuda) package.gpu->cuda = cuda_of_build(locked, package);
    }
  }
  if (target) return {lock->version, lock->inputs, lock->entries, {named_target(*lock, *target)}};
  return std::move(*lock);
}

std::string lock_tables(const Lock& lock) {
  std::string text = aligned_table(target_rows(lock));
  for (const TableRows& rows : {version_rows(lock), gpu_build_rows(lock)}) {
    if (rows.size() > 1) text += "\n" + aligned_table(rows);
  }
  return text;
}

Json lock_json(const Lock& lock) {
  std::vector<Json> targets;
  for (const LockedTarget& locked : lock.targets) {
    const auto packages = transformed(locked.packages, shown_package);
    targets.push_back(Json::object({{"name", locked.target.name},
                                    {"hardware", locked.target.hardware.name},
                                    {"cuda", locked.target.cuda.to_string()},
                                    {"python", locked.target.platform.python.to_string()},
                                    {"packages", packages}}));
  }
  return Json::object({{"targets", targets}});
}

}  // namespace gpustack
