#include "recipes/format/recipe_files.h"

#include "base/embedded.h"
#include "base/text.h"
#include "recipes/offers.h"
#include "system/files.h"
#include "system/sha256.h"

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

bool is_source_litter(const fs::path& path, bool is_top) {
  const std::string name = path.filename().string();
  return name == ".git" || name == ".venv" || name == "__pycache__" || name == ".DS_Store" ||
         name.ends_with(".egg-info") || (name.ends_with("_cache") && name.starts_with('.')) ||
         (is_top && (name == "build" || name == "dist"));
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

std::string recipes_digest(const fs::path& project_root) {
  std::string text;
  for (const fs::path& file : project_recipe_files(project_root)) {
    // A checkout on Windows may have other line ends.
    text += sha256(file.string() + "\n" + replace_all(read_file(project_root / file), "\r\n", "\n"));
  }
  if (text.empty()) return text;
  for (const auto& own : project_recipes(project_root)) {
    for (const RecipeRelease& release : own.second.releases) text += source_pin(release.source, project_root);
  }
  return sha256(text);
}

std::vector<fs::path> source_folder_files(const fs::path& folder) {
  if (!fs::is_directory(folder)) {
    throw Error(fmt::format("a recipe's source folder {} does not exist", folder.string()),
                {"a recipe's `path` starts at the folder of gpu-stack.toml"});
  }
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (is_source_litter(entry->path(), entry.depth() == 0)) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() || entry->is_symlink()) {
      files.push_back(entry->path().lexically_relative(folder));
    }
  }
  sort_unique(files);
  return files;
}

std::string source_pin(const RecipeSource& source, const fs::path& project_root) {
  if (source.kind == RecipeSource::Kind::archive) return source.sha256;
  if (source.kind == RecipeSource::Kind::git) return source.commit.empty() ? source.tag : source.commit;
  const fs::path folder = project_root / source.location;
  std::string listing;
  for (const fs::path& file : source_folder_files(folder)) {
    const fs::path path = folder / file;
    listing += file.string() + '\0' +
               (is_regular_file(path) ? sha256_of_file(path) : read_symlink(path).string()) + '\0';
  }
  return sha256(listing);
}

}  // namespace gpustack
