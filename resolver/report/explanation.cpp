#include "resolver/report/explanation.h"

#include <utility>

#include "base/text.h"
#include "platforms/cuda_labels.h"

namespace gpustack {
namespace {

constexpr std::size_t most_reasons_a_package = 4;
constexpr std::size_t most_steps = 12;

bool is_by_override(const Need& need, const Request& request) {
  const std::string& name = need.requirement.name;
  return need.source != Need::Source::added &&
         (!request.direct.contains(name) || request.kept_as(name) != nullptr) &&
         find_by(request.overrides, &Requirement::name, name) != nullptr;
}

std::string describe_need(const Need& need, const Request& request) {
  std::string text = need.requirement.to_string();
  if (need.filter.symbols != nullptr) return text + " with the symbols that it imports";
  if (need.filter.cuda_major && need.requirement.extras.empty()) {
    text += fmt::format(" built for CUDA {}", *need.filter.cuda_major);
    if (need.filter.cuda_minor) text += fmt::format(".{}", *need.filter.cuda_minor);
  }
  if (!is_by_override(need, request)) return text;
  return text + (request.manifest_overrides.contains(need.requirement.name)
                     ? " (by `overrides` in gpu-stack.toml)"
                     : " (by `override-dependencies`)");
}

/// The candidates in a conflict whose trouble is with the target, and which plain uv might well have taken.
class TargetsPart {
 public:
  explicit TargetsPart(const Conflict& conflict) {
    for (const auto& [left, right] : conflict.overlaps) {
      choices_.emplace(left.package, left.index);
      choices_.emplace(right.package, right.index);
    }
    for (std::size_t before = SIZE_MAX; std::exchange(before, choices_.size()) != choices_.size();) {
      for (const Conflict::Edge& edge : conflict.edges) {
        if (edge.from && !has(*edge.from) && has(edge))
          choices_.emplace(edge.from->package, edge.from->index);
      }
    }
  }

  bool has(const Choice& choice) const { return choices_.contains({choice.package, choice.index}); }

  bool has(const Conflict::Edge& edge) const {
    const Condition& condition = *edge.dependency.condition;
    if (edge.dependency.need.source == Need::Source::added || !condition.filter.empty() ||
        condition.package->of_base() != nullptr)
      return true;
    // Most packages have some old release without a wheel, which counts only if no newer one is left.
    bool any_left = false;
    for (std::size_t index = condition.begin; index < condition.end; ++index) {
      if (!condition.admits_version[index]) continue;
      const Candidate& candidate = condition.package->candidates[index];
      if (has({condition.package, index})) return true;
      any_left |= !candidate.is_rejected();
      if (!candidate.is_rejected()) continue;
      const Rejection& rejection = *candidate.build->rejection;
      if (rejection.is_gpu_rule() || (rejection.is_of_target() && !any_left)) return true;
    }
    return false;
  }

 private:
  std::set<std::pair<const Package*, std::size_t>> choices_;
};

class Explainer {
 public:
  Explainer(const Conflict& conflict, const Universe& universe)
      : conflict_(conflict), universe_(universe), targets_part_(conflict) {}

  Explanation run() {
    std::vector<Need> named;
    for (const Conflict::Edge& edge : conflict_.edges) {
      if (edge.from) continue;
      named.push_back(edge.dependency.need);
      arrive(edge);
    }
    if (!named.empty()) result_.lines.push_back(describe_own_needs(named, universe_.request()));
    // The list of stops grows as the path is followed.
    for (std::size_t next = 0; next < result_.stops.size() && result_.lines.size() < most_steps; ++next) {
      leave(next);
    }
    for (Explanation::Stop& stop : result_.stops) conclude(stop);
    if (!conflict_.overlaps.empty()) {
      const auto& [left, right] = conflict_.overlaps.front();
      result_.lines.push_back(
          fmt::format("{} and {} install the same files", left.project(), right.project()));
      result_.involves_gpu_rules = true;
    }
    // From the last, so that the places of the others stay the same.
    for (auto next = causes_.rbegin(); next != causes_.rend(); ++next) {
      result_.lines.insert(result_.lines.begin() + static_cast<std::ptrdiff_t>(next->first),
                           next->second.begin(), next->second.end());
    }
    append(result_.lines, asides_);
    result_.is_on_all_machines = is_on_all_machines();
    return std::move(result_);
  }

