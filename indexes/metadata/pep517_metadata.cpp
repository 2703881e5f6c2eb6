#include "indexes/metadata/pep517_metadata.h"

#include "base/embedded.h"
#include "base/json.h"
#include "base/quoting.h"
#include "base/text.h"
#include "base/toml/value.h"
#include "system/archive.h"
#include "system/files.h"
#include "system/http/file_url.h"

namespace gpustack {
namespace {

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
  const Descriptor file = Descriptor::open_to_read(source.path);
  try {
    return read_source_archive(file, source.subdirectory);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read the source archive {}: {}", source.label, error.what()));
  }
}

BuildBackend::BuildBackend(LocalSource source, const BuildScope& scope)
    : source_(std::move(source)), uv_(scope.uv) {
  const fs::path& folder = folder_.path();
  const fs::path tree =
      fs::absolute(fs::is_directory(source_.path) ? source_.path
                                                  : unpack_source_tree(source_.path, folder / "source")) /
      source_.subdirectory;
  const TomlValue pyproject = parse_toml(read_file_if_present(tree / "pyproject.toml").value_or(""),
                                         source_.label + ": pyproject.toml");
  // Where [build-system] is silent, PEP 517 says to use setuptools.
  const TomlValue system =
      pyproject.find("build-system") != nullptr ? pyproject.at("build-system") : TomlValue();
  declared_ = system.find("requires") != nullptr ? system.strings_at("requires")
                                                 : std::vector<std::string>{"setuptools>=40.8.0"};

  if (scope.additions) additions_ = scope.additions(source_, tree);
  append(declared_, additions_.requirements);

  std::string own = fmt::format(
      "[build-system]\nrequires = {}\nbuild-backend = \"pep517_backend\"\nbackend-path = [\".\"]\n",
      toml_strings(declared_));
  // uv reads sources only where there is a project.
  if (!additions_.sources.empty()) {
    own += fmt::format("[project]\nname = {}\ndynamic = [\"version\", \"dependencies\"]\n{}",
                       double_quoted(source_.name), additions_.sources);
  }
  write_file(folder / "pyproject.toml", own);
  write_file(folder / "pep517_backend.py", embedded_content(indexes_files(), "metadata/pep517_backend.py"));
  write_file(folder / "source.json",
             json_line(Json::object(
                 {{"tree", tree.string()},
                  {"backend", system.string_or("build-backend", "setuptools.build_meta:__legacy__")},
                  {"backend-path", system.strings_at("backend-path")}})));
}

std::vector<std::string> BuildBackend::more_requirements() const {
  const std::string answer =
      ask("requirements", {}, source_.name + "'s build backend does not say what it needs", {});
  std::vector<std::string> lines;
  for (const std::string_view line : split(answer, '\n')) {
    if (!line.empty()) lines.emplace_back(line);
  }
  return lines;
}

std::string BuildBackend::metadata(const Version& python) const {
  const std::string failure = "cannot prepare the metadata of " + source_.label;
  const std::string hint =
      "require a version that has a wheel, or give its requirements in [[tool.uv.dependency-metadata]]";
  if (!additions_.at_runtime_version.empty())
    throw Error(failure + ": its metadata is dynamic, which uv does not allow with `match-runtime`", {hint});
  return ask("metadata", {"--python-version", python.to_string()}, failure, {hint});
}

std::string BuildBackend::ask(const std::string& question, const std::vector<std::string>& flags,
                              const std::string& failure, std::vector<std::string> hints) const {
  write_file(folder_.path() / "question", question);
  const fs::path answer = folder_.path() / (question + ".txt");
  Process uv = uv_outside_project(uv_, {"pip", "compile", "-", "--no-deps", "--no-header"});
  append(uv.arguments, additions_.flags);
  append(uv.arguments, flags);
  // This flag exempts a name from `no-build`.
  if (source_.is_always_built && !source_.name.empty()) uv.arguments.push_back("--no-binary=" + source_.name);

  // The name brings in the user's build settings for the package. It also lets their `dependency-metadata`
  // answer in the backend's place, and then only the bare folder works.
  const std::string url = file_url_of(folder_.path());
  uv.input = source_.name.empty() ? url : fmt::format("{} @ {}", source_.name, url);
  ProcessResult result = run_process(uv);
  if (result.status == 0 && !fs::exists(answer)) {
    uv.input = url;
    result = run_process(uv);
  }
  // uv may go on to fail for reasons that are the resolver's to judge, such as Requires-Python.
  if (std::optional<std::string> text = read_file_if_present(answer)) return std::move(*text);
  Error fault(fmt::format("{}:\n{}", failure, last_lines(result.complaint(), 25)), std::move(hints));
  fault.is_a_backends = fs::exists(folder_.path() / "failed");
  throw fault;
}

}  // namespace gpustack
