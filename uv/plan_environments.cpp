// Which platforms uv locks for, and which of them get each framework.
#include "base/quoting.h"
#include "base/text.h"
#include "platforms/frameworks.h"
#include "project/toml_values.h"
#include "uv/other_platforms.h"
#include "uv/plan.h"

namespace gpustack {
namespace {

/// A platform that is in uv's environments, with one survey for each stack.
struct ListedPlatform {
  OtherPlatform other;
  std::vector<PlatformSurvey> surveys;
  /// Nothing where an item of the user's lists it already.
  std::optional<Marker> environment;
};

/// Where some requirement asks about PyPy, uv would otherwise fork on it, and find no wheels for that fork.
void add_environment(UvPlan& plan, const Marker& marker) {
  plan.add_setting("environments",
                   (marker && Marker::parse("platform_python_implementation == 'CPython'")).to_string());
}

/// The user's own `environments`. Those that hold on a target have to be split, as uv wants them disjoint.
struct UsersEnvironments {
  std::vector<Marker> kept;
  std::vector<Marker> split;
};

UsersEnvironments take_users_environments(UvPlan& plan, const std::vector<UvStack>& stacks) {
  UsersEnvironments environments;
  const TomlValue* setting = plan.users_setting("environments");
  for (const TomlValue* item : items_of(setting)) {
    const Marker marker = read_marker(item);
    const bool overlaps = std::any_of(stacks.begin(), stacks.end(), [&](const UvStack& stack) {
      return marker.evaluate(marker_environment_of(stack.locked));
    });
    (overlaps ? environments.split : environments.kept).push_back(marker);
    if (item == setting) {
      plan.owned.displaced.push_back({{"tool", "uv", item->key}, inline_toml(*item), TomlEntry::Kind::value});
      if (!overlaps) plan.add_setting("environments", item->text);
    } else if (overlaps) {
      plan.displace(*item);
    }
  }
  return environments;
}

const Marker* marker_that_holds(const std::vector<Marker>& markers, const OtherPlatform& other) {
  const MarkerEnvironment environment = other.platform.marker_environment();
  const auto found = std::find_if(markers.begin(), markers.end(),
                                  [&](const Marker& marker) { return marker.evaluate(environment); });
  return found != markers.end() ? &*found : nullptr;
}

std::vector<ListedPlatform> list_other_platforms(UvPlan& plan, const UsersEnvironments& users,
                                                 const Lock& lock, const std::vector<UvStack>& stacks,
                                                 Catalog& catalog) {
  std::vector<ListedPlatform> listed;
  for (const OtherPlatform& other : other_platforms(lock)) {
    const bool is_users_own = marker_that_holds(users.kept, other) != nullptr;
    const Marker* wider = marker_that_holds(users.split, other);
    if (!is_users_own && wider == nullptr && users.kept.size() + users.split.size() > 0) continue;

    ListedPlatform candidate{other};
    std::optional<std::string> obstacle;
    for (const UvStack& stack : stacks) {
      candidate.surveys.emplace_back(stack, other.platform, catalog);
      if (!obstacle) obstacle = candidate.surveys.back().find_obstacle(stack.group.own_requirements);
    }
    if (obstacle && !is_users_own) {
      plan.notes.push_back(platform_left_out(other, *obstacle + " has no wheel for it"));
      continue;
    }
    const bool bounds_python = wider != nullptr && wider->to_string().find("python") != std::string::npos;
    if (!is_users_own) candidate.environment = bounds_python ? other.marker && *wider : other.marker;
    listed.push_back(std::move(candidate));
  }
  return listed;
}

/// For a Python that is newer than a GPU package's wheels, uv would walk back through all its releases.
Marker pythons_with_wheels(const ListedPlatform& listed, const Project& project) {
  for (const PlatformSurvey& survey : listed.surveys) {
    const std::optional<std::uint64_t> newest = survey.newest_python();
    if (!newest) continue;
    const std::string next = fmt::format("3.{}", *newest + 1);
    if (project.workspace.requires_python().contains(*Version::parse(next)))
      return Marker::parse("python_version < '" + next + "'");
  }
  return {};
}

/// Whether `[project] dependencies` brings this framework to such a machine already.
bool is_a_dependency(const UvPlan& plan, const Requirement& framework, const MarkerEnvironment& environment) {
  const std::vector<Requirement> dependencies =
      read_requirements(plan.users.find_path({"project", "dependencies"}));
  return std::any_of(dependencies.begin(), dependencies.end(), [&](const Requirement& dependency) {
    return dependency.name == framework.name && dependency.marker.evaluate(environment) &&
           std::all_of(framework.extras.begin(), framework.extras.end(),
                       [&](const std::string& extra) { return contains(dependency.extras, extra); });
  });
}

/// The framework as people install it where there is no GPU.
Requirement ordinary_form(Requirement requirement) {
  requirement.marker = {};
  const std::optional<Version> pin = requirement.specifiers.pinned();
  if (pin && (pin->is_development() || !pin->local().empty())) {
    requirement.specifiers =
        Specifiers::parse(pin->is_development() ? "" : "==" + pin->without_local().to_string());
  }
  const Framework* framework = find_framework(requirement.name);
  if (framework == nullptr) return requirement;
  std::erase_if(requirement.extras, [&](const std::string& extra) {
    return contains(framework->extras, extra) ||
           std::any_of(framework->cuda_extras.begin(), framework->cuda_extras.end(),
                       [&](const auto& cuda_extra) { return extra.starts_with(cuda_extra.second); });
  });
  for (const std::string& twin : framework->twins) {
    if (contains(framework->short_names, twin)) requirement.name = twin;
  }
  return requirement;
}

/// uv locks other platforms for every Python that the project allows, which may be more than a framework
/// does.
Marker pythons_for(const Metadata* metadata, const Project& project) {
  const Specifiers allowed = project.workspace.requires_python();
  std::optional<int> newest_too_old;
  for (int minor = 0; metadata != nullptr && minor < 30; ++minor) {
    const Version python = *Version::parse(fmt::format("3.{}.99", minor));
    if (allowed.contains(python) && !metadata->requires_python.lower_bounds().contains(python))
      newest_too_old = minor;
  }
  return newest_too_old ? Marker::parse(fmt::format("python_version >= '3.{}'", *newest_too_old + 1))
                        : Marker();
}

/// The group's requirements in order, each with the stacks and platforms that get it.
class FrameworkLines {
 public:
  void add(const Requirement& requirement, const Marker& where) {
    const std::string text = requirement.to_string();
    auto line = std::find_if(lines_.begin(), lines_.end(),
                             [&](const Line& known) { return known.requirement.to_string() == text; });
    if (line == lines_.end()) {
      lines_.push_back({requirement, where, 1});
    } else {
      line->where = line->where || where;
      ++line->places;
    }
  }

