#include "workflows/init/manifest_edits.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/toml/editor.h"
#include "base/toml/layout.h"
#include "project/manifest.h"
#include "project/toml_values.h"

namespace gpustack {
namespace {

std::string setting_lines(const TargetSettings& settings) {
  std::string lines;
  for (const auto& [key, value] : settings) lines += fmt::format("{} = {}\n", key, double_quoted(value));
  return lines;
}

std::string target_header(const std::string& name) { return fmt::format("[targets.{}]\n", toml_key(name)); }

/// What is true of one machine, as against what the project wishes for all.
bool is_fact_of_machine(const std::string& key) {
  return contains(split("hardware cpu compute-capability driver glibc marker base", ' '), key);
}

/// A statement's whole lines, with the comments right above it. Those that open the file are the file's.
Splice cut_statement(std::string_view text, const TomlValue& value) {
  const std::size_t top = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  const std::size_t own = std::max(top, start_of_line(text, value.key_begin));
  std::size_t begin = own;
  while (begin > top) {
    const std::size_t above = std::max(top, start_of_line(text, begin - 1));
    if (!trim(text.substr(above, begin - above)).starts_with('#')) break;
    begin = above;
  }
  const std::size_t end = text.find('\n', value.end);
  return {begin == top ? own : begin, end == std::string_view::npos ? text.size() : end + 1, ""};
}

/// Gives each target of a short manifest a table, with the keys that describe its machine.
std::string in_long_form(const std::string& text) {
  const TomlValue document = parse_toml(text, manifest_file_name);
  if (document.find("targets") != nullptr) return text;
  const std::vector<std::string> names = parse_manifest(text, manifest_file_name).target_names();
  std::vector<std::string> tables = transformed(names, target_header);
  std::vector<Splice> cuts;
  for (const TomlValue& value : document.children) {
    if (!is_fact_of_machine(value.key) && value.key != "cuda") continue;
    cuts.push_back(cut_statement(text, value));
    std::string lines =
        with_unix_line_ends(text.substr(cuts.back().begin, cuts.back().end - cuts.back().begin));
    if (!lines.ends_with('\n')) lines += '\n';
    const bool is_list = value.key == "hardware" && value.children.size() > 1;
    if (is_list) {
      std::string comments;
      for (const std::string_view line : split(lines, '\n')) {
        if (contains(line, '#')) comments.append(line.substr(line.find('#'))).append("\n");
      }
      tables.front().insert(0, comments);
    }
    for (std::size_t at = 0; at < names.size(); ++at) {
      if (is_list) {
        tables[at] += setting_lines({{"hardware", names[at]}});
      } else {
        tables[at] += at == 0 ? lines : fmt::format("{} = {}\n", value.key, inline_toml(value));
      }
    }
  }
  // The tables go in first, while the text still shows which line ends it has.
  cuts.push_back(
      insertion_at(text, text.size(), (text.ends_with('\n') ? "\n" : "\n\n") + join(tables, "\n")));
  const std::string result = spliced(text, cuts);
  return result.substr(result.find_first_not_of("\r\n"));
}

/// Moves a top-level key into each table that goes by it. Its comments stay where they are.
std::string without_default(const std::string& text, const std::string& key) {
  const TomlValue document = parse_toml(text, manifest_file_name);
  const TomlValue& value = document.at(key);
  TomlEditor editor(spliced(text, removal_splices(text, document, {.values = {&value}})), manifest_file_name);
  for (const TomlValue& table : document.children_at("targets")) {
    if (table.find(key) == nullptr) editor.add_value({"targets", table.key, key}, inline_toml(value));
  }
  return editor.text();
}

}  // namespace

std::string new_manifest(const std::vector<NewTarget>& targets, bool is_named,
                         const std::vector<std::string>& frameworks) {
  const std::string listed = "frameworks = " + toml_strings(frameworks) + "\n";
  const TargetSettings& settings = targets.front().settings;
  if (is_named) return listed + "\n" + target_header(targets.front().name) + setting_lines(settings);
  if (targets.size() == 1) return setting_lines(settings) + listed;
  return fmt::format("hardware = {}\n{}{}", toml_strings(transformed(targets, &NewTarget::name)),
                     setting_lines({settings.begin() + 1, settings.end()}), listed);
}

std::string with_new_targets(const std::string& manifest, const std::vector<NewTarget>& targets,
                             const std::vector<std::string>& frameworks) {
  std::string text = in_long_form(manifest);
  const TomlValue document = parse_toml(text, manifest_file_name);
  for (const TomlValue& value : document.children) {
    if (is_fact_of_machine(value.key)) text = without_default(text, value.key);
  }
  // A target's own list replaces the top-level one.
  std::vector<std::string> own = transformed(items_of(document.find("frameworks")), &TomlValue::text);
  const std::size_t inherited = own.size();
  for (const std::string& line : frameworks) {
    append_once(own, line);
  }
  TomlEditor editor(text, manifest_file_name);
  for (const NewTarget& target : targets) {
    if (document.at("targets").find(target.name) != nullptr) {
      throw Error(
          fmt::format("{} has a target `{}` already", manifest_file_name, target.name),
          {"give the new one another name with --target",
           "to correct the old one, leave out --add and the machine, and give --target with a flag such "
           "as --driver"});
    }
    for (const auto& [key, value] : target.settings)
      editor.add_value({"targets", target.name, key}, double_quoted(value));
    if (own.size() > inherited) editor.add_value({"targets", target.name, "frameworks"}, toml_strings(own));
  }
  return editor.text();
}

std::string with_settings(const std::string& manifest, const std::string& target,
                          const TargetSettings& settings) {
  const Manifest before = parse_manifest(manifest, manifest_file_name);
  before.require_target(target);
  TomlEditor editor(before.targets.size() > 1 ? in_long_form(manifest) : manifest, manifest_file_name);
  for (const auto& [key, value] : settings) {
    const TomlPath path = path_of_target_key(editor.root(), target, key);
    if (const TomlValue* old = find_at(editor.root(), path)) {
      editor.replace(*old, double_quoted(value));
    } else {
      editor.add_value(path, double_quoted(value));
    }
  }
  return editor.text();
}

}  // namespace gpustack
