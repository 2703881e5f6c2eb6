// The notes and warnings that come with a solution: a release that is not the newest, a build from source,
// libraries that the system must provide, and compilers that do not know the GPU.

#include "resolver/report/solution_notes.h"

#include "base/quoting.h"
#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "platforms/fit.h"
#include "resolver/candidates/ranking.h"
#include "resolver/report/base_report.h"
#include "resolver/report/hints.h"
#include "resolver/report/index_hints.h"
#include "resolver/report/leads.h"
#include "resolver/report/release_leads.h"
#include "resolver/report/stack.h"
#include "resolver/report/why_not_newest.h"
#include "specs/name.h"

namespace gpustack {
namespace {

/// Also where a vendor's GPU build took the place of the CPU build that uv.lock had.
bool keeps_locked_release(const Choice& choice) {
  const Candidate& candidate = choice.candidate();
  const Preference* preference = choice.package->preference;
  return is_preferred(*choice.package, candidate) ||
         (preference != nullptr && candidate.is_from_vendor() &&
          preference->version.without_local() == candidate.version.without_local());
}

std::int64_t date_of(const Choice& choice) {
  const Candidate& candidate = choice.candidate();
  if (candidate.form == Candidate::Form::recipe && candidate.listing == nullptr) {
    return choice.package->recipe->releases[candidate.release].date;
  }
  return release_date(*choice.package, candidate.version);
}

/// The newest assembler that a build carries. What was read from the wheel outranks a table.
std::optional<MajorMinor> own_compiler(const Build& build) {
  std::optional<MajorMinor> newest;
  if (build.facts) {
    for (const LibraryCode& compiler : build.facts->compilers) newest = std::max(newest, compiler.cuda);
  }
  return newest ? newest : build.declared.compiler;
}

/// It may fetch its binaries while it is built. One such as tensorrt-cu13 requires them instead.
bool is_cuda_sdist(const Pick& pick) {
  const Choice& choice = pick.choice;
  const auto is_its_part = [&](const Requirement& requirement) {
    return requirement.name.starts_with(choice.project() + "-");
  };
  return choice.candidate().form == Candidate::Form::published && !choice.build().file.is_wheel() &&
         !choice.build().recipe && mentions_cuda_major(choice.project()) &&
         std::ranges::none_of(choice.build().metadata->requirements, is_its_part);
}

class NoteWriter {
 public:
  NoteWriter(const std::vector<Pick>& picks, Universe& universe) : picks_(picks), universe_(universe) {}

  std::variant<std::vector<Note>, Impasse> run() {
    for (const Pick& pick : picks_) {
      if (auto refusal = on_newer_release(pick)) return *refusal;
    }
    for (const Pick& pick : picks_) {
      on_file(pick);
      if (pick.choice.candidate().form == Candidate::Form::recipe) {
        on_recipe(pick);
      } else if (pick.choice.build().recipe) {
        on_general_recipe(pick);
      }
      if (pick.choice.build().facts) on_facts(pick.choice, *pick.choice.build().facts);
    }
    on_cuda_sdists();
    for (const Pick& pick : picks_) on_linker(pick);
    for (const Target& target : universe_.request().targets) on_compilers(target);
    append(notes_, notes_on_base(picks_, universe_.request()));
    return std::move(notes_);
  }

 private:
  std::optional<Impasse> on_newer_release(const Pick& pick) {
    const Choice& choice = pick.choice;
    const Package& package = *choice.package;
    if (keeps_locked_release(choice) || (!is_named_by_user(pick) && package.name != torch_name())) {
      return std::nullopt;
    }
    const std::optional<WhyNotNewest> why = why_not_newest_by_gpu_rules(pick, universe_);
    if (!why) return std::nullopt;

    const std::int64_t released = date_of(choice);
    const bool is_by_choice = why->newer.candidate().form == Candidate::Form::recipe &&
                              why->cause == WhyNotNewest::Cause::passed_over;
    if (is_named_by_user(pick) && !is_by_choice && released != 0 &&
        date_of(why->newer) - released > seconds_a_year)
      return refuse_old_release(choice, *why);

    std::vector<std::string> hints;
    if (!why->cure.empty()) hints.push_back(why->cure);
    for (std::size_t at = 0; why->explanation && at < why->explanation->stops.size(); ++at)
      append(hints, find_untried_hints(why->explanation->stops[at], universe_));
    if (const auto hint = suggest_driver(package, {why->newer.index}, universe_)) hints.push_back(*hint);
    // One hint serves torch and all that moves with it.
    if (!why->cure.empty() && !cures_.insert(why->cure).second) return std::nullopt;
    const std::string reasons =
        why->reasons.size() == 1 ? " " + why->reasons.front() : indented(why->reasons);
    notes_.push_back(
        {Note::Level::note, fmt::format("{} is not the newest:{}", describe(choice), reasons), hints});
    return std::nullopt;
  }

