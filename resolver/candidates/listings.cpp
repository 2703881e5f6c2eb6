// Finds the index pages that a package's candidates come from: the user's indexes in uv's order, and the
// vendors'.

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
bool names_a_nightly(const Request& request, const VendorIndex& vendor) {
  const auto is_nightly = [&](const Requirement& requirement) {
    const auto pin = requirement.specifiers.pinned();
    return pin && pin->is_development() && vendor.supplies(requirement.name, "");
  };
  return std::ranges::any_of(request.requirements, is_nightly) ||
         std::ranges::any_of(request.constraints, is_nightly) ||
         std::ranges::any_of(request.overrides, is_nightly);
}

std::vector<VendorFolder> folders_to_ask(const VendorIndex& vendor, const std::set<Version>& releases,
                                         const Request& request, const Target& target) {
  const bool has_nightlies = !vendor.nightly_path.empty();
  const std::vector<MajorMinor> variants =
      has_nightlies && target.nightly ? std::vector{target.cuda} : vendor.variants_for(target.cuda);
  std::vector<VendorFolder> folders;
  if (has_nightlies && (target.nightly || names_a_nightly(request, vendor)))
    folders = transformed(variants, [&](MajorMinor cuda) { return vendor.nightly_folder(cuda); });
  append(folders, vendor.folders(variants, releases));
  return folders;
}

/// What to ask a vendor for, if it is this package's fall-back and there is cause.
std::optional<std::set<Version>> releases_to_ask(const VendorIndex& vendor, const Package& package,
                                                 const std::string& project, const Request& request) {
  std::optional<std::set<Version>> releases;
  if (const auto lack = request.lacks.find(package.name);
      lack != request.lacks.end() && vendor.is_fall_back_for(project, lack->second.placeholder_for))
    releases = lack->second.releases;
  // No default index has a version with a label.
  const Preference* old = package.preference;
  if (old != nullptr && vendor.is_fall_back_for(project, "") &&
      (old->index.starts_with(vendor.index.url) || !old->version.local().empty()))
    (releases ? *releases : releases.emplace()).insert(old->version.without_local());
  return releases;
}

class ListingFinder {
 public:
  ListingFinder(const Package& package, const Request& request, const Target& target, Catalog& catalog,
                PageFailure& failure)
      : package_(package), request_(request), target_(target), catalog_(catalog), failure_(failure) {}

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
    for (const VendorIndex& vendor : request_.vendors) add_vendor(project, vendor);
  }

  std::deque<Listing> found;
  bool is_whole = true;
  std::string empty_index;

 private:
  void add_vendor(const Listing& project, const VendorIndex& vendor) {
    const auto releases = releases_to_ask(vendor, package_, project.project, request_);
    if ((!releases && !vendor.packages.matches(project.project)) || !vendor.serves(target_)) return;
    for (const VendorFolder& folder :
         folders_to_ask(vendor, releases.value_or(std::set<Version>()), request_, target_)) {
      Listing listing = project;
      listing.variant = folder.variant;
      listing.vendor = folder.index.name;
      listing.is_nightly = folder.is_nightly;
      listing.is_fall_back = releases.has_value();
      add(listing, folder.index, &vendor);
    }
  }

  const ProjectPage* add(Listing listing, const Index& index, const VendorIndex* vendor = nullptr) {
    const Answer<ProjectPage> answer = catalog_.page(index, listing.project);
    if (answer.failure != nullptr && (failure_.error == nullptr || failure_.is_unreachable)) {
      failure_ = {answer.failure, answer.is_unreachable, index.is_built_in ? vendor : nullptr};
    }
    is_whole = is_whole && answer.value != nullptr;
    if (answer.value != nullptr && !answer.value->versions().empty()) {
      listing.index = index;
      listing.page = answer.value;
      found.push_back(std::move(listing));
    }
    return answer.value;
  }

  const Package& package_;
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
      if (recipe != nullptr && recipe->builds_sdist && !listing.is_fall_back &&
          recipe->versions.contains(versions[release])) {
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
  ListingFinder finder(package, request, target, catalog, failure);
  for (const Listing& project : projects_of(package, request)) finder.add_project(project);
  if (!finder.is_whole) return false;
  package.listings = std::move(finder.found);
  package.empty_index = std::move(finder.empty_index);
  list_candidates(package);
  package.has_cuda_labels = std::ranges::any_of(package.candidates, [](const Candidate& candidate) {
    return parse_build_label(candidate.version.local()).cuda || candidate.cuda();
  });
  package.has_fall_backs = std::ranges::any_of(package.listings, &Listing::is_fall_back);
  return true;
}

bool lies_at_channel_root(const PublishedFile& file, const Listing& listing) {
  // Only the folder's name is compared, because the files may be on another host than the pages.
  const std::string_view folder = parent_folder(file.url);
  return folder == parent_folder(listing.index.url) || folder == "whl";
}

}  // namespace gpustack
