// From a conflict to the changes that might end it. They are cheap to find and may well be wrong, as the
// caller solves with each before it says a word of it.

#include "resolver/report/leads.h"

#include "base/text.h"
#include "resolver/report/base_report.h"
#include "resolver/report/hints.h"
#include "resolver/report/index_hints.h"
#include "resolver/report/release_leads.h"

namespace gpustack {
namespace {

const Rejection& rejection_of(const Package& package, std::size_t index) {
  return *package.candidates[index].build->rejection;
}

/// The nearest Pythons below and above the target's for which one of these releases has a wheel.
void add_pythons(const Package& package, const std::vector<std::size_t>& rejected, const Target& target,
                 std::vector<Lead>& leads) {
  constexpr int farthest = 5;
  for (const int direction : {-1, 1}) {
    Platform platform = target.platform;
    // The glibc is a lead of its own.
    platform.glibc = {2, 99};
    for (int distance = 1; distance <= farthest; ++distance) {
      const MajorMinor python{3, target.platform.python_version().minor + direction * distance};
      platform.python = Version::parse(python.to_string() + ".99").value_or(Version());
      const WheelTags tags(platform);
      const auto serves = [&](const PublishedFile& file) {
        return tags.suit(file.name) && file.admits_python(platform.python);
      };
      const auto has_wheel = [&](std::size_t index) {
        const Candidate& candidate = package.candidates[index];
        return rejection_of(package, index).is_of_python && candidate.listing != nullptr &&
               std::ranges::any_of(candidate.listing->page->files(candidate.release), serves);
      };
      if (std::ranges::none_of(rejected, has_wheel)) continue;
      leads.push_back({.kind = Lead::Kind::python, .package = package.name, .number = python});
      break;
    }
  }
}

Lead cuda_lead(const Package& package, MajorMinor cuda, bool is_guess = false) {
  return {.kind = Lead::Kind::cuda, .package = package.name, .number = cuda, .is_guess = is_guess};
}

/// For a build that is wanted for one CUDA major, and is there for another.
void add_other_majors(const Explanation::Stop& stop, const Target& target, std::vector<Lead>& leads) {
  const Package& package = *stop.package;
  std::map<int, MajorMinor> newest;
  for (const Conflict::Edge& edge : stop.edges) {
    const Need& need = edge.dependency.need;
    const auto pin = need.requirement.specifiers.pinned();
    if (const auto cuda = pin ? variant_cuda(pin->local()) : std::nullopt) newest[cuda->major] = *cuda;
    for (std::size_t index = 0; need.filter.cuda_major && index < package.candidates.size(); ++index) {
      const auto cuda = package.candidates[index].cuda();
      if (cuda && !package.candidates[index].is_rejected() && stop.admits_version(index))
        newest[cuda->major] = std::max(*cuda, newest[cuda->major]);
    }
  }
  for (const auto& [major, cuda] : newest) {
    if (major != target.cuda.major) leads.push_back(cuda_lead(package, cuda));
  }
}

/// Whether a CPU build of it is there to be had. The source of an extension of torch is its kernels.
bool has_cpu_form(const Explanation::Stop& stop, const Request& request) {
  const Package& package = *stop.package;
  if (package.allows_cpu) return false;
  if (request.gpu_extras.contains(package.name)) return true;
  const Framework* framework = find_framework(package.name);
  if (stop.is_dead_end && framework != nullptr && !framework->twins.empty()) return true;
  const bool is_extension = (framework != nullptr && framework->links_torch) ||
                            (package.recipe && package.recipe->facts.links_torch);
  return std::ranges::any_of(stop.rejected, [&](std::size_t index) {
    const Candidate& candidate = package.candidates[index];
    const Build& build = *candidate.build;
    if (build.rejection->kind == Rejection::Kind::no_gpu_build)
      return build.file.is_wheel() || (!is_extension && !build.near_miss);
    const auto is_pure = [](std::string_view name) { return name.ends_with("-any.whl"); };
    return stop.is_dead_end && build.rejection->is_gpu_rule() && candidate.listing != nullptr &&
           !candidate.listing->page->files(candidate.release, is_pure).empty();
  });
}

/// Those that the bounds leave out, and that an override could not take either.
std::vector<std::size_t> newer_rejected(const Explanation::Stop& stop) {
  std::vector<std::size_t> newer;
  for (std::size_t index = 0; !stop.rejected.empty() && index < std::ranges::min(stop.rejected); ++index) {
    if (stop.package->candidates[index].is_rejected()) newer.push_back(index);
  }
  return newer;
}

std::vector<Lead> leads_at(const Explanation::Stop& stop, Universe& universe) {
  const Package& package = *stop.package;
  std::vector<Lead> leads = find_machine_leads(package, stop.rejected, universe);
  add_other_majors(stop, universe.target(), leads);
  append(leads, find_base_leads(stop, universe));
  if (stop.any_rejected(Rejection::Kind::not_nightly)) {
    if (const auto cuda = cuda_with_nightlies(package, universe)) leads.push_back(cuda_lead(package, *cuda));
    leads.push_back({Lead::Kind::stable_channel, package.name});
  } else {
    append(leads, find_release_leads(stop, universe));
  }
  if (stop.is_dead_end && find_by(leads, &Lead::kind, Lead::Kind::newer_release) == nullptr)
    add_pythons(package, newer_rejected(stop), universe.target(), leads);
  if (has_cpu_form(stop, universe.request())) leads.push_back({Lead::Kind::allow_cpu, package.name});
  const auto wants_code = [](const auto& edge) { return edge.dependency.need.filter.has_code; };
  if (stop.is_dead_end && std::ranges::any_of(stop.edges, wants_code))
    leads.push_back({Lead::Kind::assume_fit, package.name});
  return leads;
}

/// A placeholder with no wheel at all. For the sake of other machines, `uv lock` builds it.
bool uv_would_run_it(const Explanation::Stop& stop) {
  const auto is_wheel = [](std::string_view name) { return name.ends_with(".whl"); };
  return std::ranges::any_of(stop.rejected, [&](std::size_t index) {
    const Candidate& candidate = stop.package->candidates[index];
    return rejection_of(*stop.package, index).kind == Rejection::Kind::placeholder &&
           candidate.listing != nullptr &&
           candidate.listing->page->files(candidate.release, is_wheel).empty();
  });
}

std::string signature_of(const Explanation& explanation) {
  std::vector<std::string> parts;
  for (const Explanation::Stop& stop : explanation.stops) {
    parts.push_back(stop.package->name);
    if (!stop.is_dead_end || stop.rejected.empty()) continue;
    const Rejection& first = rejection_of(*stop.package, stop.rejected.front());
    parts.back() +=
        fmt::format(":{}:{}:{}", static_cast<int>(first.kind), first.glibc.has_value(), first.is_of_python);
  }
  std::ranges::sort(parts);
  return join(parts, " ");
}

}  // namespace

std::vector<Lead> find_machine_leads(const Package& package, const std::vector<std::size_t>& rejected,
                                     const Universe& universe) {
  std::vector<Lead> leads;
  std::optional<MajorMinor> glibc;
  bool wants_newer_cuda = false;
  for (const std::size_t index : rejected) {
    const Rejection& rejection = rejection_of(package, index);
    if (rejection.glibc) glibc = std::min(*rejection.glibc, glibc.value_or(*rejection.glibc));
    wants_newer_cuda |= rejection.kind == Rejection::Kind::cuda_too_new;
  }
  if (glibc) leads.push_back({.kind = Lead::Kind::glibc, .package = package.name, .number = *glibc});
  if (const auto need = find_driver_need(package, rejected, universe))
    leads.push_back({.kind = Lead::Kind::driver, .package = package.name, .number = need->cuda});
  if (wants_newer_cuda) leads.push_back(cuda_lead(package, usual_cuda(universe.target().cuda.major + 1)));
  add_pythons(package, rejected, universe.target(), leads);
  return leads;
}

Impasse find_leads(const Explanation& explanation, Universe& universe) {
  Impasse impasse{.signature = signature_of(explanation)};
  const auto dead_end = std::ranges::find_if(explanation.stops, &Explanation::Stop::is_dead_end);
  for (const Explanation::Stop& stop : explanation.stops) {
    for (Lead& lead : leads_at(stop, universe)) {
      lead.cause = stop.fault.empty() && dead_end != explanation.stops.end() ? dead_end->fault : stop.fault;
      const bool leaves_out = lead.kind == Lead::Kind::leave_out;
      lead.is_for_all_machines = explanation.is_on_all_machines || (leaves_out && uv_would_run_it(stop));
      // uv still resolves for a platform that does not exist, but not for such a Python.
      for (Requirement& wish : lead.overrides) {
        if (leaves_out && lead.is_for_all_machines) wish.marker = Marker::parse("python_version < '0'");
      }
      if (!lead.is_for_all_machines || !lead.overrides.empty()) impasse.leads.push_back(std::move(lead));
    }
    for (const std::string& hint : find_untried_hints(stop, universe)) {
      append_once(impasse.hints, hint);
    }
  }
  // The builds for other majors are not all looked at, and a recipe may have bounds of its own.
  const auto gpu_package = std::ranges::find_if(explanation.stops, [](const Explanation::Stop& stop) {
    return stop.package->is_known_gpu_package || stop.package->is_cuda_library;
  });
  for (const int step : {-1, 1}) {
    if (gpu_package != explanation.stops.end() && !explanation.is_on_all_machines)
      impasse.leads.push_back(cuda_lead(*gpu_package->package,
                                        usual_cuda(universe.target().cuda.major + step), /*is_guess=*/true));
  }
  // The same obstacle is half removed once a newer release can get past it.
  if (find_by(impasse.leads, &Lead::kind, Lead::Kind::newer_release) != nullptr) impasse.signature += " +";
  return impasse;
}

}  // namespace gpustack
