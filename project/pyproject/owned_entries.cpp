#include "project/pyproject/owned_entries.h"

#include <algorithm>

#include "base/lists.h"
#include "base/quoting.h"
#include "base/text.h"
#include "project/pyproject/narrowing.h"
#include "project/pyproject/relayout.h"
#include "project/pyproject/tags.h"

namespace gpustack {
namespace {

using Role = TaggedValue::Role;

bool says_the_same(const TomlValue& left, const TomlValue& right) {
  return squeezed(unordered_toml(left)) == squeezed(unordered_toml(right));
}

/// The package that a requirement is about.
std::string_view subject_of(std::string_view requirement) {
  return requirement.substr(0, requirement.find_first_of("=<>~![ ;@"));
}

class EntryWriter {
 public:
  EntryWriter(std::string text, std::string_view file, const OwnedEntries& owned,
              const std::set<std::string>& named_indexes)
      : file_(file), owned_(owned), named_indexes_(named_indexes) {
    for (const TomlEntry& entry : owned.entries)
      wanted_.push_back(parse_literal(entry.literal.empty() ? "[]" : entry.literal));
    load(std::move(text));
  }

  std::string write() {
    const std::string users = users_meaning();
    remove_stray_tags();
    lay_out_all();
    while (mend_one_marker()) {
    }
    remove_stale(/*only_values=*/true);
    std::set<TomlPath> done;
    for (const TomlEntry& entry : owned_.entries) {
      if (done.insert(entry.path).second) add_missing(entry);
    }
    // Last, so that a list whose items all change keeps its place.
    remove_stale(/*only_values=*/false);
    load(with_old_layouts(text_, file_));
    if (users_meaning() != users) throw unsafe_edit(file_, {"tool", "uv", "sources"});
    return text_;
  }

 private:
  void load(std::string text) {
    text_ = std::move(text);
    root_ = parse_toml(text_, file_);
    tagged_ = read_tags(text_, root_, named_indexes_);
  }

  std::string users_meaning() const {
    return unordered_toml(part_by_owner(text_, root_, named_indexes_).users);
  }

  /// `uv remove` leaves the comment of an item that it takes out on a line of its own, and formatters do so
  /// with a header's.
  void remove_stray_tags() {
    std::vector<Splice> lines;
    std::size_t at = 0;
    for (const std::string_view line : split(text_, '\n')) {
      const auto has_line = [&](const TaggedValue& tagged) {
        const TomlValue& value = *tagged.value;
        return (tagged.tag.end != 0 && tagged.tag.begin == at) ||
               (value.kind == TomlValue::Kind::string && value.begin < at && at < value.end);
      };
      const bool is_a_tag = trim(line) == trim(owned_tag) || trim(line) == trim(narrowed_tag);
      if (is_a_tag && std::ranges::none_of(tagged_, has_line))
        lines.push_back({at, std::min(at + line.size() + 1, text_.size()), ""});
      at += line.size() + 1;
    }
    if (!lines.empty()) load(spliced(text_, lines));
  }

  /// False when every entry that is to be narrowed has room for its tag.
  bool lay_out_one_to_narrow() {
    for (const TaggedValue& tagged : tagged_) {
      if (tagged.role != Role::users || stacks_to_avoid(tagged).empty()) continue;
      std::string relaid = with_room_for_tags(text_, root_, tagged.path, tagged.value);
      if (relaid == text_) continue;
      load(std::move(relaid));
      return true;
    }
    return false;
  }

  /// Each list that is to get a tag. It goes before any other edit, which an old layout must not hold.
  void lay_out_all() {
    while (lay_out_one_to_narrow()) {
    }
    std::set<TomlPath> paths;
    for (std::size_t at = 0; at < wanted_.size(); ++at) {
      const TomlEntry& entry = owned_.entries[at];
      const bool is_item = entry.kind != TomlEntry::Kind::value && !entry.literal.empty();
      if (is_item && find_at(root_, entry.path) != nullptr && !has(entry.path, wanted_[at]))
        paths.insert(entry.path);
    }
    for (const TomlPath& path : paths) load(with_room_for_tags(text_, root_, path));
  }

  std::vector<Marker> stacks_to_avoid(const TaggedValue& tagged) const {
    if (tagged.value->kind == TomlValue::Kind::array) return {};
    for (const Narrowing& narrowing : owned_.narrowed) {
      if (narrowing.entry.path == tagged.path &&
          canonical_toml(parse_literal(narrowing.entry.literal)) == canonical_toml(widened(tagged)))
        return narrowing.stacks;
    }
    return {};
  }

