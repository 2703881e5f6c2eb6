#include "workflows/init/telling_apart.h"

#include "base/text.h"
#include "project/python_choice.h"
#include "project/target_groups.h"
#include "workflows/init/manifest_edits.h"

namespace gpustack {

std::string tell_apart(std::string text, Manifest manifest, const fs::path& root,
                       const std::vector<NewTarget>& targets, Reporter& reporter) {
  const auto has_python = [](const ManifestTarget& entry) {
    return entry.target.platform.python != Version();
  };
  if (std::ranges::any_of(manifest.targets, has_python) && !std::ranges::all_of(manifest.targets, has_python))
    choose_pythons(manifest, root, read_lock(root), {});
  // Targets that share a stack must have one base, but a marker may yet part them.
  for (ManifestTarget& entry : manifest.targets) entry.target.base = nullptr;
  for (const TargetGroup& group : group_targets(manifest)) {
    std::vector<Target> others = group.request.targets;
    const Target last = others.back();
    const NewTarget* added = find_by(targets, &NewTarget::name, last.name);
    if (added == nullptr) continue;
    others.pop_back();
    const bool knows_kernel = added->machine && !added->machine->kernel_release.empty();
    MarkerEnvironment here;
    if (knows_kernel) here = {{"platform_release", added->machine->kernel_release}};
    if (!group.stack_marker.may_hold(here)) {
      reporter.warning(
          fmt::format("by the targets' markers, a machine with kernel {} is not {}, and gets other packages",
                      added->machine->kernel_release, last.name),
          {fmt::format("correct `marker` in {}", manifest_file_name)});
    } else if (others.empty()) {
      continue;
    } else if (knows_kernel && last.marker.empty() && std::ranges::all_of(others, has_small_pages) &&
               !has_small_pages(last) && Marker::parse(large_pages_marker).may_hold(here)) {
      text = with_settings(text, last.name, {{"marker", large_pages_marker}});
      reporter.note(
          fmt::format("{} has a stack of its own, as its kernel ({}) has 64K pages and a Spark's has not",
                      last.name, added->machine->kernel_release),
          {});
    } else {
      reporter.note(fmt::format("uv cannot tell {} apart, so they share one stack, which must fit each",
                                list_in_words(transformed(group.request.targets, &Target::name))),
                    {how_to_tell_apart(group.request.targets)});
    }
  }
  return text;
}

}  // namespace gpustack
