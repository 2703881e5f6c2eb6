#include "uv/lock_file.h"

#include <unordered_map>

#include "base/error.h"
#include "base/text.h"

namespace gpustack {
namespace {

std::vector<std::string_view> quoted_strings(std::string_view text) {
  std::vector<std::string_view> strings;
  const std::vector<std::string_view> pieces = split(text, '"');
  for (std::size_t at = 1; at + 1 < pieces.size(); at += 2) strings.push_back(pieces[at]);
  return strings;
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
      if (line.ends_with('[')) end = std::min(rest_.find("\n]", end), rest_.size());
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

void add_dependencies(UvPackage& package, std::string_view section, std::string_view list) {
  constexpr std::string_view opening = "{ name = \"";
  for (std::size_t at = list.find(opening); at != std::string_view::npos;) {
    const std::size_t next = list.find(opening, at + 1);
    package.dependencies.push_back({section, list.substr(at, next - at)});
    at = next;
  }
}

std::string_view name_in(const UvPackage::Dependency& dependency) {
  return text_between(dependency.text, "\"");
}

void read_package_statement(const StatementReader& reader, UvPackage& package) {
  const std::string_view key = reader.key();
  const std::string_view text = reader.statement();
  if (reader.header() == "[package.optional-dependencies]" ||
      reader.header() == "[package.dev-dependencies]") {
    add_dependencies(package, key, text);
  } else if (reader.header() != "[[package]]") {
    return;
  } else if (key == "name" || key == "version") {
    (key == "name" ? package.name : package.version) = text_between(text, "\"");
  } else if (key == "source") {
    package.source = text_between(text, "{ ", ' ');
    package.location = text_between(text, "\"");
  } else if (key == "dependencies") {
    add_dependencies(package, {}, text);
  } else if (key == "resolution-markers") {
    package.resolution_markers = quoted_strings(text);
  } else if (key == "sdist" || key == "wheels") {
    package.files = {package.files.empty() ? text.begin() : package.files.begin(), text.end()};
  }
}

/// uv repeats a few markers many times.
class MarkerVerdicts {
 public:
  explicit MarkerVerdicts(const MarkerEnvironment& environment) : environment_(environment) {}

  bool holds(std::string_view text) {
    if (text.empty()) return true;
    const auto [verdict, is_new] = verdicts_.try_emplace(text);
    if (is_new) verdict->second = evaluate(text);
    return verdict->second;
  }

 private:
  /// Conflicting extras and groups appear as `extra`, and any one of them may be chosen.
  bool evaluate(std::string_view text) const {
    Marker marker;
    try {
      marker = Marker::parse(text);
    } catch (const Error&) {
      return false;
    }
    std::vector<std::string> extras = marker.extras();
    extras.emplace_back();
    return std::ranges::any_of(
        extras, [&](const std::string& extra) { return marker.evaluate(environment_, extra); });
  }

  const MarkerEnvironment& environment_;
  std::unordered_map<std::string_view, bool> verdicts_;
};

/// A dependency gives a version and a source only where several packages have its name. Those of a root that
/// is no project never do, and the packages' own markers decide.
bool is_meant(const UvPackage::Dependency& dependency, const UvPackage& package, MarkerVerdicts& markers) {
  const std::string_view source = text_between(dependency.text, " source = { ", '}');
  if (!source.empty()) {
    return text_between(dependency.text, " version = \"") == package.version &&
           text_between(source, "\"") == package.location;
  }
  return package.resolution_markers.empty() ||
         std::ranges::any_of(package.resolution_markers,
                             [&](std::string_view marker) { return markers.holds(marker); });
}

std::vector<std::string_view> sections_asked_by(const UvPackage::Dependency& dependency) {
  std::string_view extras = text_between(dependency.text, " extra = [", ']');
  if (extras.empty()) extras = text_between(dependency.text, " extras = [", ']');
  std::vector<std::string_view> sections = quoted_strings(extras);
  sections.emplace_back();
  return sections;
}

}  // namespace

UvLock::UvLock(const fs::path& path) {
  if (!fs::exists(path)) return;
  const std::string_view text = file_.emplace(path).bytes();
  const std::size_t first_package = std::min(text.find("\n[[package]]"), text.size());
  read_header(text.substr(0, first_package));

  std::vector<UvPackage> packages;
  for (StatementReader reader(text.substr(first_package)); reader.next();) {
    if (reader.key().empty() && reader.header() == "[[package]]") packages.emplace_back();
    if (!packages.empty()) read_package_statement(reader, packages.back());
  }
  for (UvPackage& package : packages) {
    const bool is_local =
        package.source == "virtual" || package.source == "editable" || package.source == "directory";
    package.is_member = is_local && (package.location == "." || members_.contains(package.name));
    packages_.emplace(package.name, std::move(package));
  }
}

void UvLock::read_header(std::string_view text) {
  root_.is_member = true;
  for (StatementReader reader(text); reader.next();) {
    const std::string_view key = reader.key();
    const bool in_manifest = reader.header() == "[manifest]";
    if (reader.header() == "[manifest.dependency-groups]" || (in_manifest && key == "requirements")) {
      add_dependencies(root_, {}, reader.statement());
    } else if (in_manifest && key == "members") {
      for (const std::string_view name : quoted_strings(reader.statement())) members_.insert(name);
    } else if (in_manifest && key == "constraints") {
      UvPackage list;
      add_dependencies(list, {}, reader.statement());
      for (const UvPackage::Dependency& constraint : list.dependencies)
        constrained_.insert(name_in(constraint));
    } else if (key == "supported-markers") {
      environment_count_ = quoted_strings(reader.statement()).size();
    } else if (key == "resolution-mode" || key == "prerelease-mode") {
      for (const std::string_view mode : quoted_strings(reader.statement()))
        (key == "resolution-mode" ? resolution_ : prerelease_) = mode;
    } else if (key == "conflicts") {
      has_conflicts_ = true;
    }
  }
}

bool UvLock::has_constraint_on(std::string_view name) const { return constrained_.contains(name); }

bool UvLock::has_version(std::string_view name, std::string_view version) const {
  const auto [first, last] = packages_.equal_range(name);
  return std::any_of(first, last, [&](const auto& entry) { return entry.second.version == version; });
}

std::multimap<std::string_view, UvLock::Selected> UvLock::selection(
    const MarkerEnvironment& environment) const {
  using Visit = std::pair<const UvPackage*, std::string_view>;
  std::vector<Visit> pending{{&root_, {}}};
  for (const auto& [name, package] : packages_) {
    if (package.is_member) pending.emplace_back(&package, std::string_view());
  }
  MarkerVerdicts markers(environment);
  std::set<Visit> seen;
  std::map<const UvPackage*, bool> is_direct;
  while (!pending.empty()) {
    const auto [parent, section] = pending.back();
    pending.pop_back();
    for (const UvPackage::Dependency& dependency : parent->dependencies) {
      if (!parent->is_member && dependency.section != section) continue;
      if (!markers.holds(text_between(dependency.text, " marker = \""))) continue;
      const auto [first, last] = packages_.equal_range(name_in(dependency));
      for (auto entry = first; entry != last; ++entry) {
        const UvPackage& package = entry->second;
        if (package.is_member || (std::next(first) != last && !is_meant(dependency, package, markers)))
          continue;
        is_direct[&package] |= parent->is_member;
        for (const std::string_view asked : sections_asked_by(dependency)) {
          if (seen.emplace(&package, asked).second) pending.emplace_back(&package, asked);
        }
      }
    }
  }
  std::multimap<std::string_view, Selected> selected;
  for (const auto& [package, direct] : is_direct) selected.emplace(package->name, Selected{package, direct});
  return selected;
}

}  // namespace gpustack
