#include "project/pyproject/owned_entries.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/toml/layout.h"
#include "project/pyproject/hand_written_torch.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

constexpr std::size_t fingerprint_length = 6;

const TomlValue* find_record(const TomlValue& root) { return root.find_path({"tool", "gpu-stack"}); }

/// The keys of gpustack's own entries are normalized names, so they hold no dot.
TomlPath split_path(std::string_view dotted) {
  const std::vector<std::string_view> keys = split(dotted, '.');
  return {keys.begin(), keys.end()};
}

/// Spaces do not count, because formatters respace requirements.
std::string fingerprint(const TomlValue& value) {
  std::string text = canonical_toml(value);
  std::erase(text, ' ');
  return sha256(text).substr(0, fingerprint_length);
}

struct FoundEntries {
  std::set<const TomlValue*> values;
  /// The key of some entry that is gone or was edited.
  std::string missing;
};

/// Each line of `owns` is a key, and the fingerprints of its value or of some of its items.
FoundEntries find_owned(const TomlValue& root, const TomlValue& record) {
  FoundEntries found;
  for (const std::string& line : record.strings_at("owns")) {
    const std::vector<std::string_view> words = split(line, ' ');
    const TomlValue* value = find_at(root, split_path(words.front()));
    std::multiset<std::string, std::less<>> wanted(words.begin() + 1, words.end());
    const auto claim = [&](const TomlValue& candidate) {
      if (wanted.extract(fingerprint(candidate))) found.values.insert(&candidate);
    };
    if (value != nullptr && value->kind == TomlValue::Kind::array) {
      std::ranges::for_each(value->children, claim);
    } else if (value != nullptr) {
      claim(*value);
    }
    for (const std::string& gone : record.strings_at("withdrawn")) wanted.erase(gone);
    if (value == nullptr || !wanted.empty()) found.missing = words.front();
  }
  return found;
}

/// Our entries, our record, and the arrays and headers that we made and that nobody else has come to use.
Removal owned_removal(std::string_view text, const TomlValue& root, const TomlValue& record) {
  Removal removal{.values = find_owned(root, record).values};
  removal.values.insert(&record);
  const auto goes = [&](const TomlValue* value) { return removal.values.contains(value); };
  std::vector<const TomlValue*> tables;
  for (const std::string& path : record.strings_at("created")) {
    const TomlValue* made = find_at(root, split_path(path));
    if (made == nullptr) continue;
    if (made->kind == TomlValue::Kind::table) {
      tables.push_back(made);
    } else if (made->kind == TomlValue::Kind::array &&
               std::ranges::all_of(made->children, [&](const TomlValue& item) { return goes(&item); })) {
      removal.values.insert(made);
    }
  }
  for (const TomlValue* table : tables) {
    const std::vector<const TomlValue*> statements = statements_of(text, *table);
    if (std::ranges::all_of(statements, goes)) removal.headers.insert(table);
  }
  return removal;
}

TomlEntry replaced_entry(const TomlValue& row) {
  const bool is_item = row.find("item") != nullptr;
  const TomlPath path = row.at("key").as_strings();
  if (path.size() < 2) throw row.error("`key` must name a table and a key in it");
  return {path, inline_toml(row.at(is_item ? "item" : "value")),
          is_item ? TomlEntry::Kind::item : TomlEntry::Kind::value};
}

std::string replaced_row(const TomlEntry& entry, const std::vector<Excerpt>& excerpts) {
  const auto cuts = transformed(excerpts, [](const Excerpt& excerpt) {
    return fmt::format("{{ after = {}, text = {} }}", double_quoted(excerpt.after),
                       double_quoted(excerpt.text));
  });
  return fmt::format("{{ key = {}, {} = {}, cuts = [{}] }}", toml_strings(entry.path),
                     entry.kind == TomlEntry::Kind::value ? "value" : "item", entry.literal,
                     join(cuts, ", "));
}

