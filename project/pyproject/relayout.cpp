#include "project/pyproject/relayout.h"

#include <algorithm>

#include "base/lists.h"
#include "base/quoting.h"
#include "base/text.h"

namespace gpustack {
namespace {

std::string_view span_of(std::string_view text, std::size_t begin, std::size_t end) {
  return text.substr(begin, end - begin);
}

/// The text must hold no string.
void add_comments(std::string_view gap, std::vector<std::string>& comments) {
  for (const std::string_view line : split(gap, '\n')) {
    if (contains(line, '#')) comments.emplace_back(trim(line.substr(line.find('#'))));
  }
}

bool has_room_for_tags(std::string_view text, const TomlValue& array, const TomlValue* item) {
  return !array.children.empty() && is_rest_of_line_blank(text, array.begin + 1, /*allows_comment=*/true) &&
         (item == nullptr || ends_its_line(text, *item));
}

std::string list_of(const std::vector<std::string>& items) {
  std::string list = "[\n";
  for (const std::string& item : items) list += "    " + item + "\n";
  return list + "]";
}

/// Each item keeps the comment that follows it.
std::string relaid_literal(std::string_view text, const TomlValue& value) {
  if (value.kind != TomlValue::Kind::array)
    return list_of({std::string(span_of(text, value.begin, value.end)) + ","});
  std::vector<std::string> lines;
  std::size_t gap = value.begin;
  for (const TomlValue& item : value.children) {
    add_comments(span_of(text, gap, item.begin), lines);
    gap = end_of_item(text, item);
    lines.push_back(std::string(span_of(text, item.begin, item.end)) + ",");
    if (!ends_its_line(text, item)) continue;
    lines.back() += span_of(text, gap, end_of_line(text, gap));
    gap = end_of_line(text, gap);
  }
  add_comments(span_of(text, gap, value.end), lines);
  return list_of(lines);
}

Splice replacement(std::string_view text, std::size_t begin, std::size_t end, const std::string& lines) {
  return {begin, end, insertion_at(text, begin, with_unix_line_ends(lines)).text};
}

/// Keeps the lines from the one that `begin` is in, up to `end`.
Splice old_layout(std::string_view text, std::size_t begin, std::size_t end) {
  begin = start_of_line(text, begin);
  std::string lines;
  for (const std::string_view line : split(span_of(text, begin, end), '\n'))
    lines += std::string(old_layout_tag) + " " + std::string(line) + "\n";
  return replacement(text, begin, begin, lines);
}

/// `a.b = 1` and `a.c = 2` become `a = [{ b = 1, c = 2 }]`.
std::vector<Splice> relaid_dotted_keys(std::string_view text, const TomlValue& table, const TomlPath& path) {
  const std::vector<const TomlValue*> statements = statements_of(text, table);
  if (statements.empty()) throw unsafe_edit(*table.file, path);
  std::vector<std::string> lines;
  for (std::size_t at = 1; at < statements.size(); ++at)
    add_comments(span_of(text, statements[at - 1]->end, statements[at]->key_begin), lines);
  lines.push_back(inline_toml(table) + ",");
  const std::size_t end = statements.back()->end;
  return {old_layout(text, table.key_begin, end),
          replacement(text, table.key_begin, end, toml_key(table.key) + " = " + list_of(lines))};
}

/// The text with the old layout in the place of its statement if they say the same, and else without it.
/// Nothing while that statement has tags.
std::optional<std::string> settled_layout(std::string_view text, const TomlValue& root,
                                          const std::vector<TaggedValue>& all, const OldLayout& layout) {
  const std::size_t begin = layout.begin;
  const std::size_t end = layout.end;
  const TaggedValue* statement = layout.statement;
  const std::string dropped = spliced(text, {{begin, end, ""}});
  if (statement == nullptr) return dropped;
  if (std::ranges::any_of(all, [&](const TaggedValue& tagged) {
        return tagged.role != TaggedValue::Role::users && tagged.is_within(statement->path);
      }))
    return std::nullopt;

  std::vector<std::string> lines;
  for (const std::string_view line : split(span_of(text, begin, end - 1), '\n'))
    lines.emplace_back(line.substr(std::min(line.find('#') + old_layout_tag.size() + 1, line.size())));
  std::string old = join(lines, "\n");
  if (old.ends_with('\r')) old.pop_back();
  const std::vector<std::string> comments = comments_in(text, *statement->value);
  if (std::ranges::any_of(comments,
                          [&](const std::string& comment) { return old.find(comment) == std::string::npos; }))
    return dropped;

  const TomlValue& value = *statement->value;
  std::vector<Splice> splices = {
      {begin, end, ""},
      {start_of_line(text, is_literal(value) ? value.key_begin : value.begin), value.end, old}};
  std::ranges::sort(splices, {}, &Splice::begin);
  if (splices[0].end > splices[1].begin) return dropped;
  const std::string restored = spliced(text, splices);
  try {
    return unordered_toml(parse_toml(restored, *root.file)) == unordered_toml(root) ? restored : dropped;
  } catch (const Error&) {
    return dropped;
  }
}

}  // namespace

std::size_t end_of_item(std::string_view text, const TomlValue& item) {
  const std::size_t next = skip_over(text, item.end, " \t");
  return text.substr(next).starts_with(',') ? next + 1 : item.end;
}

bool ends_its_line(std::string_view text, const TomlValue& item) {
  return is_rest_of_line_blank(text, end_of_item(text, item), /*allows_comment=*/true);
}

std::vector<std::string> comments_in(std::string_view text, const TomlValue& array) {
  std::vector<std::string> comments;
  if (array.kind != TomlValue::Kind::array) return comments;
  std::size_t gap = array.begin;
  for (const TomlValue& item : array.children) {
    add_comments(span_of(text, gap, item.begin), comments);
    gap = item.end;
  }
  add_comments(span_of(text, gap, array.end), comments);
  return comments;
}

std::string with_room_for_tags(std::string_view text, const TomlValue& root, const TomlPath& path,
                               const TomlValue* item) {
  const TomlValue& value = *find_at(root, path);
  if (value.kind == TomlValue::Kind::array && (!value.is_inline || has_room_for_tags(text, value, item)))
    return std::string(text);
  if (has_header(text, value)) {
    const std::string header(span_of(text, value.begin, value.end));
    return spliced(text,
                   {old_layout(text, value.begin, value.end), {value.begin, value.end, "[" + header + "]"}});
  }
  const TomlValue* statement = outermost_literal(root, path);
  if (statement == nullptr) return spliced(text, relaid_dotted_keys(text, value, path));
  if (!is_literal(value)) throw unsafe_edit(*root.file, path);
  std::vector<Splice> splices;
  const std::vector<TaggedValue> all = read_tags(text, root, {});
  if (!has_old_layout(find_old_layouts(text, all), statement))
    splices.push_back(old_layout(text, statement->key_begin, statement->end));
  splices.push_back(replacement(text, value.begin, value.end, relaid_literal(text, value)));
  return spliced(text, splices);
}

std::string with_old_layouts(std::string text, std::string_view file) {
  for (std::size_t kept = 0;;) {
    const TomlValue root = parse_toml(text, file);
    const std::vector<TaggedValue> all = read_tags(text, root, {});
    const std::vector<OldLayout> layouts = find_old_layouts(text, all);
    std::optional<std::string> settled;
    while (kept < layouts.size() && !(settled = settled_layout(text, root, all, layouts[kept]))) ++kept;
    if (!settled) return text;
    text = std::move(*settled);
  }
}

}  // namespace gpustack
