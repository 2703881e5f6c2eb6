#include "resolver/report/release_leads.h"

#include "base/text.h"
#include "resolver/candidates/file_choice.h"
#include "resolver/candidates/torch_ties.h"

namespace gpustack {
namespace {

std::string release_text(const Candidate& candidate) { return candidate.version.without_local().to_string(); }

/// It states what a binary needs, which no override changes.
bool is_binding(const Conflict::Edge& edge) {
  if (!edge.from) return false;
  const Need& need = edge.dependency.need;
  const Package& required = *edge.dependency.condition->package;
  if (need.source == Need::Source::added || required.is_cuda_library) return true;
  const auto pin = need.requirement.specifiers.pinned();
  if (!pin) return false;
  if (required.name == torch_name())
    return !edge.from->build().recipe && is_torch_extension(edge.from->candidate(), edge.from->build());
  // Parts of one project, such as jax and its plugin, are released together.
  return pin->without_local() == edge.from->candidate().version.without_local() &&
         split(required.name, '-').front().starts_with(split(edge.from->project(), '-').front());
}

class ReleaseLeads {
 public:
  ReleaseLeads(const Explanation::Stop& stop, Universe& universe)
      : stop_(stop), package_(*stop.package), universe_(universe) {}

  std::vector<Lead> find() {
    std::vector<std::size_t> admitted;
    for (std::size_t index = 0; index < package_.candidates.size(); ++index) {
      if (stop_.admits_version(index)) admitted.push_back(index);
    }
    add_same_release();
    if (admitted.empty()) {
      add_each_bound();
    } else {
      add_newer(package_.candidates[admitted.front()]);
      add_older(package_.candidates[admitted.back()]);
    }
    add_leaving_out();
    return std::move(leads_);
  }

 private:
  /// Whether an override could reach it, as far as its page tells.
  bool is_within_reach(std::size_t index) {
    const Choice choice{&package_, index};
    const auto accepts_it = [&](const Conflict::Edge& edge) {
      const Condition& condition = *edge.dependency.condition;
      return (!is_binding(edge) || condition.admits_version[index]) &&
             package_.passes(choice.candidate(), condition.filter);
    };
    if (choice.candidate().version.is_prerelease() && package_.direct == nullptr) return false;
    if (!std::ranges::all_of(stop_.edges, accepts_it)) return false;
    universe_.choose_file(choice);
    return !choice.candidate().is_rejected();
  }

  /// It adds nothing unless some candidate within reach meets the bounds, and not the present ones.
  bool add(Lead::Kind kind, const std::string& bounds) {
    const Specifiers specifiers = Specifiers::parse(bounds);
    for (std::size_t index = 0; index < package_.candidates.size(); ++index) {
      if (!specifiers.contains(package_.candidates[index].version) || !is_within_reach(index)) continue;
      Lead lead{.kind = kind, .package = package_.name, .is_of_gpu_package = package_.has_facts};
      for (const Conflict::Edge& edge : stop_.edges) {
        if (edge.dependency.condition->admits_version[index]) continue;
        lead.defies_a_package |= edge.from.has_value();
        if (kind == Lead::Kind::one_bound &&
            edge.dependency.condition->specifiers.is_too_old(package_.candidates[index].version))
          lead.kind = Lead::Kind::older_release;
        add_override(edge.dependency.need.requirement.name, specifiers, lead);
      }
      if (lead.overrides.empty()) continue;
      leads_.push_back(std::move(lead));
      return true;
    }
    return false;
  }

  /// An override takes the place of every requirement on its name, so it must bring their extras.
  void add_override(const std::string& name, const Specifiers& specifiers, Lead& lead) const {
    if (find_by(lead.overrides, &Requirement::name, name) != nullptr) return;
    lead.overrides.push_back(
        {name, {package_.wanted_extras.begin(), package_.wanted_extras.end()}, specifiers});
  }

