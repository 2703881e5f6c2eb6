// Which platforms uv locks for, and which of them get each framework.
#include "base/text.h"
#include "project/toml_values.h"
#include "uv/plan/builder.h"

namespace gpustack {
namespace {

/// Where some requirement asks about PyPy, uv would otherwise fork on it, and find no wheels for that fork.
void add_environment(UvPlan& plan, const Marker& marker) {
  plan.add_setting("environments",
                   (marker && Marker::parse("platform_python_implementation == 'CPython'")).to_string());
}

/// uv wants `environments` disjoint, so those of the user's that hold on a target give way. Returns how many
/// stay.
std::size_t displace_users_environments(UvPlan& plan, const std::vector<UvStack>& stacks) {
  std::size_t kept = 0;
  const TomlValue* setting = plan.users_setting("environments");
  for (const TomlValue* item : items_of(setting)) {
    const bool overlaps = holds_on_a_target(read_marker(item), stacks);
    if (!overlaps) ++kept;
    if (item == setting) {
      plan.owned.displaced.push_back({{"tool", "uv", item->key}, inline_toml(*item), TomlEntry::Kind::value});
      if (!overlaps) plan.add_setting("environments", item->text);
    } else if (overlaps) {
      plan.displace(*item);
    }
  }
  return kept;
}

/// The group's requirements in order, each with the stacks and platforms that get it.
class FrameworkLines {
 public:
  void add(const Requirement& requirement, const Marker& where) {
    const std::string text = requirement.to_string();
    auto line = std::ranges::find_if(
        lines_, [&](const Line& known) { return known.requirement.to_string() == text; });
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

}  // namespace

void plan_environments(UvPlan& plan, const Project& project, const std::vector<UvStack>& stacks,
                       const OtherPlatforms& others) {
  // uv prefers the versions of earlier environments, so the targets go first.
  for (const UvStack& stack : stacks) add_environment(plan, stack.marker());
  const std::size_t users_own = displace_users_environments(plan, stacks);
  for (const Marker& environment : others.environments) add_environment(plan, environment);

  FrameworkLines lines;
  for (const UvStack& stack : stacks) {
    for (const Requirement* framework : stack.frameworks()) {
      Requirement on_target = *framework;
      on_target.marker = {};
      if (!is_a_dependency(project, on_target, marker_environment_of(stack.locked)))
        lines.add(on_target, stack.marker());
      if (!others.frameworks.contains(framework)) continue;
      for (const OtherPlatforms::Offer& offer : others.frameworks.at(framework))
        lines.add(offer.requirement, offer.where);
    }
  }
  for (const std::string& line : lines.texts(stacks.size() + others.count + users_own)) {
    plan.add_to_group(frameworks_group, line);
  }
}

}  // namespace gpustack
