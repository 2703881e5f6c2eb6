#include "platforms/inventory.h"

#include "base/text.h"
#include "platforms/frameworks.h"
#include "platforms/torch_symbols.h"
#include "specs/version_parts.h"

namespace gpustack {

std::string BasePackage::to_string() const { return name + " " + version.to_string(); }

std::vector<Requirement> BasePackage::parsed_requirements() const {
  RequirementReader reader;
  std::vector<Requirement> parsed;
  for (const std::string& line : requirements) {
    if (auto requirement = reader.read(line)) parsed.push_back(std::move(*requirement));
  }
  return parsed;
}

const BasePackage* Inventory::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(packages, name, {}, &BasePackage::name);
  return found != packages.end() && found->name == name ? &*found : nullptr;
}

std::optional<MajorMinor> Inventory::cuda() const {
  const BasePackage* torch = find(torch_name());
  if (torch != nullptr && torch->facts && torch->facts->cuda) return torch->facts->cuda;
  std::optional<MajorMinor> newest;
  for (const BasePackage& package : packages) {
    if (package.facts) newest = std::max(newest, package.facts->cuda);
  }
  return toolkit ? toolkit : newest;
}

std::optional<MajorMinor> Inventory::image() const {
  const BasePackage* torch = find(torch_name());
  const std::string label = torch != nullptr ? torch->version.local() : "";
  const std::vector<std::string_view> parts = split(label, '.');
  for (std::size_t at = 0; at + 1 < parts.size(); ++at) {
    if (parts[at].starts_with("nv"))
      return MajorMinor::parse(std::string(parts[at].substr(2)) + "." + std::string(parts[at + 1]));
  }
  return std::nullopt;
}

std::vector<std::string> Inventory::lacking_symbols(const WheelFacts& extension) const {
  std::vector<std::string> lacking = extension.torch_imports;
  std::erase_if(lacking, [&](const std::string& symbol) {
    return std::ranges::binary_search(torch_symbols, TorchExports::digest_of(symbol));
  });
  return lacking;
}

Version as_release(const Version& version) {
  VersionParts parts = version.parts();
  parts.phase = VersionParts::Phase::final;
  parts.phase_number = 0;
  parts.development.reset();
  return Version(parts);
}

}  // namespace gpustack
