#include "base/toml/editor.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/toml/layout.h"

namespace gpustack {
namespace {

constexpr std::size_t longest_one_line_array = 80;

std::string dotted_key(const TomlPath& path, std::size_t from = 0) {
  std::vector<std::string> keys;
  for (std::size_t at = from; at < path.size(); ++at) keys.push_back(toml_key(path[at]));
  return join(keys, ".");
}

std::string toml_literal(const TomlValue& value, bool sorts_keys) {
  if (value.kind == TomlValue::Kind::string) return double_quoted(value.text);
  const bool is_table = value.kind == TomlValue::Kind::table;
  if (!is_table && value.kind != TomlValue::Kind::array) return value.text;
  auto members = transformed(value.children, [&](const TomlValue& child) {
    return (is_table ? toml_key(child.key) + " = " : "") + toml_literal(child, sorts_keys);
  });
  if (!is_table) return "[" + join(members, ", ") + "]";
  if (sorts_keys) std::ranges::sort(members);
  return members.empty() ? "{}" : "{ " + join(members, ", ") + " }";
}

std::string table_section(const TomlPath& path, const TomlValue& table) {
  std::string lines = "[[" + dotted_key(path) + "]]";
  for (const TomlValue& child : table.children) {
    const auto items = transformed(child.children, inline_toml);
    lines += fmt::format("\n{} = {}", toml_key(child.key),
                         child.kind == TomlValue::Kind::array ? array_literal(items) : inline_toml(child));
  }
  return lines;
}

/// One line for each scalar and array item. Two documents with the same lines say the same.
void list_contents(const std::string& key, const TomlValue& value, std::vector<std::string>& lines) {
  if (value.kind != TomlValue::Kind::table && value.kind != TomlValue::Kind::array) {
    lines.push_back(key + " = " + canonical_toml(value));
  }
  for (const TomlValue& child : value.children) {
    if (value.kind == TomlValue::Kind::array) {
      lines.push_back(key + " has " + canonical_toml(child));
    } else {
      list_contents((key.empty() ? "" : key + ".") + toml_key(child.key), child, lines);
    }
  }
}

std::vector<std::string> contents_of(const TomlValue& root) {
  std::vector<std::string> lines;
  list_contents("", root, lines);
  return lines;
}

std::vector<std::string> sorted_with(std::vector<std::string> lines, const std::vector<TomlEntry>& entries) {
  for (const TomlEntry& entry : entries) {
    const bool is_value = entry.kind == TomlEntry::Kind::value;
    list_contents(dotted_key(entry.path), parse_literal(is_value ? entry.literal : "[" + entry.literal + "]"),
                  lines);
  }
  std::ranges::sort(lines);
  return lines;
}

/// The fewest lines that end at `at`, say something, and occur nowhere earlier.
std::string text_leading_to(std::string_view text, std::size_t at) {
  std::size_t start = at;
  while (start > 0) {
    start = text.substr(0, start - 1).rfind('\n') + 1;
    const std::string_view lines = text.substr(start, at - start);
    if (!trim(lines).empty() && text.find(lines) == start) break;
  }
  return std::string(text.substr(start, at - start));
}

std::optional<std::string> with_excerpts(std::string text, const std::vector<Excerpt>& excerpts) {
  for (const Excerpt& excerpt : excerpts) {
    const std::size_t found = text.find(excerpt.after);
    if (found == std::string::npos) return std::nullopt;
    text.insert(found + excerpt.after.size(), excerpt.text);
  }
  return text;
}

}  // namespace

const TomlValue* find_at(const TomlValue& root, const TomlPath& path) {
  return root.find_path({path.begin(), path.end()});
}

std::string inline_toml(const TomlValue& value) { return toml_literal(value, /*sorts_keys=*/false); }

std::string canonical_toml(const TomlValue& value) { return toml_literal(value, /*sorts_keys=*/true); }

std::string array_literal(const std::vector<std::string>& items) {
  const std::string one_line = "[" + join(items, ", ") + "]";
  return one_line.size() <= longest_one_line_array ? one_line : "[\n    " + join(items, ",\n    ") + ",\n]";
}

TomlValue parse_literal(std::string_view literal) {
  return std::move(parse_toml(fmt::format("value = {}\n", literal), "a generated value").children.front());
}

const TomlValue* find_entry(const TomlValue& root, const TomlEntry& entry) {
  const TomlValue* value = find_at(root, entry.path);
  if (value == nullptr) return nullptr;
  const std::string wanted = canonical_toml(parse_literal(entry.literal));
  if (entry.kind == TomlEntry::Kind::value) return canonical_toml(*value) == wanted ? value : nullptr;
  for (const TomlValue& item : value->as_array()) {
    if (canonical_toml(item) == wanted) return &item;
  }
  return nullptr;
}

TomlEditor::TomlEditor(std::string text, std::string_view file)
    : text_(std::move(text)), file_(file), root_(parse_toml(text_, file)) {}

bool TomlEditor::try_text(std::string text, const std::vector<TomlEntry>& added,
                          const std::vector<TomlEntry>& removed) {
  TomlValue root;
  try {
    root = parse_toml(text, file_);
  } catch (const Error&) {
    return false;
  }
  if (!contents_) contents_ = contents_of(root_);
  std::vector<std::string> contents = contents_of(root);
  if (sorted_with(contents, removed) != sorted_with(*contents_, added)) return false;
  contents_ = std::move(contents);
  text_ = std::move(text);
  root_ = std::move(root);
  return true;
}

void TomlEditor::set_text(std::string text, const std::vector<TomlEntry>& added,
                          const std::vector<TomlEntry>& removed) {
  if (try_text(std::move(text), added, removed)) return;
  const TomlPath& path = (added.empty() ? removed : added).front().path;
  throw Error(
      fmt::format("{}: `{}` cannot be edited safely in the form that it is written in", file_,
                  dotted_key(path)),
      {fmt::format("write it under a plain [{}] header", dotted_key({path.begin(), path.end() - 1}))});
}

bool TomlEditor::is_inside_literal(const TomlPath& path) const {
  const TomlValue* value = &root_;
  for (const std::string& key : path) {
    if ((value = value->find(key)) == nullptr) return false;
    if (is_literal(*value)) return true;
  }
  return false;
}

std::string TomlEditor::with_statement(const TomlPath& path, const std::string& literal) {
  // The host is the deepest table on the path that has a body to write in: braces, a header, or the root.
  const TomlValue* host = &root_;
  const TomlValue* parent = &root_;
  std::size_t host_depth = 0;
  for (std::size_t depth = 1; depth < path.size(); ++depth) {
    if ((parent = parent->find(path[depth - 1])) == nullptr) break;
    if (parent->kind != TomlValue::Kind::table)
      throw parent->error(fmt::format("`{}` must be a table", parent->key));
    if (parent->is_inline || has_header(text_, *parent)) {
      host = parent;
      host_depth = depth;
    }
  }
  const std::string statement = dotted_key(path, host_depth) + " = " + literal;
  if (host->is_inline) return spliced(text_, {insert_members(text_, *host, {statement})});
  if (parent != nullptr && (parent == host || !statements_of(text_, *parent).empty())) {
    return spliced(text_, {insert_statements(text_, *host, statement)});
  }
  created_.emplace_back(path.begin(), path.end() - 1);
  const std::string section =
      fmt::format("[{}]\n{} = {}", dotted_key(created_.back()), toml_key(path.back()), literal);
  return spliced(text_, {insert_section(text_, section)});
}

void TomlEditor::add_value(const TomlPath& path, const std::string& literal) {
  set_text(with_statement(path, literal), {{path, literal, TomlEntry::Kind::value}}, {});
}

void TomlEditor::add_table(const TomlPath& path,
                           const std::vector<std::pair<std::string, std::string>>& fields) {
  std::vector<std::string> statements;
  statements.reserve(fields.size());
  for (const auto& [key, literal] : fields) statements.push_back(toml_key(key) + " = " + literal);
  const std::string literal = "{ " + join(statements, ", ") + " }";
  if (is_inside_literal(path)) return add_value(path, literal);
  const std::string section = fmt::format("[{}]\n{}", dotted_key(path), join(statements, "\n"));
  set_text(spliced(text_, {insert_section(text_, section)}), {{path, literal, TomlEntry::Kind::value}}, {});
}

void TomlEditor::add_items(const TomlPath& path, const std::vector<std::string>& literals,
                           TomlEntry::Kind kind) {
  const TomlValue* array = find_at(root_, path);
  if (array == nullptr && (kind != TomlEntry::Kind::table || is_inside_literal(path))) {
    add_value(path, array_literal(literals));
    created_.push_back(path);
    return;
  }
  if (array != nullptr && array->kind != TomlValue::Kind::array) {
    throw array->error(fmt::format("`{}` must be a list", array->key));
  }
  if (literals.empty()) return;
  Splice addition;
  if (array != nullptr && array->is_inline) {
    addition = insert_members(text_, *array, literals);
  } else {
    const auto sections = transformed(
        literals, [&](const std::string& literal) { return table_section(path, parse_literal(literal)); });
    addition = insert_section(text_, join(sections, "\n\n"));
  }
  set_text(spliced(text_, {addition}), {{path, array_literal(literals), TomlEntry::Kind::value}}, {});
}

std::vector<Excerpt> TomlEditor::cut(const TomlEntry& entry) {
  const std::vector<Splice> splices =
      removal_splices(text_, root_, {.values = {find_entry(root_, entry)}, .takes_comments = true});
  std::vector<Excerpt> excerpts;
  excerpts.reserve(splices.size());
  for (const Splice& splice : splices) {
    excerpts.push_back(
        {text_leading_to(text_, splice.begin), text_.substr(splice.begin, splice.end - splice.begin)});
  }
  set_text(spliced(text_, splices), {}, {entry});
  return excerpts;
}

void TomlEditor::put_back(const TomlEntry& entry, const std::vector<Excerpt>& excerpts) {
  std::optional<std::string> restored = with_excerpts(text_, excerpts);
  if (restored && try_text(std::move(*restored), {entry}, {})) return;
  if (entry.kind == TomlEntry::Kind::value) {
    add_value(entry.path, entry.literal);
  } else {
    add_items(entry.path, {entry.literal},
              entry.literal.starts_with('{') ? TomlEntry::Kind::table : TomlEntry::Kind::item);
  }
}

}  // namespace gpustack
