#include "workflows/bundle/build_requirements.h"

#include "base/embedded.h"
#include "base/text.h"
#include "project/pyproject/workspace.h"
#include "recipes/build/tool_wheels.h"
#include "system/files.h"
#include "system/process/uv.h"

namespace gpustack {
namespace {

std::filesystem::path unpacked_source(const std::filesystem::path& archive,
                                      const std::filesystem::path& python,
                                      const std::filesystem::path& folder) {
  create_directories(folder);
  Process unpack{.arguments = {"tar", "--no-same-owner", "-xf", archive, "-C", folder}};
  if (archive.extension() == ".zip")
    unpack.arguments = {python, "-I", "-m", "zipfile", "-e", archive, folder};
  run_or_throw(unpack, "cannot unpack " + archive.filename().string());
  const std::vector<std::filesystem::directory_entry> top(std::filesystem::directory_iterator(folder), {});
  return top.size() == 1 && top[0].is_directory() ? top[0].path() : folder;
}

/// The `[build-system]` table, with the defaults of PEP 517.
struct BuildSystem {
  std::vector<std::string> requirements = {"setuptools>=40.8.0"};
  std::string backend = "setuptools.build_meta:__legacy__";
  std::vector<std::string> search_path;
};

BuildSystem read_build_system(const std::filesystem::path& tree, const std::string& name) {
  const TomlValue document =
      parse_toml(read_file_if_present(tree / pyproject_file_name).value_or(""), name + "'s pyproject.toml");
  const TomlValue* table = document.find("build-system");
  if (table == nullptr) return {};
  return {table->strings_at("requires"), table->string_or("build-backend", BuildSystem().backend),
          table->strings_at("backend-path")};
}

}  // namespace

std::vector<std::string> build_requirements(const std::string& name, const std::filesystem::path& source,
                                            const std::string& subdirectory, const ToolIndexes& indexes,
                                            Reporter& reporter) {
  const TemporaryFolder scratch;
  const std::filesystem::path python = scratch.path() / "venv/bin/python";
  Process create = uv_process({"venv", "--quiet", "--no-project", "venv"});
  create.directory = scratch.path();
  run_or_throw(create, "uv cannot make an environment");
  const std::filesystem::path tree =
      (is_directory(source) ? source : unpacked_source(source, python, scratch.path() / "source")) /
      subdirectory;
  BuildSystem system = read_build_system(tree, name);

  Process install = uv_with_indexes(indexes, {"pip", "install", "--quiet", "--python", python, "-r", "-"});
  install.directory = scratch.path();
  install.input = join(system.requirements, "\n");
  const std::string script(embedded_content(project_files(), "build_requirements.py"));
  Process ask{.arguments = {python, "-I", "-B", "-c", script, scratch.path() / "answer", system.backend},
              .directory = tree};
  ask.arguments.insert(ask.arguments.end(), system.search_path.begin(), system.search_path.end());
  try {
    if (!system.requirements.empty())
      run_or_throw(install, fmt::format("uv cannot install {}'s build backend", name));
    run_or_throw(ask, fmt::format("{}'s build backend does not say what it needs", name));
  } catch (const Error& fault) {
    reporter.warning(fault.what(), {"only the build tools in its pyproject.toml are bundled"});
    return system.requirements;
  }
  const std::string answer = read_file(scratch.path() / "answer");
  for (const std::string_view line : split(answer, '\n')) {
    if (!line.empty()) system.requirements.emplace_back(line);
  }
  return system.requirements;
}

}  // namespace gpustack
