#include "indexes/index_catalog.h"

#include <unordered_map>

#include "base/activity.h"
#include "base/url.h"
#include "indexes/metadata/file_digest.h"
#include "indexes/metadata/source_metadata.h"
#include "indexes/metadata/source_tally.h"
#include "indexes/metadata/wheel_metadata.h"
#include "indexes/pages/page_fields.h"
#include "indexes/pages/page_loading.h"
#include "specs/file_name.h"
#include "specs/name.h"
#include "wheels/facts_store.h"
#include "wheels/shipped_facts.h"

namespace gpustack {
namespace {

/// Empty while the answer is on its way. It is shared with the transfer, which may outlive the catalog.
template <class Value>
using Slot = std::shared_ptr<std::optional<Outcome<Value>>>;

template <class Value>
using Slots = std::unordered_map<std::string, Slot<Value>>;

struct Progress {
  std::size_t asked = 0;
  std::size_t answered = 0;
};

/// A file's content is known by its hash. Without one, a replaced file shows at best in its size or date.
std::string identity_of(const PublishedFile& file) {
  return file.sha256.empty()
             ? fmt::format("{} {} {}", file.url, file.size, file.upload_time) + file.other_digest
             : file.url + ' ' + file.sha256;
}

/// An sdist's metadata includes its survey, which changes with the tables of signs and rules.
std::string metadata_key(const PublishedFile& file) {
  return file.is_wheel() ? identity_of(file) : identity_of(file) + source_signs_digest();
}

std::string sdist_key(const PublishedFile& sdist, const Version& python) {
  return sdist.url + ' ' + python.to_string();
}

/// A sound file with unusable metadata is a defect of the release, which the resolver passes over as uv does.
Metadata checked_metadata(std::string_view text, const std::string& file_name, RequirementReader& reader) {
  const auto release = release_of_file(file_name);
  Outcome<Metadata> parsed = outcome_of<Metadata>([&] { return Metadata::parse(text, reader); });
  Metadata* metadata = std::get_if<Metadata>(&parsed);
  if (!release) return std::move(value_or_throw(parsed));
  const auto& [name, version] = *release;
  if (metadata == nullptr) return {.name = name, .version = version, .defect = "it has no valid METADATA"};
  // The name of a project such as "jupyter-2" cannot be told from its sdist's version for sure.
  const bool is_certain =
      file_name.ends_with(".whl") || metadata->name == name || !metadata->name.starts_with(name + '-');
  const bool agrees = metadata->name == name && metadata->version.without_local() == version.without_local();
  if (is_certain && !agrees && metadata->defect.empty()) {
    metadata->defect =
        fmt::format("its metadata is that of {} {}", metadata->name, metadata->version.to_string());
  }
  return std::move(*metadata);
}

std::vector<PublishedFile> files_of_project(const std::vector<PublishedFile>& all,
                                            const std::string& project) {
  std::vector<PublishedFile> files;
  for (const PublishedFile& file : all) {
    if (normalize_name(std::string_view(file.name).substr(0, project.size())) == project)
      files.push_back(file);
  }
  return files;
}

}  // namespace

struct IndexCatalog::Stores {
  HttpClient& http;
  Reporter& reporter;
  SourceReader sources;
  WheelStore wheels{http, reporter};
  Cache page_cache{"pages-2"};
  Cache metadata_cache{"metadata-2"};
  Cache digest_cache{"digests-1"};

  /// By index, then by project.
  std::unordered_map<std::string, Slots<ProjectPage>> pages;
  Slots<std::vector<PublishedFile>> flat_indexes;
  Slots<Metadata> metadata;
  /// Files without a hash as their pages list them, by URL. A lock keeps too little of one to tell its
  /// identity.
  std::unordered_map<std::string, PublishedFile> unhashed;
  std::unordered_map<std::string, std::shared_future<std::string>> preparing;
  std::unordered_map<std::string, Metadata> prepared;
  std::unordered_map<std::string, std::optional<WheelFacts>> shipped;
  std::map<std::pair<std::string, ReadDepth>, WheelFacts> facts;
  std::map<MajorMinor, std::optional<TorchExports>> shipped_exports;
  std::unordered_map<std::string, TorchExports> exports;
  std::shared_ptr<Progress> progress = std::make_shared<Progress>();
  std::shared_ptr<RequirementReader> requirements = std::make_shared<RequirementReader>();
  /// How many answers there were when wait() last returned, or came at once since.
  std::size_t noticed = 0;

