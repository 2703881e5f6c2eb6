#include "runtime/environment/python_environment.h"

#include <map>

#include "base/error.h"
#include "base/text.h"
#include "runtime/environment/base_layer.h"
#include "specs/name.h"
#include "system/files.h"
#include "system/process/process.h"

namespace gpustack {
namespace {

constexpr const char* folders_script =
    "import sys, sysconfig; "
    "print('\\n<gpustack>', '%d.%d.%d' % sys.version_info[:3], sys.executable, "
    "sysconfig.get_path('platlib'), sysconfig.get_path('include'), *sys.path, sep='\\n')";

fs::path find_interpreter(const fs::path& given) {
  std::error_code ignored;
  if (fs::is_directory(given, ignored)) {
    for (const char* name : {"bin/python", "bin/python3"}) {
      if (fs::exists(given / name, ignored)) return fs::absolute(given / name).lexically_normal();
    }
  } else if (given.has_parent_path()) {
    if (fs::exists(given, ignored)) return fs::absolute(given).lexically_normal();
  } else {
    for (const std::string& name : {given.string(), "python" + given.string()}) {
      if (const auto found = find_program(name)) return fs::absolute(*found);
    }
  }
  throw Error(fmt::format("there is no Python at `{}`", given.string()),
              {"name an interpreter, or the folder of an environment"});
}

/// The folders that the .pth files in `folder` add, which is how one environment is layered on another.
void add_linked_folders(const fs::path& folder, std::vector<fs::path>& folders) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ".pth" && entry.is_regular_file(ignored)) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  for (const fs::path& file : files) {
    const std::string text = read_file(file);
    for (const std::string_view line : split(text, '\n')) {
      if (!trim(line).empty() && !line.starts_with('#') && !line.starts_with("import")) {
        folders.push_back(folder / trim(line));
      }
    }
  }
}

/// False when the interpreter is not that of a venv which stands on its own.
bool read_plain_venv(PythonEnvironment& environment) {
  const fs::path root = environment.python.parent_path().parent_path();
  const std::string text = read_file_if_present(root / "pyvenv.cfg").value_or("");
  std::map<std::string_view, std::string_view> settings;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t equals = line.find('=');
    if (equals != std::string_view::npos)
      settings[trim(line.substr(0, equals))] = trim(line.substr(equals + 1));
  }
  auto version = Version::parse(settings["version"]);
  if (!version) version = Version::parse(settings["version_info"]);
  if (!version || version->release().size() < 2) return false;
  if (lower(settings["include-system-site-packages"]) != "false") return false;
  const fs::path folder =
      root / fmt::format("lib/python{}.{}/site-packages", version->release()[0], version->release()[1]);
  if (!fs::is_directory(folder)) return false;

  environment.python_version = *version;
  environment.own_folder = folder;
  std::error_code ignored;
  const fs::path programs = fs::is_symlink(environment.python, ignored)
                                ? fs::canonical(environment.python, ignored).parent_path()
                                : fs::path(settings["home"]);
  environment.headers = programs.parent_path() / "include" / folder.parent_path().filename();
  const std::string python_path = environment_variable("PYTHONPATH").value_or("");
  for (const std::string_view entry : split(python_path, ':')) environment.site_folders.emplace_back(entry);
  environment.site_folders.push_back(folder);
  add_linked_folders(folder, environment.site_folders);
  return true;
}

void ask_interpreter(PythonEnvironment& environment) {
  const ProcessResult result = run_process({.arguments = {environment.python, "-B", "-c", folders_script},
                                            .time_limit = std::chrono::seconds(60)});
  std::vector<std::string_view> lines = split(result.output, '\n');
  lines.erase(lines.begin(), std::find(lines.begin(), lines.end(), "<gpustack>"));
  const auto version = lines.size() > 5 ? Version::parse(lines[1]) : std::nullopt;
  if (result.status != 0 || !version) {
    throw Error(fmt::format("`{}` does not run as a Python (status {})\n{}", environment.python.string(),
                            result.status, trim(result.errors)),
                {"name an interpreter, or the folder of an environment"});
  }
  environment.python_version = *version;
  // What was called may be a shim, such as pyenv's.
  if (!lines[2].empty()) environment.python = lines[2];
  environment.own_folder = lines[3];
  environment.headers = lines[4];
  environment.site_folders.assign(lines.begin() + 5, lines.end());
}

