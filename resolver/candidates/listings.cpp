// Finds the index pages that a package's candidates come from: the user's indexes in uv's order, the
// vendors', and one page for each CUDA variant of PyTorch's index.

#include "resolver/candidates/listings.h"

#include "base/text.h"
#include "base/url.h"

namespace gpustack {
namespace {

/// The name of the folder that holds what a URL names.
std::string_view parent_folder(std::string_view url) {
  url = url.substr(0, url.rfind('/'));
  return url.substr(url.rfind('/') + 1);
}

/// A nightly is wanted off its channel only by its version.
bool names_a_nightly(const Request& request) {
  const auto is_nightly = [](const Requirement& requirement) {
    const auto pin = requirement.specifiers.pinned();
    const Framework* framework = pin && pin->is_development() ? find_framework(requirement.name) : nullptr;
    return framework != nullptr && !framework->vendor.empty();
  };
  return std::ranges::any_of(request.requirements, is_nightly) ||
         std::ranges::any_of(request.constraints, is_nightly) ||
         std::ranges::any_of(request.overrides, is_nightly);
}

/// The target's variant first, then the others of its CUDA major and of the one before, newest first.
std::vector<MajorMinor> variants_for(MajorMinor cuda) {
  std::vector<MajorMinor> variants = {cuda};
  for (const MajorMinor known : known_variants()) {
    if (known != cuda && known.major <= cuda.major && known.major >= cuda.major - 1) {
      variants.insert(variants.begin() + 1, known);
    }
  }
  return variants;
}

class ListingFinder {
 public:
  ListingFinder(const Request& request, const Target& target, Catalog& catalog, PageFailure& failure)
      : request_(request), target_(target), catalog_(catalog), failure_(failure) {}

  /// Asks for all the pages before it looks at any, so that they arrive together.
  void add_project(const Listing& project) {
    if (const auto pinned = request_.pinned_indexes.find(project.project);
        pinned != request_.pinned_indexes.end()) {
      add(project, pinned->second);
      return;
    }
    const std::size_t before = found.size();
    for (const Index& index : request_.indexes) {
      Listing listing = project;
      if (&index == &request_.indexes.back()) listing.variant = default_variant;
      if (request_.index_strategy == Request::IndexStrategy::first_match)
        listing.precedence = found.size() - before;
      const ProjectPage* page = add(listing, index);
      // A page with no files ends the search too: a later index may have a stranger's project of that name.
      if (request_.index_strategy != Request::IndexStrategy::first_index ||
          (page != nullptr && !page->exists()))
        continue;
      if (page != nullptr && page->versions().empty()) empty_index = index.url;
      break;
    }
    for (const Index& index : request_.find_links) add(project, index);
    for (const VendorIndex& vendor : request_.vendors) {
      if (vendor.has_variants) {
        if (project.framework != nullptr && project.framework->vendor == vendor.index.name)
          add_variants(project, vendor);
      } else if (contains(vendor.packages, project.project)) {
        Listing listing = project;
        listing.vendor = vendor.index.name;
        add(listing, vendor.index);
      }
    }
  }

  std::deque<Listing> found;
  bool is_whole = true;
  std::string empty_index;

 private:
  void add_variants(const Listing& project, const VendorIndex& vendor) {
    const auto add_variant = [&](MajorMinor cuda, Channel channel) {
      const bool nightly = channel == Channel::nightly;
      Listing listing = project;
      listing.variant = variant_name(cuda);
      listing.vendor = fmt::format("{}{}-{}", vendor.index.name, nightly ? "-nightly" : "", listing.variant);
      listing.is_nightly = nightly;
      add(listing, variant_index(vendor, cuda, channel));
    };
    if (target_.nightly) add_variant(target_.cuda, Channel::nightly);
    const bool other_nightlies = !target_.nightly && names_a_nightly(request_);
    for (const MajorMinor cuda : variants_for(target_.cuda)) {
      if (other_nightlies) add_variant(cuda, Channel::nightly);
      if (!target_.nightly || cuda == target_.cuda) add_variant(cuda, Channel::stable);
    }
  }

