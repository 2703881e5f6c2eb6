#include "project/base/inventory_file.h"

#include <array>
#include <charconv>
#include <sstream>

#include "base/quoting.h"
#include "base/text.h"
#include "project/toml_values.h"
#include "system/files.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

constexpr int inventory_format_version = 1;
/// An image's is a few hundred kilobytes.
constexpr std::size_t largest_inventory = 16'000'000;
/// Torch has tens of thousands of symbols. The gaps between their digests take half the room in this radix.
constexpr int gap_radix = 36;
constexpr std::array role_names{"ordinary", "kept", "system"};
constexpr const char* record_again_hint =
    "restore it from version control, or record it again where the base is: `gpustack init --base PYTHON`";

std::string gaps_between(const std::vector<std::uint32_t>& digests) {
  constexpr std::size_t gaps_a_line = 24;
  std::string text;
  for (std::size_t at = 0; at < digests.size(); ++at) {
    std::array<char, 8> word{};
    std::to_chars(word.data(), word.data() + word.size(), digests[at] - (at == 0 ? 0 : digests[at - 1]),
                  gap_radix);
    text.append(at % gaps_a_line == 0 ? "\n" : " ").append(word.data());
  }
  return text;
}

std::vector<std::uint32_t> digests_after_gaps(const TomlValue& value) {
  std::vector<std::uint32_t> digests;
  std::istringstream words(value.as_string());
  std::uint32_t digest = 0;
  for (std::string word; words >> word;) {
    std::uint32_t gap = 0;
    const auto [end, fault] = std::from_chars(word.data(), word.data() + word.size(), gap, gap_radix);
    if (fault != std::errc() || *end != '\0' || digest + gap < digest)
      throw value.error("the list of symbols is damaged");
    digests.push_back(digest += gap);
  }
  return digests;
}

BasePackage read_base_package(const TomlValue& table) {
  const auto* role = std::ranges::find(role_names, table.string_or("role", role_names[0]));
  if (role == role_names.end()) throw table.error(fmt::format("unknown role `{}`", table.string_or("role")));
  BasePackage package{.name = read_package_name(table.at("name")),
                      .version = read_version(table.at("version")),
                      .role = static_cast<BasePackage::Role>(role - role_names.begin()),
                      .files = table.string_or("files"),
                      .requirements = table.strings_at("requires")};
  if (const TomlValue* facts = table.find("facts")) package.facts = read_facts_record(*facts);
  return package;
}

Inventory inventory_of_document(const TomlValue& document) {
  Inventory inventory{.cpu = document.at("cpu").as_string(),
                      .python = read_version(document.at("python")),
                      .packages = transformed(document.children_at("package"), read_base_package),
                      // It comes last, so a file that was cut short lacks it.
                      .torch_symbols = digests_after_gaps(document.at("symbols").at("torch"))};
  if (const TomlValue* glibc = document.find("glibc")) inventory.glibc = read_major_minor(*glibc);
  if (const TomlValue* toolkit = document.find("toolkit")) inventory.toolkit = read_major_minor(*toolkit);
  std::ranges::sort(inventory.packages, {}, &BasePackage::name);
  const auto twice = std::ranges::adjacent_find(inventory.packages, {}, &BasePackage::name);
  if (twice != inventory.packages.end()) throw document.error(twice->name + " is listed twice");
  inventory.digest = sha256(format_inventory(inventory));
  return inventory;
}

}  // namespace

std::string format_inventory(const Inventory& inventory) {
  std::string text =
      fmt::format("# Written by `gpustack init --base`. Commit it, and do not edit it.\nversion = {}\n",
                  inventory_format_version);
  const auto add = [&](std::string_view key, const std::string& value) {
    if (!value.empty()) text += fmt::format("{} = {}\n", key, double_quoted(value));
  };
  add("cpu", inventory.cpu);
  add("python", inventory.python.to_string());
  if (inventory.glibc) add("glibc", inventory.glibc->to_string());
  if (inventory.toolkit) add("toolkit", inventory.toolkit->to_string());
  for (const BasePackage& package : inventory.packages) {
    text += "\n[[package]]\n";
    add("name", package.name);
    add("version", package.version.to_string());
    if (package.role != BasePackage::Role::ordinary)
      add("role", role_names.at(static_cast<std::size_t>(package.role)));
    add("files", package.files);
    if (package.facts) text += "facts = " + facts_record(*package.facts) + "\n";
    if (!package.requirements.empty()) text += "requires = " + toml_strings(package.requirements) + "\n";
  }
  return text + "\n[symbols]\ntorch = '''" + gaps_between(inventory.torch_symbols) + "'''\n";
}

Inventory parse_inventory(std::string_view text, std::string_view file) {
  if (text.size() > largest_inventory)
    throw Error(
        fmt::format("{} is larger than {}, which is the limit", file, size_in_words(largest_inventory)));
  std::int64_t version = 0;
  try {
    const TomlValue document = parse_toml(text, file);
    version = document.at("version").as_integer();
    if (version == inventory_format_version) return inventory_of_document(document);
  } catch (const Error& fault) {
    std::vector<std::string> hints = fault.hints();
    hints.emplace_back(record_again_hint);
    throw Error(fault.what(), hints);
  }
  throw Error(fmt::format("{} has format version {}, and this gpustack reads version {}", file, version,
                          inventory_format_version),
              {"upgrade gpustack, as with `uv tool upgrade uv-gpustack`"});
}

Inventory read_inventory(const fs::path& root, const std::string& file) {
  const auto text = read_file_if_present(root / file);
  if (!text) throw Error(fmt::format("the base's inventory, {}, does not exist", file), {record_again_hint});
  return parse_inventory(*text, file);
}

}  // namespace gpustack
