#include "runtime/environment/installed_packages.h"

#include <simdjson.h>

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "platforms/frameworks.h"
#include "specs/name.h"
#include "system/files.h"
#include "system/parallel_for.h"
#include "wheels/member_tally.h"

namespace gpustack {
namespace {

/// The module that importing this file's top level would give, or empty.
std::string_view top_level_module(std::string_view path) {
  const std::size_t slash = path.find('/');
  if (slash != std::string_view::npos)
    return path.substr(slash) == "/__init__.py" ? path.substr(0, slash) : "";
  return path.ends_with(".py") || path.ends_with(".so") ? path.substr(0, path.find('.')) : "";
}

Metadata installed_metadata(const Distribution& distribution) {
  try {
    if (distribution.info.extension() == ".dist-info")
      return Metadata::parse(read_file(distribution.info / "METADATA"));
    return Metadata::parse(
        read_file(fs::is_directory(distribution.info) ? distribution.info / "PKG-INFO" : distribution.info));
  } catch (const Error&) {
    // Python imports it all the same.
    return {};
  }
}

/// `setup.py install` and `develop` leave no RECORD, and conda links torch's libraries in from another
/// package.
void add_unlisted_files(const Distribution& distribution, std::vector<RecordedFile>& files) {
  const auto is_library_of_torch = [](const RecordedFile& file) { return file.path.ends_with("/libc10.so"); };
  std::string modules;
  if (distribution.name == torch_name()) {
    if (std::ranges::none_of(files, is_library_of_torch)) modules = torch_name();
  } else if (files.empty() && fs::is_directory(distribution.info)) {
    modules = read_file_if_present(distribution.info / "top_level.txt").value_or("");
  }
  std::set<std::string> paths;
  const fs::path folder = distribution.info.parent_path();
  std::error_code absent;
  for (const std::string_view module : split(modules, '\n')) {
    if (!is_valid_name(trim(module))) continue;
    for (const auto& entry : fs::recursive_directory_iterator(
             folder / trim(module), fs::directory_options::follow_directory_symlink, absent)) {
      const std::string path = entry.path().lexically_relative(folder);
      if (is_binary(path) || path.ends_with(".py")) paths.insert(path);
    }
  }
  for (const RecordedFile& file : files) paths.erase(file.path);
  for (const std::string& path : paths) files.push_back({path});
}

/// The folders of its packages that lie in no other of its packages, with the size of each.
std::map<std::string, std::uint64_t> outermost_packages(const InstalledPackage& package) {
  std::vector<std::string> folders;
  for (const RecordedFile& file : package.files) {
    if (file.path.ends_with("/__init__.py") && !file.path.starts_with("..") &&
        MemberTally::is_built(file.path))
      folders.push_back(file.path.substr(0, file.path.rfind('/') + 1));
  }
  std::ranges::sort(folders);
  std::map<std::string, std::uint64_t> sizes;
  for (const std::string& folder : folders) {
    if (sizes.empty() || !folder.starts_with(sizes.rbegin()->first)) sizes[folder] = 0;
  }
  for (const RecordedFile& file : package.files) {
    auto above = sizes.upper_bound(file.path);
    if (above != sizes.begin() && file.path.starts_with((--above)->first))
      above->second += file.size.value_or(0);
  }
  return sizes;
}

}  // namespace

bool is_binary(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.ends_with(".so") || name.find(".so.") != std::string_view::npos;
}

const RecordedFile* InstalledPackage::find_lost_binary() const {
  std::error_code ignored;
  const auto lost = std::ranges::find_if(
      binaries, [&](const RecordedFile& file) { return !fs::exists(path_of(file), ignored); });
  return lost != binaries.end() ? &*lost : nullptr;
}

bool InstalledPackage::depends_on(std::string_view name) const {
  return find_by(metadata.requirements, &Requirement::name, name) != nullptr;
}

InstalledPackage read_installed_package(const Distribution& distribution) {
  InstalledPackage package{.distribution = distribution,
                           .files = recorded_files(distribution),
                           .metadata = installed_metadata(distribution),
                           .probe = find_probe(distribution.name)};
  add_unlisted_files(distribution, package.files);
  for (const RecordedFile& file : package.files) {
    if (is_binary(file.path)) package.binaries.push_back(file);
    if (const auto module = top_level_module(file.path); !module.empty())
      package.modules.emplace_back(module);
  }
  sort_unique(package.modules);
  return package;
}

std::vector<InstalledPackage> read_installed_packages(const PythonEnvironment& environment) {
  std::vector<const Distribution*> reached;
  for (const Distribution& distribution : environment.distributions) {
    if (environment.find(distribution.name)->info.parent_path() == distribution.info.parent_path())
      reached.push_back(&distribution);
  }
  std::vector<InstalledPackage> packages(reached.size());
  parallel_for(packages.size(), reading_threads,
               [&](std::size_t index) { packages[index] = read_installed_package(*reached[index]); });
  return packages;
}

std::string main_module(const InstalledPackage& package, const PythonEnvironment& environment) {
  std::map<std::string, std::uint64_t> sizes = outermost_packages(package);
  if (sizes.empty()) {
    for (const RecordedFile& file : package.files) {
      // A library is no module, unless its name says which Python it is for.
      const bool is_module = file.path.ends_with(".py") || std::ranges::count(file.path, '.') > 1;
      if (const auto module = top_level_module(file.path); !module.empty() && is_module)
        sizes[std::string(module) + "/"] += file.size.value_or(0);
    }
  }
  if (sizes.empty()) return {};
  const std::string folder = package.folder() / std::ranges::max_element(sizes, {}, [](const auto& one) {
                                                  return one.second;
                                                })->first;
  // A .pth file may have made a folder further down a root.
  std::size_t start = 0;
  for (const fs::path& site : environment.site_folders) {
    const std::string root = site / "";
    if (folder.starts_with(root) && folder != root) start = std::max(start, root.size());
  }
  const std::string name = folder.substr(start, folder.size() - start - 1);
  return name.find_first_of(".- ") == std::string::npos ? replace_all(name, "/", ".") : "";
}

fs::path import_folder(const InstalledPackage& package, const PythonEnvironment& environment) {
  const std::string module = replace_all(main_module(package, environment), ".", "/");
  std::error_code ignored;
  for (const fs::path& folder : environment.site_folders) {
    if (module.empty() || folder == package.folder()) break;
    if (fs::exists(folder / module / "__init__.py", ignored) ||
        fs::exists(folder / (module + ".py"), ignored))
      return folder;
  }
  return package.folder();
}

std::string direct_url(const Distribution& distribution) {
  simdjson::dom::parser parser;
  std::string_view url;
  const std::string text = read_file_if_present(distribution.info / "direct_url.json").value_or("");
  return parser.parse(text)["url"].get(url) == simdjson::SUCCESS ? std::string(url) : "";
}

}  // namespace gpustack