  const ProjectPage* add(Listing listing, const Index& index) {
    const Answer<ProjectPage> answer = catalog_.page(index, listing.project);
    if (answer.failure != nullptr && (failure_.error == nullptr || failure_.is_unreachable)) {
      failure_ = {answer.failure, answer.is_unreachable, index.is_built_in};
    }
    is_whole = is_whole && answer.value != nullptr;
    if (answer.value != nullptr && !answer.value->versions().empty()) {
      listing.index = index;
      listing.page = answer.value;
      found.push_back(std::move(listing));
    }
    return answer.value;
  }

  const Request& request_;
  const Target& target_;
  Catalog& catalog_;
  PageFailure& failure_;
};

/// The distributions that can serve as a package, each as a Listing that lacks its page.
std::vector<Listing> projects_of(const Package& package, const Request& request) {
  std::vector<Listing> projects;
  std::vector<std::string> twins;
  if (package.is_known_gpu_package) {
    for (const Framework& framework : known_frameworks()) {
      if (framework.family != package.name) continue;
      const Listing project{
          .project = framework.name, .framework = &framework, .cuda_major = framework.cuda_major};
      for (const auto& [major, extra] : framework.cuda_extras) {
        projects.push_back(project);
        projects.back().cuda_major = major;
        projects.back().cuda_extra = extra;
      }
      if (framework.cuda_extras.empty() || package.allows_cpu) projects.push_back(project);
      // Without its extra, such a package is its own CPU twin.
      if (!framework.cuda_extras.empty() && package.allows_cpu) projects.back().is_twin = true;
      if (package.allows_cpu) append(twins, framework.twins);
    }
  }
  sort_unique(twins);
  for (const std::string& twin : twins) projects.push_back({.project = twin, .is_twin = true});
  if (projects.empty()) projects.push_back({.project = package.name});
  if (const auto extra = request.gpu_extras.find(package.name); extra != request.gpu_extras.end())
    projects.front().cuda_extra = extra->second;
  return projects;
}

void list_candidates(Package& package) {
  std::vector<Candidate>& candidates = package.candidates;
  const RecipeOffer* recipe = package.recipe && !package.allows_cpu ? &*package.recipe : nullptr;
  for (const Listing& listing : package.listings) {
    const std::vector<Version>& versions = listing.page->versions();
    candidates.reserve(candidates.size() + versions.size());
    for (std::size_t release = 0; release < versions.size(); ++release) {
      candidates.push_back({versions[release], Candidate::Form::published, &listing, release});
      if (recipe != nullptr && recipe->builds_sdist && recipe->versions.contains(versions[release])) {
        candidates.push_back({versions[release], Candidate::Form::recipe, &listing, release});
      }
    }
  }
  for (std::size_t release = 0; recipe != nullptr && release < recipe->releases.size(); ++release) {
    candidates.push_back({recipe->releases[release].version, Candidate::Form::recipe, nullptr, release});
  }
  if (package.listings.size() > 1 || recipe != nullptr) {
    std::ranges::stable_sort(candidates, [](const Candidate& left, const Candidate& right) {
      return left.version > right.version;
    });
  }
}

}  // namespace

bool gather_candidates(Package& package, const Request& request, const Target& target, Catalog& catalog,
                       PageFailure& failure) {
  if (package.direct != nullptr) {
    package.candidates.push_back({package.direct->metadata.version, Candidate::Form::direct});
    return true;
  }
  ListingFinder finder(request, target, catalog, failure);
  for (const Listing& project : projects_of(package, request)) finder.add_project(project);
  if (!finder.is_whole) return false;
  package.listings = std::move(finder.found);
  package.empty_index = std::move(finder.empty_index);
  list_candidates(package);
  package.has_cuda_labels = std::ranges::any_of(package.candidates, [](const Candidate& candidate) {
    return parse_build_label(candidate.version.local()).cuda.has_value();
  });
  return true;
}

Index variant_index(const VendorIndex& vendor, MajorMinor cuda, Channel channel) {
  Index index = vendor.index;
  index.url = with_path_suffix(
      index.url, fmt::format("{}/{}", channel == Channel::nightly ? "/nightly" : "", variant_name(cuda)));
  return index;
}

bool lies_at_channel_root(const PublishedFile& file, const Listing& listing) {
  // Only the folder's name is compared, because the files may be on another host than the pages.
  const std::string_view folder = parent_folder(file.url);
  return folder == parent_folder(listing.index.url) || folder == "whl";
}

}  // namespace gpustack
