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
  const std::size_t line_end = end_of_line(text, at);
  while (at < line_end && text[at] == '#') {
    const std::size_t next = std::min(text.find('#', at + 1), line_end);
    const std::string_view words = trim(text.substr(at + 1, next - at - 1));
    if (owned_tag.substr(4) == words || narrowed_tag.substr(4) == words) {
      const std::size_t spaces = at - text.find_last_not_of(" \t", at - 1) - 1;
      return {at - std::min<std::size_t>(spaces, 2), text.find(words, at) + words.size(), ""};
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

void add_tagged(std::string_view text, TaggedValue tagged, std::vector<TaggedValue>& all) {
  const TomlValue& value = *tagged.value;
  if (is_literal(value) || has_header(text, value)) tagged.tag = tag_after(text, value.end);
  // In braces, an empty list has it inside.
  if (tagged.tag.end == 0 && value.kind == TomlValue::Kind::array && value.children.empty())
    tagged.tag = tag_after(text, value.begin + 1);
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
    const bool is_needed = name != nullptr ? named_indexes.contains(name->text)
                                           : lists_default_groups && tagged.path == default_groups &&
                                                 tagged.value->text == "dev";
    if (tagged.role == Role::owned && is_needed) tagged.role = Role::adopted;
  }
}

class UsersCopier {
 public:
  UsersCopier(std::string_view text, const TomlValue& root, const std::vector<TaggedValue>& all)
      : text_(text), root_(root) {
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
      if (!held_only_ours || tagged.is_within({"project"}) || has_old_layout(text_, root_, tagged.path))
        users.children.push_back(std::move(kept));
    }
    return users;
  }

 private:
  std::string_view text_;
  const TomlValue& root_;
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

bool has_old_layout(std::string_view text, const TomlValue& root, const TomlPath& path) {
  const TomlValue* statement = outermost_literal(root, path);
  const std::size_t line = statement != nullptr ? start_of_line(text, statement->key_begin) : 0;
  return line > 0 &&
         text.substr(skip_over(text, start_of_line(text, line - 1), " \t")).starts_with(old_layout_tag);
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
