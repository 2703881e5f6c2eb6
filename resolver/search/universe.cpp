#include "resolver/search/universe.h"

#include <algorithm>
#include <utility>

#include "base/lists.h"
#include "base/url.h"
#include "resolver/candidates/ranking.h"
#include "resolver/candidates/torch_ties.h"

namespace gpustack {
namespace {

/// An extension that none of these suits is unlikely to suit any.
constexpr std::size_t most_export_reads = 4;

/// Only a published release is like the others of its series.
bool is_usual_release(const Candidate& torch) {
  return torch.listing != nullptr && !torch.version.is_prerelease();
}

void note_placeholder(const Choice& choice) {
  const std::optional<SourceSurvey>& survey = choice.build().survey;
  Package& package = *choice.package;
  if (!survey || !survey->is_placeholder || !choice.candidate().is_rejected()) return;
  package.newest_placeholder =
      std::max(package.newest_placeholder, std::optional(choice.candidate().version));
  if (package.placeholder_for.empty()) package.placeholder_for = survey->placeholder_for;
}

/// Evaluates a condition, and splits each class of candidates that it cuts through.
void apply_condition(Package& package, Condition& condition) {
  const std::vector<Candidate>& candidates = package.candidates;
  const Specifiers& specifiers = condition.specifiers;
  condition.admits_version.assign(candidates.size(), specifiers.empty());
  condition.end = candidates.size();
  if (specifiers.empty()) return;
  const auto first = std::partition_point(
      candidates.begin(), candidates.end(),
      [&](const Candidate& candidate) { return specifiers.is_too_new(candidate.version); });
  const auto last = std::partition_point(first, candidates.end(), [&](const Candidate& candidate) {
    return !specifiers.is_too_old(candidate.version);
  });
  condition.begin = static_cast<std::size_t>(first - candidates.begin());
  condition.end = static_cast<std::size_t>(last - candidates.begin());
  // Neighbours mostly share a class. Where they do not, one class too many does no harm.
  std::optional<std::uint32_t> old_class;
  for (std::size_t index = condition.begin; index < condition.end; ++index) {
    if (!specifiers.contains(candidates[index].version)) continue;
    condition.admits_version[index] = true;
    if (std::exchange(old_class, package.classes[index]) != package.classes[index]) ++package.class_count;
    package.classes[index] = package.class_count - 1;
  }
}

}  // namespace

Universe::Universe(const Request& request, Catalog& catalog, std::span<const Request> upcoming)
    : examiner_(request, catalog),
      prefetcher_(examiner_, [this](const std::string& name) -> Package& { return package(name); }),
      upcoming_(upcoming) {
  for (Need& need : examiner_.needs().of_user()) roots_.push_back(depend(std::move(need)));
}

Package& Universe::package(const std::string& name) {
  if (const auto known = by_name_.find(name); known != by_name_.end()) return *known->second;
  std::string family = family_of(name);
  // The user's own copy of any member stands for the whole family.
  for (const auto& direct : request().direct) {
    if (family_of(direct.first) == family) family = direct.first;
  }
  if (const DirectPackage* kept = request().kept_as(name)) family = kept->metadata.name;
  Package*& package = by_name_[family];
  if (package == nullptr) {
    packages_.push_back({.name = family, .id = packages_.size()});
    package = &packages_.back();
    examiner_.introduce(*package);
  }
  return *(by_name_[name] = package);
}

Dependency Universe::depend(Need need) {
  Package& required = package(need.requirement.name);
  std::string key = need.requirement.specifiers.to_string();
  if (!need.filter.empty()) {
    key += fmt::format(" {} {} {} {} {}", need.filter.has_code, need.filter.importer, need.filter.project,
                       need.filter.cuda_major.value_or(-1), need.filter.cuda_minor.value_or(-1));
  }
  const auto [entry, is_new] = required.conditions.try_emplace(key);
  if (is_new) {
    entry->second = {&required, need.requirement.specifiers, need.filter};
    if (required.is_in_play) apply_condition(required, entry->second);
  }
  if (need.filter.symbols != nullptr && !std::exchange(required.wants_exports, true) && required.is_in_play)
    attach_shipped_exports(required);
  required.is_spare |= need.is_spare;
  required.wanted_extras.insert(need.requirement.extras.begin(), need.requirement.extras.end());
  return {std::move(need), &entry->second};
}

void Universe::expect(const Dependency& dependency) {
  Package& required = *dependency.condition->package;
  // After a step back, a known package may be wanted at another version.
  if (!required.is_in_play || (has_waited_ && expected_.insert(dependency.condition).second))
    prefetcher_.expect(required, dependency.need);
}

/// Only those from an index that is still asked for every name. A private package may have left the project
/// along with its source, and its name must not reach a public index.
void Universe::expect_locked() {
  const auto indexes =
      transformed(request().indexes, [](const Index& index) { return url_prefix(index.url); });
  for (const auto& [name, locked] : request().preferences) {
    const std::string& index = locked.index.empty() ? locked.uvs_index : locked.index;
    if (!index.empty() && contains(indexes, url_prefix(index)) && !package(name).is_in_play)
      prefetcher_.expect_alone(package(name));
  }
}

void Universe::bring_into_play(Package& package) {
  if (package.is_in_play) return;
  for (PageFailure failure; !examiner_.open(package, failure); wait()) {
    if (failure.error == nullptr) continue;
    page_failure_ = failure;
    throw *failure.error;
  }
  package.is_in_play = true;
  package.classes.assign(package.candidates.size(), 0);
  for (auto& entry : package.conditions) apply_condition(package, entry.second);
  if (package.wants_exports) attach_shipped_exports(package);
  has_gpu_package_ |= package.is_known_gpu_package && !package.allows_cpu;
  in_play_.push_back(&package);
  ++knowledge_;
}

bool Universe::choose_file(const Choice& choice) {
  Candidate& candidate = choice.candidate();
  if (candidate.build) return !candidate.is_rejected();
  candidate.build = examiner_.choose_file(*choice.package, candidate);
  ++knowledge_;
  return take_in_facts(choice);
}

void Universe::request_metadata(const Choice& choice) const {
  examiner_.ask_metadata(*choice.package, choice.candidate(), choice.build());
}

void Universe::load_metadata(const Choice& choice, bool may_fail) {
  for (; !choice.candidate().has_metadata(); wait()) {
    const Answer<Metadata> answer =
        examiner_.ask_metadata(*choice.package, choice.candidate(), choice.build());
    if (answer.failure != nullptr && may_fail) return;
    if (answer.failure != nullptr) throw *answer.failure;
    if (answer.value == nullptr) continue;
    examiner_.adopt_metadata(*choice.package, choice.candidate(), *answer.value, choice.build());
    note_placeholder(choice);
    ++knowledge_;
    return;
  }
}

void Universe::start_inspecting(const Choice& choice) const {
  if (!choice.candidate().has_metadata() || choice.candidate().is_rejected()) return;
  if (lacks_exports(choice) && export_reads_ < most_export_reads)
    catalog().start_reading({choice.build().file, {WheelQuestion::Kind::exports}});
  if (choice.build().is_inspected || is_behind_placeholder(choice)) return;
  examiner_.start_inspecting(choice.build());
  start_reading(choice);
}

void Universe::start_reading(const Choice& choice, bool large_too) const {
  if (!choice.candidate().has_metadata()) return;
  for (const WheelRead& read :
       examiner_.first_reads(*choice.package, choice.candidate(), choice.build(), has_gpu_package_)) {
    if (large_too || !read.is_large()) catalog().start_reading(read);
  }
}

bool Universe::is_costly_to_inspect(const Choice& choice) const {
  const Build& build = choice.build();
  return WheelQuestion().is_large(build.file.size) &&
         std::ranges::any_of(
             examiner_.first_reads(*choice.package, choice.candidate(), build, has_gpu_package_),
             &WheelRead::is_large);
}

bool Universe::is_behind_placeholder(const Choice& choice) const {
  return choice.build().is_unprepared && std::ranges::any_of(in_play_, [&](const Package* part) {
           return part->newest_placeholder && part->name.starts_with(choice.package->name + "-");
         });
}

bool Universe::inspect(const Choice& choice) {
  if (!choice.candidate().is_rejected() && is_behind_placeholder(choice)) {
    choice.build().rejection = rejection_of_placeholder();
    ++knowledge_;
    return false;
  }
  if (examiner_.must_inspect(*choice.package, choice.candidate(), choice.build(), has_gpu_package_)) {
    request().checkpoint();
    await_reads(choice);
    examiner_.inspect(*choice.package, choice.candidate(), choice.build(), has_gpu_package_);
    // The file may now be another.
    load_metadata(choice);
    choice.build().dependencies.clear();
    ++knowledge_;
    if (!take_in_facts(choice)) {
      if (has_waited_) prefetcher_.expect_runners_up(*choice.package);
      return false;
    }
  }
  return read_exports(choice);
}

/// Meanwhile, the prefetcher and the other downloads go on.
void Universe::await_reads(const Choice& choice) {
  for (const WheelRead& read :
       examiner_.first_reads(*choice.package, choice.candidate(), choice.build(), has_gpu_package_)) {
    catalog().start_reading(read);
    while (catalog().is_reading(read)) wait();
  }
}

void Universe::insist_on_code(const Choice& requirer, const Package& required) {
  if (has_waited_) prefetcher_.expect_runners_up(*requirer.package);
  requirer.build().needs_code_of.insert(&required);
  requirer.build().dependencies.clear();
  ++knowledge_;
}

void Universe::attach_shipped_exports(Package& torch) const {
  for (Candidate& candidate : torch.candidates) {
    if (is_usual_release(candidate))
      candidate.exports = catalog().shipped_exports(series_of(candidate.version));
  }
}

bool Universe::lacks_exports(const Choice& torch) const {
  return torch.package->wants_exports && torch.candidate().exports == nullptr &&
         torch.build().file.is_platform_wheel();
}

bool Universe::read_exports(const Choice& torch) {
  static const TorchExports unread;
  Candidate& chosen = torch.candidate();
  if (!lacks_exports(torch)) return true;
  const TorchExports& exports =
      ++export_reads_ > most_export_reads ? unread : catalog().read_exports(torch.build().file);
  // Libraries without a section table tell nothing.
  if (&exports != &unread && !exports.has_digest) {
    --export_reads_;
    return true;
  }
  chosen.exports = &exports;
  for (Candidate& other : torch.package->candidates) {
    if (is_usual_release(chosen) && is_usual_release(other) &&
        series_of(other.version) == series_of(chosen.version))
      other.exports = &exports;
  }
  ++knowledge_;
  return false;
}

const std::vector<Dependency>& Universe::dependencies(const Choice& choice, const std::string& extra) {
  const auto [entry, is_new] = choice.build().dependencies.try_emplace(extra);
  if (is_new) {
    for (Need& need :
         examiner_.needs().of_build(*choice.package, choice.candidate(), choice.build(), extra)) {
      const std::set<const Package*>& insisted = choice.build().needs_code_of;
      need.filter.has_code = !insisted.empty() && insisted.contains(&package(need.requirement.name));
      entry->second.push_back(depend(std::move(need)));
    }
    ++knowledge_;
  }
  return entry->second;
}

void Universe::wait() {
  if (!std::exchange(has_waited_, true)) expect_locked();
  request().checkpoint();
  prefetcher_.advance();
  while (scouts_.size() < upcoming_.size()) {
    Universe& scout = *scouts_.emplace_back(std::make_unique<Universe>(upcoming_[scouts_.size()], catalog()));
    for (const Dependency& root : scout.roots_) scout.expect(root);
    scout.expect_locked();
  }
  for (const auto& scout : scouts_) scout->prefetcher_.advance();
  catalog().wait();
}

bool Universe::take_in_facts(const Choice& choice) {
  Package& package = *choice.package;
  const Build& build = choice.build();
  package.has_facts = package.has_facts || (build.facts && build.facts->is_gpu_build);
  has_gpu_package_ |= package.has_facts;
  note_placeholder(choice);
  if (build.rejection) return false;
  if (!package.has_facts && !package.is_known_gpu_package && !package.has_fall_backs) return true;
  const std::vector<std::size_t> before = package.ranking;
  rank_candidates(package, request(), target());
  return package.ranking == before;
}

}  // namespace gpustack
