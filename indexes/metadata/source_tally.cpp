#include "indexes/metadata/source_tally.h"

#include "base/embedded.h"
#include "base/text.h"
#include "base/url.h"
#include "indexes/metadata/build_system.h"
#include "indexes/outcome.h"
#include "platforms/frameworks.h"
#include "platforms/package_rules.h"
#include "specs/name.h"
#include "system/files.h"
#include "system/sha256.h"
#include "system/source_folder.h"

namespace gpustack {
namespace {

constexpr std::uint64_t largest_read_source = 4'000'000;
constexpr std::size_t most_script_bytes = 16'000'000;
constexpr std::size_t longest_switch_line = 400;
constexpr std::size_t longest_address = 400;
constexpr std::string_view switch_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

std::string_view signs_text() { return embedded_content(indexes_files(), "metadata/source_signs.toml"); }

const TomlValue& source_signs() {
  static const TomlValue table = parse_toml(signs_text(), "source_signs.toml");
  return table;
}

bool has_sign(std::string_view text, const TomlValue& signs) {
  return std::ranges::any_of(signs.children,
                             [&](const TomlValue& sign) { return text.find(sign.text) != text.npos; });
}

bool has_sign(std::string_view text, std::string_view key) { return has_sign(text, source_signs().at(key)); }

void add_included_libraries(std::string_view code, std::set<std::string>& libraries) {
  constexpr std::string_view directive = "#include";
  for (std::size_t at = code.find(directive); at != code.npos; at = code.find(directive, at + 1)) {
    const std::string_view rest = trim(code.substr(at + directive.size(), 40));
    for (const TomlValue& library : source_signs().at("libraries").children) {
      for (const TomlValue& start : library.children) {
        if (!rest.empty() && rest.substr(1).starts_with(start.text)) libraries.insert(library.key);
      }
    }
  }
}

/// The first word of capitals in `text`, if it is the name of a switch.
std::string_view switch_named_in(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_of(switch_letters), text.size()));
  const std::string_view name = text.substr(0, text.find_first_not_of(switch_letters));
  const bool is_switch = std::ranges::any_of(source_signs().at("switches").children,
                                             [&](const TomlValue& end) { return name.ends_with(end.text); });
  return is_switch ? name : "";
}

/// What a script takes for yes, going by what it compares the variable with.
std::string_view value_for_yes(std::string_view line) {
  const std::string_view compared = line.substr(std::min(line.find("=="), line.size()));
  for (const std::string_view word : {"TRUE", "True", "true", "ON", "on", "yes"}) {
    if (trim(compared.substr(std::min<std::size_t>(2, compared.size()))).find(word) == 1) return word;
  }
  return "1";
}

void add_switches(std::string_view scripts, SourceSurvey& survey) {
  for (std::string_view line : split(scripts, '\n')) {
    line = trim(line).substr(0, longest_switch_line);
    if (lower(line).starts_with("option(")) {
      if (const std::string_view name = switch_named_in(line.substr(line.find('('))); !name.empty())
        survey.cmake_options.push_back(fmt::format("{}=ON", name));
    }
    for (const std::string_view call : {"environ", "getenv"}) {
      for (std::size_t at = line.find(call); at != line.npos; at = line.find(call, at + 1)) {
        if (const std::string_view name = switch_named_in(line.substr(at)); !name.empty())
          survey.variables.push_back(fmt::format("{}={}", name, value_for_yes(line.substr(at))));
      }
    }
  }
  sort_unique(survey.variables);
  sort_unique(survey.cmake_options);
}

/// SD_CUDA, where the instructions say -DSD_CUDA=ON. The option itself is often a vendored project's.
std::string cuda_option_described_in(std::string_view text) {
  for (std::size_t at = text.find("-D"); at != text.npos; at = text.find("-D", at + 1)) {
    const std::string_view rest = text.substr(at + 2, longest_switch_line);
    const std::string_view name = rest.substr(0, rest.find_first_not_of(switch_letters));
    if (name.ends_with("_CUDA") && lower(rest.substr(name.size(), 3)) == "=on") return std::string(name);
  }
  return {};
}

/// A pyproject.toml that cannot be read is for the build to complain of.
std::vector<std::string> declared_tools(const std::optional<std::string>& pyproject) {
  const auto system =
      outcome_of<BuildSystem>([&] { return read_build_system(pyproject.value_or(""), "pyproject.toml"); });
  const BuildSystem* read = std::get_if<BuildSystem>(&system);
  return read != nullptr ? transformed(read->requirements, hide_credentials) : std::vector<std::string>();
}

