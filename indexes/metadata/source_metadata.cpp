#include "indexes/metadata/source_metadata.h"

#include "base/text.h"
#include "base/toml/value.h"
#include "platforms/frameworks.h"
#include "resolver/catalog.h"
#include "specs/file_name.h"
#include "specs/metadata.h"
#include "specs/name.h"
#include "specs/poetry.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

bool is_trustworthy(const std::optional<std::string>& text) {
  if (!text) return false;
  const Outcome<Metadata> parsed = outcome_of<Metadata>([&] { return Metadata::parse(*text); });
  const Metadata* metadata = std::get_if<Metadata>(&parsed);
  return metadata != nullptr && metadata->is_static && metadata->defect.empty();
}

/// Throws where the file is beyond us, as with Hatch's "{root:uri}", which its backend may well understand.
std::optional<std::string> metadata_in_pyproject(const std::string& text, std::string_view version) {
  const TomlValue root = parse_toml(text, "pyproject.toml");
  const TomlValue* project = root.find("project");
  if (project == nullptr) return std::nullopt;
  const std::vector<std::string> dynamic = project->strings_at("dynamic");
  for (const char* field : {"dependencies", "optional-dependencies", "requires-python"}) {
    if (contains(dynamic, field)) return std::nullopt;
  }
  if (poetrys_table_in_force(root) != nullptr) return std::nullopt;

  std::string lines = "Metadata-Version: 2.2\n";
  const auto add = [&](std::string_view field, const std::string& value) {
    lines += fmt::format("{}: {}\n", field, replace_all(value, "\n", " "));
  };
  add("Name", project->at("name").as_string());
  add("Version", project->string_or("version", version));
  add("Requires-Python", project->string_or("requires-python"));
  for (const std::string& dependency : project->strings_at("dependencies")) {
    add("Requires-Dist", Requirement::parse(dependency).to_string());
  }
  for (const TomlValue& extra : project->children_at("optional-dependencies")) {
    add("Provides-Extra", extra.key);
    const Marker chosen = Marker::of_extra(normalize_name(extra.key));
    for (const std::string& dependency : extra.as_strings()) {
      Requirement requirement = Requirement::parse(dependency);
      requirement.marker = requirement.marker && chosen;
      add("Requires-Dist", requirement.to_string());
    }
  }
  return lines;
}

/// Its sections are `[extra]`, `[:marker]` and `[extra:marker]`.
std::string metadata_in_egg_info(const SourceFiles& files) {
  const Metadata published = Metadata::parse(files.pkg_info.value_or(""));
  std::string lines =
      fmt::format("Metadata-Version: 2.2\nName: {}\nVersion: {}\nRequires-Python: {}\n", published.name,
                  published.version.to_string(), published.requires_python.to_string());
  Marker section;
  for (std::string_view line : split(*files.requires_txt, '\n')) {
    line = trim(line);
    if (line.starts_with('[') && line.ends_with(']')) {
      line = line.substr(1, line.size() - 2);
      const std::string extra = normalize_name(line.substr(0, line.find(':')));
      section = contains(line, ':') ? Marker::parse(line.substr(line.find(':') + 1)) : Marker();
      if (extra.empty()) continue;
      section = section && Marker::of_extra(extra);
      if (const std::string field = fmt::format("Provides-Extra: {}\n", extra);
          lines.find(field) == lines.npos)
        lines += field;
    } else if (!line.empty()) {
      Requirement requirement = Requirement::parse(line);
      requirement.marker = requirement.marker && section;
      lines += fmt::format("Requires-Dist: {}\n", requirement.to_string());
    }
  }
  return lines;
}

/// A setup.py that imports torch may require the very one that it finds, which was its maker's.
bool pins_makers_torch(const SourceFiles& files, const std::string& text) {
  return files.survey && files.survey->uses_torch &&
         std::ranges::any_of(Metadata::parse(text).requirements, [](const Requirement& requirement) {
           return requirement.name == torch_name() && requirement.specifiers.to_string().starts_with("==");
         });
}

class SdistDownload {
 public:
  SdistDownload(PublishedFile sdist, bool may_stop) : sdist_(std::move(sdist)), may_stop_(may_stop) {}