  /// The answer under `key`. The first time, `load` is given what to call with it.
  template <class Value, class Load>
  Answer<Value> ask(Slots<Value>& slots, const std::string& key, const Load& load) {
    Slot<Value>& slot = slots[key];
    if (!slot) {
      slot = std::make_shared<std::optional<Outcome<Value>>>();
      ++progress->asked;
      load([slot, counts = progress](Outcome<Value> outcome) {
        *slot = std::move(outcome);
        ++counts->answered;
      });
      if (*slot) ++noticed;
    }
    if (!*slot) return {};
    return {.value = std::get_if<Value>(&**slot), .failure = std::get_if<Error>(&**slot)};
  }

  /// A local file may change at any time, and is quick to read.
  bool may_recall(const PublishedFile& file) const {
    return !file.url.starts_with("file:") && !(file.sha256.empty() && http.settings().refresh);
  }

  WheelAddress address_of(const PublishedFile& file) const {
    return {file.url, file.name, file.sha256, may_recall(file) ? identity_of(file) : "", file.size};
  }

  std::optional<std::string> recall(const Cache& cache, const PublishedFile& file,
                                    const std::string& key) const {
    return may_recall(file) ? cache.read(key) : std::nullopt;
  }

  void load_metadata(const PublishedFile& file, SdistRead read, const Done<Metadata>& done) {
    if (file.sha256.empty()) unhashed[file.url] = file;
    const std::string key = metadata_key(file) + (read == SdistRead::whole ? " whole" : "");
    if (const std::optional<std::string> text = recall(metadata_cache, file, key)) {
      return done(outcome_of<Metadata>([&] { return checked_metadata(*text, file.name, *requirements); }));
    }
    const auto keep = [cache = metadata_cache, reader = requirements, file, key,
                       done](Outcome<std::string> fetched) {
      done(outcome_of<Metadata>([&] {
        const std::string text = essential_metadata(value_or_throw(fetched));
        if (!file.url.starts_with("file:")) cache.write(key, text);
        return checked_metadata(text, file.name, *reader);
      }));
    };
    file.is_wheel() ? fetch_wheel_metadata(http, file, keep) : fetch_sdist_metadata(http, file, read, keep);
  }
};

IndexCatalog::IndexCatalog(HttpClient& http, Reporter& reporter, BuildScope scope)
    : stores_(new Stores{http, reporter, SourceReader(http, reporter, std::move(scope))}) {}

IndexCatalog::~IndexCatalog() = default;

Answer<ProjectPage> IndexCatalog::page(const Index& index, const std::string& project) {
  Stores& stores = *stores_;
  Slots<ProjectPage>& pages = stores.pages[index.url];
  if (!index.is_flat) {
    Answer<ProjectPage> answer = stores.ask(pages, project, [&](const Done<ProjectPage>& done) {
      load_project_page(stores.http, stores.page_cache, index, project, done);
    });
    answer.is_unreachable = answer.failure != nullptr && index.is_built_in &&
                            (stores.http.settings().offline || stores.http.is_unreachable(index.url));
    return answer;
  }
  const auto all =
      stores.ask(stores.flat_indexes, index.url, [&](const Done<std::vector<PublishedFile>>& done) {
        load_flat_index(stores.http, stores.page_cache, index, done);
      });
  if (all.value == nullptr) return {.failure = all.failure};
  return stores.ask(pages, project, [&](const Done<ProjectPage>& done) {
    const ProjectPage page(project, files_of_project(*all.value, project));
    done(page.versions().empty() ? ProjectPage() : page);
  });
}

Answer<Metadata> IndexCatalog::metadata(const PublishedFile& file) {
  return stores_->ask(stores_->metadata, file.url, [&](const Done<Metadata>& done) {
    stores_->load_metadata(file, SdistRead::until_known, done);
  });
}

void IndexCatalog::wait() {
  const Progress& progress = *stores_->progress;
  if (progress.answered == progress.asked && progress.answered == stores_->noticed)
    return stores_->wheels.await_any();
  const Activity reading(stores_->reporter,
                         fmt::format("Reading indexes, {} of {} files", progress.answered, progress.asked));
  while (progress.answered == stores_->noticed && stores_->http.wait()) continue;
  stores_->noticed = progress.answered;
}

void IndexCatalog::start_preparing(const PublishedFile& sdist, const Version& python) {
  std::shared_future<std::string>& text = stores_->preparing[sdist_key(sdist, python)];
  if (text.valid()) return;
  try {
    PublishedFile hashed = sdist;
    hashed.sha256 = sha256_of(sdist);
    text = stores_->sources.prepare_sdist(hashed, survey_source(sdist), python);
  } catch (const Error& error) {
    // It matters only if the sdist is still wanted.
    text = std::async(std::launch::deferred, [error]() -> std::string { throw error; });
  }
}

const Metadata& IndexCatalog::prepared_metadata(const PublishedFile& sdist, const Version& python) {
  const std::string key = sdist_key(sdist, python);
  if (const auto known = stores_->prepared.find(key); known != stores_->prepared.end()) return known->second;
  start_preparing(sdist, python);
  const Activity preparing(stores_->reporter, "Preparing the metadata of " + sdist.name);
  const std::string& text = stores_->preparing.at(key).get();
  return stores_->prepared[key] = checked_metadata(text, sdist.name, *stores_->requirements);
}

const WheelFacts* IndexCatalog::shipped_facts(const PublishedFile& wheel) {
  const auto [entry, is_new] = stores_->shipped.try_emplace(wheel.sha256);
  if (is_new && !wheel.sha256.empty()) {
    entry->second = find_shipped_facts(project_of_wheel(wheel.name), wheel.sha256);
  }
  return entry->second ? &*entry->second : nullptr;
}

void IndexCatalog::start_reading(const WheelRead& read) {
  stores_->wheels.start(stores_->address_of(read.wheel), read.question);
}

bool IndexCatalog::is_reading(const WheelRead& read) {
  return stores_->wheels.is_reading(stores_->address_of(read.wheel), read.question);
}

const WheelFacts& IndexCatalog::read_facts(const PublishedFile& wheel, ReadDepth depth) {
  const std::pair key(wheel.url, depth);
  if (const auto known = stores_->facts.find(key); known != stores_->facts.end()) return known->second;
  return stores_->facts[key] = stores_->wheels.facts(stores_->address_of(wheel), depth);
}

FileSurvey IndexCatalog::survey(const PublishedFile& wheel) {
  return stores_->wheels.survey(stores_->address_of(wheel));
}

SourceSurvey IndexCatalog::survey_source(const PublishedFile& sdist) {
  const Metadata* read = &await_answer(*this, [&] { return metadata(sdist); });
  if (read->survey.empty()) {
    read = &await_answer(*this, [&] {
      return stores_->ask(stores_->metadata, sdist.url + " whole", [&](const Done<Metadata>& done) {
        stores_->load_metadata(sdist, SdistRead::whole, done);
      });
    });
  }
  return read->survey.empty() ? SourceSurvey() : SourceSurvey::parse(read->survey);
}

void IndexCatalog::set_backend_target(std::optional<BackendTarget> target) {
  if (stores_->sources.has_used_target()) {
    stores_->preparing.clear();
    stores_->prepared.clear();
  }
  stores_->sources.set_target(std::move(target));
}

const std::optional<BackendTarget>& IndexCatalog::backend_target() const { return stores_->sources.target(); }

bool IndexCatalog::has_used_backend_target() const { return stores_->sources.has_used_target(); }

const TorchExports* IndexCatalog::shipped_exports(MajorMinor series) {
  const auto [entry, is_new] = stores_->shipped_exports.try_emplace(series);
  if (is_new) entry->second = find_shipped_exports(series);
  return entry->second ? &*entry->second : nullptr;
}

const TorchExports& IndexCatalog::read_exports(const PublishedFile& torch) {
  if (const auto known = stores_->exports.find(torch.url); known != stores_->exports.end())
    return known->second;
  return stores_->exports[torch.url] = stores_->wheels.exports(stores_->address_of(torch));
}

std::string IndexCatalog::sha256_of(const PublishedFile& file) {
  if (!file.sha256.empty()) return file.sha256;
  const PublishedFile listed = stores_->unhashed.try_emplace(file.url, file).first->second;
  if (std::optional<std::string> digest = stores_->recall(stores_->digest_cache, listed, identity_of(listed)))
    return std::move(*digest);
  std::string digest = compute_file_digest(stores_->http, listed, stores_->reporter);
  if (!file.url.starts_with("file:")) stores_->digest_cache.write(identity_of(listed), digest);
  return digest;
}

Metadata IndexCatalog::source_metadata(const std::string& name, const std::string& url, const Version& python,
                                       bool is_member) {
  const PublishedFile file = {.name = url_file_name(url),
                              .url = without_secrets(without_fragment(url)),
                              .sha256 = digest_or_nothing(fragment_field(url, "sha256"))};
  if (!file.is_wheel()) return Metadata::parse(stores_->sources.read_direct(name, url, python, is_member));
  return await_answer(*this, [&] { return metadata(file); });
}

}  // namespace gpustack
