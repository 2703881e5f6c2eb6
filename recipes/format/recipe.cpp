#include "recipes/format/recipe.h"

#include <cstdlib>

#include "base/quoting.h"
#include "base/text.h"
#include "recipes/format/recipe_fields.h"
#include "recipes/format/toolchain.h"
#include "specs/name.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

using PlaceholderNames = std::vector<std::string>;

int recipe_count(const TomlValue& table, std::string_view key, int fallback) {
  const TomlValue* value = table.find(key);
  if (value == nullptr) return fallback;
  if (value->as_integer() < 1 || value->as_integer() > 100'000) {
    throw value->error(fmt::format("`{}` must be between 1 and 100000", key));
  }
  return static_cast<int>(value->as_integer());
}

std::uint64_t parse_job_memory(const TomlValue* value, double fallback) {
  constexpr double gibibyte = 1 << 30;
  const bool is_number = value != nullptr && (value->kind == TomlValue::Kind::integer ||
                                              value->kind == TomlValue::Kind::floating);
  const double amount = is_number ? std::strtod(value->text.c_str(), nullptr) : fallback;
  if (value != nullptr && !(is_number && amount >= 0.01 && amount <= 100'000)) {
    throw value->error("`memory-per-job` must be a positive number of GiB, such as 3.5");
  }
  return static_cast<std::uint64_t>(amount * gibibyte);
}

MajorMinor parse_recipe_capability(const TomlValue& place, const std::string& text) {
  const auto capability = MajorMinor::parse(text);
  if (!capability || text.find('.') == std::string::npos) {
    throw place.error(fmt::format("`{}` is not a compute capability such as \"12.1\"", text));
  }
  return *capability;
}

ArchitectureRule parse_architecture_rule(const TomlValue* table) {
  ArchitectureRule rule;
  if (table == nullptr) return rule;
  table->allow_keys({"format", "separator", "replace", "oldest", "exact"});
  if (const TomlValue* format = table->find("format"))
    rule.format = recipe_template(*format, {"sm", "dotted"});
  if (const TomlValue* oldest = table->find("oldest")) {
    rule.oldest = parse_recipe_capability(*oldest, oldest->text);
  }
  rule.separator = table->string_or("separator", rule.separator);
  rule.is_exact = table->boolean_or("exact", false);
  for (const TomlValue& row : table->children_at("replace")) {
    const MajorMinor gpu = parse_recipe_capability(row, row.key);
    const auto code = Architecture::parse(replace_all(row.as_string(), ".", ""));
    if (!code)
      throw row.error(fmt::format("`{}` is not an architecture such as \"12.0\" or \"9.0a\"", row.text));
    rule.replaced[gpu] = *code;
  }
  return rule;
}

Placeholders parse_template_table(const TomlValue& parent, std::string_view key,
                                  const PlaceholderNames& names) {
  Placeholders table;
  if (parent.find(key) == nullptr) return table;
  for (const TomlValue& row : parent.at(key).as_table()) table[row.key] = recipe_template(row, names);
  return table;
}

std::vector<RecipeValues> parse_recipe_values(const TomlValue& root, const PlaceholderNames& names) {
  std::vector<RecipeValues> sets{{parse_template_table(root, "values", names), {}}};
  for (const TomlValue& row : root.children_at("values")) {
    if (contains(names, row.key)) throw row.error(fmt::format("`{}` is a built-in placeholder", row.key));
  }
  for (const TomlValue& row : root.children_at("cases")) {
    row.allow_keys({"when", "values"});
    for (const TomlValue& value : row.at("values").as_table()) {
      if (sets[0].values.contains(value.key)) continue;
      throw value.error(fmt::format("`{}` needs a default under [values]", value.key));
    }
    sets.push_back({parse_template_table(row, "values", names), recipe_condition(row)});
  }
  return sets;
}

SourceEdit parse_source_edit(const TomlValue& row, const PlaceholderNames& names) {
  row.allow_keys({"file", "find", "replace", "optional", "when"});
  if (row.at("find").as_string().empty()) throw row.error("`find` cannot be empty");
  return {.file = recipe_inner_path(row.at("file"), "the source"),
          .find = row.at("find").text,
          .replace = recipe_template(row.at("replace"), names),
          .is_optional = row.boolean_or("optional", false),
          .when = recipe_condition(row)};
}

RecipeStep parse_recipe_step(const TomlValue& row, const PlaceholderNames& names) {
  row.allow_keys({"name", "run", "directory", "environment", "when"});
  const TomlValue& run = row.at("run");
  if (run.kind != TomlValue::Kind::array || run.children.empty()) {
    throw run.error("`run` must be a list of a program and its arguments",
                    {"steps never go through a shell"});
  }
  RecipeStep step{.variables = parse_template_table(row, "environment", names),
                  .when = recipe_condition(row)};
  for (const TomlValue& word : run.children) step.arguments.push_back(recipe_template(word, names));
  step.name = row.string_or("name", "compile");
  if (const TomlValue* directory = row.find("directory")) step.directory = recipe_template(*directory, names);
  return step;
}

void parse_recipe_procedure(const TomlValue& root, Recipe& recipe) {
  PlaceholderNames names{"architectures",
                         "build",
                         "cuda",
                         "cuda_home",
                         "cuda_major",
                         "jobs",
                         "out",
                         "python",
                         "prefix",
                         "source",
                         "uv",
                         "python_version",
                         "version",
                         "cpu",
                         "capability",
                         "cmake_architectures",
                         "torch_architectures"};
  for (const std::string& library : recipe.libraries) {
    if (known_toolchain().libraries.at(library).stands_alone()) names.push_back(library + "_home");
  }
  recipe.values = parse_recipe_values(root, names);
  for (const auto& value : recipe.values[0].values) names.push_back(value.first);

  recipe.variables = parse_template_table(root, "environment", names);
  for (const TomlValue& row : root.children_at("edits"))
    recipe.edits.push_back(parse_source_edit(row, names));
  for (const TomlValue& row : root.children_at("steps"))
    recipe.steps.push_back(parse_recipe_step(row, names));
  if (recipe.steps.empty()) {
    recipe.steps.push_back({.name = "compile",
                            .arguments = {"{uv}", "build", "--wheel", "--no-build-isolation", "--no-config",
                                          "--python", "{python}", "--out-dir", "{out}"},
                            .is_uv_build = true});
  }
  recipe.wheel = root.find("wheel") != nullptr ? recipe_template(root.at("wheel"), names) : "{out}/*.whl";
}

std::string recipe_text_to_digest(const TomlValue& value) {
  std::string text = double_quoted(value.key) + double_quoted(value.text) + "(";
  for (const TomlValue& child : value.children) text += recipe_text_to_digest(child);
  return text + ")";
}

std::string digest_of_recipe(const TomlValue& root) {
  std::string text;
  for (const char* key : {"requires", "links-torch", "libraries", "tools", "architectures", "values", "cases",
                          "environment", "edits", "steps", "wheel"}) {
    if (const TomlValue* value = root.find(key)) text += recipe_text_to_digest(*value);
  }
  return sha256(text);
}

}  // namespace

