#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "platforms/source_survey.h"
#include "platforms/torch_symbols.h"
#include "platforms/wheel_question.h"
#include "resolver/project_page.h"
#include "specs/metadata.h"

namespace gpustack {

/// An sdist up to this size is always read to its end, so it is surveyed and its hash is checked.
constexpr std::uint64_t small_sdist_size = std::uint64_t{16} << 20;

/// A value, a failure, or neither while it is on its way. The pointers live as long as the Catalog.
template <class Value>
struct Answer {
  const Value* value = nullptr;
  const Error* failure = nullptr;
  /// The failure is that a built-in index could not be connected to, or is not cached under --offline.
  bool is_unreachable = false;
};

/// uv's `exclude-newer` and `exclude-newer-package`.
struct DateLimits {
  /// Seconds since 1970, or nothing where `false` turns it off.
  using Limit = std::optional<std::int64_t>;

  std::optional<Limit> general;
  std::map<std::string, Limit> by_package;
};

struct Index {
  /// As uv's configuration names it, or empty.
  std::string name;
  /// Without secrets. Only a flat one may end in a slash.
  std::string url;
  /// One page or folder that lists the files of all projects.
  bool is_flat = false;
  /// What else than 404 means that a project is absent.
  std::vector<int> absent_statuses;
  /// Stands in for the Cache-Control of its pages, unless it is empty.
  std::string cache_control;
  /// Its pages are kept for --offline even where they say `no-store`, as PyTorch's nightly ones do.
  bool ignores_no_store = false;
  /// They win over the request's date, but not over its dates for packages.
  DateLimits exclude_newer;
  /// It may well be out of reach, so finding that out must be quick.
  bool is_built_in = false;
};

struct WheelRead {
  PublishedFile wheel;
  WheelQuestion question;

  bool is_large() const { return question.is_large(wheel.size); }
};

/// The resolver's only view of the world. A question that has no answer yet starts the work and returns at
/// once, so that one pass of the resolver sets many downloads going. Asking again is cheap.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual Answer<ProjectPage> page(const Index& index, const std::string& project) = 0;
  /// Runs none of the package's code. An sdist whose requirements cannot be trusted has `is_static` false.
  virtual Answer<Metadata> metadata(const PublishedFile& file) = 0;
  /// Says that prepared_metadata() is about to be asked, so that several build backends can run at once.
  virtual void start_preparing(const PublishedFile& /*sdist*/, const Version& /*python*/) {}
  /// Likewise for read_facts(), survey() and read_exports().
  virtual void start_reading(const WheelRead& /*read*/) {}
  virtual bool is_reading(const WheelRead& /*read*/) { return false; }
  /// Blocks until some answer has arrived, or some read has ended.
  virtual void wait() = 0;

  // These block, and throw their failures.

  /// Has uv run an sdist's build backend for this Python.
  virtual const Metadata& prepared_metadata(const PublishedFile& sdist, const Version& python) = 0;
  /// The facts that ship with gpustack, or null.
  virtual const WheelFacts* shipped_facts(const PublishedFile& wheel) = 0;
  /// Reads the wheel. A quick read gives the same facts even when a full one is cached.
  virtual const WheelFacts& read_facts(const PublishedFile& wheel, ReadDepth depth) = 0;
  /// Lists the members of a wheel.
  virtual FileSurvey survey(const PublishedFile& wheel) = 0;
  virtual SourceSurvey survey_source(const PublishedFile& sdist) = 0;
  /// What a series of torch exports, if that ships with gpustack, or null.
  virtual const TorchExports* shipped_exports(MajorMinor series) = 0;
  virtual const TorchExports& read_exports(const PublishedFile& torch) = 0;
};

/// Waits for one of the catalog's answers, and throws its failure.
template <class Ask>
const auto& await_answer(Catalog& catalog, Ask ask) {
  for (auto answer = ask();; answer = ask()) {
    if (answer.failure != nullptr) throw *answer.failure;
    if (answer.value != nullptr) return *answer.value;
    catalog.wait();
  }
}

}  // namespace gpustack