  Impasse refuse_old_release(const Choice& choice, const WhyNotNewest& why) {
    const Package& package = *choice.package;
    const std::string newer = why.newer.candidate().version.without_local().to_string();
    Impasse impasse;
    if (why.explanation) {
      impasse = find_leads(*why.explanation, universe_);
      // The explanation is of a pin that nobody wrote.
      std::erase_if(impasse.leads, [&](const Lead& lead) {
        return lead.package == package.name && !lead.overrides.empty();
      });
    } else if (why.newer.candidate().is_rejected()) {
      impasse.leads = find_machine_leads(package, {why.newer.index}, universe_);
    } else {
      Lead& lead = impasse.leads.emplace_back(lead_to_old_release(why.newer));
      lead.kind = Lead::Kind::newer_release;
    }
    if (!why.explanation) impasse.hints = suggest_indexes(package, universe_);
    impasse.leads.push_back(lead_to_old_release(choice));
    impasse.signature += " behind:" + package.name;
    impasse.message =
        fmt::format("on {}, the GPU rules hold {} more than a year behind {}{}", describe_targets(universe_),
                    describe(choice), newer, indented(why.reasons));
    return impasse;
  }

  void on_file(const Pick& pick) {
    const Choice& choice = pick.choice;
    if (const auto& miss = choice.build().near_miss; miss && choice.package->is_known_gpu_package) {
      notes_.push_back({Note::Level::warning, fmt::format("{} {}, so uv will build it from source",
                                                          describe(choice), miss->reason)});
    }
    const Listing* listing = choice.candidate().listing;
    if (choice.build().file.yanked)
      notes_.push_back({Note::Level::warning, describe(choice) + " was yanked"});
    if (choice.candidate().lacks_label_inside() && !is_preferred(*choice.package, choice.candidate())) {
      notes_.push_back({Note::Level::note,
                        fmt::format("{} calls itself {} inside, so plain uv installs it anew on every sync",
                                    describe(choice), choice.build().metadata->version.to_string()),
                        {"`gpustack sync` mends that in the environment"}});
    }
    if (choice.package->is_known_gpu_package && choice.candidate().is_cpu_build()) {
      notes_.push_back({Note::Level::note, describe(choice) + " is a CPU build, as the manifest allows"});
    }
    if (listing != nullptr && listing->is_nightly && choice.package->name == torch_name()) {
      notes_.push_back({Note::Level::warning,
                        describe(choice) + " is a nightly, and nightlies expire after about two months",
                        {"when its file is gone, run `gpustack lock --upgrade`"}});
    }
    if (!choice.package->is_cuda_library || is_preferred(*choice.package, choice.candidate())) return;
    const auto is_widened = [](const auto& edge) {
      return edge.second->need.source == Need::Source::widened;
    };
    const auto library = cuda_library_package(choice.package->name, choice.candidate().version);
    if (std::ranges::any_of(pick.required_by, is_widened) && !library->corrected_release) {
      notes_.push_back({Note::Level::detail, describe(choice) +
                                                 " replaces the pinned release of the same library, whose "
                                                 "wrong inner tag makes uv reinstall it on every run"});
    }
  }

  void on_cuda_sdists() {
    std::vector<std::string> names;
    for (const Pick& pick : picks_) {
      if (is_cuda_sdist(pick)) names.push_back(pick.choice.project());
    }
    if (names.empty()) return;
    notes_.push_back({Note::Level::warning,
                      fmt::format("only an sdist was found for {}, so what it installs is neither judged "
                                  "for this GPU nor covered by the lock's hash",
                                  list_in_words(names)),
                      {fmt::format("if its maker has an index with wheels, add under [indexes]: vendor = "
                                   "{{ url = \"URL\", packages = {} }}",
                                   toml_strings(names))}});
  }

  std::vector<std::string> ways_to_a_wheel(const Pick& pick) {
    std::vector<std::string> hints = suggest_indexes(*pick.choice.package, universe_);
    if (const auto hint = suggest_rebuild(pick, universe_)) hints.push_back(*hint);
    return hints;
  }

