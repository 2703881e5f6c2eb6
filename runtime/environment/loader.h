#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "wheels/elf.h"

namespace gpustack {

/// A library or program that asks the dynamic loader for others.
struct Requester {
  fs::path path;
  ElfFile elf;
  /// The RPATH folders of what loaded it, which the loader searches on its behalf too.
  std::vector<fs::path> inherited;

  /// Nothing when the file is missing, damaged or not ELF.
  static std::optional<Requester> read(const fs::path& path);
  /// Its own RPATH folders and the inherited ones: what it passes on to the libraries that it loads.
  std::vector<fs::path> rpath() const;
};

/// How a library comes to be loaded.
enum class Route { run_path, library_path, system, by_path };

struct FoundLibrary {
  fs::path path;
  Route route = Route::run_path;
};

/// glibc's search for a library, done without loading anything.
struct Loader {
  /// From LD_LIBRARY_PATH.
  std::vector<fs::path> library_path;
  /// From /etc/ld.so.cache.
  std::multimap<std::string, fs::path> cache;
  std::vector<fs::path> default_folders;

  /// With this process's variables and this machine's libraries. A default Loader has neither.
  static Loader of_this_machine();

  std::optional<FoundLibrary> find(const std::string& name, const Requester& requester) const;
};

/// The CUDA libraries in the bytes of an ld.so.cache. What cannot be understood is left out.
std::multimap<std::string, fs::path> parse_loader_cache(std::string_view bytes);

/// "libcudnn.so" of "libcudnn.so.9".
std::string_view library_stem(std::string_view name);

}  // namespace gpustack
