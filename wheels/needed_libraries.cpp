#include <algorithm>
#include <map>

#include "base/text.h"
#include "platforms/cuda_labels.h"
#include "platforms/cuda_libraries.h"
#include "wheels/contents.h"

namespace gpustack {
namespace {

std::string without_version(const std::string& soname) {
  return soname.substr(0, soname.find_first_of(".-"));
}

/// A string is weak evidence: libraries name every release of cuDNN or NVRTC that they might meet.
bool is_surely_opened(const std::string& name, int cuda_major, const PackageRules& rules) {
  const bool is_plain_soname = name.starts_with(without_version(name) + ".so.");
  return is_plain_soname && cuda_major_of_library(name).value_or(cuda_major) == cuda_major &&
         library_provider(name, cuda_major) && !rules.opened_on_demand.matches(name);
}

}  // namespace

std::vector<std::string> needed_torch_symbols(const std::vector<const Library*>& required) {
  // Paths that differ only in their digits are builds for several GPUs or torches, of which one is loaded.
  std::map<std::string, std::vector<std::string>> by_family;
  std::vector<std::string> own;
  for (const Library* library : required) {
    append(own, library->torch_symbols.exported);
    std::vector<std::string> imported = library->torch_symbols.imported;
    // One that names its torch is loaded beside that torch alone, and the package does without it elsewhere.
    if (imported.empty() || parse_build_label(library->file_name()).torch) continue;
    sort_unique(imported);
    std::string family = library->path;
    std::erase_if(family, [](unsigned char letter) { return std::isdigit(letter) != 0; });
    std::erase_if(by_family.try_emplace(family, imported).first->second, [&](const std::string& symbol) {
      return !std::binary_search(imported.begin(), imported.end(), symbol);
    });
  }
  sort_unique(own);
  std::vector<std::string> needed;
  for (const auto& family : by_family) append(needed, family.second);
  std::erase_if(
      needed, [&](const std::string& symbol) { return std::binary_search(own.begin(), own.end(), symbol); });
  sort_unique(needed);
  return needed;
}

std::vector<std::string> needed_cuda_libraries(const std::vector<const Library*>& required,
                                               const WheelFacts& facts, const PackageRules& rules) {
  const int cuda_major = facts.cuda ? facts.cuda->major : 0;
  std::vector<std::string> sonames;
  std::map<std::string, std::string> opened;
  const auto note_opened = [&](const std::string& name) {
    std::string& newest = opened[without_version(name)];
    if (newest.empty() || soname_number(name) > soname_number(newest)) newest = name;
  };
  for (const Library* library : required) {
    for (const std::string& name : library->elf.needed) {
      if (is_cuda_library(name)) sonames.push_back(name);
    }
    for (const std::string& name : library->named) {
      if (is_surely_opened(name, cuda_major, rules)) note_opened(name);
    }
  }
  if (const auto listed = rules.opens.find(cuda_major); listed != rules.opens.end()) {
    std::ranges::for_each(listed->second, note_opened);
  }
  for (const std::string& name : sonames) opened.erase(without_version(name));
  for (const std::string& name : facts.provides) opened.erase(without_version(name));
  for (const auto& entry : opened) sonames.push_back(entry.second);
  std::erase_if(sonames, [&](const std::string& name) { return contains(facts.provides, name); });
  sort_unique(sonames);
  return sonames;
}

}  // namespace gpustack
