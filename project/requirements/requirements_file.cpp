#include "project/requirements/requirements_file.h"

#include <array>
#include <set>

#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "project/local_url.h"
#include "project/pyproject/workspace.h"
#include "project/toml_values.h"
#include "specs/ascii.h"
#include "specs/file_name.h"
#include "specs/name.h"
#include "system/files.h"

namespace gpustack {
namespace {

constexpr std::size_t requirements_size_limit = 16U << 20U;
constexpr std::size_t requirements_file_limit = 256;

struct PipOptionForm {
  std::string_view name;
  std::string_view other_name = {};
  bool has_value = true;
};

constexpr std::array<PipOptionForm, 19> pip_option_forms = {{{"--requirement", "-r"},
                                                             {"--constraint", "-c"},
                                                             {"--editable", "-e"},
                                                             {"--index-url", "-i"},
                                                             {"--extra-index-url"},
                                                             {"--find-links", "-f"},
                                                             {"--no-binary"},
                                                             {"--only-binary"},
                                                             {"--trusted-host"},
                                                             {"--use-feature"},
                                                             {"--hash"},
                                                             {"--config-settings", "-C"},
                                                             {"--global-option"},
                                                             {"--install-option"},
                                                             {"--no-index", "", false},
                                                             {"--pre", "", false},
                                                             {"--prefer-binary", "", false},
                                                             {"--require-hashes", "", false},
                                                             {"--no-build-isolation", "", false}}};

/// Where a word first begins with `start`.
std::size_t find_word_start(std::string_view text, std::string_view start) {
  std::size_t at = text.find(start);
  while (at != std::string_view::npos && at > 0 && text[at - 1] != ' ') at = text.find(start, at + 1);
  return at;
}

std::string take_pip_word(std::string_view& text) {
  std::string word;
  char quote = 0;
  for (skip_blanks(text); !text.empty() && (quote != 0 || text.front() != ' '); text.remove_prefix(1)) {
    if (text.front() == quote) {
      quote = 0;
    } else if (quote == 0 && (text.front() == '"' || text.front() == '\'')) {
      quote = text.front();
    } else {
      word += text.front();
    }
  }
  if (quote != 0) throw Error("a quotation mark is not closed");
  skip_blanks(text);
  return word;
}

PipOption take_pip_option(std::string_view& text) {
  const std::string word = take_pip_word(text);
  if (!word.starts_with('-')) throw Error("an option has more words than it takes", {"write one a line"});
  const bool is_long = word.starts_with("--");
  const std::string name = word.substr(0, is_long ? word.find('=') : 2);
  for (const PipOptionForm& form : pip_option_forms) {
    if (name != form.name && name != form.other_name) continue;
    PipOption option{.name = std::string(form.name), .value = word.substr(name.size())};
    if (option.value.starts_with('=')) option.value.erase(0, 1);
    if (form.has_value && option.value.empty()) option.value = take_pip_word(text);
    if (form.has_value == option.value.empty())
      throw Error(fmt::format("`{}` {}", name, form.has_value ? "needs a value" : "takes no value"));
    return option;
  }
  const auto names = transformed(pip_option_forms, [](const auto& form) { return std::string(form.name); });
  throw Error(fmt::format("`{}` is no option of a requirements file", name),
              {did_you_mean(name, names, "take it out")});
}

/// A login that could not be told from the rest would be copied or shown.
void require_plain_login(const std::string& address) {
  if (address.find("://") == std::string::npos && address.find(':') < address.rfind('@') &&
      contains(address, '@'))
    throw Error("this address has no scheme", {"start it with one, such as https:// or git+ssh://"});
  if (address.starts_with('?')) throw Error("an address cannot start with `?`");
  require_escaped_login(address);
}

bool has_archive_suffix(std::string_view name) {
  return std::ranges::any_of(split(".whl .zip .tar.gz .tgz .tar .tar.bz2 .tar.xz", ' '),
                             [&](std::string_view suffix) { return name.ends_with(suffix); });
}

/// "a[b] @ ..." or "a>=1", as against an address or a path.
bool starts_with_package_name(std::string_view text) {
  const std::string_view name = take_while(text, is_name_letter);
  if (name.starts_with('.') || has_archive_suffix(name) || text.starts_with('+')) return false;
  return !text.starts_with('/') && !text.starts_with('\\') && !text.starts_with(':');
}

/// The name that `#egg=`, or the name of a wheel or an sdist, gives away. It may have extras.
std::string name_shown_by(const std::string& location) {
  if (std::string egg = fragment_field(location, "egg"); !egg.empty()) {
    // Old tools add a version.
    return egg.substr(0, egg.find_first_of("=<>"));
  }
  const std::string file = url_file_name(location);
  if (const auto wheel = WheelName::parse(file)) return wheel->name;
  const std::string stem = file.substr(0, file.rfind('-'));
  // A forge names its archives after a tag or a branch.
  const bool is_sdist = !contains(split(location, '/'), "archive") && !location.starts_with("git+") &&
                        is_valid_name(stem) && sdist_version(file, normalize_name(stem));
  return is_sdist ? stem : "";
}

std::string without_egg(std::string_view url) {
  const std::string address(without_fragment(url));
  std::vector<std::string> fields;
  for (const std::string_view field : split(url.substr(std::min(url.size(), address.size() + 1)), '&')) {
    if (!field.empty() && !field.starts_with("egg=")) fields.emplace_back(field);
  }
  return fields.empty() ? address : address + "#" + join(fields, "&");
}

/// What follows `name @`, or stands alone: an address or a path, and perhaps a marker.
RequirementLine read_location(std::string name, std::string_view text, const fs::path& root) {
  const bool is_url = text.find("://") != std::string_view::npos || text.starts_with("file:");
  const std::size_t end = is_url ? std::min(text.find("; "), text.find(" ;")) : text.find(';');
  std::string location(trim(text.substr(0, end)));
  const std::string marker(end != std::string_view::npos ? text.substr(end) : "");
  if (is_url && contains(location, ' ')) throw Error("only `;` and a marker may follow an address");
  require_plain_login(location);
  std::string extras;
  if (const std::size_t open = location.rfind('['); location.ends_with(']') && open != std::string::npos) {
    extras = location.substr(open);
    location.erase(open);
  }
  if (name.empty()) name = name_shown_by(location);
  // The address stays out of what is parsed, as a complaint would quote it.
  RequirementLine line{.requirement =
                           Requirement::parse((name.empty() ? "unnamed" : name) + extras + marker)};
  if (name.empty()) line.requirement.name.clear();
  if (location.empty()) throw Error("the address or path is missing");
  if (is_url && !location.starts_with("file:")) {
    line.requirement.url = without_egg(location);
  } else {
    const Requirement local{.url = replace_all(std::string(without_fragment(location)), "\\", "/")};
    const std::string folder = source_of_url(local, root).value;
    line.path = path_from(path_from(root, folder), fragment_field(location, "subdirectory"));
  }
  return line;
}

RequirementLine read_requirement_line(std::string_view text, const fs::path& root) {
  if (!starts_with_package_name(text)) return read_location("", text, root);
  const std::size_t at = text.find_first_of("@;:");
  if (at != std::string_view::npos && text[at] == '@')
    return read_location(std::string(trim(text.substr(0, at))), trim(text.substr(at + 1)), root);
  return {.requirement = Requirement::parse(hide_credentials(text.substr(0, text.find('#'))))};
}

class RequirementsParser {
 public:
  RequirementsParser(fs::path root, RequirementsSource source)
      : root_(std::move(root)), source_(std::move(source)) {}