 private:
  bool is_on_all_machines() const {
    const Request& request = universe_.request();
    const auto is_ours = [&](const Conflict::Edge& edge) {
      const Requirement& requirement = edge.dependency.need.requirement;
      const auto pin = requirement.specifiers.pinned();
      return targets_part_.has(edge) || (pin && variant_cuda(pin->local())) ||
             request.manifest_overrides.contains(requirement.name) ||
             (!edge.from && request.place_of(requirement).is_manifest);
    };
    const auto lacks_files = [](const Explanation::Stop& stop) {
      return std::ranges::any_of(stop.rejected, [&](std::size_t index) {
        return stop.package->candidates[index].build->rejection->is_of_target();
      });
    };
    return !result_.involves_gpu_rules && request.base() == nullptr && request.shared_pins.empty() &&
           std::ranges::none_of(conflict_.edges, is_ours) && std::ranges::none_of(result_.stops, lacks_files);
  }

  static bool admits(const Explanation::Stop& stop, std::size_t index) {
    return std::ranges::all_of(
        stop.edges, [&](const Conflict::Edge& edge) { return edge.dependency.condition->admits(index); });
  }

  void arrive(const Conflict::Edge& edge) {
    Package* package = edge.dependency.condition->package;
    auto stop = std::ranges::find(result_.stops, package, &Explanation::Stop::package);
    if (stop == result_.stops.end()) stop = result_.stops.insert(stop, {package});
    stop->edges.push_back(edge);
    const Need& need = edge.dependency.need;
    result_.involves_gpu_rules |=
        need.source == Need::Source::added || need.filter.has_code || package->of_base() != nullptr;
  }

  /// Tells what one candidate at a stop requires, and goes there.
  void leave(std::size_t place) {
    Package* package = result_.stops[place].package;
    std::set<std::size_t> failing;
    for (const Conflict::Edge& edge : conflict_.edges) {
      if (edge.from && edge.from->package == package && admits(result_.stops[place], edge.from->index)) {
        failing.insert(edge.from->index);
      }
    }
    const auto best =
        std::ranges::find_if(package->ranking, [&](std::size_t index) { return failing.contains(index); });
    if (best == package->ranking.end()) return;
    const auto telling = std::find_if(best, package->ranking.end(), [&](std::size_t index) {
      return failing.contains(index) && targets_part_.has({package, index});
    });
    const Choice choice{package, *(telling != package->ranking.end() ? telling : best)};
    if (choice.index != *best)
      asides_.push_back(describe({package, *best}) +
                        " conflicts with the other requirements, on any machine");
    if (telling == package->ranking.end()) ordinary_from_[package] = result_.lines.size();
    std::vector<std::string> needs;
    for (const Conflict::Edge& edge : conflict_.edges) {
      if (edge.from != choice) continue;
      needs.push_back(describe_need(edge.dependency.need, universe_.request()));
      arrive(edge);
    }
    sort_unique(needs);
    std::string line = fmt::format("{} requires {}", describe(choice), list_in_words(needs));
    if (failing.size() > 1)
      line += fmt::format(" ({} of it fared no better)", count_of(failing.size() - 1, "other release"));
    result_.lines.push_back(line);
  }