  /// The old lock builds it too. A rebuild that is nearly right is still worth a word.
  bool has_been_told(const Pick& pick) {
    const Preference* old = pick.choice.package->preference;
    return old != nullptr && old->is_recipe && old->version == pick.choice.candidate().version &&
           !suggest_rebuild(pick, universe_);
  }

  /// uv would take that wheel and not the source, so `allow-cpu` is no way to this release.
  static bool has_unfit_gpu_wheel(const Choice& choice) {
    if (choice.build().has_unfit_sibling) return true;
    return std::ranges::any_of(choice.package->candidates, [&](const Candidate& other) {
      return other.form == Candidate::Form::published && other.version == choice.candidate().version &&
             other.is_rejected() && other.build->rejection->kind > Rejection::Kind::no_gpu_build;
    });
  }

  void on_general_recipe(const Pick& pick) {
    const Choice& choice = pick.choice;
    if (has_been_told(pick)) return;
    const SourceSurvey& survey = *choice.build().survey;
    const bool has_cuda = !survey.libraries.empty();
    std::vector<std::string> hints = ways_to_a_wheel(pick);
    const bool is_on_base = universe_.request().kept_as(torch_name()) != nullptr;
    if (!has_unfit_gpu_wheel(choice)) {
      hints.push_back("to leave the build to uv instead, add to gpu-stack.toml: allow-cpu = " +
                      toml_strings({choice.package->name}));
      if (survey.uses_torch && is_on_base) {
        hints.back() += "; " + how_to_build_on_base(choice.package->name);
      } else if (survey.uses_torch && !contains(transformed(survey.tools, required_name), torch_name())) {
        hints.back() += ", and give it torch under [tool.uv.extra-build-dependencies]";
      }
    }
    notes_.push_back(
        {Note::Level::note,
         fmt::format("{} is {} source, so `gpustack sync` will build it{}{}", describe(choice),
                     has_cuda ? "CUDA" : "C++", has_cuda ? " for " + describe_targets(universe_) : "",
                     survey.uses_torch
                         ? fmt::format(" against the {} {}", is_on_base ? "base's" : "locked", torch_name())
                         : ""),
         hints});
  }

  void on_recipe(const Pick& pick) {
    Package& package = *pick.choice.package;
    if (has_been_told(pick)) return;
    std::vector<std::size_t> rejected;
    for (std::size_t index = 0; index < package.candidates.size(); ++index) {
      const Candidate& candidate = package.candidates[index];
      if (pick.admits(index) && candidate.is_rejected() &&
          candidate.build->rejection->kind != Rejection::Kind::unusable) {
        rejected.push_back(index);
      }
    }
    std::vector<std::string> hints = ways_to_a_wheel(pick);
    if (const auto hint = suggest_driver(package, rejected, universe_)) hints.push_back(*hint);
    // An extension of torch is its kernels, and has no CPU build.
    const Framework* framework = find_framework(package.name);
    if (!package.recipe->facts.links_torch && (framework == nullptr || !framework->links_torch) &&
        !has_unfit_gpu_wheel(pick.choice)) {
      hints.push_back("to run it on the CPU instead, add to gpu-stack.toml: allow-cpu = " +
                      toml_strings({package.name}));
    }
    const std::vector<std::string> reasons =
        universe_.request().bans_wheels(package.name)
            ? std::vector<std::string>{"uv's `no-binary` setting forbids wheels"}
            : describe_rejections(package, rejected);
    notes_.push_back(
        {Note::Level::note,
         fmt::format(
             "no wheel of {} fits, so `gpustack sync` will build {} from source ({}; recipe evidence: {}){}",
             package.name, pick.choice.candidate().version.to_string(), package.recipe->cost,
             package.recipe->evidence, indented(reasons)),
         hints});
  }

  void on_facts(const Choice& choice, const WheelFacts& facts) {
    if (!facts.is_gpu_build) return;
    std::vector<std::string> gaps;
    for (const Target& target : universe_.request().targets) {
      append(gaps, partial_fit_notes(facts, target));
      if (const auto doubt = doubt_of_glibc(facts, target)) {
        notes_.push_back({Note::Level::note,
                          fmt::format("{}'s {}", describe(choice), *doubt),
                          {"say what `ldd --version` shows there in gpu-stack.toml: glibc = \"X.Y\""}});
      }
    }
    if (!gaps.empty()) {
      notes_.push_back({gaps.size() == 1 ? Note::Level::note : Note::Level::detail,
                        fmt::format("part of {} will not run:{}", describe(choice), indented(gaps))});
    }
    if (gaps.size() > 1)
      notes_.push_back({Note::Level::note,
                        fmt::format("parts of {} will not run; --verbose lists them", describe(choice))});

    const std::vector<std::string> missing = system_libraries(facts, universe_.target());
    if (!missing.empty() && choice.package->of_base() == nullptr) {
      notes_.push_back(
          {Note::Level::note, fmt::format("{} loads {}, which no wheel provides and the system must",
                                          describe(choice), list_in_words(missing))});
    }
  }

