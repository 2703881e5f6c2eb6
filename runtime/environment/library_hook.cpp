// Installs _gpu_stack_libraries.py into an environment. It loads the CUDA libraries of NVIDIA's wheels for
// the packages that would not find them alone.

#include "runtime/environment/library_hook.h"

#include <set>

#include "base/embedded.h"
#include "base/quoting.h"
#include "base/text.h"
#include "base/toml/value.h"
#include "runtime/environment/library_trace.h"
#include "system/files.h"

namespace gpustack {
namespace {

const std::string_view hook_module = "_gpu_stack_libraries";

fs::path hook_file(const PythonEnvironment& environment, std::string_view extension) {
  return environment.own_folder / fmt::format("{}{}", hook_module, extension);
}

/// Python runs each line of a .pth file that starts with `import`.
std::string hook_line_start(const std::string& module) {
  return fmt::format("import {0}; {0}.WAITING[{1}] = ", hook_module, double_quoted(module));
}

/// Each library comes after those that it links, so that the loader is never asked to search.
void add_in_loading_order(const TracedLibrary& library, const std::vector<TracedLibrary>& traced,
                          std::set<std::string>& seen, std::vector<fs::path>& order) {
  if (library.wheel == nullptr || !seen.insert(library.name).second) return;
  if (const auto file = Requester::read(library.wheel->path)) {
    for (const TracedLibrary& other : traced) {
      if (contains(file->elf.needed, other.name)) add_in_loading_order(other, traced, seen, order);
    }
  }
  order.push_back(library.wheel->path);
}

/// Empty when the package reaches the wheels by itself. No library of this machine counts: a cluster's nodes
/// share the environment, and have others.
std::vector<std::string> libraries_to_load(const InstalledPackage& package,
                                           const InstalledGpuPackages& gpu_packages,
                                           const PythonEnvironment& environment) {
  const std::vector<TracedLibrary> traced = trace_libraries(package, gpu_packages, environment, Loader{}, {});
  const auto is_unreached = [](const TracedLibrary& library) {
    return library.wheel != nullptr && !library.is_companion && !library.is_the_wheels();
  };
  if (std::ranges::none_of(traced, is_unreached)) return {};
  std::set<std::string> seen;
  std::vector<fs::path> order;
  for (const TracedLibrary& library : traced) {
    if (!library.is_companion || !library.is_the_wheels()) add_in_loading_order(library, traced, seen, order);
  }
  std::vector<std::string> paths;
  paths.reserve(order.size());
  for (const auto& path : order) {
    const fs::path inside = path.lexically_relative(environment.own_folder);
    paths.push_back(*inside.begin() == ".." ? path : inside);
  }
  return paths;
}

}  // namespace

bool install_library_hook(const PythonEnvironment& environment) {
  std::string lines;
  if (!wheel_libraries(environment).empty()) {
    const InstalledGpuPackages gpu_packages = installed_gpu_packages(environment);
    for (const InstalledPackage& package : gpu_packages.packages) {
      // A base loads as its makers meant it to.
      if (environment.is_of_base(package.distribution)) continue;
      const std::vector<std::string> paths = libraries_to_load(package, gpu_packages, environment);
      if (paths.empty()) continue;
      for (const std::string& module : package.modules)
        lines += hook_line_start(module) + toml_strings(paths) + "\n";
    }
  }
  // In both orders, a Python that starts meanwhile never meets the lines without the module.
  if (lines.empty()) {
    const bool had_lines = fs::remove(hook_file(environment, ".pth"));
    return fs::remove(hook_file(environment, ".py")) || had_lines;
  }
  const bool wrote_module =
      write_file(hook_file(environment, ".py"),
                 embedded_content(runtime_files(), fmt::format("environment/{}.py", hook_module)));
  return write_file(hook_file(environment, ".pth"), lines) || wrote_module;
}

std::vector<fs::path> hooked_libraries(const PythonEnvironment& environment,
                                       const InstalledPackage& package) {
  std::vector<fs::path> paths;
  if (package.modules.empty() || environment_variable("GPU_STACK_LIBRARY_HOOK") == "off") return paths;
  const fs::path file = hook_file(environment, ".pth");
  const std::string text = read_file_if_present(file).value_or("");
  const std::string start = hook_line_start(package.modules.front());
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(start)) continue;
    const TomlValue list = parse_toml(fmt::format("paths = {}", line.substr(start.size())), file.string());
    for (const std::string& path : list.strings_at("paths")) {
      paths.push_back((environment.own_folder / path).lexically_normal());
    }
  }
  return paths;
}

}  // namespace gpustack