  void conclude(Explanation::Stop& stop) {
    Package& package = *stop.package;
    bool any_admitted = false;
    std::size_t newest_left = package.candidates.size();
    for (const std::size_t index : package.ranking) {
      const Candidate& candidate = package.candidates[index];
      if (!admits(stop, index) ||
          (candidate.is_rejected() && candidate.build->rejection->kind == Rejection::Kind::stray)) {
        continue;
      }
      any_admitted = true;
      if (candidate.is_rejected()) {
        stop.rejected.push_back(index);
      } else {
        newest_left = std::min(newest_left, index);
      }
    }
    stop.is_dead_end = newest_left == package.candidates.size();
    const auto is_ordinary = [&](std::size_t index) {
      return !package.candidates[index].build->rejection->is_gpu_rule();
    };
    // A newer release that only lacks a file for the target may well have been free of the conflict.
    std::erase_if(stop.rejected, [&](std::size_t index) {
      return !stop.is_dead_end && is_ordinary(index) &&
             (index > newest_left || !package.candidates[index].build->rejection->is_of_target());
    });
    result_.involves_gpu_rules |= !std::ranges::all_of(stop.rejected, is_ordinary);
    // A twin's own wheels would have done for plain uv.
    const std::string& required = stop.edges.front().dependency.need.requirement.name;
    const bool lacks_twin = stop.is_dead_end && gpu_twin(required, universe_.target().cuda.major).has_value();
    result_.involves_gpu_rules |= lacks_twin;
    const std::optional<std::string> lack =
        any_admitted && !stop.is_dead_end ? std::nullopt : describe_lack(stop);
    std::vector<std::string> lines;
    if (lack || !any_admitted) lines.push_back(lack ? *lack : describe_absence(stop));
    append(lines, describe_rejections(package, stop.rejected));
    if (lines.empty()) return;
    stop.fault = lines.front();
    if (lacks_twin && required != package.name)
      lines.insert(lines.begin(),
                   fmt::format("for the GPU, {} takes the place of {}", package.name, required));
    if (const auto pinned = universe_.request().pinned_indexes.find(package.name);
        pinned != universe_.request().pinned_indexes.end()) {
      lines.push_back(fmt::format("[tool.uv.sources] takes {} from the index `{}` alone", package.name,
                                  pinned->second.name));
    }
    // Plain uv would have taken one of these, and never met the conflict that the others have.
    const auto ordinary = ordinary_from_.find(&package);
    append(ordinary != ordinary_from_.end() ? causes_[ordinary->second] : result_.lines, lines);
  }

  /// Of the best candidate that only its symbols or its kernels rule out.
  static std::optional<std::string> describe_lack(const Explanation::Stop& stop) {
    for (const std::size_t index : stop.package->ranking) {
      const Choice choice{stop.package, index};
      if (choice.candidate().is_rejected() || !stop.admits_version(index)) continue;
      for (const Conflict::Edge& edge : stop.edges) {
        if (edge.dependency.need.filter.has_code && choice.candidate().build && choice.build().lacks_code)
          return fmt::format("{} {}", describe(choice), choice.build().lacks_code->reason);
        if (auto lack = describe_missing_symbols(choice, edge.dependency.need.filter)) return lack;
      }
    }
    return std::nullopt;
  }

  std::string describe_absence(const Explanation::Stop& stop) const {
    const Package& package = *stop.package;
    // The folders for a newer CUDA major are not looked at, so the build may well exist.
    const auto pin = stop.edges.front().dependency.need.requirement.specifiers.pinned();
    if (const auto cuda = pin && package.direct == nullptr ? variant_cuda(pin->local()) : std::nullopt;
        cuda && cuda->major > universe_.target().cuda.major) {
      return fmt::format("{} {} is built for CUDA {}, not {}", package.name, pin->to_string(), cuda->major,
                         universe_.target().cuda.major);
    }
    if (package.candidates.empty() && !package.empty_index.empty()) {
      return fmt::format(
          "{} has a page for {} with no usable file, and as with uv, later indexes are not asked",
          package.empty_index, package.name);
    }
    if (package.candidates.empty()) return fmt::format("no index has a project named {}", package.name);
    if (const BasePackage* kept = package.of_base()) {
      const Candidate& candidate = package.candidates.front();
      std::string text = "the base has " + kept->to_string();
      if (candidate.version != kept->version)
        text += ", counted as " + candidate.version.without_local().to_string();
      return candidate.cuda() ? text + ", for CUDA " + candidate.cuda()->to_string() : text;
    }
    if (package.direct != nullptr) {
      return fmt::format("{} at {} is version {}", package.name, package.direct->location,
                         package.direct->metadata.version.to_string());
    }
    if (stop.edges.size() > 1) {
      return fmt::format("no release of {} meets {}", package.name,
                         stop.edges.size() == 2 ? "both" : "all of these");
    }
    const auto newest = std::ranges::find_if(
        package.candidates, [](const Candidate& candidate) { return !candidate.version.is_prerelease(); });
    return fmt::format(
        "{} has no such release; its newest is {}", package.name,
        (newest != package.candidates.end() ? *newest : package.candidates.front()).version.to_string());
  }

