// The resolver's own types. A Package has Candidates, one for each release on each index. A candidate gets a
// Build once its file is chosen, and each of its Needs becomes a Condition on another package.

#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "platforms/frameworks.h"
#include "platforms/releases.h"
#include "resolver/request.h"

namespace gpustack {

struct Package;

/// One index's page for one distribution, from which a package gets candidates.
struct Listing {
  Index index;
  /// The distribution, which need not be the package's name.
  std::string project;
  const ProjectPage* page = nullptr;
  /// Null for an ordinary package and for a CPU twin.
  const Framework* framework = nullptr;
  bool is_twin = false;
  /// A folder such as "cu128", default_variant, or empty.
  std::string variant;
  /// As LockedPackage::vendor.
  std::string vendor;
  bool is_nightly = false;
  /// A vendor that was asked only because the default index fell short.
  bool is_fall_back = false;
  /// The CUDA major of everything here, and the extra that makes it so.
  std::optional<int> cuda_major;
  std::string cuda_extra;
  /// Under `unsafe-first-match`, how many earlier indexes have the project.
  std::size_t precedence = 0;
};

/// Why a candidate cannot be used, whatever else is chosen.
struct Rejection {
  enum class Kind {
    /// The page lists it, but it belongs elsewhere. It is never mentioned.
    stray,
    no_file,
    /// It has wheels for other systems or CPUs only.
    other_platform,
    /// An sdist that only downloads a wheel, or says where to get one.
    placeholder,
    unusable,
    // The rest are the GPU rules.
    not_nightly,
    no_gpu_build,
    cuda_too_new,
    driver_too_old,
    no_code,
    misfit,
    /// It is an extension of another torch than the base's.
    other_torch,
  };

  Kind kind = Kind::unusable;
  /// Follows a build's name, as Misfit::reason does.
  std::string reason;
  /// The glibc that would do, if that is all that the target lacks.
  std::optional<MajorMinor> glibc;
  /// Another Python might do.
  bool is_of_python = false;

  bool is_gpu_rule() const { return kind >= Kind::not_nightly; }
  /// `uv lock` looks at no target, and would have taken the release.
  bool is_of_target() const { return kind != Kind::stray && kind != Kind::unusable; }
};

/// The part of a requirement that is not about versions.
struct BuildFilter {
  /// One distribution of a family.
  std::string project;
  std::optional<int> cuda_major;
  std::optional<int> cuda_minor;

  /// Of torch: what an extension imports, and which release that is.
  const std::vector<std::string>* symbols = nullptr;
  std::string importer;
  /// Kernels for other GPUs only will not do.
  bool has_code = false;

  bool empty() const { return project.empty() && !cuda_major && symbols == nullptr && !has_code; }
  bool operator==(const BuildFilter&) const = default;
};

/// A requirement that is in force on the target, so without its marker.
struct Need {
  enum class Source {
    declared,
    /// gpustack's own: an extra, a library, or an undeclared tie to torch.
    added,
    /// Declared, but widened to admit a corrected release.
    widened,
  };

  Requirement requirement;
  Source source = Source::declared;
  BuildFilter filter;
  /// It is for a newer CUDA, and the same package requires its like for the target's too.
  bool is_spare = false;
};

/// The candidates of a package that a need admits. Equal needs share one.
struct Condition {
  Package* package = nullptr;
  Specifiers specifiers;
  BuildFilter filter;
  /// By candidate, once the package is in play.
  std::vector<bool> admits_version;
  /// No candidate outside this range is admitted.
  std::size_t begin = 0;
  std::size_t end = 0;
  /// Whether each torch has the filter's symbols, which may be thousands. Every round asks again.
  mutable std::map<const TorchExports*, bool> has_symbols;

  bool admits(std::size_t index) const;
};

struct Dependency {
  Need need;
  const Condition* condition = nullptr;
};

/// What a release's page and metadata say of GPU code.
struct Signs {
  bool hints_at_gpu = false;
  /// Its largest wheels for two other machines.
  std::optional<PublishedFile> x86;
  std::uint64_t mac_size = 0;
};

/// What has been learnt of a candidate: its file, then its metadata, then what the wheel holds.
struct Build {
  PublishedFile file;
  /// For an sdist, a wheel of the same release for some other machine. As in uv, its metadata serves.
  std::optional<PublishedFile> sibling_wheel;
  /// That wheel is for this platform, but for another torch.
  bool has_unfit_sibling = false;
  /// Found at first need, as every walk asks again.
  mutable std::optional<Signs> signs;
  std::optional<Rejection> rejection;
  /// For an sdist, why a wheel for this very CPU was not taken.
  std::optional<Rejection> near_miss;
  /// It has kernels for other GPUs only. Whether that rules it out depends on what requires it.
  std::optional<Rejection> lacks_code;
  /// The requirements of which it cannot take such a build, as it has no kernels to make up for that.
  std::set<const Package*> needs_code_of;
  std::optional<WheelFacts> facts;
  /// Of a source, if it was worth reading.
  std::optional<SourceSurvey> survey;
  /// Set if gpustack is to build it, by the package's own recipe or by the general one.
  std::shared_ptr<const RecipeOffer> recipe;
  /// False unless there was a reason to look.
  bool compiles_at_run_time = false;
  bool is_empty = false;

