#include "resolver/resolution.h"

#include <algorithm>

#include "base/text.h"
#include "platforms/advice.h"
#include "resolver/report/stack.h"

namespace gpustack {
namespace {

/// A backend's failure does not say that the package was taken for another, or that a recipe could spare it.
Found search_explaining_backends(Universe& universe) {
  try {
    return search(universe);
  } catch (const Error& fault) {
    if (!fault.is_a_backends) throw;
    std::vector<std::string> hints = fault.hints();
    for (const Package* package : universe.in_play()) {
      if (const std::string& really = advice_on(package->name).really;
          !really.empty() && package->direct == nullptr)
        hints.insert(hints.begin(), fmt::format("{} is {}", package->name, really));
      if (package->recipe && package->recipe->builds_sdist && !package->recipe->requirements &&
          std::ranges::any_of(package->candidates,
                              [](const Candidate& one) { return one.build && one.build->is_unprepared; }))
        hints.push_back(
            fmt::format("with `requires` in its recipe, the backend of {} is not asked", package->name));
    }
    Error explained(fault.what(), hints);
    explained.is_a_backends = true;
    throw Error(explained);
  }
}

std::optional<Version> version_of(const std::vector<Pick>& picks, const std::string& name) {
  const Pick* pick = find_pick(picks, name);
  return pick != nullptr ? std::optional(pick->choice.candidate().version) : std::nullopt;
}

/// The packages that the user names, whose prebuilt kernels some vendor may have.
std::vector<std::string> packages_wanting_kernels(const std::vector<Pick>& picks, const Request& request) {
  std::vector<std::string> names;
  for (const Pick& pick : picks) {
    const Package& package = *pick.choice.package;
    const std::string& kernels = advice_on(package.name).kernels_in;
    if (!kernels.empty() && is_named_by_user(pick) && !package.allows_cpu && package.direct == nullptr &&
        find_pick(picks, kernels) == nullptr &&
        std::ranges::any_of(request.vendors,
                            [&](const VendorIndex& vendor) { return vendor.supplies(kernels, ""); }))
      names.push_back(package.name);
  }
  return names;
}

}  // namespace

std::string how_to_do_without(const VendorIndex& vendor) {
  return fmt::format("to do without {}, set {} = false under [indexes] in gpu-stack.toml", vendor.title(),
                     vendor.index.name);
}

Resolution::Resolution(const Request& request, Catalog& catalog, std::span<const Request> upcoming)
    : catalog_(catalog), upcoming_(upcoming) {
  search_in_full(&request);
  if (const auto* picks = std::get_if<std::vector<Pick>>(&found_)) {
    for (const std::string& package : packages_wanting_kernels(*picks, universe_->request()))
      try_prebuilt_kernels(package);
  }
}

void Resolution::search_in_full(const Request* request) {
  while (request != nullptr) {
    universe_ = std::make_unique<Universe>(*request, catalog_, upcoming_);
    try {
      found_ = search_explaining_backends(*universe_);
    } catch (const Error& fault) {
      if (universe_->page_failure().built_in_vendor == nullptr) throw;
      request = do_without_vendor(fault);
      continue;
    }
    request = look_again();
  }
}

const Request* Resolution::do_without_vendor(const Error& fault) {
  const VendorIndex& vendor = *universe_->page_failure().built_in_vendor;
  if (!universe_->page_failure().is_unreachable) {
    std::vector<std::string> hints = fault.hints();
    hints.push_back(how_to_do_without(vendor));
    throw Error(fault.what(), hints);
  }
  lost_.push_back({vendor, fault});
  Request& reduced = later_requests_.emplace_back(universe_->request());
  std::erase_if(reduced.vendors,
                [&](const VendorIndex& other) { return other.index.url == vendor.index.url; });
  return &reduced;
}

const Request* Resolution::look_again() {
  std::optional<Request> fuller = turn_to_fall_backs(found_, *universe_);
  if (const auto* picks = std::get_if<std::vector<Pick>>(&found_); picks != nullptr && !fuller)
    fuller = take_second_look(*picks, universe_->target(), universe_->request());
  return fuller ? &later_requests_.emplace_back(std::move(*fuller)) : nullptr;
}

/// They only spare time, so they are taken only where they change nothing else.
void Resolution::try_prebuilt_kernels(const std::string& package) {
  Request& request = later_requests_.emplace_back(universe_->request());
  const std::string& kernels = advice_on(package).kernels_in;
  request.with_kernels.insert(package);
  request.lacks.try_emplace(kernels);
  std::unique_ptr<Universe> universe_before = std::move(universe_);
  Found before = std::move(found_);
  search_in_full(&request);
  if (const auto* picks = std::get_if<std::vector<Pick>>(&found_)) {
    const Pick* torch = find_pick(*picks, torch_name());
    const Pick* taken = find_pick(*picks, kernels);
    const int major = universe_->target().cuda.major;
    const int wanted = torch != nullptr ? torch->choice.candidate().cuda_major().value_or(major) : major;
    const auto is_as_before = [&](const std::string& name) {
      return version_of(*picks, name) == version_of(std::get<0>(before), name);
    };
    if (taken != nullptr && is_as_before(package) && is_as_before(torch_name()) &&
        cuda_of_version_label(taken->choice.candidate().version.local()).value_or(MajorMinor{wanted}).major ==
            wanted)
      return;
  }
  universe_ = std::move(universe_before);
  found_ = std::move(before);
}

}  // namespace gpustack