/// The address that a placeholder's backend would download from, which may be empty. Nothing for any other.
std::optional<std::string> index_of_placeholder(const std::string& pyproject) {
  using Address = std::optional<std::string>;
  if (!has_sign(pyproject, "placeholder-backends")) return std::nullopt;
  const Outcome<Address> address = outcome_of<Address>([&]() -> Address {
    const std::string backend = read_build_system(pyproject, "pyproject.toml").backend;
    if (!contains(source_signs().strings_at("placeholder-backends"), backend)) return std::nullopt;
    const TomlValue root = parse_toml(pyproject, "pyproject.toml");
    const TomlValue* url = root.find_path({"tool", split(backend, '.').front(), "index_url"});
    std::string text = url != nullptr ? without_secrets(trim(url->text)) : "";
    while (text.ends_with('/')) text.pop_back();
    return text.size() <= longest_address ? text : "";
  });
  return std::holds_alternative<Address>(address) ? std::get<Address>(address) : std::nullopt;
}

}  // namespace

void SourceTally::add(const std::string& path, std::uint64_t size, const std::function<std::string()>& read) {
  static const PathPatterns ignored{source_signs().strings_at("ignored")};
  static const PathPatterns scripts{source_signs().strings_at("scripts")};
  static const PathPatterns code{source_signs().strings_at("headers-in")};
  if (ignored.matches(path)) return;
  members_.add(path, size);
  has_placeholder_file_ |= path == source_signs().at("placeholder-file").text;
  if (size > largest_read_source || !MemberTally::is_built(path)) return;
  if (path == "pyproject.toml") {
    pyproject_ = read();
  } else if (path == "PKG-INFO" || path == "README.md") {
    if (described_option_.empty()) described_option_ = cuda_option_described_in(read());
  } else if (scripts.matches(path) && (path.starts_with("build_tools/") || !contains(path, '/'))) {
    if (scripts_.size() < most_script_bytes) scripts_ += "\n" + with_unix_line_ends(read());
  } else if (code.matches(path)) {
    add_included_libraries(read(), libraries_);
  } else if (path.ends_with(".py") && !compiles_at_run_time_) {
    compiles_at_run_time_ = has_sign(read(), "compiles-at-run-time");
  }
}

SourceSurvey SourceTally::survey() const {
  const FileSurvey files = members_.survey();
  const std::string pyproject = pyproject_.value_or("");
  if (const auto address = index_of_placeholder(pyproject))
    return {.is_placeholder = true, .placeholder_for = *address};
  if ((has_placeholder_file_ && has_sign(scripts_, "placeholder-with-file")) ||
      has_sign(scripts_, "placeholder-text"))
    return {.is_placeholder = true};
  SourceSurvey survey{.has_cuda_sources = files.cuda_sources > 0, .is_empty = files.is_empty};
  if (scripts_.empty() && !has_sign(pyproject, "compiling-settings")) return survey;

  const std::string all = scripts_ + "\n" + pyproject;
  survey.names_cuda = has_sign(lower(all), "cuda");
  survey.tools = declared_tools(pyproject_);
  survey.uses_torch = has_sign(scripts_, "torch") ||
                      contains(transformed(survey.tools, required_name), torch_name()) ||
                      (survey.has_cuda_sources && has_sign(scripts_, "torch-if-present"));
  survey.compiles_at_run_time = compiles_at_run_time_;
  survey.also_compiles_ahead = compiles_at_run_time_ && has_sign(scripts_, "needs-toolkit");
  if (survey.has_cuda_sources || has_sign(scripts_, "needs-toolkit") ||
      (!libraries_.empty() && (survey.uses_torch || has_sign(lower(scripts_), "cuda")))) {
    survey.libraries = {libraries_.begin(), libraries_.end()};
    survey.libraries.emplace_back("cudart");
    sort_unique(survey.libraries);
  }
  if (!survey.calls_for_recipe()) return {.is_empty = files.is_empty};
  for (const TomlValue& tool : source_signs().at("tools").children) {
    if (has_sign(all, tool) && !contains(survey.tools, tool.key)) survey.tools.push_back(tool.key);
  }
  add_switches(scripts_, survey);
  if (survey.cmake_options.empty() && survey.variables.empty() && !described_option_.empty())
    survey.cmake_options = {described_option_ + "=ON"};
  // Any question but these two needs the GPU itself.
  survey.asks_for_gpu =
      survey.has_cuda_sources && survey.variables.empty() &&
      scripts_.find(gpu_question) != std::string::npos &&
      replace_all(replace_all(scripts_, gpu_question, ""), "torch.cuda.get_device_capability", "")
              .find("torch.cuda.") == std::string::npos;
  return survey;
}

SourceSurvey survey_folder(const fs::path& folder) {
  SourceTally tally;
  for (const fs::path& file : source_folder_files(folder)) {
    std::error_code dangling;
    const std::uint64_t size = file_size(folder / file, dangling);
    if (!dangling) tally.add(file.string(), size, [&] { return read_file(folder / file); });
  }
  return tally.survey();
}

const std::string& source_signs_digest() {
  static const std::string digest =
      sha256(fmt::format("{}{}", signs_text(), embedded_content(platforms_files(), "package_rules.toml")));
  return digest;
}

}  // namespace gpustack
