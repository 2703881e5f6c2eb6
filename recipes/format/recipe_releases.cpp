#include "base/dates.h"
#include "base/text.h"
#include "base/url.h"
#include "recipes/format/recipe_fields.h"

namespace gpustack {
namespace {

/// A release's own keys, with `[source]` as their defaults.
struct SourceKeys {
  const TomlValue& release;
  const TomlValue* shared;
  Version version;

  const TomlValue* find(std::string_view key) const {
    const TomlValue* own = release.find(key);
    return own != nullptr || shared == nullptr ? own : shared->find(key);
  }

  std::string text(std::string_view key) const {
    const TomlValue* value = find(key);
    if (value == nullptr) return {};
    std::string filled =
        fill_placeholders(recipe_template(*value, {"version"}), {{"version", version.to_string()}});
    // git would take it for an option.
    if (filled.empty() || filled.starts_with('-')) {
      throw value->error(fmt::format("`{}` cannot be `{}`", key, filled));
    }
    return filled;
  }

  std::string hash(std::string_view key, std::size_t digits) const {
    std::string hex = lower(text(key));
    if (hex.empty() || (hex.size() == digits && hex.find_first_not_of("0123456789abcdef") == hex.npos)) {
      return hex;
    }
    throw find(key)->error(fmt::format("`{}` must be all {} hexadecimal digits", key, digits));
  }
};

RecipeSource parse_release_source(const SourceKeys& keys) {
  using Kind = RecipeSource::Kind;
  const std::map<std::string, Kind> kinds{
      {"archive", Kind::archive}, {"git", Kind::git}, {"path", Kind::folder}};
  RecipeSource source{
      .sha256 = keys.hash("sha256", 64), .tag = keys.text("tag"), .commit = keys.hash("commit", 40)};
  std::vector<const TomlValue*> places;
  for (const auto& [key, kind] : kinds) {
    if (keys.find(key) == nullptr) continue;
    places.push_back(keys.find(key));
    source.kind = kind;
    source.location = keys.text(key);
  }
  const std::string release = "release " + keys.version.to_string();
  if (places.size() != 1) throw keys.release.error(release + " needs one of `git`, `archive` and `path`");
  if (source.kind == Kind::folder && !source.is_local()) throw places[0]->error("`path` cannot be a URL");
  if (source.is_local()) recipe_inner_path(*places[0], "the project");
  // The user name of an SSH address is no secret.
  if (is_web_url(source.location) && !url_credentials(source.location).empty()) {
    throw places[0]->error("a source's address goes into the lock, so it cannot hold credentials",
                           {"keep them in ~/.netrc or in git's credential store"});
  }
  const bool has_revision = !source.tag.empty() || !source.commit.empty();
  if (has_revision != (source.kind == Kind::git)) {
    throw keys.release.error(release + (has_revision ? " has a `tag` or `commit` but no `git`"
                                                     : " is not pinned: give its `tag` or `commit`"));
  }
  if (source.sha256.empty() == (source.kind == Kind::archive)) {
    throw keys.release.error(release + (source.sha256.empty() ? " is not pinned: give its `sha256`"
                                                              : " has a `sha256` but no `archive`"));
  }
  return source;
}

std::int64_t parse_release_date(const TomlValue& value) {
  const std::optional<IsoDate> date = parse_iso_date(value.text);
  if (!date || date->has_time) throw value.error("`date` must be a day such as 2026-03-17");
  return date->moment;
}

}  // namespace

bool RecipeSource::is_local() const { return location.find(':') == std::string::npos; }

std::vector<RecipeRelease> parse_recipe_releases(const TomlValue& recipe) {
  std::vector<std::string> keys{"git", "tag", "commit", "archive", "sha256", "path"};
  const TomlValue* shared = recipe.find("source");
  if (shared != nullptr) shared->allow_keys(keys);
  keys.insert(keys.end(), {"version", "date", "cuda", "requires"});

  std::vector<RecipeRelease> releases;
  for (const TomlValue& row : recipe.children_at("releases")) {
    row.allow_keys(keys);
    const auto version = Version::parse(row.at("version").as_string());
    if (!version) throw row.error(fmt::format("`{}` is not a version", row.at("version").text));
    if (find_by(releases, &RecipeRelease::version, *version) != nullptr)
      throw row.error("release " + version->to_string() + " is listed twice");
    releases.push_back({.version = *version,
                        .source = parse_release_source({row, shared, *version}),
                        .date = row.find("date") != nullptr ? parse_release_date(row.at("date")) : 0,
                        .cuda = recipe_bounds(row, "cuda"),
                        .requirements = recipe_requirements(row, "requires")});
  }
  if (shared != nullptr && releases.empty()) {
    throw shared->error("`source` needs `releases`", {"add `releases = [{ version = \"1.0\" }]` above it"});
  }
  return releases;
}

}  // namespace gpustack
