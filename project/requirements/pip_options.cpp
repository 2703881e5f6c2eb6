#include "project/requirements/pip_options.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "project/toml_values.h"
#include "project/torch_sources.h"
#include "specs/name.h"

namespace gpustack {
namespace {

TomlPath uv_key(const std::string& key) { return {"tool", "uv", key}; }

std::string pinned_label(const Requirement& requirement) {
  return requirement.specifiers.pinned().value_or(Version()).local();
}

class PipOptionWriter {
 public:
  PipOptionWriter(const std::vector<Requirement>& wanted, const LocalProject& root, TomlEditor& editor,
                  Reporter& reporter)
      : wanted_(wanted), root_(root), editor_(editor), reporter_(reporter) {}

  void write(const PipOption& option) {
    if (option.name == "--index-url" || option.name == "--extra-index-url") {
      add_index(option);
    } else if (option.name == "--find-links") {
      add_missing_strings(editor_, uv_key("find-links"), {address_of(option)});
      if (has_secret(option)) warn_of_dropped_login(option.place, option.value, "", reporter_);
    } else if (option.name == "--trusted-host") {
      add_missing_strings(editor_, uv_key("allow-insecure-host"), {address_of(option)});
    } else if (option.name == "--no-binary" || option.name == "--only-binary") {
      add_ban(option.name == "--no-binary" ? "no-binary" : "no-build", option);
    } else if (option.name == "--pre") {
      set("prerelease", "\"allow\"");
    } else if (option.name == "--no-index" || option.name == "--no-build-isolation") {
      set(option.name.substr(2), "true");
    } else if (option.name != "--require-hashes") {
      reporter_.warning(fmt::format("{}: `{}` was not brought in", option.place, option.name),
                        {"if it matters, set uv's counterpart under [tool.uv]"});
    }
  }

  /// Sends torch's family, and whatever is pinned to such an index's label, to that index.
  void add_torch_sources() {
    if (torch_indexes_.empty()) return;
    std::map<std::string, std::vector<Requirement>> lines_by_name;
    for (const Requirement& requirement : wanted_) lines_by_name[requirement.name].push_back(requirement);
    for (const auto& [name, lines] : lines_by_name) {
      if (std::ranges::any_of(lines, [](const Requirement& line) { return !line.url.empty(); })) continue;
      if (const auto sources = torch_sources_for(lines); !sources.empty())
        add_sources(editor_, name, sources);
    }
  }

 private:
  struct TorchIndex {
    std::string name;
    std::string variant;
  };

  /// `lines` are those of one package.
  std::vector<std::string> torch_sources_for(const std::vector<Requirement>& lines) const {
    const bool is_torchs = is_of_torch_family(lines.front().name);
    std::vector<std::string> sources;
    for (const Requirement& line : lines) {
      const std::string label = pinned_label(line);
      if (label.empty()) continue;
      const TorchIndex* index = find_by(torch_indexes_, &TorchIndex::variant, label);
      if (index == nullptr && is_torchs) index = &torch_indexes_.front();
      if (index == nullptr) continue;
      std::string source =
          source_literal("index = " + double_quoted(index->name), lines.size() > 1 ? line.marker : Marker());
      append_once(sources, std::move(source));
    }
    if (!sources.empty() || !is_torchs) return sources;
    // The folders of GPU builds have nothing for a Mac, where pip went on to the default index.
    const TorchIndex& index = torch_indexes_.front();
    return {source_literal("index = " + double_quoted(index.name),
                           index.variant == "cpu" ? Marker() : Marker::parse("sys_platform != 'darwin'"))};
  }

  static bool has_secret(const PipOption& option) { return without_secrets(option.value) != option.value; }

  std::string address_of(const PipOption& option) const {
    const std::string address = without_secrets(option.value);
    if (address.find("${") != std::string::npos) {
      throw Error(fmt::format("{}: uv expands no variable in the value of `{}`", option.place, option.name),
                  {"write the address out, or delete the line and set it for uv, as in UV_INDEX"});
    }
    return address.starts_with('/') ? fs::path(address).lexically_relative(root_.folder).string() : address;
  }

  void set(const std::string& key, const std::string& literal) {
    if (find_at(editor_.root(), uv_key(key)) == nullptr) editor_.add_value(uv_key(key), literal);
  }

  void add_ban(const std::string& key, const PipOption& option) {
    std::vector<std::string> names;
    for (const std::string_view word : split(option.value, ',')) {
      if (word == ":all:") {
        set(key, "true");
      } else if (is_valid_name(word)) {
        names.push_back(normalize_name(word));
      } else if (word != ":none:" && !word.empty()) {
        throw Error(fmt::format("{}: `{}` takes names of packages, or :all:", option.place, option.name));
      }
    }
    add_missing_strings(editor_, uv_key(key + "-package"), names);
  }

  /// The index's name in pyproject.toml, which is empty if it has none. Nothing if it is not there.
  std::optional<std::string> find_index(const std::string& url) const {
    for (const TomlValue* index : items_of(find_at(editor_.root(), uv_key("index")))) {
      if (url_prefix(index->string_or("url")) == url_prefix(url)) return index->string_or("name");
    }
    return std::nullopt;
  }

