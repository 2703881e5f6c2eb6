#include "project/format_1/record.h"

#include <fmt/format.h>
#include <algorithm>
#include <set>
#include <vector>

#include "base/text.h"
#include "base/toml/editor.h"
#include "base/toml/layout.h"
#include "project/format_1/hand_written_torch.h"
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

/// A formatter may have sorted the list of keys. They are "tool", "uv", a setting, and perhaps a package.
TomlPath replaced_path(const TomlValue& row) {
  TomlPath keys = row.at("key").as_strings();
  for (const char* known : {"prerelease-package", "exclude-newer-package", "sources", "uv", "tool"}) {
    const auto found = std::ranges::find(keys, known);
    if (found != keys.end()) std::rotate(keys.begin(), found, found + 1);
  }
  if (keys.size() < 2) throw row.error("`key` must name a table and a key in it");
  return keys;
}

TomlEntry replaced_entry(const TomlValue& row) {
  const bool is_item = row.find("item") != nullptr;
  return {replaced_path(row), inline_toml(row.at(is_item ? "item" : "value")),
          is_item ? TomlEntry::Kind::item : TomlEntry::Kind::value};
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

}  // namespace

bool has_format_1_record(const TomlValue& pyproject) { return find_record(pyproject) != nullptr; }

std::string without_format_1_entries(std::string_view text, const TomlValue& root) {
  const TomlValue* record = find_record(root);
  if (record == nullptr) return std::string(text);
  TomlEditor editor(spliced(text, removal_splices(text, root, owned_removal(text, root, *record))),
                    *root.file);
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

TomlValue as_format_1_digests_it(std::string_view restored_text) {
  const TomlValue root = parse_toml(restored_text, "pyproject.toml");
  Removal removal;
  for (const TomlEntry& entry : hand_written_torch_entries(root))
    removal.values.insert(find_entry(root, entry));
  return parse_toml(spliced(restored_text, removal_splices(restored_text, root, removal)), "pyproject.toml");
}

std::optional<std::string> find_format_1_drift(const TomlValue& pyproject, std::string_view stamp) {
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
