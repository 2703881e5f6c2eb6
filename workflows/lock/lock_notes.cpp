#include "workflows/lock/lock_notes.h"

#include "base/text.h"
#include "base/url.h"
#include "project/target_groups.h"

namespace gpustack {

void report_notes(const std::vector<Request>& requests, const std::vector<Solution>& solutions,
                  Reporter& reporter) {
  std::vector<std::pair<const Note*, std::vector<std::string>>> merged;
  std::size_t target_count = 0;
  for (std::size_t group = 0; group < solutions.size(); ++group) {
    target_count += requests[group].targets.size();
    for (const Note& note : solutions[group].notes) {
      auto same =
          std::ranges::find_if(merged, [&](const auto& known) { return known.first->text == note.text; });
      if (same == merged.end()) same = merged.insert(same, {&note, {}});
      for (const Target& target : requests[group].targets) same->second.push_back(target.name);
    }
  }
  for (const auto& [note, names] : merged) {
    const std::string text =
        names.size() >= target_count ? note->text : fmt::format("{}: {}", join(names, ", "), note->text);
    Note{note->level, text, note->hints}.tell(reporter);
  }
}

void report_shared_cuda(const std::vector<Target>& targets, Reporter& reporter) {
  const auto [oldest, newest] = std::ranges::minmax_element(targets, {}, &Target::cuda);
  if (oldest->cuda == newest->cuda) return;
  reporter.note(fmt::format("{} gets the CUDA {} stack of {}, as no marker tells them apart", newest->name,
                            oldest->cuda.to_string(), oldest->name),
                {how_to_tell_apart(targets)});
}

void note_adopted_cuda(const Request& request, Solution& solution) {
  const MajorMinor cuda = std::ranges::min(transformed(request.targets, &Target::cuda));
  for (const LockedPackage& package : solution.packages) {
    const auto kept = request.preferences.find(package.name);
    if (package.name != torch_name() || !package.gpu || package.gpu->cuda.value_or(cuda) <= cuda ||
        kept == request.preferences.end() || kept->second.version != package.version)
      continue;
    solution.notes.push_back(
        {.text = fmt::format("{} {} is kept from uv.lock; it is built for CUDA {}, and the target is CUDA {}",
                             package.name, package.version.to_string(), package.gpu->cuda->to_string(),
                             cuda.to_string()),
         .hints = {fmt::format("an upgrade never goes down; for an older release, run `gpustack lock "
                               "--upgrade-package {}==VERSION`",
                               package.name)}});
  }
}

void report_gpu_sections(const Project& project, const Lock& lock, Reporter& reporter) {
  for (const LockedTarget& locked : lock.targets) {
    const LockedTarget* old = find_locked_target(project.lock, locked.target.name);
    if (locked.sections.gpu.empty() || (old != nullptr && old->sections.gpu == locked.sections.gpu)) continue;
    const auto in_words = [&](const Selection& names, std::string_view conjunction) {
      return list_in_words(
          transformed(names, [&](const SectionName& name) { return describe(project.workspace, name); }),
          conjunction);
    };
    reporter.note(
        fmt::format("{} gets its torch with {}, and {} {}", locked.target.name,
                    in_words(locked.sections.gpu, "or"), in_words(locked.sections.cpu, "and"),
                    locked.sections.cpu.size() == 1 ? "stays as you have it" : "stay as you have them"),
        {});
  }
}

void report_new_bases(const Project& project, const Lock& lock, Reporter& reporter) {
  for (const LockedTarget& locked : lock.targets) {
    const LockedTarget* old = find_locked_target(project.lock, locked.target.name);
    if (locked.base.empty() || (old != nullptr && !old->base.empty()) || !locked.target.marker.empty())
      continue;
    const Platform& platform = locked.target.platform;
    reporter.note(
        fmt::format(
            "uv takes any {} Linux with Python {} for {}, and installs none of the base's packages there",
            platform.cpu, platform.python_version().to_string(), locked.target.name),
        {"such a machine without the base gets ordinary wheels under another Python, or once the target has "
         "a `marker`"});
  }
}

void report_idle_names(const Project& project, const Upgrades& upgrades, const Lock& lock,
                       Reporter& reporter) {
  std::vector<std::string> known;
  for (const LockedTarget& locked : lock.targets) {
    for (const LockedPackage& package : locked.packages)
      known.insert(known.end(), {package.name, family_of(package.name)});
  }
  const auto report = [&](std::string_view setting, const std::string& name) {
    const PackageList named(std::set{name});
    if (std::ranges::any_of(known, [&](const std::string& package) { return named.covers(package); })) return;
    std::vector<std::string> hints;
    if (const auto nearest = nearest_spelling(name, known))
      hints.push_back(fmt::format("did you mean `{}`?", *nearest));
    reporter.warning(fmt::format("{} names `{}`, which no target has", setting, name), hints);
  };
  for (const std::string& name : project.manifest.allow_cpu.as_written()) report("allow-cpu", name);
  for (const std::string& name : project.manifest.assume_fit.as_written()) report("assume-fit", name);
  for (const Requirement& upgrade : upgrades.packages) report("--upgrade-package", upgrade.name);
  for (const LockedTarget& locked : lock.targets) {
    if (locked.target.base) append(known, transformed(locked.target.base->packages, &BasePackage::name));
  }
  const BaseChoices& choices = project.manifest.base_choices;
  for (const std::string& name : choices.keep.as_written()) report("base-keep", name);
  for (const std::string& name : choices.replace.as_written()) report("base-replace", name);
  for (const std::string& name : choices.as_release.as_written()) report("base-as-release", name);
}

void report_nameless_links(const Lock& lock, Reporter& reporter) {
  for (const LockedTarget& locked : lock.targets) {
    for (const LockedPackage& package : locked.packages) {
      if (!package.is_index_wheel() || url_file_name(package.url).ends_with(".whl")) continue;
      return reporter.warning(
          fmt::format(
              "the link to {} does not end in its name, and uv cannot read such a link back from uv.lock",
              package.file_name),
          {"until the index is mended, install from `gpustack export`"});
    }
  }
}

}  // namespace gpustack
