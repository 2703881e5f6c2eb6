#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/reporter.h"
#include "platforms/wheel_facts.h"
#include "resolver/catalog.h"

namespace gpustack {

/// One package of a solution, as the lock stores it.
struct LockedPackage {
  enum class Source { wheel, sdist, recipe, direct, base };

  std::string name;
  Version version;
  Source source = Source::wheel;
  /// Its index's URL, with the variant's folder. Empty for a direct package and for a git recipe.
  std::string index;
  /// gpustack chose a vendor's index for it, so uv must be sent there. This is a name for that index.
  std::string vendor;
  /// The file, a recipe's source or a direct package's location.
  std::string url;
  /// What its index calls the file, which its URL need not end in.
  std::string file_name;
  /// Of a base's package, it is BasePackage::files.
  std::string sha256;
  std::uint64_t size = 0;
  /// The version has a label such as +cu130 that the wheel's own metadata lacks.
  bool lacks_label_inside = false;

  /// Requirements in force on this target, without markers, gpustack's additions included.
  std::vector<std::string> dependencies;
  /// Those of them that gpustack added or corrected, which uv must be told of.
  std::vector<std::string> added;
  /// CPU twins that something requires, and that this package stands in for.
  std::vector<std::string> stands_in_for;

  /// Set for a GPU package. The lock keeps its evidence, CUDA version, general code and needs.
  std::optional<WheelFacts> gpu;
  /// Needed libraries that no wheel has.
  std::vector<std::string> system_libraries;
  /// A GPU package or a CUDA library, which plain uv must not move.
  bool is_pinned = false;
  /// It is for other GPUs or a newer CUDA, and what requires it has what this target needs.
  bool is_for_other_gpus = false;
  /// Groups or extras that conflict get different versions of it; this is the first selection's.
  bool varies = false;

  /// A recipe's digest, and the commit, tag or SHA-256 that pins its source.
  std::string recipe_digest;
  std::string recipe_pin;
  /// What the general recipe goes by.
  std::optional<SourceSurvey> survey;
  /// As RecipeOffer::built_against.
  std::vector<std::string> built_against;

  // Ask these rather than comparing `source`. Each is a switch, so a new source must answer them all.

  /// An index's wheel, installed as it is: its version and files are exactly the locked ones.
  bool is_index_wheel() const;
  /// An index's sdist, which uv builds.
  bool is_index_sdist() const;
  /// It must be in gpustack's cache of built wheels before uv can install it.
  bool is_built_by_gpustack() const;
  /// The project itself says where it comes from, so uv finds it without gpustack's entries.
  bool is_users_source() const;
  /// The base has it, and it is never installed.
  bool is_of_base() const;
  /// uv finds it in a tree below .gpu-stack/.
  bool has_generated_tree() const { return is_built_by_gpustack() || is_of_base(); }
  /// gpustack builds it from such a source, which other machines still get as the project gives it.
  bool is_built_from_users_source() const { return is_built_by_gpustack() && survey && index.empty(); }
};

std::string to_string(LockedPackage::Source source);

/// Something that the user should hear about a solution.
struct Note {
  enum class Level { detail, note, warning };

  Level level = Level::note;
  std::string text;
  std::vector<std::string> hints;
  /// The package that it says will miss the GPU, or empty.
  std::string misses_gpu;
  /// It says that a compiler of the stack is too old for the GPU.
  bool has_old_compiler = false;

  void tell(Reporter& reporter) const;
};

/// What `lock` closes with.
struct Findings {
  /// The GPU packages that the user would know by name, and how many more there are.
  std::vector<std::string> on_gpu;
  std::size_t more_on_gpu = 0;
  /// One for each package that misses the GPU, or needs something more to use it.
  std::vector<Note> notes;
};

struct Solution {
  /// Sorted by name.
  std::vector<LockedPackage> packages;
  /// What each package published, or its recipe declares, in the same order.
  std::vector<Metadata> metadata;
  std::vector<Note> notes;
  Findings findings;
};

}  // namespace gpustack
