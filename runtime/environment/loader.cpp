#include "runtime/environment/loader.h"

#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "system/files.h"

namespace gpustack {
namespace {

using Folders = std::vector<fs::path>;

Folders expand_origin(const std::vector<std::string>& entries, const fs::path& file) {
  const std::string origin = file.parent_path();
  Folders folders;
  for (const std::string& entry : entries) {
    folders.emplace_back(replace_all(replace_all(entry, "${ORIGIN}", origin), "$ORIGIN", origin));
  }
  return folders;
}

/// The loader passes over a library for another CPU, and stops at a damaged one.
bool is_candidate(const fs::path& path, const Requester& requester) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  const auto library = Requester::read(path);
  return !library || library->elf.cpu == requester.elf.cpu;
}

std::optional<FoundLibrary> search_folders(const Folders& folders, const std::string& name,
                                           const Requester& requester, Route route) {
  for (const fs::path& folder : folders) {
    if (is_candidate(folder / name, requester)) return FoundLibrary{folder / name, route};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Requester> Requester::read(const fs::path& path) {
  try {
    if (auto elf = read_elf(path)) return Requester{path, std::move(*elf)};
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

Folders Requester::rpath() const {
  Folders folders = elf.runpath.empty() ? expand_origin(elf.rpath, path) : Folders{};
  append(folders, inherited);
  return folders;
}

Loader Loader::of_this_machine() {
  Loader loader{.cache = parse_loader_cache(read_file_if_present("/etc/ld.so.cache").value_or("")),
                .default_folders = {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/lib64",
                                    "/usr/lib64", "/lib", "/usr/lib"}};
  if (const auto folders = environment_variable("LD_LIBRARY_PATH")) {
    for (const std::string_view folder : split(*folders, ':')) {
      loader.library_path.emplace_back(folder.empty() ? "." : folder);
    }
  }
  return loader;
}

std::optional<FoundLibrary> Loader::find(const std::string& name, const Requester& requester) const {
  const Folders before = requester.elf.runpath.empty() ? requester.rpath() : Folders{};
  if (auto found = search_folders(before, name, requester, Route::run_path)) return found;
  if (auto found = search_folders(library_path, name, requester, Route::library_path)) return found;
  const Folders after = expand_origin(requester.elf.runpath, requester.path);
  if (auto found = search_folders(after, name, requester, Route::run_path)) return found;
  for (auto entry = cache.lower_bound(name); entry != cache.upper_bound(name); ++entry) {
    if (is_candidate(entry->second, requester)) return FoundLibrary{entry->second, Route::system};
  }
  return search_folders(default_folders, name, requester, Route::system);
}

std::multimap<std::string, fs::path> parse_loader_cache(std::string_view bytes) {
  constexpr std::size_t count_offset = 20;
  constexpr std::size_t header_size = 48;
  constexpr std::size_t entry_size = 24;
  // Before glibc 2.32 a table in an older format comes first.
  bytes.remove_prefix(std::min(bytes.find("glibc-ld.so.cache1.1"), bytes.size()));
  if (bytes.size() < header_size) return {};
  const auto number_at = [&](std::size_t offset) {
    std::uint32_t number = 0;
    std::memcpy(&number, bytes.data() + offset, sizeof number);
    return std::size_t{number};
  };
  const auto text_at = [&](std::size_t offset) {
    const std::string_view rest = bytes.substr(std::min(number_at(offset), bytes.size()));
    return rest.substr(0, rest.find('\0'));
  };
  std::multimap<std::string, fs::path> libraries;
  const std::size_t count = std::min(number_at(count_offset), (bytes.size() - header_size) / entry_size);
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t entry = header_size + index * entry_size;
    if (is_cuda_library(text_at(entry + 4))) libraries.emplace(text_at(entry + 4), text_at(entry + 8));
  }
  return libraries;
}

std::string_view library_stem(std::string_view name) {
  const std::size_t at = name.find(".so");
  return at == std::string_view::npos ? name : name.substr(0, at + 3);
}

}  // namespace gpustack