  /// One that is wanted in all `places` needs no marker.
  std::vector<std::string> texts(std::size_t places) const {
    std::vector<std::string> texts;
    for (Line line : lines_) {
      if (line.places != places) line.requirement.marker = line.requirement.marker && line.where;
      texts.push_back(line.requirement.to_string());
    }
    return texts;
  }

 private:
  struct Line {
    Requirement requirement;
    Marker where;
    std::size_t places = 0;
  };
  std::vector<Line> lines_;
};

void add_to_other_platforms(const UvPlan& plan, const Requirement& framework, const Marker& pythons,
                            std::size_t stack, std::vector<ListedPlatform>& platforms,
                            FrameworkLines& lines) {
  Requirement ordinary = ordinary_form(framework);
  ordinary.marker = pythons;
  for (ListedPlatform& listed : platforms) {
    const MarkerEnvironment environment = listed.other.platform.marker_environment();
    PlatformSurvey& survey = listed.surveys[stack];
    const bool meets_its_twin = ordinary.name != framework.name && survey.brings(framework.name);
    if (framework.marker.evaluate(environment) && !meets_its_twin &&
        !is_a_dependency(plan, ordinary, environment) && ordinary.url.empty() && survey.has_wheel(ordinary) &&
        !survey.find_obstacle({ordinary})) {
      lines.add(ordinary, listed.other.marker);
    }
  }
}

}  // namespace

void plan_environments(UvPlan& plan, const Project& project, const Lock& lock,
                       const std::vector<UvStack>& stacks, Catalog& catalog) {
  // uv prefers the versions of earlier environments, so the targets go first.
  for (const UvStack& stack : stacks) add_environment(plan, stack.marker());
  const UsersEnvironments users = take_users_environments(plan, stacks);
  std::vector<ListedPlatform> platforms = list_other_platforms(plan, users, lock, stacks, catalog);

  FrameworkLines lines;
  std::set<std::string> offered_elsewhere;
  for (std::size_t at = 0; at < stacks.size(); ++at) {
    const MarkerEnvironment environment = marker_environment_of(stacks[at].locked);
    for (const Requirement& framework : stacks[at].group.frameworks) {
      const LockedPackage* provider = stacks[at].locked.provider(framework.name);
      if (provider == nullptr || !framework.marker.evaluate(environment)) continue;
      Requirement on_target = framework;
      on_target.marker = {};
      if (!is_a_dependency(plan, on_target, environment)) lines.add(on_target, stacks[at].marker());
      if (offered_elsewhere.insert(ordinary_form(framework).name).second) {
        add_to_other_platforms(plan, framework, pythons_for(stacks[at].metadata(provider->name), project), at,
                               platforms, lines);
      }
    }
  }
  for (const ListedPlatform& listed : platforms) {
    if (listed.environment)
      add_environment(plan, *listed.environment && pythons_with_wheels(listed, project));
  }
  for (const std::string& line : lines.texts(stacks.size() + platforms.size() + users.kept.size())) {
    plan.add_to_group(frameworks_group, line);
  }
}

}  // namespace gpustack
