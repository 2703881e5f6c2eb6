#include "workflows/base/record_base.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/toml/editor.h"
#include "platforms/cuda_libraries.h"
#include "project/base/inventory_file.h"
#include "project/python_choice.h"
#include "workflows/base/find_base.h"
#include "workflows/base/stocktaking.h"

namespace gpustack {
namespace {

const ManifestTarget& target_for_base(const Manifest& manifest, const Inventory& inventory, bool has_tables,
                                      const std::optional<std::string>& name) {
  if (name) {
    const ManifestTarget& entry = manifest.require_target(*name);
    if (!has_tables && manifest.targets.size() > 1 && entry.base_file.empty())
      throw Error("the machines in one `hardware` list share their `base`",
                  {"give each a `[targets.NAME]` of its own"});
    return entry;
  }
  std::vector<const ManifestTarget*> likely;
  for (const ManifestTarget& entry : manifest.targets) {
    if (entry.target.platform.cpu == inventory.cpu) likely.push_back(&entry);
  }
  const auto has_another_file = [&](const ManifestTarget* entry) {
    return entry->base_file.empty() || entry->base_file != likely.front()->base_file;
  };
  if (has_tables && likely.size() > 1 && std::ranges::any_of(likely, has_another_file))
    throw Error("several targets could have this base",
                {"choose one with --target: " + list_in_words(manifest.target_names(), "or")});
  // With none, reading the result says why.
  return likely.empty() ? manifest.targets.front() : *likely.front();
}

}  // namespace

std::string RecordedBase::summary() const {
  std::vector<std::string> kept;
  std::size_t libraries = 0;
  for (const BasePackage& package : inventory.packages) {
    if (is_cuda_library_package(package.name)) {
      ++libraries;
    } else if (package.role == BasePackage::Role::kept) {
      kept.push_back(package.to_string());
    }
  }
  if (libraries > 0) kept.push_back(fmt::format("{} of NVIDIA's libraries", libraries));
  if (inventory.toolkit) kept.push_back("nvcc " + inventory.toolkit->to_string());
  return fmt::format("The base has Python {} and {}. A lock keeps its {}", inventory.python.to_string(),
                     count_of(inventory.packages.size(), "package"), list_in_words(kept));
}

Inventory take_inventory_for(const fs::path& root, const std::string& python) {
  const PythonEnvironment base = ask_for_environment(python);
  refuse_own_environment(root, base);
  require_standard_python(base.python.string(), "--base");
  return take_inventory(base);
}

RecordedBase give_base(const fs::path& root, const std::string& manifest, Inventory inventory,
                       const std::optional<std::string>& target) {
  TomlEditor editor(manifest, manifest_file_name);
  const Manifest before = parse_manifest(manifest, manifest_file_name);
  const bool has_tables = editor.root().find("targets") != nullptr;
  const ManifestTarget& entry = target_for_base(before, inventory, has_tables, target);
  std::string file = entry.base_file;
  if (file.empty()) {
    file = inventory_file_name;
    if (find_by(before.targets, &ManifestTarget::base_file, file) != nullptr)
      file = fmt::format("gpu-stack.{}.base.toml", entry.target.name);
    const TomlPath key = path_of_target_key(editor.root(), entry.target.name, "base");
    if (const TomlValue* off = find_at(editor.root(), key))
      throw off->error("this turns the base off", {"delete the line, and record it again"});
    editor.add_value(key, double_quoted(file));
  }
  parse_manifest(
      editor.text(), fmt::format("{}{}", editor.text() == manifest ? "" : "the new ", manifest_file_name),
      [&](const std::string& named) { return named == file ? inventory : read_inventory(root, named); });
  return {std::move(inventory), file, editor.text()};
}

}  // namespace gpustack
