#include "runtime/environment/base_layer.h"

#include <fstream>
#include <map>

#include "base/error.h"
#include "base/quoting.h"
#include "base/text.h"
#include "system/files.h"

namespace gpustack {
namespace {

constexpr std::string_view pth_heading = "# Written by `gpustack sync`, for the base of ";
constexpr std::string_view launcher_heading =
    "#!/bin/sh\n# Written by `gpustack sync`, for a program of the base.\n";

/// A program may be large, and its first lines tell.
std::string start_of_file(const fs::path& path) {
  std::string start(512, '\0');
  std::ifstream file(path);
  file.read(start.data(), static_cast<std::streamsize>(start.size()));
  start.resize(static_cast<std::size_t>(file.gcount()));
  return start;
}

bool is_python_program(const fs::path& path) {
  const std::string start = start_of_file(path);
  // Installers write the second form where the interpreter's path is too long for the first.
  return start.starts_with("#!") &&
         (start.find("python") < start.find('\n') || start.find("\n'''exec'") != std::string::npos);
}

std::vector<fs::path> programs_of(const BaseLocation& base) {
  std::vector<fs::path> programs;
  for (const fs::path& folder : base.folders) {
    for (const Distribution& distribution : distributions_in(folder)) {
      for (const RecordedFile& file : recorded_files(distribution)) {
        if (!file.path.starts_with("../")) continue;
        const fs::path path = (folder / file.path).lexically_normal();
        if (path.parent_path().filename() == "bin" && is_python_program(path)) programs.push_back(path);
      }
    }
  }
  return programs;
}

void write_launchers(const fs::path& folder, const std::vector<fs::path>& programs) {
  std::map<fs::path, fs::path> wanted;
  for (const fs::path& program : programs) wanted.emplace(folder / program.filename(), program);
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(folder), {})) {
    if (!start_of_file(file).starts_with(launcher_heading)) {
      wanted.erase(file);
    } else if (!wanted.contains(file)) {
      fs::remove(file);
    }
  }
  for (const auto& [launcher, program] : wanted) {
    const std::string command =
        "exec \"$(dirname -- \"$(realpath -- \"$0\")\")/python\" " + shell_words({program});
    if (write_file(launcher, fmt::format("{}{} \"$@\"\n", launcher_heading, command)))
      fs::permissions(launcher, fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                      fs::perm_options::add);
  }
}

}  // namespace

std::string base_layer_text(const BaseLocation& base) {
  const auto line_of = [](const fs::path& path) {
    if (printable(path.string()) != path.string() || contains(path.string(), '\n'))
      throw Error(fmt::format("a .pth file cannot name the base's {}", double_quoted(path.string())));
    return path.string() + "\n";
  };
  std::string text = std::string(pth_heading) + line_of(base.python);
  // Editors read the bare paths. Python then runs the base's own .pth files too.
  for (const fs::path& folder : base.folders) text += line_of(folder);
  for (const fs::path& folder : base.folders) {
    text +=
        fmt::format("import site, sys; sys.path[:] = filter({0}.__ne__, sys.path); site.addsitedir({0})\n",
                    double_quoted(folder.string()));
  }
  return text;
}

std::optional<BaseLocation> read_base_layer(const fs::path& folder) {
  const std::string text = read_file_if_present(folder / base_layer_name).value_or("");
  if (!text.starts_with(pth_heading)) return std::nullopt;
  const std::vector<std::string_view> lines = split(text, '\n');
  BaseLocation base{lines.front().substr(pth_heading.size())};
  for (const std::string_view line : lines) {
    if (line.starts_with('/')) base.folders.emplace_back(line);
  }
  return base;
}

void lay_on_base(const PythonEnvironment& environment, const std::optional<BaseLocation>& base) {
  const fs::path layer = environment.own_folder / base_layer_name;
  write_launchers(environment.python.parent_path(), base ? programs_of(*base) : std::vector<fs::path>());
  if (base) {
    write_file(layer, base_layer_text(*base));
  } else {
    fs::remove(layer);
  }
}

}  // namespace gpustack