SystemPrerequisite parse_prerequisite(const TomlValue& table) {
  table.allow_keys({"program", "header", "apt", "dnf", "when"});
  SystemPrerequisite need{.program = table.string_or("program"),
                          .header = table.string_or("header"),
                          .when = recipe_condition(table)};
  if (need.program.empty() == need.header.empty()) {
    throw table.error("a prerequisite names either a `program` or a `header`");
  }
  for (const char* manager : {"apt", "dnf"}) {
    if (table.find(manager) != nullptr) need.packages[manager] = table.at(manager).as_string();
  }
  return need;
}

KnownCure parse_cure(const TomlValue& table) {
  table.allow_keys({"sign", "advice"});
  return {table.at("sign").as_string(), table.at("advice").as_string()};
}

Recipe parse_recipe(std::string_view text, std::string_view file) {
  const TomlValue root = parse_toml(text, file);
  root.allow_keys(
      {"package",  "evidence",    "versions",       "source", "releases",      "cuda",      "python",
       "requires", "links-torch", "libraries",      "tools",  "prerequisites", "downloads", "architectures",
       "threads",  "minutes",     "memory-per-job", "cores",  "values",        "cases",     "environment",
       "edits",    "steps",       "wheel",          "cures",  "extends",       "optional",  "gcc"});
  const std::string name = root.string_or("package", fs::path(file).stem().string());
  if (!is_valid_name(name)) throw root.error(fmt::format("`{}` is not a package name", name));

  Recipe recipe{.package = normalize_name(name),
                .digest = digest_of_recipe(root),
                .evidence = "planned",
                .is_optional = root.boolean_or("optional", false),
                .versions = recipe_bounds(root, "versions"),
                .releases = parse_recipe_releases(root),
                .cuda = recipe_bounds(root, "cuda"),
                .python = recipe_bounds(root, "python"),
                .gcc = recipe_bounds(root, "gcc"),
                .requirements = recipe_requirements(root, "requires"),
                .links_torch = root.boolean_or("links-torch", false),
                .tools = recipe_requirements(root, "tools").value_or(std::vector<Requirement>()),
                .downloads = root.boolean_or("downloads", false),
                .architectures = parse_architecture_rule(root.find("architectures")),
                .memory_per_job =
                    parse_job_memory(root.find("memory-per-job"), root.find("extends") != nullptr ? 4 : 2),
                .threads = recipe_count(root, "threads", 1),
                .minutes = recipe_count(root, "minutes", 0),
                .cores = recipe_count(root, "cores", 0)};
  if (const TomlValue* base = root.find("extends"))
    recipe.is_general = !recipe_choice(*base, {"general"}).empty();
  if (const TomlValue* evidence = root.find("evidence")) {
    recipe.evidence = recipe_choice(*evidence, {"built and run", "built", "planned"});
  }
  // Only an sdist has metadata that a lock can read without building.
  if (!recipe.releases.empty() && !recipe.requirements) recipe.requirements.emplace();

  auto libraries =
      transformed(known_toolchain().libraries, [](const auto& library) { return library.first; });
  if (const TomlValue* listed = root.find("libraries")) {
    for (const TomlValue& row : listed->as_array()) recipe.libraries.push_back(recipe_choice(row, libraries));
  }
  for (const TomlValue& row : root.children_at("prerequisites")) {
    recipe.prerequisites.push_back(parse_prerequisite(row));
  }
  for (const TomlValue& row : root.children_at("cures")) recipe.cures.push_back(parse_cure(row));
  parse_recipe_procedure(root, recipe);
  return recipe;
}

std::string Recipe::cost() const {
  if (minutes == 0) return "an unknown time";
  const std::string time = "about " + count_of(static_cast<std::size_t>(minutes), "minute");
  return cores == 0 ? time : time + " on " + count_of(static_cast<std::size_t>(cores), "core");
}

}  // namespace gpustack
