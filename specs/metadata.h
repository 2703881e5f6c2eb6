#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "specs/requirement.h"

namespace gpustack {

/// What resolution needs of a METADATA or PKG-INFO file.
struct Metadata {
  /// Normalized, as the extras are.
  std::string name;
  Version version;
  Specifiers requires_python;
  std::vector<Requirement> requirements;
  std::vector<std::string> extras;
  /// Metadata 2.2 or later with no dynamic requirements, so that an sdist's PKG-INFO can be trusted.
  bool is_static = false;
  /// It has the classifier `Environment :: GPU`, or one below that.
  bool is_classified_as_gpu = false;
  // No standard has these two. They are added for a source whose files were read.
  /// A SourceSurvey.
  std::string survey;
  /// Of a git source.
  std::string commit;
  /// Why the release cannot be used, such as a requirement beyond repair. Empty when all is well.
  std::string defect;

  /// Throws an Error only when the text is not metadata at all.
  static Metadata parse(std::string_view text);
  static Metadata parse(std::string_view text, RequirementReader& reader);
};

/// Only the header lines that Metadata::parse reads: the form to cache.
std::string essential_metadata(std::string_view text);

}  // namespace gpustack
