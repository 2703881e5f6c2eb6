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

std::string table_section(const TomlPath& path, const TomlValue& table, const std::string& comment) {
  std::string lines = "[[" + dotted_key(path) + "]]";
  for (const TomlValue& child : table.children) {
    const auto items = transformed(child.children, inline_toml);
    lines += fmt::format("\n{} = {}", toml_key(child.key),
                         child.kind == TomlValue::Kind::array ? array_literal(items) : inline_toml(child));
    if (&child == &table.children.front()) lines += comment;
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

std::vector<std::string> contents_of(const TomlValue& root, const TomlEntry* added = nullptr) {
  std::vector<std::string> lines;
  list_contents("", root, lines);
  if (added != nullptr) {
    const bool is_value = added->kind == TomlEntry::Kind::value;
    list_contents(dotted_key(added->path),
                  parse_literal(is_value ? added->literal : "[" + added->literal + "]"), lines);
  }
  std::ranges::sort(lines);
  return lines;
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

std::string unordered_toml(const TomlValue& value) {
  const bool is_table = value.kind == TomlValue::Kind::table;
  if (!is_table && value.kind != TomlValue::Kind::array) return canonical_toml(value);
  std::vector<std::string> members;
  for (const TomlValue& child : value.children) {
    const std::string text = unordered_toml(child);
    if (!text.empty()) members.push_back((is_table ? toml_key(child.key) + " = " : "") + text);
  }
  std::ranges::sort(members);
  const std::string joined = join(members, ", ");
  return members.size() > (is_table ? 0 : 1) ? "[" + joined + "]" : joined;
}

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

const TomlValue* outermost_literal(const TomlValue& root, const TomlPath& path) {
  const TomlValue* value = &root;
  for (const std::string& key : path) {
    if ((value = value->find(key)) == nullptr || is_literal(*value)) return value;
  }
  return nullptr;
}

Error unsafe_edit(std::string_view file, const TomlPath& path) {
  return Error(
      fmt::format("{}: `{}` cannot be edited safely in the form that it is written in", file,
                  dotted_key(path)),
      {fmt::format("write it under a plain [{}] header", dotted_key({path.begin(), path.end() - 1}))});
}

TomlEditor::TomlEditor(std::string text, std::string_view file, std::string_view header_comment)
    : text_(std::move(text)), file_(file), root_(parse_toml(text_, file)), header_comment_(header_comment) {}

bool TomlEditor::try_text(std::string text, const TomlEntry& added) {
  TomlValue root;
  try {
    root = parse_toml(text, file_);
  } catch (const Error&) {
    return false;
  }
  if (contents_of(root) != contents_of(root_, &added)) return false;
  text_ = std::move(text);
  root_ = std::move(root);
  return true;
}

void TomlEditor::set_text(std::string text, const TomlEntry& added) {
  if (!try_text(std::move(text), added)) throw unsafe_edit(file_, added.path);
}

std::string TomlEditor::with_statement(const TomlPath& path, const std::string& literal) const {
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
  const std::string section = fmt::format("[{}]{}\n{} = {}", dotted_key({path.begin(), path.end() - 1}),
                                          header_comment_, toml_key(path.back()), literal);
  return spliced(text_, {insert_section(text_, section)});
}

void TomlEditor::add_value(const TomlPath& path, const std::string& literal) {
  set_text(with_statement(path, literal), {path, literal, TomlEntry::Kind::value});
}

void TomlEditor::add_items(const TomlPath& path, const std::vector<std::string>& literals,
                           TomlEntry::Kind kind) {
  const TomlValue* array = find_at(root_, path);
  if (array == nullptr && (kind != TomlEntry::Kind::table || outermost_literal(root_, path) != nullptr)) {
    add_value(path, array_literal(literals));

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
    const auto sections = transformed(literals, [&](const std::string& literal) {
      return table_section(path, parse_literal(literal), header_comment_);
    });
    addition = insert_section(text_, join(sections, "\n\n"));
  }
  set_text(spliced(text_, {addition}), {path, array_literal(literals), TomlEntry::Kind::value});
}

void TomlEditor::replace(const TomlValue& old, const std::string& literal) {
  text_ = spliced(text_, {{old.begin, old.end, literal}});
  root_ = parse_toml(text_, file_);
}

void TomlEditor::put_back(const TomlEntry& entry, const std::vector<Excerpt>& excerpts) {
  std::optional<std::string> restored = with_excerpts(text_, excerpts);
  if (restored && try_text(std::move(*restored), entry)) return;
  if (entry.kind == TomlEntry::Kind::value) {
    add_value(entry.path, entry.literal);
  } else {
    add_items(entry.path, {entry.literal},
              entry.literal.starts_with('{') ? TomlEntry::Kind::table : TomlEntry::Kind::item);
  }
}

}  // namespace gpustack