/// The user has since written something else in its place, which wins.
bool is_superseded(const TomlValue& root, const TomlEntry& entry) {
  const TomlValue* now = find_at(root, entry.path);
  if (now == nullptr) return false;
  if (entry.kind == TomlEntry::Kind::value || now->kind != TomlValue::Kind::array) return true;
  const std::string name = parse_literal(entry.literal).string_or("name");
  return entry.path.back() == "index" && !name.empty() &&
         std::ranges::any_of(now->children,
                             [&](const TomlValue& index) { return index.string_or("name") == name; });
}

std::string restored_text(std::string_view text, std::string_view file, const TomlValue& root) {
  const TomlValue* record = find_record(root);
  if (record == nullptr) return std::string(text);
  TomlEditor editor(spliced(text, removal_splices(text, root, owned_removal(text, root, *record))), file);
  const std::vector<TomlValue>& rows = record->children_at("replaced");
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    std::vector<Excerpt> excerpts;
    for (const TomlValue& cut : row->children_at("cuts"))
      excerpts.push_back({cut.string_or("after"), cut.string_or("text")});
    const TomlEntry entry = replaced_entry(*row);
    if (!is_superseded(editor.root(), entry)) editor.put_back(entry, excerpts);
  }
  return editor.text();
}

/// Removes values but none of the line ends, so that errors in the rest still name the right line.
std::string blanked(std::string_view text, const TomlValue& root, Removal removal) {
  for (const TomlEntry& entry : hand_written_torch_entries(root, removal.values)) {
    removal.values.insert(find_entry(root, entry));
  }
  std::vector<Splice> splices = removal_splices(text, root, removal);
  for (Splice& splice : splices) {
    const std::string_view gone = text.substr(splice.begin, splice.end - splice.begin);
    splice.text.assign(static_cast<std::size_t>(std::count(gone.begin(), gone.end(), '\n')), '\n');
  }
  return spliced(text, splices);
}

/// Adds the entries at one key, and returns its line of `owns`.
std::string add_entries_at(TomlEditor& editor, const TomlPath& path, const std::vector<TomlEntry>& entries) {
  std::string line = join(path, ".");
  std::vector<std::string> literals;
  TomlEntry::Kind kind = TomlEntry::Kind::item;
  for (const TomlEntry& entry : entries) {
    if (entry.path != path || entry.literal.empty() || contains(literals, entry.literal)) continue;
    kind = entry.kind;
    if (find_entry(editor.root(), entry) != nullptr) continue;
    literals.push_back(entry.literal);
    line += " " + fingerprint(parse_literal(entry.literal));
  }
  if (kind != TomlEntry::Kind::value) {
    editor.add_items(path, literals, kind);
  } else if (!literals.empty()) {
    editor.add_value(path, literals.front());
  }
  return line;
}

std::vector<std::string> add_entries(TomlEditor& editor, const std::vector<TomlEntry>& entries) {
  std::set<TomlPath> done;
  std::vector<std::string> owns;
  for (const TomlEntry& entry : entries) {
    if (done.insert(entry.path).second) owns.push_back(add_entries_at(editor, entry.path, entries));
  }
  return owns;
}

bool already_has(const TomlValue& root, const std::vector<std::string>& owns, const std::string& stamp) {
  const TomlValue* record = find_record(root);
  if (record == nullptr || record->find("stamp") == nullptr || record->strings_at("owns") != owns)
    return false;
  return !find_entry_drift(root, record->find("withdrawn") != nullptr ? stamp : record->string_or("stamp"));
}

}  // namespace

std::string original_pyproject(std::string_view text, std::string_view file) {
  return restored_text(text, file, parse_toml(text, file));
}

std::string users_pyproject(std::string_view text, const TomlValue& root, std::string_view file) {
  const TomlValue* record = find_record(root);
  if (record == nullptr) return blanked(text, root, {});
  if (record->find("replaced") == nullptr) return blanked(text, root, owned_removal(text, root, *record));
  const std::string original = restored_text(text, file, root);
  return blanked(original, parse_toml(original, file), {});
}