std::vector<fs::path> distinct_folders(const std::vector<fs::path>& folders) {
  std::vector<fs::path> kept;
  std::error_code ignored;
  for (const fs::path& folder : folders) {
    const auto is_same = [&](const fs::path& other) { return fs::equivalent(folder, other, ignored); };
    if (fs::is_directory(folder, ignored) && std::ranges::none_of(kept, is_same)) {
      kept.push_back((fs::absolute(folder) / "").lexically_normal().parent_path());
    }
  }
  return kept;
}

/// As the layer does when Python starts: the base goes last, even if PYTHONPATH names it.
void put_base_last(PythonEnvironment& environment) {
  if (!environment.base) return;
  std::vector<fs::path> folders = environment.base->folders;
  for (const fs::path& folder : environment.base->folders) add_linked_folders(folder, folders);
  folders = distinct_folders(folders);
  environment.site_folders = distinct_folders(environment.site_folders);
  std::erase_if(environment.site_folders, [&](const fs::path& folder) { return contains(folders, folder); });
  append(environment.site_folders, folders);
}

void list_distributions(PythonEnvironment& environment) {
  environment.site_folders = distinct_folders(environment.site_folders);
  environment.distributions.clear();
  for (const fs::path& folder : environment.site_folders)
    append(environment.distributions, distributions_in(folder));
  std::ranges::stable_sort(environment.distributions, {}, &Distribution::name);
}

}  // namespace

std::vector<Distribution> distributions_in(const fs::path& folder) {
  std::vector<Distribution> distributions;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    const fs::path& path = entry.path();
    if (path.extension() != ".dist-info" && path.extension() != ".egg-info") continue;
    const std::string stem = path.stem();
    const std::vector<std::string_view> pieces = split(stem, '-');
    const auto version = pieces.size() > 1 ? Version::parse(pieces[1]) : std::nullopt;
    if (version && is_valid_name(pieces[0]))
      distributions.push_back({normalize_name(pieces[0]), *version, path});
  }
  return distributions;
}

void add_site_folder(PythonEnvironment& environment, const fs::path& folder) {
  environment.site_folders.insert(environment.site_folders.begin(), folder);
  put_base_last(environment);
  list_distributions(environment);
}

std::string Distribution::to_string() const { return name + " " + version.to_string(); }

std::vector<RecordedFile> recorded_files(const Distribution& distribution) {
  if (distribution.info.extension() != ".dist-info") return {};
  const std::string text = read_file_if_present(distribution.info / "RECORD").value_or("");
  std::vector<RecordedFile> files;
  for (const std::string_view line : split(text, '\n')) {
    // Only the path can hold a comma, so the fields are counted from the end.
    const std::size_t size_at = line.rfind(',');
    if (size_at == std::string_view::npos || size_at == 0) continue;
    const std::size_t hash_at = line.rfind(',', size_at - 1);
    std::string path(line.substr(0, hash_at));
    if (path.size() > 1 && path.front() == '"')
      path = replace_all(path.substr(1, path.size() - 2), "\"\"", "\"");
    files.push_back({std::move(path), parse_number(trim(line.substr(size_at + 1))),
                     std::string(line.substr(hash_at + 1, size_at - hash_at - 1))});
  }
  return files;
}

const Distribution* PythonEnvironment::find(std::string_view name) const {
  return find_by(distributions, &Distribution::name, name);
}

bool PythonEnvironment::is_of_base(const Distribution& distribution) const {
  return base && contains(base->folders, distribution.info.parent_path());
}

PythonEnvironment PythonEnvironment::without_base() const {
  PythonEnvironment own = *this;
  std::erase_if(own.distributions,
                [&](const Distribution& distribution) { return is_of_base(distribution); });
  return own;
}

PythonEnvironment read_environment(const fs::path& python_or_folder) {
  PythonEnvironment environment{.python = find_interpreter(python_or_folder)};
  if (!read_plain_venv(environment)) ask_interpreter(environment);
  environment.base = read_base_layer(environment.own_folder);
  put_base_last(environment);
  list_distributions(environment);
  return environment;
}

PythonEnvironment ask_for_environment(const fs::path& python_or_folder) {
  PythonEnvironment environment{.python = find_interpreter(python_or_folder)};
  ask_interpreter(environment);
  list_distributions(environment);
  return environment;
}

PythonEnvironment with_folders(PythonEnvironment environment, std::vector<fs::path> folders) {
  environment.site_folders = std::move(folders);
  list_distributions(environment);
  return environment;
}

}  // namespace gpustack
