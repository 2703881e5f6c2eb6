#include "indexes/metadata/pep517_metadata.h"

#include <utility>

#include "base/embedded.h"
#include "base/json.h"
#include "base/quoting.h"
#include "base/text.h"
#include "indexes/metadata/build_system.h"
#include "platforms/frameworks.h"
#include "specs/name.h"
#include "system/archive.h"
#include "system/files.h"
#include "system/http/file_url.h"

namespace gpustack {
namespace {

std::string last_lines(std::string_view text, std::size_t count) {
  const std::vector<std::string_view> lines = split(trim(text), '\n');
  return join({lines.end() - static_cast<std::ptrdiff_t>(std::min(count, lines.size())), lines.end()}, "\n");
}

std::string missing_module(std::string_view failure) {
  constexpr std::string_view words = "No module named '";
  const std::size_t at = failure.find(words);
  if (at == std::string_view::npos) return {};
  failure.remove_prefix(at + words.size());
  return std::string(failure.substr(0, failure.find_first_of(".'")));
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
  const BuildSystem system = read_build_system(read_file_if_present(tree / "pyproject.toml").value_or(""),
                                               source_.label + ": pyproject.toml");
  declared_ = system.requirements;
  if (scope.additions) additions_ = scope.additions(source_, tree);
  append(declared_, additions_.requirements);
  source_json_ = {
      {"tree", tree.string()}, {"backend", system.backend}, {"backend-path", system.backend_path}};
  for (const std::string name : {"pep517_backend.py", "torch_stand_in.py"})
    write_file(folder / name, embedded_content(indexes_files(), "metadata/" + name));
  write_project(declared_);
}

void BuildBackend::write_project(const std::vector<std::string>& requirements) const {
  std::string own = fmt::format(
      "[build-system]\nrequires = {}\nbuild-backend = \"pep517_backend\"\nbackend-path = [\".\"]\n",
      toml_strings(requirements));
  // uv reads sources only where there is a project.
  if (!additions_.sources.empty()) {
    own += fmt::format("[project]\nname = {}\ndynamic = [\"version\", \"dependencies\"]\n{}",
                       double_quoted(source_.name), additions_.sources);
  }
  write_file(folder_.path() / "pyproject.toml", own);
  write_file(folder_.path() / "source.json", json_line(source_json_));
}

void BuildBackend::pose_as(const BackendTarget& target, Torch torch, const std::vector<std::string>& tools) {
  // uv is told the answer, so it has no quarrel with `match-runtime`.
  append(declared_, std::exchange(additions_.at_runtime_version, {}));
  std::vector<std::string> requirements = declared_;
  append(requirements, tools);
  if (!target.torch.empty()) {
    std::erase_if(requirements, [&](const std::string& line) {
      const std::string name = required_name(line);
      const Framework* framework = find_framework(name);
      return name == torch_name() ||
             (torch == Torch::stand_in && framework != nullptr && framework->links_torch);
    });
    // Without its label, so that it is a build for this machine.
    if (torch == Torch::real)
      requirements.push_back(fmt::format("{}=={}", torch_name(), split(target.torch, '+')[0]));
  }
  source_json_["target"] = {{"cuda", target.cuda.to_string()},
                            {"gpus", target.gpus},
                            {"torch", torch == Torch::stand_in ? target.torch : ""}};
  write_project(requirements);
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
  const std::optional<std::string> line = read_file_if_present(folder_.path() / "failed");
  if (const std::string module = missing_module(line.value_or(""));
      !module.empty() && !source_.name.empty()) {
    hints.insert(
        hints.begin(),
        fmt::format(
            "give it the package that has that module, under [tool.uv.extra-build-dependencies]: {} = {}",
            source_.name, toml_strings({module})));
  }
  // A backend that drives another program, or that exits, has printed what matters.
  const bool says_all = line && !line->empty() && line->find("CalledProcessError") == std::string::npos;
  Error fault(fmt::format("{}:\n{}", failure,
                          says_all ? "  " + last_lines(*line, 25) : last_lines(result.complaint(), 25)),
              std::move(hints));
  fault.is_a_backends = line.has_value();
  throw fault;
}

}  // namespace gpustack
