// The entries that hold uv to the locked builds of GPU packages.
#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "project/toml_values.h"
#include "recipes/build/source_tree.h"
#include "specs/name.h"
#include "uv/build_identity.h"
#include "uv/plan/builder.h"

namespace gpustack {
namespace {

/// `uv remove` deletes the source of a package that no dependency list names, though a constraint needs it.
constexpr const char* pins_group = "gpu-stack-pins";

std::string alias_pyproject(const std::string& twin, const LockedPackage& package) {
  return fmt::format(
      "# Written by gpustack. It answers to the name {0}, and installs {1} in its place.\n"
      "[project]\nname = \"{0}\"\nversion = \"{2}\"\ndependencies = [\"{1}=={2}\"]\n\n[tool.uv]\npackage = "
      "false\n",
      twin, package.name, package.version.to_string());
}

class PinPlanner {
 public:
  PinPlanner(UvPlan& plan, const Lock& lock, const IndexSurvey& survey)
      : plan_(plan), lock_(lock), survey_(survey) {}

  void add_package(const UvStack& stack, const LockedPackage& package) {
    for (const std::string& twin : aliased_twins(stack.locked, package)) add_alias(stack, twin, package);
    const bool is_recipe = package.is_built_by_gpustack();
    if (package.is_users_source() || (!package.is_pinned && package.vendor.empty() && !is_recipe)) return;

    if (is_recipe) {
      add_source_tree(stack, package);
    } else if (!package.vendor.empty()) {
      // A URL pin needs no index, but credentials go by the index's name.
      const std::string index = name_index(stack, package);
      if (survey_.pinned_by_url.contains(&package)) {
        constrain({.name = package.name, .url = package.url + "#sha256=" + package.sha256}, stack.marker());
        sources_[package.name].overridden_on.push_back(stack.marker());
        return;
      }
      add_source(package.name, "index = " + double_quoted(index), stack.marker());
    }
    if (!package.varies) constrain(package.name, package.version, stack.marker());
  }

  void constrain(const std::string& name, const Version& version, const Marker& where) {
    constrain({.name = name, .specifiers = Specifiers::parse("===" + version.to_string())}, where);
  }

  void finish() {
    for (const auto& [name, source] : sources_) {
      const TomlPath path{"tool", "uv", "sources", name};
      for (const std::string& literal : source.literals) plan_.owned.entries.push_back({path, literal});
      keep_users_source_elsewhere(name, source.overridden_on);
      if (!source.literals.empty()) plan_.add_to_group(pins_group, name + "; sys_platform == 'never'");
    }
  }

 private:
  static std::string folder_for(const UvStack& stack, const std::string& name) {
    return normalize_name(replace_all(percent_encode(stack.locked.target.name), "%", "")) + "/" + name;
  }

  static std::string path_field(const std::string& folder) {
    return "path = " + double_quoted(fmt::format("{}/{}", generated_folder_name, folder));
  }

  void constrain(Requirement requirement, const Marker& where) {
    requirement.marker = where;
    plan_.add_setting("constraint-dependencies", requirement.to_string());
  }

  void add_source(const std::string& name, const std::string& fields, const Marker& where) {
    sources_[name].literals.push_back(
        fmt::format("{{ {}, marker = {} }}", fields, double_quoted(where.to_string())));
    sources_[name].overridden_on.push_back(where);
  }

  void add_alias(const UvStack& stack, const std::string& twin, const LockedPackage& package) {
    const std::string folder = folder_for(stack, twin);
    plan_.generated[folder + "/pyproject.toml"] = alias_pyproject(twin, package);
    add_source(twin, path_field(folder) + ", package = false", stack.marker());
    constrain(twin, package.version, stack.marker());
  }

  void add_source_tree(const UvStack& stack, const LockedPackage& package) {
    Metadata metadata{.name = package.name, .version = package.version};
    if (const Metadata* declared = stack.metadata(package.name)) metadata = *declared;
    metadata.requirements = with_additions(stack, package, metadata.requirements);
    // uv locks the entry's requirements, and later checks its lock against the tree's.
    for (const Metadata& entry : survey_.metadata) {
      if (entry.name == package.name && entry.version == package.version) metadata = entry;
    }
    const std::string folder = folder_for(stack, package.name);
    for (const auto& [path, content] :
         cached_wheel_source_tree(identity_of_build(lock_, stack.locked, package), metadata)) {
      plan_.generated[folder + "/" + path] = content;
    }
    add_source(package.name, path_field(folder), stack.marker());
  }

  /// Adds the vendor's index, unless the user has that very index under that name.
  std::string name_index(const UvStack& stack, const LockedPackage& package) {
    std::string name = package.vendor;
    for (const TomlValue* index : items_of(plan_.users_setting("index"))) {
      if (index->string_or("name") != package.vendor) continue;
      if (contains(std::vector{package.index, package.index + "/"},
                   without_credentials(index->string_or("url"))))
        return name;
      name = "gpu-stack-" + package.vendor;
    }
    const bool is_flat = std::ranges::any_of(stack.request.vendors, [&](const VendorIndex& vendor) {
      return vendor.index.url == package.index && vendor.index.is_flat;
    });
    plan_.owned.entries.push_back(
        {{"tool", "uv", "index"},
         fmt::format("{{ name = {}, url = {}, explicit = true{} }}", double_quoted(name),
                     double_quoted(package.index), is_flat ? ", format = \"flat\"" : ""),
         TomlEntry::Kind::table});
    return name;
  }

  /// uv wants a package's sources disjoint, so the user's own is written again for everywhere but the
  /// targets.
  void keep_users_source_elsewhere(const std::string& name, const std::vector<Marker>& targets) {
    const TomlValue* sources = plan_.users_setting("sources");
    if (sources == nullptr) return;
    for (const TomlValue& source : sources->as_table()) {
      if (normalize_name(source.key) != name) continue;
      plan_.owned.displaced.push_back(
          {{"tool", "uv", "sources", source.key}, inline_toml(source), TomlEntry::Kind::value});
      for (const TomlValue* alternative : items_of(&source)) {
        Marker where = read_marker(alternative->find("marker"));
        for (const Marker& target : targets) where = where && target.negated();
        TomlValue narrowed = *alternative;
        std::erase_if(narrowed.children, [](const TomlValue& field) { return field.key == "marker"; });
        narrowed.children.push_back(
            {.kind = TomlValue::Kind::string, .key = "marker", .text = where.to_string()});
        plan_.owned.entries.push_back({{"tool", "uv", "sources", name}, inline_toml(narrowed)});
      }
    }
  }

  struct Source {
    std::vector<std::string> literals;
    std::vector<Marker> overridden_on;
  };

  UvPlan& plan_;
  const Lock& lock_;
  const IndexSurvey& survey_;
  std::map<std::string, Source> sources_;
};

}  // namespace

void plan_pins(UvPlan& plan, const Lock& lock, const std::vector<UvStack>& stacks,
               const IndexSurvey& survey) {
  PinPlanner planner(plan, lock, survey);
  std::set<std::string> held_elsewhere;
  for (const UvStack& stack : stacks) {
    for (const LockedPackage& package : stack.locked.packages) {
      planner.add_package(stack, package);
      // uv is given this release's metadata. For any other, it would run setup.py.
      if (survey.source_only.contains(&package) && held_elsewhere.insert(package.name).second) {
        planner.constrain(package.name, package.version, marker_of_the_rest(stacks));
      }
    }
  }
  planner.finish();
}

}  // namespace gpustack