  /// The edit that makes a value's marker avoid these stacks and no others. Nothing when it does.
  std::optional<std::vector<Splice>> marker_edit(const TaggedValue& tagged,
                                                 const std::vector<Marker>& stacks) const {
    const TomlValue& value = *tagged.value;
    const TomlValue* holder = marker_string_of(value);
    const MarkerHost host = holder == &value ? MarkerHost::requirement : MarkerHost::marker;
    std::string literal =
        holder != nullptr ? text_.substr(holder->begin, holder->end - holder->begin) : "\"\"";
    // A formatter has broken it over lines.
    if (contains(literal, '\\') && contains(literal, '\n')) literal = double_quoted(holder->text);
    const std::string quotes(literal.starts_with(std::string(3, literal.front())) ? 3 : 1, literal.front());
    const std::string old = literal.substr(quotes.size(), literal.size() - 2 * quotes.size());
    std::string content = tagged.role == Role::narrowed ? widened_text(old, host) : old;
    if (!stacks.empty()) content = narrowed_text(content, host, stacks, literal.front() == '"' ? '\'' : '"');
    if (squeezed(content) == squeezed(old)) return std::nullopt;

    literal = quotes + content + quotes;
    if (content.empty()) return removal_splices(text_, root_, {.values = {holder}});
    if (holder != nullptr) return std::vector<Splice>{{holder->begin, holder->end, literal}};
    if (!value.is_inline) return std::vector{insert_statements(text_, value, "marker = " + literal)};
    return std::vector{insertion_at(text_, value.children.back().end, ", marker = " + literal)};
  }

  /// One step towards the narrowing that is wanted. False when none is left.
  bool mend_one_marker() {
    for (const TaggedValue& tagged : tagged_) {
      if (tagged.role != Role::users && tagged.role != Role::narrowed) continue;
      const std::vector<Marker> stacks = stacks_to_avoid(tagged);
      if (stacks.empty() && tagged.role == Role::users) continue;
      if (tagged.role == Role::users) {
        const std::size_t end = end_of_item(text_, *tagged.value);
        const std::size_t place =
            is_rest_of_line_blank(text_, end, /*allows_comment=*/false) ? end : end_of_line(text_, end);
        load(spliced(text_, {insertion_at(text_, place, std::string(narrowed_tag))}));
      } else if (const auto edit = marker_edit(tagged, stacks)) {
        load(spliced(text_, *edit));
      } else if (stacks.empty()) {
        load(spliced(text_, {tagged.tag}));
      } else {
        continue;
      }
      return true;
    }
    return false;
  }

  bool has(const TomlPath& path, const TomlValue& wanted) const {
    return std::ranges::any_of(tagged_, [&](const TaggedValue& tagged) {
      return tagged.path == path && says_the_same(*tagged.value, wanted);
    });
  }

  /// Adds what the file lacks of all the entries at `first`'s key.
  void add_missing(const TomlEntry& first) {
    const TomlPath& path = first.path;
    std::vector<std::string> missing;
    for (std::size_t at = 0; at < wanted_.size(); ++at) {
      const TomlEntry& entry = owned_.entries[at];
      if (entry.path == path && !contains(missing, entry.literal) && !has(path, wanted_[at]))
        missing.push_back(entry.literal);
    }
    const bool is_absent = find_at(root_, path) == nullptr;
    if (missing.empty() || (first.literal.empty() && !is_absent)) return;
    // There, no comment can follow a value.
    const bool is_in_braces = outermost_literal(root_, path) != nullptr;

    TomlEditor editor(text_, file_, owned_tag);
    if (first.literal.empty()) {
      editor.add_value(path,
                       is_in_braces ? "[" + std::string(owned_tag) + "\n]" : "[]" + std::string(owned_tag));
    } else if (first.kind == TomlEntry::Kind::value) {
      if (is_in_braces) throw unsafe_edit(file_, path);
      editor.add_value(path, first.literal + std::string(owned_tag));
    } else if (is_absent ? first.kind == TomlEntry::Kind::table && !is_in_braces
                         : !find_at(root_, path)->is_inline) {
      editor.add_items(path, missing, TomlEntry::Kind::table);
    } else if (is_absent) {
      editor.add_value(path, "[" + tagged_lines(missing, "    ") + "\n]");
    } else {
      return insert_items(*find_at(root_, path), missing);
    }
    load(editor.text());
  }

  static std::string tagged_lines(const std::vector<std::string>& literals, const std::string& indent) {
    std::string lines;
    for (const std::string& literal : literals)
      lines += "\n" + indent + literal + "," + std::string(owned_tag);
    return lines;
  }

  /// Each goes below the last item about the same package, else at the end, but never where a comma is
  /// lacking.
  void insert_items(const TomlValue& array, const std::vector<std::string>& literals) {
    std::vector<Splice> splices;
    const std::size_t first = array.children.empty() ? array.end : array.children.front().begin;
    const std::size_t line = start_of_line(text_, first);
    const std::string indent =
        array.children.empty() ? "    " : text_.substr(line, skip_over(text_, line, " \t") - line);
    for (const std::string& literal : literals) {
      const std::string text = parse_literal(literal).text;
      std::size_t last = array.begin;
      std::size_t last_alike = 0;
      for (const TomlValue& item : array.children) {
        if (end_of_item(text_, item) == item.end || !ends_its_line(text_, item)) continue;
        last = item.end;
        if (subject_of(item.text) == subject_of(text)) last_alike = item.end;
      }
      splices.push_back(insertion_at(text_, end_of_line(text_, last_alike != 0 ? last_alike : last),
                                     tagged_lines({literal}, indent)));
    }
    std::ranges::stable_sort(splices, {}, &Splice::begin);
    load(spliced(text_, splices));
  }