  RequirementsFile parse(const fs::path& file) {
    read_lines(file, fetch(file), /*are_constraints=*/false);
    return std::move(result_);
  }

 private:
  struct Include {
    fs::path file;
    std::string text;
    bool are_constraints;
  };

  std::string shown(const fs::path& file) const { return file.lexically_relative(root_); }

  /// Empty for a file that was read before, which also ends a circle.
  std::string fetch(const fs::path& file, bool are_constraints = false) {
    if (!seen_.emplace(file, are_constraints).second) return {};
    if (seen_.size() > requirements_file_limit)
      throw Error(
          fmt::format("more than {} files are included, which is the limit", requirements_file_limit));
    std::optional<std::string> text = source_(file);
    if (!text) throw Error(fmt::format("there is no file {}", shown(file)));
    if ((size_ += text->size()) > requirements_size_limit) {
      throw Error(fmt::format("with {}, the requirements are larger than {}, which is the limit", shown(file),
                              size_in_words(requirements_size_limit)));
    }
    if (text->starts_with(byte_order_mark)) text->erase(0, byte_order_mark.size());
    return replace_all(replace_all(with_unix_line_ends(std::move(*text)), "\r", "\n"), "\t", " ");
  }

  void read_lines(const fs::path& file, const std::string& text, bool are_constraints) {
    const std::vector<std::string_view> lines = split(text, '\n');
    for (std::size_t number = 0; number < lines.size();) {
      const std::string place = fmt::format("{}:{}", shown(file), number + 1);
      const std::string_view first = trim(lines[number]);
      std::string line;
      for (bool goes_on = true; goes_on && number < lines.size(); ++number) {
        std::string_view piece = lines[number].substr(0, find_word_start(lines[number], "#"));
        while (piece.ends_with(' ')) piece.remove_suffix(1);
        goes_on = piece.ends_with('\\');
        if (goes_on) piece.remove_suffix(1);
        // Hashes are most of a compiled file, which each `lock` reads.
        const std::string_view word = trim(piece);
        if (!word.starts_with("--hash=") || word.find(' ') != std::string_view::npos) line += piece;
      }
      is_in_heading_ &= trim(line).empty();
      if (is_in_heading_) result_.heading.append(first).append("\n");
      std::vector<Include> includes;
      try {
        if (contains(first, '\0') || !is_plain_text(line)) {
          throw Error("this is not text in UTF-8; PowerShell's `>`, for one, writes UTF-16",
                      {"save the file again as UTF-8"});
        }
        includes = read_line(trim(line), file.parent_path(), place, are_constraints);
      } catch (const Error& fault) {
        throw Error(fmt::format("{}: {}", place, fault.what()), fault.hints());
      }
      for (const Include& next : includes) read_lines(next.file, next.text, next.are_constraints);
    }
  }