  void add_same_release() {
    for (const Conflict::Edge& edge : stop_.edges) {
      const auto pin = edge.dependency.need.requirement.specifiers.pinned();
      if (pin && !pin->local().empty() &&
          add(Lead::Kind::same_release, "==" + pin->without_local().to_string()))
        return;
    }
  }

  void add_each_bound() {
    std::set<std::string> bounds;
    for (const Conflict::Edge& edge : stop_.edges) {
      const std::string text = edge.dependency.need.requirement.specifiers.to_string();
      if (!text.empty() && bounds.insert(text).second) add(Lead::Kind::one_bound, text);
    }
    // No release meets any of them.
    if (leads_.empty()) add(Lead::Kind::older_release, "");
  }

  void add_newer(const Candidate& newest) {
    // Where the fault lies further down, any number of releases may share it.
    for (std::size_t index = package_.candidates.size(); stop_.is_dead_end && index-- > 0;) {
      const Candidate& candidate = package_.candidates[index];
      if (candidate.version.without_local() <= newest.version.without_local() || !is_within_reach(index) ||
          candidate.form != Candidate::Form::published || !candidate.build->file.is_wheel())
        continue;
      const MajorMinor series = series_of(candidate.version);
      if (add(Lead::Kind::next_release, up_to_end_of_series(release_text(candidate), series).to_string()))
        leads_.back().number = series;
      break;
    }
    add(Lead::Kind::newer_release, ">" + release_text(newest));
  }

  /// One that is years older is rarely the same software.
  void add_older(const Candidate& oldest) {
    const std::int64_t released = release_date(package_, oldest.version);
    const Candidate* floor = nullptr;
    for (const Candidate& candidate : package_.candidates) {
      if (candidate.version.without_local() >= oldest.version.without_local() ||
          candidate.version.is_prerelease())
        continue;
      const std::int64_t date = release_date(package_, candidate.version);
      if (date != 0 && released - date > seconds_a_year) break;
      floor = &candidate;
    }
    if (floor != nullptr)
      add(Lead::Kind::older_release, fmt::format(">={},<{}", release_text(*floor), release_text(oldest)));
  }

  /// What the user names can always be done without. So may an ordinary package that another requires.
  void add_leaving_out() {
    const bool is_named = std::ranges::any_of(stop_.edges, [](const auto& edge) { return !edge.from; });
    const bool is_ordinary = !package_.is_known_gpu_package && !package_.is_cuda_library &&
                             std::ranges::none_of(stop_.edges, is_binding);
    const bool is_needed =
        std::ranges::any_of(stop_.edges, [](const auto& edge) { return edge.from.has_value(); });
    const bool has_no_file = stop_.is_dead_end && (!stop_.rejected.empty() || package_.candidates.empty());
    if ((is_named && !is_needed) || (is_ordinary && has_no_file)) {
      Lead lead{.kind = Lead::Kind::leave_out,
                .package = package_.name,
                .defies_a_package = is_needed,
                .is_guess = !stop_.is_dead_end};
      for (const Conflict::Edge& edge : stop_.edges)
        add_override(edge.dependency.need.requirement.name, {}, lead);
      for (Requirement& wish : lead.overrides)
        wish = {.name = wish.name, .marker = Marker::parse("sys_platform == 'never'")};
      leads_.push_back(std::move(lead));
    }
  }

  const Explanation::Stop& stop_;
  Package& package_;
  Universe& universe_;
  std::vector<Lead> leads_;
};

}  // namespace

std::vector<Lead> find_release_leads(const Explanation::Stop& stop, Universe& universe) {
  return ReleaseLeads(stop, universe).find();
}

Specifiers up_to_end_of_series(const std::string& first, MajorMinor series) {
  return Specifiers::parse(fmt::format(">={},<{}.{}", first, series.major, series.minor + 1));
}

Lead lead_to_old_release(const Choice& choice) {
  const std::set<std::string>& extras = choice.package->wanted_extras;
  return {Lead::Kind::old_release,
          choice.package->name,
          {{choice.project(),
            {extras.begin(), extras.end()},
            Specifiers::parse("==" + release_text(choice.candidate()))}}};
}

}  // namespace gpustack
