#include "uv/lock_file.h"

#include <fmt/format.h>
#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"
#include "base/toml/value.h"
#include "base/url.h"
#include "system/files.h"

namespace gpustack {
namespace {

/// Keeps the strings that had escapes, and so are not in the text as they read.
using Unescaped = std::forward_list<std::string>;

constexpr std::string_view quotes = "\"'";

/// Takes all up to the end of the first string off `text`. uv picks among TOML's four kinds by the content.
std::optional<std::string_view> take_string(std::string_view& text, Unescaped& unescaped) {
  text.remove_prefix(std::min(text.find_first_of(quotes), text.size()));
  if (text.empty()) return std::nullopt;
  const std::string_view mark = text.substr(0, text.starts_with(R"(""")") || text.starts_with("'''") ? 3 : 1);
  bool has_escapes = false;
  std::size_t end = text.find(mark, mark.size());
  for (std::size_t at = 0;
       mark[0] == '"' && (at = text.substr(0, end).find('\\', at)) != std::string_view::npos; at += 2) {
    has_escapes = true;
    if (at + 1 == end) end = text.find(mark, end + 1);
  }
  if (end == std::string_view::npos) return std::nullopt;
  // The content may end in a quote of its own.
  while (mark.size() == 3 && text.substr(end + 1).starts_with(mark)) ++end;
  const std::string_view literal = text.substr(0, end + mark.size());
  text.remove_prefix(literal.size());
  try {
    if (has_escapes)
      return unescaped.emplace_front(
          parse_toml(fmt::format("s = {}", literal), uv_lock_file_name).string_or("s"));
  } catch (const Error&) {
    // A damaged string is taken as it is written.
  }
  return literal.substr(mark.size(), end - mark.size());
}

std::vector<std::string_view> quoted_strings(std::string_view text, Unescaped& unescaped) {
  std::vector<std::string_view> strings;
  while (const auto string = take_string(text, unescaped)) strings.push_back(*string);
  return strings;
}

/// Empty when there is no `opening`.
std::string_view string_after(std::string_view text, std::string_view opening, Unescaped& unescaped) {
  text.remove_prefix(std::min(text.find(opening), text.size()));
  return take_string(text, unescaped).value_or("");
}

/// What lies between `opening` and the next `closing`. Empty when there is no `opening`.
std::string_view text_between(std::string_view text, std::string_view opening, char closing = '"') {
  const std::size_t found = text.find(opening);
  if (found == std::string_view::npos) return {};
  text.remove_prefix(found + opening.size());
  return text.substr(0, text.find(closing));
}

/// Hands out `[header]` lines, and `key = value` with an array of many lines as one value.
class StatementReader {
 public:
  explicit StatementReader(std::string_view text) : rest_(text) {}

  bool next() {
    while (!rest_.empty()) {
      std::size_t end = std::min(rest_.find('\n'), rest_.size());
      const std::string_view line = trim(rest_.substr(0, end));
      // In a list of lists, the line that closes one opens the next.
      while (end < rest_.size() && trim(rest_.substr(0, end)).ends_with('[')) {
        end = std::min(rest_.find('\n', std::min(rest_.find("\n]", end), rest_.size()) + 1), rest_.size());
      }
      statement_ = rest_.substr(0, end);
      rest_.remove_prefix(std::min(end + 1, rest_.size()));
      if (line.starts_with('[')) header_ = line;
      key_ = line.starts_with('[') ? std::string_view() : line.substr(0, line.find(" = "));
      if (!line.empty()) return true;
    }
    return false;
  }

  std::string_view header() const { return header_; }
  /// Empty on a header's own line.
  std::string_view key() const { return key_; }
  std::string_view statement() const { return statement_; }

 private:
  std::string_view rest_;
  std::string_view header_;
  std::string_view key_;
  std::string_view statement_;
};

/// An index is the same with a slash at its end.
std::string_view location_in(std::string_view source, Unescaped& unescaped) {
  const std::string_view location = string_after(source, " = ", unescaped);
  return location.ends_with('/') && source.find("registry") < source.find_first_of(quotes)
             ? location.substr(0, location.size() - 1)
             : location;
}

void add_dependencies(UvPackage& package, Section::Kind kind, std::string_view section,
                      std::string_view list) {
  constexpr std::string_view opening = "{ name = \"";
  for (std::size_t at = list.find(opening); at != std::string_view::npos;) {
    const std::size_t next = list.find(opening, at + 1);
    const std::string_view text = list.substr(at, next - at);
    package.dependencies.push_back({kind, section, text, text_between(text, "\"")});
    at = next;
  }
}

void read_package_statement(const StatementReader& reader, UvPackage& package, Unescaped& unescaped) {
  const std::string_view key = reader.key();
  const std::string_view text = reader.statement();
  if (reader.header() == "[package.optional-dependencies]") {
    add_dependencies(package, Section::Kind::extra, key, text);
  } else if (reader.header() == "[package.dev-dependencies]") {
    add_dependencies(package, Section::Kind::group, key, text);
  } else if (reader.header() != "[[package]]") {
    return;
  } else if (key == "name" || key == "version") {
    (key == "name" ? package.name : package.version) = text_between(text, "\"");
  } else if (key == "source") {
    package.source = text_between(text, "{ ", ' ');
    package.location = location_in(text, unescaped);
  } else if (key == "dependencies") {
    add_dependencies(package, Section::Kind::dependencies, {}, text);
  } else if (key == "resolution-markers") {
    package.resolution_markers = quoted_strings(text, unescaped);
  } else if (key == "sdist" || key == "wheels") {
    package.files = {package.files.empty() ? text.begin() : package.files.begin(), text.end()};
  }
}

std::string name_in_markers(const SectionName& name) {
  const std::string package = fmt::format("{}-{}", name.member.size(), name.member);
  if (name.kind == Section::Kind::dependencies) return "project-" + package;
  return fmt::format("{}-{}-{}", word_for(name.kind), package, name.name);
}

}  // namespace

bool UvPackage::has_wheel(const WheelTags& tags) const {
  return std::ranges::any_of(split(files, '\n'), [&](std::string_view line) {
    return tags.suit(url_file_name(text_between(line, "\"")));
  });
}

bool UvPackage::may_be_built() const { return source != "registry" || files.starts_with("sdist"); }

UvLock::UvLock(std::string whole) : text_(std::make_unique<const std::string>(std::move(whole))) {
  const std::string_view text = *text_;
  const std::size_t first_package = std::min(text.find("\n[[package]]"), text.size());
  read_header(text.substr(0, first_package));
  std::vector<UvPackage> packages;
  for (StatementReader reader(text.substr(first_package)); reader.next();) {
    if (reader.key().empty() && reader.header() == "[[package]]") packages.emplace_back();
    if (!packages.empty()) read_package_statement(reader, packages.back(), unescaped_);
  }
  for (UvPackage& package : packages) {
    const bool is_local =
        package.source == "virtual" || package.source == "editable" || package.source == "directory";
    package.is_member = is_local && (package.location == "." || members_.contains(package.name));
    packages_.emplace(package.name, std::move(package));
  }
  for (UvPackage::Dependency& dependency : root_.dependencies) link(dependency);
  for (auto& entry : packages_) {
    for (UvPackage::Dependency& dependency : entry.second.dependencies) link(dependency);
  }
}

void UvLock::read_header(std::string_view text) {
  root_.is_member = true;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (StatementReader reader(text); reader.next();) {
    const std::string_view key = reader.key();
    const std::string_view statement = reader.statement();
    if (reader.header() == "[manifest.dependency-groups]") {
      add_dependencies(root_, Section::Kind::group, key, statement);
    } else if (reader.header().starts_with("[manifest") || reader.header().starts_with("[[manifest")) {
      UvPackage list;
      if (key == "constraints") add_dependencies(list, {}, {}, statement);
      for (const UvPackage::Dependency& constraint : list.dependencies) constrained_.insert(constraint.name);
      if (key == "requirements") add_dependencies(root_, {}, {}, statement);
      if (key != "members") continue;
      for (const std::string_view name : quoted_strings(statement, unescaped_)) members_.insert(name);
    } else if (key == "resolution-markers") {
      forks_ = quoted_strings(statement, unescaped_);
    } else if (seen.emplace(reader.header(), key).second && !is_merge_conflict_marker(trim(statement))) {
      settings_.append(statement) += '\n';
      if (key == "requires-python")
        requires_python_ = Specifiers::parse_published(text_between(statement, "\"")).value_or(Specifiers());
      if (key == "supported-markers") environments_ = quoted_strings(statement, unescaped_);
      if (key == "resolution-mode") resolution_ = text_between(statement, "\"");
      if (key == "prerelease-mode") prerelease_ = text_between(statement, "\"");
      has_conflicts_ |= key == "conflicts";
    }
  }
}

/// A dependency gives a version and a source only where several packages have its name.
void UvLock::link(UvPackage::Dependency& dependency) {
  const std::string_view text = dependency.text;
  dependency.marker = string_after(text, " marker = ", unescaped_);
  for (const char* key : {" extra = [", " extras = ["})
    append(dependency.extras, quoted_strings(text_between(text, key, ']'), unescaped_));
  const std::string_view source = text_between(text, " source = { ", '}');
  const auto [first, last] = packages_.equal_range(dependency.name);
  for (auto entry = first; entry != last; ++entry) {
    const UvPackage& package = entry->second;
    if (source.empty() || (text_between(text, " version = \"") == package.version &&
                           location_in(source, unescaped_) == package.location))
      dependency.packages.push_back(&package);
  }
}

const Marker* UvLock::marker_of(std::string_view text) const {
  const auto [entry, is_new] = markers_.try_emplace(text);
  try {
    if (is_new) entry->second = Marker::parse(text);
  } catch (const Error&) {
    // It then holds nowhere.
  }
  return entry->second ? &*entry->second : nullptr;
}

std::vector<const UvPackage*> UvLock::all_packages() const {
  return transformed(packages_, [](const auto& entry) { return &entry.second; });
}

bool UvLock::has_constraint_on(std::string_view name) const { return constrained_.contains(name); }

bool UvLock::has_version(std::string_view name, std::string_view version) const {
  const auto [first, last] = packages_.equal_range(name);
  return std::any_of(first, last, [&](const auto& entry) { return entry.second.version == version; });
}

std::set<std::pair<std::string, std::string>> UvLock::questions() const {
  std::set<std::string_view> texts(forks_.begin(), forks_.end());
  for (const UvPackage::Dependency& dependency : root_.dependencies) texts.insert(dependency.marker);
  for (const auto& entry : packages_) {
    for (const UvPackage::Dependency& dependency : entry.second.dependencies) texts.insert(dependency.marker);
  }
  std::set<std::pair<std::string, std::string>> questions;
  for (const std::string_view text : texts) {
    if (const Marker* marker = text.empty() ? nullptr : marker_of(text)) questions.merge(marker->questions());
  }
  return questions;
}

bool UvLock::Machine::holds(std::string_view text) {
  if (text.empty()) return true;
  auto& verdicts = lock_.has_conflicts_ && text.find("extra") != std::string_view::npos
                       ? verdicts_with_extras_
                       : verdicts_;
  const auto [verdict, is_new] = verdicts.try_emplace(text);
  if (const Marker* marker = is_new ? lock_.marker_of(text) : nullptr)
    verdict->second = marker->evaluate_with_extras(environment_, chosen_);
  return verdict->second;
}

bool UvLock::Machine::is_supported() {
  return lock_.environments_.empty() ||
         std::ranges::any_of(lock_.environments_, [&](std::string_view marker) { return holds(marker); });
}

bool UvLock::Machine::is_meant(const UvPackage& package) {
  return package.resolution_markers.empty() ||
         std::ranges::any_of(package.resolution_markers,
                             [&](std::string_view marker) { return holds(marker); });
}

std::map<const UvPackage*, bool> UvLock::Machine::installs(const Selection& selection,
                                                           std::string_view only) {
  using Visit = std::tuple<const UvPackage*, Section::Kind, std::string_view>;
  std::vector<Visit> pending;
  chosen_.clear();
  verdicts_with_extras_.clear();
  for (const SectionName& name : selection) {
    chosen_.insert(name_in_markers(name));
    if (name.member.empty()) pending.emplace_back(&lock_.root_, name.kind, name.name);
    const auto [first, last] = lock_.packages_.equal_range(name.member);
    for (auto entry = first; entry != last; ++entry) {
      if (entry->second.is_member) pending.emplace_back(&entry->second, name.kind, name.name);
    }
  }
  std::set<Visit> seen(pending.begin(), pending.end());
  const auto visit = [&](const Visit& next) {
    if (seen.insert(next).second) pending.push_back(next);
  };
  std::map<const UvPackage*, bool> is_direct;
  while (!pending.empty()) {
    const auto [parent, kind, section] = pending.back();
    pending.pop_back();
    for (const UvPackage::Dependency& dependency : parent->dependencies) {
      if (dependency.kind != kind || dependency.section != section ||
          (parent->is_member && !only.empty() && dependency.name != only) || !holds(dependency.marker))
        continue;
      for (const UvPackage* package : dependency.packages) {
        if (dependency.packages.size() > 1 && !is_meant(*package)) continue;
        if (!package->is_member) is_direct[package] |= parent->is_member;
        visit({package, Section::Kind::dependencies, {}});
        for (const std::string_view extra : dependency.extras) visit({package, Section::Kind::extra, extra});
      }
    }
  }
  return is_direct;
}

UvLock read_uv_lock(const fs::path& root) {
  return UvLock(read_file_if_present(root / uv_lock_file_name).value_or(""));
}

}  // namespace gpustack
