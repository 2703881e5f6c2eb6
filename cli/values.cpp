#include "cli/values.h"

#include "base/lists.h"
#include "platforms/frameworks.h"
#include "project/project.h"
#include "system/files.h"

namespace gpustack::takes {
namespace {

ValueKind section(Section::Kind kind) {
  return {.name = "NAME", .words = [kind](const fs::path& start) {
            const fs::path root = require_project_root(start);
            return section_names(load_workspace(root, read_file(root / pyproject_file_name)), kind);
          }};
}

}  // namespace

ValueKind extra() { return section(Section::Kind::extra); }

ValueKind group() { return section(Section::Kind::group); }

ValueKind file() { return {"FILE", "files"}; }

ValueKind folder() { return {"DIR", "folders"}; }

ValueKind python() { return {"PYTHON", "files"}; }

ValueKind hardware() {
  return {.name = "NAME", .words = [](const fs::path&) {
            Option::Values names;
            for (const Hardware& hardware : known_hardware()) {
              if (hardware.unsupported.empty()) names.push_back(hardware.name);
            }
            return names;
          }};
}

ValueKind framework() {
  return {.name = "NAME", .words = [](const fs::path&) {
            Option::Values names = transformed(known_frameworks(), &Framework::name);
            for (const Framework& framework : known_frameworks()) append(names, framework.short_names);
            return names;
          }};
}

ValueKind target() {
  return {.name = "NAME", .words = [](const fs::path& start) {
            return read_manifest(require_project_root(start)).target_names();
          }};
}

ValueKind package(const Option::Values& others) {
  return {.name = "NAME", .words = [others](const fs::path& start) {
            Option::Values names = others;
            const auto root = find_project_root(start);
            const Lock lock = root ? read_lock(*root).value_or(Lock()) : Lock();
            for (const LockedTarget& target : lock.targets)
              append(names, transformed(target.packages, &LockedPackage::name));
            return names;
          }};
}

ValueKind one_of(std::string name, const Option::Values& words) {
  return {.name = std::move(name), .words = [words](const fs::path&) { return words; }};
}

}  // namespace gpustack::takes
