#include "project/pyproject/tags.h"

#include <algorithm>
#include <map>

#include "base/lists.h"
#include "base/text.h"
#include "project/pyproject/narrowing.h"

namespace gpustack {
namespace {

using Role = TaggedValue::Role;

/// The tag among the comments that follow `at`, or a comma there, on its line. Empty when there is none.
Splice tag_after(std::string_view text, std::size_t at) {
  at = skip_over(text, at, " \t,");
  const std::size_t first = at;
  const std::size_t line_end = end_of_line(text, at);
  while (at < line_end && text[at] == '#') {
    const std::size_t next = std::min(text.find('#', at + 1), line_end);
    const std::string_view words = trim(text.substr(at + 1, next - at - 1));
    if (owned_tag.substr(4) == words || narrowed_tag.substr(4) == words) {
      const std::size_t begin = text.find_last_not_of(" \t", at - 1) + 1;
      // Spaces at the end of another comment are that comment's.
      return {at == first ? begin : std::max(begin, at - 2), text.find(words, at) + words.size(), ""};
    }
    at = next;
  }
  return {};
}

/// Elsewhere, and on a user's own dependency, the word is only a comment.
bool may_be_owned(const TaggedValue& tagged) {
  if (tagged.is_within({"tool", "uv"})) return true;
  const bool is_group = tagged.is_within({"dependency-groups"});
  if (is_group &&
      (tagged.array == nullptr || tagged.path.back() == frameworks_group || tagged.path.back() == pins_group))
    return true;
  return (is_group || tagged.is_within({"project"})) &&
         tagged.value->text.find("platform_machine") != std::string::npos;
}

Splice tag_of(std::string_view text, const TaggedValue& tagged) {
  const TomlValue& value = *tagged.value;
  if (!is_literal(value) && !has_header(text, value)) return {};
  Splice tag = tag_after(text, value.end);
  // In braces, an empty list has it inside.
  if (tag.end == 0 && value.kind == TomlValue::Kind::array && value.children.empty())
    return tag_after(text, value.begin + 1);
  if (tag.end != 0 || tagged.array == nullptr || value.kind != TomlValue::Kind::table) return tag;
  // A [[table]] has it on one of its lines. A formatter that puts the table in braces moves it to the line
  // above.
  for (const TomlValue& field : value.children) {
    if (!value.is_inline && tag.end == 0 && is_literal(field)) tag = tag_after(text, field.end);
  }
  const std::size_t line = start_of_line(text, value.begin);
  const std::size_t above = line > tagged.array->begin ? start_of_line(text, line - 1) : line;
  return value.is_inline && tagged.is_within({"tool", "uv"}) &&
                 trim(text.substr(above, line - above)) == trim(owned_tag)
             ? Splice{above, line, ""}
             : tag;
}

void add_tagged(std::string_view text, TaggedValue tagged, std::vector<TaggedValue>& all) {
  const TomlValue& value = *tagged.value;
  tagged.tag = tag_of(text, tagged);
  const std::string_view tag = text.substr(tagged.tag.begin, tagged.tag.end - tagged.tag.begin);
  if (tag.ends_with("narrowed")) {
    tagged.role = Role::narrowed;
  } else if (!tag.empty() && may_be_owned(tagged)) {
    const bool is_container =
        tagged.array == nullptr && (!is_literal(value) || value.kind == TomlValue::Kind::array);
    tagged.role = is_container ? Role::container : Role::owned;
  }
  all.push_back(tagged);
  if (tagged.array != nullptr) return;
  for (const TomlValue& child : value.children) {
    TaggedValue inner{tagged.path, &child, value.kind == TomlValue::Kind::array ? &value : nullptr};
    if (inner.array == nullptr) inner.path.push_back(child.key);
    add_tagged(text, std::move(inner), all);
  }
}

void find_adopted(std::vector<TaggedValue>& all, std::set<std::string> named_indexes) {
  const TomlPath default_groups{"tool", "uv", "default-groups"};
  bool lists_default_groups = false;
  const auto is_dev = [&](const TaggedValue& tagged) {
    return tagged.path == default_groups && tagged.value->text == "dev";
  };
  const bool lists_dev = std::ranges::any_of(all, is_dev);
  for (const TaggedValue& tagged : all) {
    if (tagged.role == Role::owned) continue;
    const TomlValue* index =
        tagged.is_within({"tool", "uv", "sources"}) ? tagged.value->find("index") : nullptr;
    if (index != nullptr) named_indexes.insert(index->text);
    lists_default_groups |= tagged.path == default_groups && tagged.array != nullptr;
  }
  for (TaggedValue& tagged : all) {
    const TomlValue* name = tagged.is_within({"tool", "uv", "index"}) ? tagged.value->find("name") : nullptr;
    // `dev` is a default only while the list is absent, or names it.
    const bool is_needed =
        name != nullptr ? named_indexes.contains(name->text) : lists_default_groups && is_dev(tagged);
    if (tagged.role == Role::owned && is_needed) tagged.role = Role::adopted;
    // uv refuses a default group that does not exist.
    if (lists_default_groups && lists_dev && tagged.role == Role::container &&
        tagged.path == TomlPath{"dependency-groups", "dev"})
      tagged.role = Role::adopted;
  }
}

/// The key of a statement, or of a header.
std::string key_on_line(std::string_view text, std::size_t start) {
  std::string key =
      squeezed(text.substr(start, std::min(text.find_first_of("=#\n", start), text.size()) - start));
  std::erase_if(key, [](char letter) { return letter == '[' || letter == ']'; });
  return key;
}

class UsersCopier {
 public:
  UsersCopier(std::string_view text, const TomlValue& root, const std::vector<TaggedValue>& all)
      : root_(root), layouts_(find_old_layouts(text, all)) {
    for (const TaggedValue& tagged : all) tags_[tagged.value] = &tagged;
  }

