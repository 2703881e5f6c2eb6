#include "recipes/format/recipe_files.h"

#include "base/embedded.h"
#include "base/text.h"
#include "base/toml/editor.h"
#include "system/files.h"
#include "system/sha256.h"
#include "system/source_folder.h"

namespace gpustack {
namespace {

constexpr std::string_view project_recipes_folder = "gpu-stack-recipes";
constexpr std::string_view builtin_recipes_folder = "builtin/";

/// By path below the project, sorted.
std::vector<fs::path> project_recipe_files(const fs::path& root) {
  std::vector<fs::path> files;
  if (!fs::is_directory(root / project_recipes_folder)) return files;
  for (const auto& entry : fs::directory_iterator(root / project_recipes_folder)) {
    const fs::path name = entry.path().filename();
    if (name.extension() == ".toml" && !name.string().starts_with('.')) {
      files.push_back(project_recipes_folder / name);
    }
  }
  sort_unique(files);
  return files;
}

std::map<std::string, Recipe> project_recipes(const fs::path& root) {
  std::map<std::string, Recipe> recipes;
  for (const fs::path& file : project_recipe_files(root)) {
    const Recipe recipe = parse_recipe(read_file(root / file), file.string());
    if (recipes.emplace(recipe.package, recipe).second) continue;
    throw Error(fmt::format("{} is a second recipe for {}", file.string(), recipe.package),
                {"keep one file for each package; it can list several releases"});
  }
  return recipes;
}

/// From format 2 on, a text file's line ends do not count, since git may change them.
std::string digest_of_source_file(const fs::path& path, int format_version) {
  const MappedFile file(path);
  if (format_version == 1 || contains(file.bytes(), '\0')) return sha256(file.bytes());
  return sha256(with_unix_line_ends(std::string(file.bytes())));
}

}  // namespace

std::vector<std::string> recipe_packages(const fs::path& project_root) {
  std::vector<std::string> packages;
  for (const EmbeddedFile& file : recipes_files()) {
    if (file.name.starts_with(builtin_recipes_folder)) {
      packages.push_back(fs::path(file.name).stem().string());
    }
  }
  for (const auto& own : project_recipes(project_root)) packages.push_back(own.first);
  sort_unique(packages);
  return packages;
}

Recipe load_recipe(const fs::path& project_root, const std::string& package) {
  if (auto own = project_recipes(project_root).extract(package)) return std::move(own.mapped());
  const std::string name = fmt::format("{}{}.toml", builtin_recipes_folder, package);
  for (const EmbeddedFile& file : recipes_files()) {
    if (file.name == name) return parse_recipe(file.content, name);
  }
  throw Error(fmt::format("there is no recipe for {}", package),
              {fmt::format("add {}/{}.toml, or run `gpustack lock`", project_recipes_folder, package)});
}

std::string recipes_digest(const fs::path& project_root, int format_version) {
  std::string text;
  for (const fs::path& file : project_recipe_files(project_root)) {
    const std::string content = with_unix_line_ends(read_file(project_root / file));
    text += sha256(file.string() + "\n" +
                   (format_version == 1 ? content : canonical_toml(parse_toml(content, file.string()))));
  }
  if (text.empty()) return text;
  for (const auto& own : project_recipes(project_root)) {
    for (const RecipeRelease& release : own.second.releases)
      text += source_pin(release.source, project_root, format_version);
  }
  return sha256(text);
}

std::string source_pin(const RecipeSource& source, const fs::path& project_root, int format_version) {
  if (source.kind == RecipeSource::Kind::archive) return source.sha256;
  if (source.kind == RecipeSource::Kind::git) return source.commit.empty() ? source.tag : source.commit;
  const fs::path folder = project_root / source.location;
  if (!fs::is_directory(folder)) {
    throw Error(fmt::format("a recipe's source folder {} does not exist", folder.string()),
                {"a recipe's `path` starts at the folder of gpu-stack.toml"});
  }
  std::string listing;
  for (const fs::path& file : source_folder_files(folder)) {
    const fs::path path = folder / file;
    listing +=
        file.string() + '\0' +
        (is_regular_file(path) ? digest_of_source_file(path, format_version) : read_symlink(path).string()) +
        '\0';
  }
  return sha256(listing);
}

}  // namespace gpustack
