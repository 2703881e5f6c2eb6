// A vendor is asked for a fall-back only once a search has shown that the default index falls short. So a
// project that needs no vendor sends it no request.

#include "resolver/search/fall_backs.h"

#include "base/text.h"
#include "platforms/advice.h"
#include "resolver/candidates/ranking.h"

namespace gpustack {
namespace {

/// Where each release has its own page. Each search asks for as many more as all before it did.
constexpr std::size_t first_releases_asked = 2;
constexpr std::size_t most_releases_asked = 32;

/// Conditions that hold together.
using Demand = std::vector<const Condition*>;

bool meets(const Demand& demand, std::size_t index) {
  return std::ranges::all_of(demand,
                             [&](const Condition* condition) { return condition->admits_version[index]; });
}

/// The user's own settings rule it out, or it is broken.
bool is_out_of_the_question(const Candidate& candidate) {
  return candidate.is_rejected() && (candidate.build->rejection->kind == Rejection::Kind::unusable ||
                                     candidate.build->rejection->kind == Rejection::Kind::stray);
}

class LackFinder {
 public:
  LackFinder(Package& package, const Found& found, Universe& universe)
      : package_(package), universe_(universe), conflict_(std::get_if<Conflict>(&found)) {
    for (const Dependency& root : universe.roots()) {
      if (root.condition->package == &package) of_user_.push_back(root.condition);
    }
    if (conflict_ != nullptr) return;
    for (const Pick& pick : std::get<0>(found)) {
      if (pick.choice.package == &package) pick_ = &pick;
    }
  }

  /// Those that the default index meets with no wheel that fits, or only with an older release.
  std::vector<Demand> unmet_demands() {
    std::vector<Demand> unmet;
    if (const std::optional<Demand> demand = demand_in_force();
        demand && (is_pick_wanting() || is_in_conflict_by_its_build() || lags_its_partner() ||
                   (!is_kept() && lacks_newest(*demand))))
      unmet.push_back(*demand);
    // The search may have passed over what required it, as for a newer sglang and its kernels.
    for (const auto& [key, condition] : package_.conditions) {
      if (!is_barren(condition)) continue;
      unmet.push_back(of_user_);
      unmet.back().push_back(&condition);
    }
    return unmet;
  }

  bool is_source_only() const { return pick_ != nullptr && !pick_->choice.build().file.is_wheel(); }
  bool takes_any_wheel() const {
    return pick_ != nullptr && (pick_->choice.build().recipe || pick_->choice.build().is_empty);
  }

  void add_releases(const std::vector<Demand>& unmet, std::set<Version>& releases) const {
    const std::size_t room =
        std::min(most_releases_asked, std::max(first_releases_asked, 2 * releases.size()));
    const auto add = [&](const Version& version) {
      const Version release = version.without_local();
      if (releases.size() < room && (pick_ == nullptr || is_pick_wanting() ||
                                     release > pick_->choice.candidate().version.without_local()))
        releases.insert(release);
    };
    for (const Demand& demand : unmet) {
      for (const Condition* condition : demand) {
        if (const auto pin = condition->specifiers.pinned()) add(*pin);
      }
    }
    for (std::size_t index = 0; index < package_.candidates.size(); ++index) {
      const Candidate& candidate = package_.candidates[index];
      if (pick_ != nullptr && candidate.version < pick_->choice.candidate().version.without_local()) break;
      if (is_ordinary_release(candidate) && !is_out_of_the_question(candidate) &&
          std::ranges::any_of(unmet, [&](const Demand& demand) { return meets(demand, index); }))
        add(candidate.version);
    }
  }

 private:
  static bool is_ordinary_release(const Candidate& candidate) {
    return candidate.form == Candidate::Form::published && !candidate.is_fall_back() &&
           !candidate.version.is_prerelease();
  }

  std::optional<Demand> demand_in_force() const {
    if (pick_ != nullptr)
      return transformed(pick_->required_by, [](const auto& edge) { return edge.second->condition; });
    if (conflict_ == nullptr) return std::nullopt;
    const auto names_it = [&](const Conflict::Edge& edge) {
      return edge.dependency.condition->package == &package_;
    };
    return std::ranges::any_of(conflict_->edges, names_it) ? std::optional(of_user_) : std::nullopt;
  }

  bool is_kept() const { return pick_ != nullptr && is_preferred(package_, pick_->choice.candidate()); }

  bool is_pick_wanting() const {
    if (pick_ == nullptr || package_.allows_cpu || pick_->choice.candidate().is_fall_back()) return false;
    const Build& build = pick_->choice.build();
    const int major = universe_.target().cuda.major;
    const bool is_for_older_cuda = !is_kept() && !mentions_cuda_major(package_.name) &&
                                   pick_->choice.candidate().cuda_major().value_or(major) < major;
    return is_source_only() || build.is_empty || build.lacks_code ||
           build.on_x86 == Build::OnX86::gpu_build || is_for_older_cuda;
  }

  /// As by its tie to a torch, which another build of it may not have.
  bool is_in_conflict_by_its_build() const {
    return conflict_ != nullptr && std::ranges::any_of(conflict_->edges, [&](const Conflict::Edge& edge) {
             return edge.from && edge.from->package == &package_ &&
                    edge.dependency.need.source == Need::Source::added;
           });
  }

