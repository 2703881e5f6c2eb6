#include "workflows/lock/cure_costs.h"

#include "base/text.h"
#include "workflows/lock/vet_settings.h"

namespace gpustack {
namespace {

constexpr std::size_t most_bounds_named = 3;

class CostWriter {
 public:
  CostWriter(const Project& before, const Project& after, const Stacks& stacks)
      : before_(before), after_(after), stacks_(stacks) {}

  std::vector<std::string> write(const std::vector<Change>& changes) {
    for (const Change& change : changes) on_machine(change);
    for (const ManifestTarget& entry : after_.manifest.targets)
      on_target(before_.manifest.find_target(entry.target.name)->target, entry.target);
    for (const Change& change : changes) on_package(change.lead);
    for (std::size_t group = 0; group < stacks_.solutions.size(); ++group) on_stack(group);
    return std::move(lines_);
  }

 private:
  void say(const std::string& line) { append_once(lines_, line); }

  static std::string because(const Lead& lead) { return lead.cause.empty() ? "" : ", as " + lead.cause; }

  void on_machine(const Change& change) {
    const Lead& lead = change.lead;
    if (const std::vector<Target> lacking = change.targets_lacking_driver(); !lacking.empty()) {
      const std::string& known = lacking.front().driver;
      say(fmt::format("{} must have driver {} or later{}{}",
                      list_in_words(transformed(lacking, &Target::name)), change.least_driver(),
                      known.empty() ? " (see `nvidia-smi` there)" : ", not " + known, because(lead)));
    }
    for (const Target& target : change.targets) {
      if (lead.kind != Lead::Kind::glibc || target.platform.glibc >= lead.number) continue;
      say(fmt::format("{} must have glibc {} or later{}{}", target.name, lead.number.to_string(),
                      target.glibc_is_known ? ", not " + target.platform.glibc.to_string()
                                            : " (see `ldd --version` there)",
                      because(lead)));
    }
  }

  void on_target(const Target& old, const Target& now) {
    if (old.cuda != now.cuda)
      say(fmt::format("{} gets CUDA {}, not {}", now.name, now.cuda.to_string(), old.cuda.to_string()));
    if (old.platform.python_version() != now.platform.python_version()) {
      say(fmt::format("{} gets Python {}, not {}", now.name, now.platform.python_version().to_string(),
                      old.platform.python_version().to_string()));
      if (const auto stale = find_stale_python_pin(after_)) say(*stale);
    }
    if (old.nightly != now.nightly) say(fmt::format("{} gets releases, not nightlies", now.name));
  }

  void on_package(const Lead& lead) {
    switch (lead.kind) {
      case Lead::Kind::allow_cpu:
        return say(fmt::format("{} does not use the GPU{}", lead.package, because(lead)));
      case Lead::Kind::assume_fit:
        return say(fmt::format("{} is not judged, and fails if it is used on this GPU{}", lead.package,
                               because(lead)));
      case Lead::Kind::leave_out:
        return say(
            fmt::format("{} is not installed, so what imports it fails{}", lead.package, because(lead)));
      case Lead::Kind::base_as_release:
        return say(fmt::format("the base's {} is a pre-release, and counts as its release", lead.package));
      case Lead::Kind::base_keep:
        return say(fmt::format("{} is the base's, as it is", lead.package));
      case Lead::Kind::base_replace:
        return say(fmt::format("another {} hides the base's", lead.package));
      default:
        break;
    }
    for (std::size_t group = 0; !lead.overrides.empty() && group < stacks_.solutions.size(); ++group) {
      for (const LockedPackage& package : stacks_.solutions[group].packages) {
        if (family_of(package.name) == family_of(lead.package)) on_override(lead, package, group);
      }
    }
  }

  /// An override lifts every bound on its package, and not only those that were in the conflict.
  void on_override(const Lead& lead, const LockedPackage& taken, std::size_t group) {
    const Request& request = stacks_.requests[group];
    const Solution& solution = stacks_.solutions[group];
    const MarkerEnvironment environment = request.targets.front().platform.marker_environment();
    std::vector<std::string> broken;
    const auto note = [&](const std::string& who_asks, const std::vector<Requirement>& requirements) {
      const auto unmet = std::ranges::find_if(requirements, [&](const Requirement& requirement) {
        return find_by(lead.overrides, &Requirement::name, requirement.name) != nullptr &&
               requirement.marker.evaluate(environment) && !requirement.specifiers.contains(taken.version);
      });
      if (unmet != requirements.end())
        broken.push_back(fmt::format("{} {}", who_asks, unmet->specifiers.to_string()));
    };
    note("you ask for", request.requirements);
    note("your override was", before_.manifest.overrides);
    for (const Metadata& metadata : solution.metadata)
      note(metadata.name + " asks for", metadata.requirements);
    const std::string where =
        stacks_.solutions.size() > 1 ? request.targets.front().name + " gets" : "it takes";
    if (lead.kind == Lead::Kind::old_release)
      return say(fmt::format("{} {} {}, which is more than a year behind", where, taken.name,
                             taken.version.to_string()));
    if (broken.empty() && stacks_.solutions.size() > 1) return;
    say(fmt::format("{} {} {}{}{}", where, taken.name, taken.version.to_string(),
                    broken.empty() ? "" : ", though ", list_in_words(first_few(broken, most_bounds_named))));
  }

  void on_stack(std::size_t group) {
    const Solution& solution = stacks_.solutions[group];
    std::vector<std::string> built;
    for (const LockedPackage& package : solution.packages) {
      if (package.is_built_by_gpustack() ||
          (package.is_index_sdist() && after_.manifest.allow_cpu.covers(package.name)))
        built.push_back(package.name);
    }
    if (!built.empty())
      say(fmt::format("{} {} built from source", list_in_words(built), built.size() == 1 ? "is" : "are"));
    for (const std::vector<Note>* notes : {&solution.notes, &solution.findings.notes}) {
      for (const Note& note : *notes) {
        if (note.level == Note::Level::warning) say(in_one_line(note.text));
      }
    }
  }

  const Project& before_;
  const Project& after_;
  const Stacks& stacks_;
  std::vector<std::string> lines_;
};

}  // namespace

std::string in_one_line(std::string_view message) {
  const std::vector<std::string_view> lines = split(message, '\n');
  return lines.size() > 1 && lines[0].ends_with(':') ? fmt::format("{} {}", lines[0], trim(lines[1]))
                                                     : std::string(lines[0]);
}

std::vector<std::string> describe_costs(const std::vector<Change>& changes, const Project& before,
                                        const Project& after, const Stacks& stacks) {
  return CostWriter(before, after, stacks).write(changes);
}

}  // namespace gpustack
