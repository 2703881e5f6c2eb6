#pragma once

#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "resolver/resolve.h"

namespace gpustack {

/// An index in memory. Answers that are not in its "cache" arrive one at a time, in a random order.
class FakeCatalog final : public Catalog {
 public:
  struct Release {
    std::string name;
    std::string version;
    std::vector<std::string> requirements;
    /// Makes it a platform wheel, which holds this.
    std::optional<WheelFacts> facts;
    std::int64_t upload_time = 0;
  };

  explicit FakeCatalog(const std::vector<Release>& releases, double cached_share = 1, unsigned seed = 0)
      : cached_share_(cached_share), random_(seed) {
    std::map<std::string, std::vector<PublishedFile>> files;
    for (const Release& release : releases) {
      const std::string name = fmt::format("{}-{}-py3-none-{}.whl", replace_all(release.name, "-", "_"),
                                           release.version, release.facts ? "manylinux_2_28_aarch64" : "any");
      files[release.name].push_back(
          {.name = name, .url = "https://index.example/" + name, .upload_time = release.upload_time});
      Metadata& metadata =
          metadata_[name] = {.name = release.name, .version = *Version::parse(release.version)};
      for (const std::string& text : release.requirements) {
        metadata.requirements.push_back(Requirement::parse(text));
        for (const std::string& extra : metadata.requirements.back().marker.extras())
          metadata.extras.push_back(extra);
      }
      if (release.facts) facts_[name] = *release.facts;
    }
    for (const auto& [name, listed] : files) pages_[name] = ProjectPage(name, listed);
  }

  Answer<ProjectPage> page(const Index& /*index*/, const std::string& project) override {
    return has_arrived(project) ? Answer<ProjectPage>{&pages_[project]} : Answer<ProjectPage>{};
  }
  Answer<Metadata> metadata(const PublishedFile& file) override {
    if (!has_arrived(file.name)) return {};
    if (broken.contains(file.name)) return {nullptr, &failure_};
    return {&metadata_.at(file.name)};
  }
  void wait() override {
    if (pending_.empty()) throw std::logic_error("waited with nothing on its way");
    std::swap(pending_[random_() % pending_.size()], pending_.back());
    arrived_[pending_.back()] = true;
    pending_.pop_back();
  }
  const Metadata& prepared_metadata(const PublishedFile& sdist, const Version& /*python*/) override {
    throw std::logic_error("no sdist was published, yet one was prepared: " + sdist.name);
  }
  const WheelFacts* shipped_facts(const PublishedFile& /*wheel*/) override { return nullptr; }
  const WheelFacts& read_facts(const PublishedFile& wheel, ReadDepth /*depth*/) override {
    read.insert(wheel.name);
    return facts_.at(wheel.name);
  }

  FileSurvey survey(const PublishedFile& /*wheel*/) override { return {}; }
  SourceSurvey survey_source(const PublishedFile& /*sdist*/) override { return {}; }
  const TorchExports* shipped_exports(MajorMinor /*series*/) override { return nullptr; }
  const TorchExports& read_exports(const PublishedFile& torch) override {
    throw std::logic_error("no extension imports anything, yet symbols were read: " + torch.name);
  }

  /// The pages and files that were asked for.
  std::set<std::string> asked() const {
    std::set<std::string> names;
    for (const auto& entry : arrived_) names.insert(entry.first);
    return names;
  }

  std::set<std::string> broken;
  std::set<std::string> read;

 private:
  bool has_arrived(const std::string& key) {
    const auto [entry, is_new] = arrived_.try_emplace(key);
    if (is_new) {
      entry->second = std::bernoulli_distribution(cached_share_)(random_);
      if (!entry->second) pending_.push_back(key);
    }
    return entry->second;
  }

  double cached_share_;
  std::mt19937 random_;
  std::map<std::string, ProjectPage> pages_;
  std::map<std::string, Metadata> metadata_;
  std::map<std::string, WheelFacts> facts_;
  std::map<std::string, bool> arrived_;
  std::vector<std::string> pending_;
  Error failure_{"the download failed"};
};

inline WheelFacts gpu_build(const std::string& cuda, const std::string& architecture,
                            std::vector<std::string> needs = {}) {
  return {.evidence = Evidence::inspected,
          .is_gpu_build = true,
          .cuda = MajorMinor::parse(cuda),
          .general = {.sass = {*Architecture::parse(architecture)}},
          .needed_libraries = std::move(needs),
          .cpu = "aarch64"};
}

inline WheelFacts cpu_build() { return {.evidence = Evidence::inspected, .cpu = "aarch64"}; }

inline Request gb10_request(const std::vector<std::string>& requirements,
                            std::optional<MajorMinor> cuda = {}) {
  Request request{.targets = {make_target(supported_hardware("gb10"), *Version::parse("3.12"), cuda)},
                  .indexes = {{.url = "https://index.example"}}};
  for (const std::string& text : requirements) request.requirements.push_back(Requirement::parse(text));
  return request;
}

/// "a 1, b 2 (recipe)", or "refused".
inline std::string pins_of(const std::variant<Solution, Impasse>& outcome) {
  if (std::holds_alternative<Impasse>(outcome)) return "refused";
  std::vector<std::string> pins;
  for (const LockedPackage& package : std::get<Solution>(outcome).packages) {
    pins.push_back(package.name + " " + package.version.to_string() +
                   (package.source == LockedPackage::Source::recipe ? " (recipe)" : ""));
  }
  return join(pins, ", ");
}

/// The leads of one kind, each by its overrides, its number or its package.
inline std::vector<std::string> leads_of(const std::variant<Solution, Impasse>& outcome, Lead::Kind kind) {
  std::vector<std::string> leads;
  for (const Lead& lead : std::get<Impasse>(outcome).leads) {
    if (lead.kind != kind) continue;
    leads.push_back(!lead.overrides.empty()       ? lead.overrides.front().to_string()
                    : lead.number != MajorMinor() ? lead.number.to_string()
                                                  : lead.package);
  }
  return leads;
}

/// All that the user would read, before any cure is tried.
inline std::string words_of(const std::variant<Solution, Impasse>& outcome) {
  std::vector<Note> notes;
  if (const Impasse* refusal = std::get_if<Impasse>(&outcome)) {
    notes = {{Note::Level::note, refusal->message, refusal->hints}};
  } else {
    notes = std::get<Solution>(outcome).notes;
  }
  std::string words;
  for (const Note& note : notes) {
    words += note.text + "\n";
    for (const std::string& hint : note.hints) words += "hint: " + hint + "\n";
  }
  return words;
}

}  // namespace gpustack