  TomlValue copy(const TomlValue& value) const {
    TomlValue users = value;
    users.children.clear();
    for (const TomlValue& child : value.children) {
      const TaggedValue& tagged = *tags_.at(&child);
      if (tagged.role == Role::owned) continue;
      TomlValue kept =
          tagged.array != nullptr || tagged.role == Role::narrowed ? widened(tagged) : copy(child);
      const bool held_only_ours =
          kept.children.empty() && (tagged.role == Role::container || !child.children.empty());
      if (!held_only_ours || tagged.is_within({"project"}) ||
          has_old_layout(layouts_, outermost_literal(root_, tagged.path)))
        users.children.push_back(std::move(kept));
    }
    return users;
  }

 private:
  const TomlValue& root_;
  std::vector<OldLayout> layouts_;
  std::map<const TomlValue*, const TaggedValue*> tags_;
};

}  // namespace

bool TaggedValue::is_within(const TomlPath& outer) const {
  return outer.size() <= path.size() && std::equal(outer.begin(), outer.end(), path.begin());
}

std::vector<TaggedValue> read_tags(std::string_view text, const TomlValue& root,
                                   std::set<std::string> named_indexes) {
  std::vector<TaggedValue> all;
  for (const TomlValue& child : root.children) add_tagged(text, {{child.key}, &child}, all);
  find_adopted(all, std::move(named_indexes));
  return all;
}

const TomlValue* marker_string_of(const TomlValue& value) {
  const TomlValue* holder = value.kind == TomlValue::Kind::table ? value.find("marker") : &value;
  return holder != nullptr && holder->kind == TomlValue::Kind::string ? holder : nullptr;
}

TomlValue widened(const TaggedValue& tagged) {
  TomlValue value = *tagged.value;
  if (tagged.role != Role::narrowed) return value;
  if (value.kind == TomlValue::Kind::string) value.text = widened_text(value.text, MarkerHost::requirement);
  for (TomlValue& field : value.children) {
    if (field.key == "marker") field.text = widened_text(field.text, MarkerHost::marker);
  }
  std::erase_if(value.children,
                [](const TomlValue& field) { return field.key == "marker" && field.text.empty(); });
  return value;
}

std::vector<OldLayout> find_old_layouts(std::string_view text, const std::vector<TaggedValue>& all) {
  std::vector<OldLayout> layouts;
  for (std::size_t at = text.find(old_layout_tag); at != std::string_view::npos;
       at = text.find(old_layout_tag, at + 1)) {
    const std::size_t line = start_of_line(text, at);
    if (skip_over(text, line, " \t") != at) continue;
    if (layouts.empty() || layouts.back().end != line) {
      layouts.push_back({line});
      // A formatter that sorts keys may have parted the two.
      const std::string key = key_on_line(text, at + old_layout_tag.size());
      std::size_t nearest = text.size();
      for (const TaggedValue& tagged : all) {
        if (is_literal(*tagged.value) ? tagged.array != nullptr : !has_header(text, *tagged.value)) continue;
        const std::size_t start =
            start_of_line(text, is_literal(*tagged.value) ? tagged.value->key_begin : tagged.value->begin);
        // One above it comes last.
        const std::size_t distance = start > at ? start - at : text.size() - 1;
        if (distance >= nearest || !(key + ".").starts_with(key_on_line(text, start) + ".")) continue;
        nearest = distance;
        layouts.back().statement = &tagged;
      }
    }
    layouts.back().end = std::min(text.find('\n', at), text.size() - 1) + 1;
  }
  return layouts;
}

bool has_old_layout(const std::vector<OldLayout>& layouts, const TomlValue* statement) {
  return std::ranges::any_of(layouts, [&](const OldLayout& layout) {
    return layout.statement != nullptr && layout.statement->value == statement;
  });
}

PartedDocument part_by_owner(std::string_view text, TomlValue root,
                             const std::set<std::string>& named_indexes) {
  if (text.find("gpustack") == std::string_view::npos) return {std::move(root)};
  const std::vector<TaggedValue> all = read_tags(text, root, named_indexes);
  PartedDocument parted{UsersCopier(text, root, all).copy(root)};
  for (const TaggedValue& tagged : all) {
    if (tagged.role != Role::owned && tagged.role != Role::narrowed) continue;
    // A formatter may write `a = { b = 1 }` as `a.b = 1`.
    std::string line = squeezed(join(tagged.path, "") + unordered_toml(*tagged.value));
    std::erase_if(line, [](char letter) { return contains(std::string_view("[]="), letter); });
    parted.owned.push_back(std::move(line));
  }
  return parted;
}

}  // namespace gpustack
