#include "indexes/metadata/pep517_metadata.h"

#include "base/embedded.h"
#include "base/json.h"
#include "base/quoting.h"
#include "base/text.h"
#include "base/toml/value.h"
#include "system/files.h"
#include "system/http/file_url.h"
#include "system/process/uv.h"

namespace gpustack {
namespace {

namespace fs = std::filesystem;

/// The folder that metadata_backend.py describes. Without [build-system], PEP 517 says to use setuptools.
void write_go_between(const fs::path& folder, const LocalSource& source) {
  const TomlValue pyproject =
      parse_toml(read_source_files(source).pyproject.value_or(""), source.label + ": pyproject.toml");
  const TomlValue nothing;
  const TomlValue* declared = pyproject.find("build-system");
  const TomlValue& system = declared != nullptr ? *declared : nothing;
  const std::vector<std::string> requirements = system.find("requires") != nullptr
                                                    ? system.strings_at("requires")
                                                    : std::vector<std::string>{"setuptools>=40.8.0"};
  write_file(
      folder / "pyproject.toml",
      fmt::format(
          "[build-system]\nrequires = {}\nbuild-backend = \"metadata_backend\"\nbackend-path = [\".\"]\n",
          toml_strings(requirements)));
  write_file(folder / "metadata_backend.py",
             embedded_content(indexes_files(), "metadata/metadata_backend.py"));
  write_file(folder / "job.json",
             json_line(Json::object(
                 {{"source", fs::absolute(source.path).string()},
                  {"subdirectory", source.subdirectory},
                  {"backend", system.string_or("build-backend", "setuptools.build_meta:__legacy__")},
                  {"backend-path", system.strings_at("backend-path")}})));
}

std::string last_lines(std::string_view text, std::size_t count) {
  const std::vector<std::string_view> lines = split(trim(text), '\n');
  return join({lines.end() - static_cast<std::ptrdiff_t>(std::min(count, lines.size())), lines.end()}, "\n");
}

}  // namespace

SourceFiles read_source_files(const LocalSource& source) {
  if (fs::is_directory(source.path)) {
    // A PKG-INFO in a working folder is a left-over, and may be stale.
    return {.pyproject = read_file_if_present(source.path / source.subdirectory / "pyproject.toml")};
  }
  const MappedFile file(source.path);
  try {
    constexpr std::size_t piece = std::size_t{1} << 20;
    SourceArchive archive(source.subdirectory);
    for (std::size_t at = 0; at < file.bytes().size(); at += piece)
      archive.add(file.bytes().substr(at, piece));
    archive.finish();
    return archive.files();
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read the source archive {}: {}", source.label, error.what()));
  }
}

std::string prepare_metadata(const LocalSource& source, const Version& python, const BuildScope& scope,
                             bool offline) {
  const TemporaryFolder folder;
  write_go_between(folder.path(), source);
  Process uv =
      uv_process({"pip", "compile", "-", "--no-deps", "--no-header", "--python-version", python.to_string()});
  uv.directory = scope.directory;
  // uv builds the user's own folders even under `no-build`, from which this flag exempts a name.
  if (source.is_users_folder && !source.name.empty()) uv.arguments.push_back("--no-binary=" + source.name);
  if (offline) uv.arguments.emplace_back("--offline");
  if (!scope.default_index.empty()) uv.variables["UV_DEFAULT_INDEX"] = scope.default_index;

  // The name brings in the user's build settings for the package. It also lets an override of theirs send uv
  // elsewhere, and then only the bare folder works.
  const std::string url = file_url_of(folder.path());
  uv.input = source.name.empty() ? url : fmt::format("{} @ {}", source.name, url);
  ProcessResult result = run_process(uv);
  if (result.status == 0 && !fs::exists(folder.path() / "METADATA")) {
    uv.input = url;
    result = run_process(uv);
  }
  // uv may go on to fail for reasons that are the resolver's to judge, such as Requires-Python.
  if (std::optional<std::string> text = read_file_if_present(folder.path() / "METADATA"))
    return std::move(*text);
  throw Error(
      fmt::format("cannot prepare the metadata of {}:\n{}", source.label, last_lines(result.errors, 25)),
      {"require a version that has a wheel, or give its requirements in [[tool.uv.dependency-metadata]]"});
}

}  // namespace gpustack
