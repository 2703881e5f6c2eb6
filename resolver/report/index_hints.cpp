#include "resolver/report/index_hints.h"

#include <algorithm>

#include "base/quoting.h"
#include "base/url.h"
#include "resolver/report/stack.h"

namespace gpustack {

std::vector<std::string> suggest_indexes(const Package& package, const Universe& universe) {
  const Request& request = universe.request();
  if (package.direct != nullptr || request.pinned_indexes.contains(package.name)) return {};
  const auto lists_it = [&](const VendorIndex& vendor) {
    return vendor.supplies(package.name, package.placeholder_for) && vendor.serves(universe.target());
  };
  std::vector<std::string> hints;
  for (const VendorIndex& vendor : request.vendors_off) {
    if (!lists_it(vendor)) continue;
    hints.push_back(fmt::format("{} runs an index {}that lists {}, and it was not asked; to turn it on, {}",
                                vendor.run_by, vendor.has_rebuilds ? "of rebuilds " : "", package.name,
                                vendor.how_to_turn_on));
  }
  for (const VendorIndex& vendor : request.vendors) {
    if (request.lacks.contains(package.name) && !package.has_fall_backs && lists_it(vendor))
      hints.push_back(fmt::format("{} was asked, and has no page of {} for this target below {}",
                                  vendor.title(), package.name, without_secrets(vendor.index.url)));
  }
  if (!hints.empty() || !package.newest_placeholder || std::ranges::any_of(request.vendors, lists_it))
    return hints;
  const bool names_one = !package.placeholder_for.empty();
  return {fmt::format("{} under [indexes] in gpu-stack.toml: vendor = {{ url = {}, packages = {} }}",
                      names_one ? "its placeholder names an index that gpustack does not know, and did not "
                                  "ask; if you trust that, write"
                                : "to take its wheels, add its maker's index",
                      double_quoted(names_one ? package.placeholder_for : "URL"),
                      toml_strings({package.name}))};
}

std::optional<std::string> suggest_rebuild(const Pick& pick, Universe& universe) {
  Package& package = *pick.choice.package;
  for (const std::size_t index : std::vector(package.ranking)) {
    const Choice choice{&package, index};
    const Candidate& candidate = choice.candidate();
    const std::optional<MajorMinor> torch = parse_build_label(candidate.version.local()).torch;
    if (!candidate.is_fall_back() || !torch || !pick.admits(index)) continue;
    universe.choose_file(choice);
    if (candidate.is_rejected() || candidate.cuda_major() != universe.target().cuda.major) continue;
    return fmt::format("{} has {} {}, for another {}; to try it, require \"{}=={}.*\"",
                       candidate.listing->vendor, package.name, candidate.version.to_string(), torch_name(),
                       torch_name(), torch->to_string());
  }
  return std::nullopt;
}

std::optional<MajorMinor> cuda_with_nightlies(const Package& package, Universe& universe) {
  std::optional<MajorMinor> best;
  for (const VendorIndex& vendor : universe.request().vendors) {
    if (vendor.nightly_path.empty() || !vendor.packages.matches(package.name)) continue;
    const auto ask = [&](MajorMinor cuda) {
      return universe.catalog().page(vendor.nightly_folder(cuda).index, package.name);
    };
    const std::vector<MajorMinor> oldest_first(vendor.variants.rbegin(), vendor.variants.rend());
    for (const MajorMinor cuda : oldest_first) ask(cuda);
    for (const MajorMinor cuda : oldest_first) {
      while (ask(cuda).value == nullptr && ask(cuda).failure == nullptr) universe.catalog().wait();
      const ProjectPage* page = ask(cuda).value;
      if (page == nullptr || page->versions().empty() ||
          page->versions().front().local() != variant_name(cuda))
        continue;
      if (!best || cuda.major <= universe.target().driver_cuda.major) best = cuda;
    }
  }
  return best;
}

}  // namespace gpustack