  std::string free_index_name(const std::string& wish) const {
    const std::string stem = is_valid_name(wish) ? normalize_name(wish) : "index";
    const auto indexes = items_of(find_at(editor_.root(), uv_key("index")));
    for (int number = 1;; ++number) {
      std::string name = number == 1 ? stem : fmt::format("{}-{}", stem, number);
      if (std::ranges::none_of(indexes,
                               [&](const TomlValue* index) { return index->string_or("name") == name; }))
        return name;
    }
  }

  void add_index(const PipOption& option) {
    std::string url = address_of(option);
    while (url.size() > 1 && url.ends_with('/')) url.pop_back();
    const std::string variant = url_file_name(url);
    const bool is_torchs =
        is_torch_address(url) ||
        (may_be_torch_address(url) && std::ranges::any_of(wanted_, [&](const Requirement& requirement) {
           return is_of_torch_family(requirement.name) && pinned_label(requirement) == variant;
         }));
    // PyTorch's index has old copies of numpy and the like, which uv would put first. A nightly needs more
    // from it than the file names.
    const bool is_explicit = is_torchs && !contains(split(url, '/'), "nightly");
    bool is_default = option.name == "--index-url" && !is_torchs;
    std::optional<std::string> name = find_index(url);
    if (!name) {
      if (is_default && has_default_index()) {
        is_default = false;
        reporter_.note(
            fmt::format("{}: the project has a default index, so this one is asked before it", option.place),
            {});
      }
      name = free_index_name(is_torchs ? "pytorch-" + variant : url_host(url));
      const std::string_view role = is_explicit ? ", explicit = true" : is_default ? ", default = true" : "";
      editor_.add_items(
          uv_key("index"),
          {fmt::format("{{ name = {}, url = {}{} }}", double_quoted(*name), double_quoted(url), role)},
          TomlEntry::Kind::table);
      if (!is_explicit && !is_default) look_past_first_index(option);
    }
    if (is_explicit && !name->empty()) torch_indexes_.push_back({*name, variant});
    if (has_secret(option))
      warn_of_dropped_login(option.place, option.value, url_credentials(option.value).empty() ? "" : *name,
                            reporter_);
  }

  bool has_default_index() const {
    return root_.uv_setting("index-url") != nullptr ||
           std::ranges::any_of(items_of(find_at(editor_.root(), uv_key("index"))),
                               [](const TomlValue* index) { return index->boolean_or("default", false); });
  }

  /// It would also loosen the project's own indexes, so a project that has some keeps its rule.
  void look_past_first_index(const PipOption& option) {
    if (!root_.indexes.empty() || root_.uv_setting("extra-index-url") != nullptr ||
        find_at(editor_.root(), uv_key("index-strategy")) != nullptr)
      return;
    set("index-strategy", "\"unsafe-first-match\"");
    reporter_.note(
        fmt::format("{}: as with pip, a version that this index lacks may come from the next", option.place),
        {"if its packages are private, delete `index-strategy` from pyproject.toml"});
  }

  const std::vector<Requirement>& wanted_;
  const LocalProject& root_;
  TomlEditor& editor_;
  Reporter& reporter_;
  std::vector<TorchIndex> torch_indexes_;
};

}  // namespace

void add_missing_strings(TomlEditor& editor, const TomlPath& path, const std::vector<std::string>& items) {
  std::set<std::string> known;
  for (const TomlValue* item : items_of(find_at(editor.root(), path))) known.insert(item->text);
  std::vector<std::string> literals;
  for (const std::string& item : items) {
    if (known.insert(item).second) literals.push_back(double_quoted(item));
  }
  if (!literals.empty()) editor.add_items(path, literals);
}

void add_sources(TomlEditor& editor, const std::string& package, const std::vector<std::string>& literals) {
  const TomlPath path = {"tool", "uv", "sources", package};
  if (find_at(editor.root(), path) == nullptr)
    editor.add_value(path, literals.size() == 1 ? literals.front() : array_literal(literals));
}

void warn_of_dropped_login(const std::string& place, const std::string& url, const std::string& index,
                           Reporter& reporter) {
  const LoginVariables variables(index);
  reporter.warning(fmt::format("{}: the login for {} was not copied", place, url_host(url)),
                   {index.empty() ? "give it in ~/.netrc, or with `uv auth login`"
                                  : fmt::format("give it in {} and {}", variables.user, variables.password)});
}

void bring_pip_options(const std::vector<PipOption>& options, const std::vector<Requirement>& wanted,
                       const LocalProject& root, TomlEditor& editor, Reporter& reporter) {
  PipOptionWriter writer(wanted, root, editor, reporter);
  for (auto option = options.begin(); option != options.end(); ++option) {
    // For pip, only the last one counts.
    const auto replaces_it = [&](const PipOption& later) { return later.name == option->name; };
    if (option->name != "--index-url" || std::none_of(option + 1, options.end(), replaces_it))
      writer.write(*option);
  }
  writer.add_torch_sources();
}

}  // namespace gpustack