  /// Whether a tagged value is one of the entries. A merge may have left it twice, so each is `claimed` once.
  bool is_wanted(const TaggedValue& tagged, std::set<std::string>& claimed) const {
    for (std::size_t at = 0; at < wanted_.size(); ++at) {
      const TomlEntry& entry = owned_.entries[at];
      const bool is_value = entry.kind == TomlEntry::Kind::value;
      if (is_value ? !tagged.is_within(entry.path) : tagged.path != entry.path) continue;
      if (tagged.role == Role::container) return entry.literal.empty();
      if (!says_the_same(is_value ? *find_at(root_, entry.path) : *tagged.value, wanted_[at])) continue;
      return claimed.insert(join(tagged.path, ".") + entry.literal).second;
    }
    return false;
  }

  /// A stale value must go before a new one can take its key.
  void remove_stale(bool only_values) {
    Removal removal;
    std::vector<Splice> tags;
    std::set<std::string> claimed;
    for (const TaggedValue& tagged : tagged_) {
      const bool is_stale = tagged.role == Role::owned && !is_wanted(tagged, claimed) &&
                            (!only_values || tagged.array == nullptr);
      if (is_stale) removal.values.insert(tagged.value);
      if (is_stale || (tagged.role == Role::adopted && !only_values)) tags.push_back(tagged.tag);
    }
    if (!only_values) remove_emptied(removal, tags);
    if (!tags.empty()) remove(removal, std::move(tags));
  }

  /// Adds the lists and headers that held nothing but what goes.
  void remove_emptied(Removal& removal, std::vector<Splice>& tags) const {
    const auto goes = [&](const TomlValue& value) { return removal.values.contains(&value); };
    std::set<std::string> claimed;
    // Inner values first.
    for (auto tagged = tagged_.rbegin(); tagged != tagged_.rend(); ++tagged) {
      const TomlValue& value = *tagged->value;
      const bool is_container = tagged->role == Role::container;
      if (tagged->array != nullptr || (is_container && is_wanted(*tagged, claimed))) continue;
      if (has_header(text_, value)) {
        const std::vector<const TomlValue*> statements = statements_of(text_, value);
        const bool is_emptied =
            std::ranges::all_of(statements, [&](const TomlValue* statement) { return goes(*statement); });
        if (!is_container || (!is_emptied && !owned_.entries.empty())) continue;
        if (is_emptied) removal.headers.insert(&value);
      } else if (value.is_inline && value.kind == TomlValue::Kind::array &&
                 std::ranges::all_of(value.children, goes) && (is_container || !value.children.empty())) {
        // In braces, the old layout brings back a list that was empty, and comments have no other place to
        // go.
        const auto is_tag = [](const std::string& comment) { return comment == trim(owned_tag); };
        const bool stays = outermost_literal(root_, tagged->path) == &value
                               ? has_old_layout(find_old_layouts(text_, tagged_), &value)
                               : !std::ranges::all_of(comments_in(text_, value), is_tag);
        if (!stays && !tagged->is_within({"project"})) removal.values.insert(&value);
      }
      if (is_container) tags.push_back(tagged->tag);
    }
  }

  /// The user's comments stay, even those in a list that goes.
  void remove(const Removal& removal, std::vector<Splice> tags) {
    // Blanks in the place of the tags keep every offset, and let a line go whole unless it has another
    // comment.
    std::string blanked = text_;
    for (const Splice& tag : tags) blanked.replace(tag.begin, tag.end - tag.begin, tag.end - tag.begin, ' ');
    std::vector<Splice> splices = removal_splices(blanked, root_, removal);
    for (const TomlValue* value : removal.values) {
      const std::vector<std::string> comments =
          value->is_inline ? comments_in(blanked, *value) : std::vector<std::string>();
      const auto cut = std::ranges::find_if(splices, [&](const Splice& splice) {
        return splice.begin <= value->begin && value->end <= splice.end;
      });
      if (!comments.empty() && cut != splices.end())
        cut->text += insertion_at(text_, 0, "\n" + join(comments, "\n")).text;
    }
    std::erase_if(tags, [&](const Splice& tag) {
      return std::ranges::any_of(
          splices, [&](const Splice& splice) { return splice.begin < tag.end && tag.begin < splice.end; });
    });
    append(splices, tags);
    std::ranges::sort(splices, {}, &Splice::begin);
    load(spliced(text_, splices));
  }

  std::string file_;
  const OwnedEntries& owned_;
  const std::set<std::string>& named_indexes_;
  /// The entries' literals, parsed.
  std::vector<TomlValue> wanted_;
  std::string text_;
  TomlValue root_;
  std::vector<TaggedValue> tagged_;
};

}  // namespace

std::string with_owned_entries(std::string text, std::string_view file, const OwnedEntries& owned,
                               const std::set<std::string>& named_indexes) {
  return EntryWriter(std::move(text), file, owned, named_indexes).write();
}

}  // namespace gpustack