  /// What its release's x86_64 wheel turned out to be, where this file is no GPU build.
  enum class OnX86 { no_gpu_build, gpu_build, unreadable };
  OnX86 on_x86 = OnX86::no_gpu_build;
  /// `file` is a pure wheel, taken because the one for the target's platform does not fit.
  bool is_pure_stand_in = false;
  DeclaredRelease declared;
  /// Null until it is loaded.
  const Metadata* metadata = nullptr;
  /// Holds a recipe's metadata, which no index has.
  std::unique_ptr<Metadata> recipe_metadata;
  /// Only its sdist's backend can tell its requirements.
  bool is_unprepared = false;
  /// The costly step is done: reading the wheel, or running an sdist's backend.
  bool is_inspected = false;
  /// By extra, with the empty name for those that always apply.
  std::map<std::string, std::vector<Dependency>> dependencies;
};

struct Candidate {
  enum class Form : std::uint8_t { published, recipe, direct };

  Version version;
  Form form = Form::published;
  /// Null for a direct package, and for a recipe that pins its own source.
  const Listing* listing = nullptr;
  /// Its place on the listing's page, or among the recipe's releases.
  std::size_t release = 0;
  /// Null until its file is chosen, which for most candidates is never.
  std::unique_ptr<Build> build;

  /// Of torch, once an extension needs to know.
  const TorchExports* exports = nullptr;

  bool is_rejected() const { return build && build->rejection; }
  bool has_metadata() const { return build && build->metadata != nullptr; }
  bool is_from_vendor() const { return listing != nullptr && !listing->vendor.empty(); }
  bool is_fall_back() const { return listing != nullptr && listing->is_fall_back; }
  bool is_nightly() const { return listing != nullptr && listing->is_nightly; }
  bool is_cpu_build() const;
  /// As LockedPackage::lacks_label_inside. It must have its metadata.
  bool lacks_label_inside() const;
  /// What is known so far.
  std::optional<MajorMinor> cuda() const;
  std::optional<int> cuda_major() const;
};

/// What the solver picks one candidate of: a project, or a family of frameworks and their twins.
struct Package {
  std::string name;
  std::size_t id = 0;

  /// The knowledge files or a recipe name it, so it must be a GPU build unless `allows_cpu`.
  bool is_known_gpu_package = false;
  /// The manifest has it under `frameworks`.
  bool is_listed = false;
  bool allows_cpu = false;
  /// Some release has a label such as +cu128, or lies in such a folder.
  bool has_cuda_labels = false;
  bool has_fall_backs = false;
  bool is_cuda_library = false;
  bool per_cuda_minor = false;
  std::shared_ptr<const RecipeOffer> recipe;
  std::optional<ReleaseTable> releases;
  const DirectPackage* direct = nullptr;
  const Preference* preference = nullptr;

  /// Its pages are here. Prefetching may do this, so it says nothing about the solve.
  bool is_open = false;
  std::deque<Listing> listings;
  /// The index that has a page for it with no usable file, if that ended the search.
  std::string empty_index;
  /// Newest first.
  std::vector<Candidate> candidates;
  /// Places in `candidates`, best first.
  std::vector<std::size_t> ranking;

  /// The solve has reached it.
  bool is_in_play = false;
  /// Some candidate has GPU facts, so its ranking may change as more is learnt.
  bool has_facts = false;
  /// The newest of its sdists that was found to be a placeholder. Older ones are taken to be so too.
  std::optional<Version> newest_placeholder;
  /// The address that this one names, or empty.
  std::string placeholder_for;
  /// A spare need names it. It is installed and never loaded, so it is not judged.
  bool is_spare = false;
  /// Some condition asks for symbols.
  bool wants_exports = false;
  std::map<std::string, Condition> conditions;
  std::set<std::string> wanted_extras;
  /// By candidate. Those with the same number are admitted by the same conditions.
  std::vector<std::uint32_t> classes;
  std::uint32_t class_count = 1;

  const BasePackage* of_base() const { return direct != nullptr ? direct->of_base : nullptr; }
  bool was_pinned() const { return preference != nullptr && preference->is_pinned; }
  /// The first in `ranking` that is not rejected.
  std::optional<std::size_t> best() const;
  /// The distribution that a candidate installs.
  const std::string& project_of(const Candidate& candidate) const;
  bool passes(const Candidate& candidate, const BuildFilter& filter) const;
};

/// Those of the filter's symbols that a torch is known to lack.
std::vector<std::string> missing_symbols(const Candidate& torch, const BuildFilter& filter);

/// One candidate of one package.
struct Choice {
  Package* package = nullptr;
  std::size_t index = 0;

  Candidate& candidate() const { return package->candidates[index]; }
  Build& build() const { return *candidate().build; }
  const std::string& project() const { return package->project_of(candidate()); }
  bool operator==(const Choice&) const = default;
};

}  // namespace gpustack