  /// Unlike NVIDIA's other libraries, nvJitLink must be at least as new as the code that it links.
  void on_linker(const Pick& linker) {
    const std::string& name = linker.choice.package->name;
    const auto library = linker.choice.package->is_cuda_library
                             ? cuda_library_package(name, linker.choice.candidate().version)
                             : std::nullopt;
    if (!library || !library->is_linker || !library->toolkit) return;
    for (const auto& edge : linker.required_by) {
      const Pick* user = edge.first != nullptr ? find_pick(picks_, edge.first->name) : nullptr;
      if (user == nullptr || edge.first->is_cuda_library || edge.first->name == torch_name()) continue;
      // A compiler such as numba-cuda links the code of those that require it.
      std::vector<const Pick*> owners = {user};
      for (const auto& above : user->required_by) {
        if (above.first != nullptr) owners.push_back(find_pick(picks_, above.first->name));
      }
      for (const Pick* owner : owners) {
        const auto cuda = owner->choice.candidate().cuda();
        // JAX, built with a later minor, has run on a GPU beside torch's nvJitLink.
        if (owner->choice.package->is_known_gpu_package) continue;
        if (!cuda || cuda->major != library->toolkit->major || *cuda <= *library->toolkit) continue;
        return notes_.push_back(
            {Note::Level::warning,
             fmt::format("{} is built with CUDA {}, and the older {} may fail to link its code",
                         describe(owner->choice), cuda->to_string(), describe(linker.choice)),
             {"to take a newer one, add to gpu-stack.toml: overrides = " +
              toml_strings({fmt::format("{}>={}", name, cuda->to_string())})}});
      }
    }
  }

  void on_compilers(const Target& target) {
    const MajorMinor needed = target.hardware.first_cuda;
    std::optional<MajorMinor> compiler;
    std::optional<MajorMinor> torch_cuda;
    for (const Pick& pick : picks_) {
      const Choice& choice = pick.choice;
      if (choice.package->name == torch_name()) torch_cuda = choice.candidate().cuda();
      if (choice.package->is_cuda_library) {
        const auto library = cuda_library_package(choice.package->name, choice.candidate().version);
        if (library && library->is_compiler && library->toolkit)
          compiler = std::min(*library->toolkit, compiler.value_or(*library->toolkit));
      }
      const DeclaredRelease& declared = choice.build().declared;
      const std::optional<MajorMinor> carried = own_compiler(choice.build());
      if (carried && *carried < needed && !declared.compiler_variable.empty()) {
        notes_.push_back(
            {Note::Level::warning,
             fmt::format("{} carries the ptxas of CUDA {}, which does not know {}: its kernels, and so "
                         "torch.compile, will fail",
                         describe(choice), carried->to_string(), target.hardware.name),
             {fmt::format("take a newer release, or point {} at the ptxas of CUDA {} or later, as `gpustack "
                          "run` does when it finds one",
                          declared.compiler_variable, needed.to_string())}});
        notes_.back().has_old_compiler = true;
      }
    }
    // Some builds of torch carry NVRTC inside.
    if (torch_cuda) compiler = std::min(*torch_cuda, compiler.value_or(*torch_cuda));
    if (!compiler || *compiler >= needed) return;
    const MajorMinor cure = std::max(needed, default_cuda());
    notes_.push_back(
        {Note::Level::warning,
         fmt::format("NVRTC {} does not know {}: precompiled kernels will run, but those compiled at run "
                     "time (torch.prod, TorchScript fusion, most of CuPy) will fail",
                     compiler->to_string(), target.hardware.name),
         {target.cuda < cure
              ? fmt::format("set cuda = \"{}\"", cure.to_string())
              : fmt::format("allow a release that is built for CUDA {} or later", needed.to_string())}});
    notes_.back().has_old_compiler = true;
  }

  const std::vector<Pick>& picks_;
  Universe& universe_;
  std::vector<Note> notes_;
  std::set<std::string> cures_;
};

}  // namespace

std::variant<std::vector<Note>, Impasse> solution_notes(const std::vector<Pick>& picks, Universe& universe) {
  return NoteWriter(picks, universe).run();
}

}  // namespace gpustack