  /// False once the rest is of no interest.
  bool add(std::uint64_t offset, std::string_view bytes) {
    digest_.add(bytes);
    naming_the_file([&] { download_.add(bytes); });
    // Each look starts from the first byte, so there is one whenever the size has doubled.
    if (!may_stop_ || offset <= next_look_ || files_.pkg_info) return true;
    next_look_ = 2 * offset;
    files_.pkg_info = download_.early_pkg_info();
    stopped_ = is_trustworthy(files_.pkg_info);
    return !stopped_;
  }

  std::string metadata(const HttpResponse& response) {
    if (response.status != 200) throw status_error(sdist_.url, response.status);
    if (!stopped_) naming_the_file([&] { read_whole(); });
    const auto release = release_of_file(sdist_.name);
    const std::string version = release ? release->second.to_string() : "";
    const std::string text = static_metadata(files_, version)
                                 .value_or(fmt::format("Metadata-Version: 1.0\nName: {}\nVersion: {}\n",
                                                       release ? release->first : "", version));
    return (files_.survey ? survey_field(*files_.survey) : "") + published_fields(text);
  }

 private:
  void read_whole() {
    files_ = download_.files();
    const std::string found = digest_.finish();
    if (sdist_.sha256.empty() || found == sdist_.sha256) return;
    throw Error(
        fmt::format("it has the wrong hash: its SHA-256 is {}, and the index says {}", found, sdist_.sha256));
  }

  void naming_the_file(const std::function<void()>& work) const {
    try {
      work();
    } catch (const Error& error) {
      throw Error(fmt::format("cannot read the source archive {}: {}", sdist_.url, error.what()));
    }
  }

  PublishedFile sdist_;
  bool may_stop_;
  SourceDownload download_;
  SourceFiles files_;
  Sha256 digest_;
  std::uint64_t next_look_ = small_sdist_size;
  bool stopped_ = false;
};

}  // namespace

std::optional<std::string> static_metadata(const SourceFiles& files, std::string_view version) {
  using Text = std::optional<std::string>;
  const auto if_sound = [](const std::function<Text()>& read) -> Text {
    const Outcome<Text> outcome = outcome_of<Text>(read);
    const Text* text = std::get_if<Text>(&outcome);
    return text != nullptr && is_trustworthy(*text) ? *text : std::nullopt;
  };
  if (is_trustworthy(files.pkg_info) && !pins_makers_torch(files, *files.pkg_info)) return files.pkg_info;
  if (Text text = if_sound([&] { return metadata_in_pyproject(files.pyproject.value_or(""), version); }))
    return text;
  // uv does not trust this file, and the two must agree. For a recipe, uv is told gpustack's answer.
  if (!files.requires_txt || !files.survey || !files.survey->calls_for_recipe()) return std::nullopt;
  const Text text = if_sound([&] { return metadata_in_egg_info(files); });
  return text && !pins_makers_torch(files, *text) ? text : std::nullopt;
}

std::string survey_field(const SourceSurvey& survey) {
  return fmt::format("Source-Survey: {}\n", survey.to_toml());
}

std::string published_fields(std::string_view text) {
  std::string fields;
  const std::string essential = essential_metadata(text);
  for (const std::string_view line : split(essential, '\n')) {
    if (!line.empty() && !line.starts_with("Source-")) fields.append(line) += '\n';
  }
  return fields;
}

void fetch_sdist_metadata(HttpClient& http, const PublishedFile& sdist, SdistRead read,
                          Done<std::string> done) {
  const auto download = std::make_shared<SdistDownload>(sdist, read == SdistRead::until_known);
  const auto add = [download](std::uint64_t offset, std::string_view bytes) {
    return download->add(offset, bytes);
  };
  http.start({.url = sdist.url, .on_data = add}, [download, done = std::move(done)](HttpResult result) {
    done(outcome_of<std::string>([&] { return download->metadata(value_or_throw(result)); }));
  });
}

std::optional<std::pair<std::string, Version>> release_of_file(const std::string& file_name) {
  if (std::optional<WheelName> wheel = WheelName::parse(file_name))
    return std::pair(wheel->name, wheel->version);
  // In an old sdist's name, both halves may hold dashes.
  for (std::size_t dash = file_name.find('-'); dash != std::string::npos;
       dash = file_name.find('-', dash + 1)) {
    const std::string project = normalize_name(file_name.substr(0, dash));
    if (const std::optional<Version> version = sdist_version(file_name, project))
      return std::pair(project, *version);
  }
  return std::nullopt;
}

}  // namespace gpustack