  const Conflict& conflict_;
  const Universe& universe_;
  TargetsPart targets_part_;
  Explanation result_;
  /// The line at which a package's conflict starts, if it is one that plain uv would have too.
  std::map<const Package*, std::size_t> ordinary_from_;
  /// What goes before those lines.
  std::map<std::size_t, std::vector<std::string>> causes_;
  std::vector<std::string> asides_;
};

}  // namespace

bool Explanation::Stop::admits_version(std::size_t index) const {
  return std::ranges::all_of(
      edges, [&](const Conflict::Edge& edge) { return edge.dependency.condition->admits_version[index]; });
}

bool Explanation::Stop::any_rejected(Rejection::Kind kind) const {
  return std::ranges::any_of(
      rejected, [&](std::size_t index) { return package->candidates[index].build->rejection->kind == kind; });
}

Explanation explain(const Conflict& conflict, const Universe& universe) {
  return Explainer(conflict, universe).run();
}

std::string describe_own_needs(const std::vector<Need>& needs, const Request& request) {
  std::vector<std::pair<std::string, std::vector<std::string>>> by_place;
  for (const Need& need : needs) {
    const std::string place = is_by_override(need, request) ? "" : request.place_of(need.requirement).words;
    auto same = std::ranges::find_if(by_place, [&](const auto& known) { return known.first == place; });
    if (same == by_place.end()) same = by_place.insert(same, {place, {}});
    same->second.push_back(describe_need(need, request));
  }
  const auto clause = [](const auto& entry) {
    return list_in_words(entry.second) + (entry.first.empty() ? "" : " in " + entry.first);
  };
  return "you require " + join(transformed(by_place, clause), ", and ");
}

std::string describe(const Choice& choice) {
  const Candidate& candidate = choice.candidate();
  std::string text = fmt::format("{} {}", choice.project(), candidate.version.to_string());
  if (candidate.form == Candidate::Form::recipe) return "the recipe for " + text;
  if (const BasePackage* kept = choice.package->of_base()) return "the base's " + kept->to_string();
  const bool is_unlabelled = candidate.is_from_vendor() && candidate.version.local().empty();
  return is_unlabelled ? fmt::format("{} from {}", text, candidate.listing->vendor) : text;
}

std::optional<std::string> describe_missing_symbols(const Choice& torch, const BuildFilter& filter) {
  const std::vector<std::string> missing = missing_symbols(torch.candidate(), filter);
  if (missing.empty()) return std::nullopt;
  if (!torch.candidate().exports->has_digest) return describe(torch) + " was not read for the symbols";
  return fmt::format("{} lacks {}", describe(torch), symbols_in_words(missing));
}

std::string describe_targets(const Universe& universe) {
  return fmt::format("{} (CUDA {}, Python {})",
                     list_in_words(transformed(universe.request().targets, &Target::name)),
                     universe.target().cuda.to_string(), universe.target().platform.python.to_string());
}

std::vector<std::string> describe_rejections(Package& package, const std::vector<std::size_t>& rejected) {
  const auto rejection = [&](std::size_t index) -> const Rejection& {
    return *package.candidates[index].build->rejection;
  };
  std::vector<std::size_t> newest_first = rejected;
  std::ranges::sort(newest_first);
  std::vector<std::vector<std::size_t>> groups;
  for (const std::size_t index : newest_first) {
    if (rejection(index).kind == Rejection::Kind::stray) continue;
    auto group = std::ranges::find_if(groups, [&](const std::vector<std::size_t>& known) {
      return rejection(known.front()).reason == rejection(index).reason;
    });
    if (group == groups.end()) group = groups.emplace(group);
    group->push_back(index);
  }
  std::stable_partition(groups.begin(), groups.end(), [&](const std::vector<std::size_t>& group) {
    return rejection(group.front()).is_gpu_rule();
  });
  groups.resize(std::min(groups.size(), most_reasons_a_package));

  std::vector<std::string> lines;
  for (const std::vector<std::size_t>& group : groups) {
    const auto stable = std::ranges::find_if(
        group, [&](std::size_t index) { return !package.candidates[index].version.is_prerelease(); });
    const std::size_t shown = stable != group.end() ? *stable : group.front();
    lines.push_back(fmt::format("{} {}", describe({&package, shown}), rejection(shown).reason));
    if (group.size() > 1) {
      lines.back() += fmt::format(" (likewise {}, back to {})", count_of(group.size() - 1, "other"),
                                  package.candidates[group.back()].version.to_string());
    }
  }
  return lines;
}

std::string indented(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += "\n  " + line;
  return text;
}

}  // namespace gpustack