  bool lags_its_partner() const {
    const std::string& name = advice_on(package_.name).same_version_as;
    if (name.empty() || pick_ == nullptr || is_kept()) return false;
    return std::ranges::any_of(universe_.package(name).candidates, [&](const Candidate& candidate) {
      return is_ordinary_release(candidate) && candidate.version > pick_->choice.candidate().version &&
             std::ranges::all_of(
                 of_user_, [&](const Condition* own) { return own->specifiers.contains(candidate.version); });
    });
  }

  bool lacks_newest(const Demand& demand) {
    std::optional<Version> newest;
    for (std::size_t index = 0; index < package_.candidates.size(); ++index) {
      const Choice choice{&package_, index};
      const Candidate& candidate = choice.candidate();
      if (newest && candidate.version.without_local() != *newest) break;
      if (!meets(demand, index) ||
          !(is_ordinary_release(candidate) ||
            (pick_ != nullptr && pick_->choice == choice && !candidate.is_fall_back())))
        continue;
      universe_.choose_file(choice);
      if (is_out_of_the_question(candidate)) continue;
      newest = candidate.version.without_local();
      if (candidate.is_rejected() || (!choice.build().file.is_wheel() && !package_.allows_cpu)) continue;
      universe_.load_metadata(choice);
      if (!candidate.is_rejected() && choice.build().file.is_wheel()) universe_.inspect(choice);
      if (!candidate.is_rejected()) return false;
    }
    return true;
  }

  /// All that it admits is known not to fit. One that the user's own bounds shut out does not count.
  bool is_barren(const Condition& condition) const {
    bool admits_any = false;
    bool has_misfit = false;
    for (std::size_t index = condition.begin; index < condition.end; ++index) {
      const Candidate& candidate = package_.candidates[index];
      if (!condition.admits_version[index] || candidate.is_fall_back()) continue;
      admits_any = true;
      if (!meets(of_user_, index)) continue;
      if (!candidate.is_rejected()) return false;
      has_misfit |= !is_out_of_the_question(candidate);
    }
    return has_misfit || !admits_any;
  }

  Package& package_;
  Universe& universe_;
  const Conflict* conflict_;
  const Pick* pick_ = nullptr;
  Demand of_user_;
};

std::optional<Version> locked_torch_among(const std::vector<Pick>& picks) {
  for (const Pick& pick : picks) {
    if (pick.choice.package->name == torch_name() &&
        is_preferred(*pick.choice.package, pick.choice.candidate()))
      return pick.choice.candidate().version;
  }
  return std::nullopt;
}

std::vector<const VendorIndex*> vendors_to_fall_back_on(const Package& package, const Request& request) {
  std::vector<const VendorIndex*> vendors;
  if (package.direct != nullptr || request.pinned_indexes.contains(package.name)) return vendors;
  for (const VendorIndex& vendor : request.vendors) {
    if (vendor.is_fall_back_for(package.name, package.placeholder_for) &&
        vendor.serves(request.targets.front()))
      vendors.push_back(&vendor);
  }
  return vendors;
}

bool is_new_placeholder(const Package& package, const Request& request) {
  return package.newest_placeholder && !request.lacks.contains(package.name) &&
         !vendors_to_fall_back_on(package, request).empty();
}

}  // namespace

bool has_met_new_placeholder(const Universe& universe) {
  return std::ranges::any_of(universe.in_play(), [&](const Package* package) {
    return is_new_placeholder(*package, universe.request());
  });
}

std::optional<Request> turn_to_fall_backs(const Found& found, Universe& universe) {
  const Request& request = universe.request();
  std::map<std::string, Lack> lacks = request.lacks;
  for (Package* package : universe.in_play()) {
    const std::vector<const VendorIndex*> vendors = vendors_to_fall_back_on(*package, request);
    if (vendors.empty()) continue;
    const bool is_placeholder = is_new_placeholder(*package, request);
    LackFinder finder(*package, found, universe);
    const std::vector<Demand> unmet = finder.unmet_demands();
    if (unmet.empty() && !is_placeholder) continue;
    Lack& lack = lacks.try_emplace(package->name, Lack{finder.is_source_only(), finder.takes_any_wheel()})
                     .first->second;
    if (lack.placeholder_for.empty()) lack.placeholder_for = package->placeholder_for;
    if (std::ranges::any_of(vendors, &VendorIndex::has_page_per_release))
      finder.add_releases(unmet, lack.releases);
  }
  if (lacks == request.lacks) return std::nullopt;
  Request fuller = request;
  fuller.lacks = std::move(lacks);
  const auto* picks = std::get_if<std::vector<Pick>>(&found);
  // A rebuild spares a build, which is no reason to move the torch that is locked.
  const bool only_spares_builds =
      std::ranges::all_of(fuller.lacks, [](const auto& lack) { return lack.second.is_source_only; });
  fuller.held_torch = picks != nullptr && only_spares_builds ? locked_torch_among(*picks) : std::nullopt;
  return fuller;
}

}  // namespace gpustack