EditedPyproject with_owned_entries(std::string_view text, std::string_view file, const OwnedEntries& owned) {
  const TomlValue before = parse_toml(text, file);
  const TomlValue* record = find_record(before);
  std::multiset<std::string> replaced_before;
  if (record != nullptr) {
    for (const TomlValue& row : record->children_at("replaced"))
      replaced_before.insert(replaced_entry(row).literal);
  }

  EditedPyproject edited;
  TomlEditor editor(restored_text(text, file, before), file);
  std::vector<TomlEntry> replaced = hand_written_torch_entries(editor.root());
  append(replaced, owned.displaced);
  std::vector<std::string> rows;
  for (const TomlEntry& entry : replaced) {
    if (find_entry(editor.root(), entry) == nullptr) continue;
    rows.push_back(replaced_row(entry, editor.cut(entry)));
    if (!replaced_before.extract(entry.literal)) edited.newly_replaced.push_back(entry);
  }
  const std::vector<std::string> owns = add_entries(editor, owned.entries);

  // When the entries are the same, they stay wherever the user or uv has since moved them.
  if (replaced_before.empty() && edited.newly_replaced.empty() && already_has(before, owns, owned.stamp)) {
    const TomlValue& stamp = record->at("stamp");
    edited.text = spliced(text, {{stamp.begin, stamp.end, double_quoted(owned.stamp)}});
    return edited;
  }

  const auto created = transformed(editor.created(), [](const TomlPath& path) { return join(path, "."); });
  std::vector<std::pair<std::string, std::string>> fields = {
      {"about",
       double_quoted("The entries that `gpustack lock` wrote. `gpustack remove-config` takes them out.")},
      {"stamp", double_quoted(owned.stamp)},
      {"owns", array_literal(transformed(owns, double_quoted))},
      {"created", array_literal(transformed(created, double_quoted))}};
  if (!rows.empty()) fields.emplace_back("replaced", array_literal(rows));
  editor.add_table({"tool", "gpu-stack"}, fields);
  edited.text = editor.text();
  return edited;
}

std::string with_item_withdrawn(std::string_view text, std::string_view file, const TomlEntry& item) {
  TomlEditor editor(std::string(text), file);
  editor.cut(item);
  editor.add_items({"tool", "gpu-stack", "withdrawn"},
                   {double_quoted(fingerprint(parse_literal(item.literal)))});
  return editor.text();
}

std::vector<const TomlValue*> owned_items(const TomlValue& pyproject, const TomlPath& path) {
  const TomlValue* record = find_record(pyproject);
  const TomlValue* array = find_at(pyproject, path);
  if (record == nullptr || array == nullptr) return {};
  const FoundEntries found = find_owned(pyproject, *record);
  std::vector<const TomlValue*> items;
  for (const TomlValue& item : array->children) {
    if (found.values.contains(&item)) items.push_back(&item);
  }
  return items;
}

std::optional<std::string> find_entry_drift(const TomlValue& pyproject, std::string_view stamp) {
  const TomlValue* record = find_record(pyproject);
  if (record == nullptr) return "pyproject.toml does not have gpustack's entries";
  const FoundEntries found = find_owned(pyproject, *record);
  if (!found.missing.empty()) {
    return fmt::format("gpustack's entries in `{}` of pyproject.toml were edited or removed", found.missing);
  }
  const std::vector<TomlEntry> hand_written = hand_written_torch_entries(pyproject, found.values);
  if (!hand_written.empty()) {
    return fmt::format("`{}` in pyproject.toml has a hand-written PyTorch entry",
                       join(hand_written.front().path, "."));
  }
  if (record->string_or("stamp") != stamp)
    return "pyproject.toml or .gpu-stack/ does not match gpu-stack.lock";
  return std::nullopt;
}

}  // namespace gpustack