  /// Whether TOML can hold it as it is.
  static bool is_plain_text(const std::string& line) {
    return !contains(line, '\0') && double_quoted(line).find("\xEF\xBF\xBD") == std::string::npos;
  }

  std::vector<Include> read_line(std::string_view line, const fs::path& folder, const std::string& place,
                                 bool are_constraints) {
    if (is_merge_conflict_marker(line)) throw Error("a merge conflict is left here");
    // The path after -e runs on to the end of the line, with its marker.
    const bool is_editable = take_prefix(line, "--editable") || take_prefix(line, "-e");
    if (is_editable && take_prefix(line, "=")) skip_blanks(line);
    const std::size_t options = line.starts_with('-') ? 0 : find_word_start(line, "--");
    std::string_view wanted = trim(line.substr(0, options));
    if (is_editable && (wanted.starts_with('"') || wanted.starts_with('\'')) && wanted.size() > 1 &&
        wanted.ends_with(wanted.front()))
      wanted = wanted.substr(1, wanted.size() - 2);
    if (is_editable || !wanted.empty()) {
      const bool is_path = is_editable && !contains(wanted, '@');
      RequirementLine read =
          is_path ? read_location("", wanted, root_) : read_requirement_line(wanted, root_);
      read.is_editable = is_editable;
      read.place = place;
      (are_constraints ? result_.constraints : result_.requirements).push_back(std::move(read));
    }
    std::vector<Include> includes;
    for (line.remove_prefix(std::min(options, line.size())); !line.empty();) {
      PipOption option = take_pip_option(line);
      option.place = place;
      const bool is_remote =
          option.value.find("://") != std::string::npos && !option.value.starts_with("file:");
      if (option.name == "--requirement" || option.name == "--constraint") {
        if (is_remote)
          throw Error("an included file must be on this machine", {"download it, and name the copy"});
        const fs::path file = path_from(folder, path_named_by(option.value));
        const bool constrains = are_constraints || option.name == "--constraint";
        includes.push_back({file, fetch(file, constrains), constrains});
      } else if (option.name == "--editable") {
        throw Error("`-e` must start its line");
      } else if (option.name != "--hash") {
        require_plain_login(option.value);
        if (option.name == "--find-links" && !is_remote && !contains(option.value, '$'))
          option.value = path_from(folder, path_named_by(option.value));
        result_.options.push_back(std::move(option));
      }
    }
    return includes;
  }

  fs::path root_;
  RequirementsSource source_;
  RequirementsFile result_;
  std::set<std::pair<fs::path, bool>> seen_;
  std::size_t size_ = 0;
  bool is_in_heading_ = true;
};

std::string name_stated_in(const fs::path& folder) {
  const fs::path file = folder / pyproject_file_name;
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return {};
  const TomlValue document = parse_toml(read_file(file), file.string());
  const TomlValue* name = document.find_path({"project", "name"});
  if (name == nullptr) name = document.find_path({"tool", "poetry", "name"});
  return name != nullptr ? read_package_name(*name) : "";
}

}  // namespace

RequirementsFile parse_requirements_file(const fs::path& file, const fs::path& root,
                                         const RequirementsSource& source) {
  return RequirementsParser(root, source).parse(file);
}

RequirementsFile read_requirements_file(const fs::path& file, const fs::path& root) {
  RequirementsFile read = parse_requirements_file(file, root, [](const fs::path& path) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored)) return std::optional<std::string>();
    return std::optional(std::string(MappedFile(path).bytes().substr(0, requirements_size_limit + 1)));
  });
  for (RequirementLine& line : read.requirements) {
    if (line.requirement.name.empty() && !line.path.empty())
      line.requirement.name = name_stated_in(line.path);
  }
  return read;
}

}  // namespace gpustack
