// The default group with the manifest's frameworks: for each target, and for the other machines that can have
// them.

#include "project/pyproject/tags.h"
#include "uv/plan/builder.h"

namespace gpustack {
namespace {

void plan_default_groups(UvPlan& plan) {
  const TomlValue* users = plan.root().uv_setting("default-groups");
  if (users != nullptr && users->kind != TomlValue::Kind::array) return;
  if (users == nullptr) {
    // `dev` stops being a default once the setting is written, and must exist once it is listed.
    plan.add_setting("default-groups", "dev");
    plan.add({{"dependency-groups", "dev"}, ""});
  }
  plan.add_setting("default-groups", frameworks_group);
}

}  // namespace

void plan_frameworks(UvPlan& plan) {
  std::vector<Requirement> lines;
  for (const UvStack& stack : plan.stacks) {
    for (const Requirement* framework : stack.frameworks()) {
      for (Requirement line : overridden(stack, *framework).value_or(std::vector{*framework})) {
        line.marker = stack.marker();
        if (stack.is_kept_from_cpu_sections(line.name) ||
            (line.url.empty() && is_a_dependency(plan.project, line, marker_environment_of(stack.locked))))
          continue;
        lines.push_back(std::move(line));
      }
    }
  }
  for (const Offer& offer : plan.survey.offers) {
    if (offer.machines.empty()) continue;
    lines.push_back(offer.requirement);
    lines.back().marker = offer.marker(plan.project.workspace);
  }
  for (const Requirement& line : lines) plan.add_to_group(frameworks_group, line);
  if (!lines.empty()) plan_default_groups(plan);
}

}  // namespace gpustack
