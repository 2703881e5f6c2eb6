#include "resolver/report/findings.h"

#include "base/quoting.h"
#include "base/text.h"
#include "platforms/advice.h"
#include "platforms/cuda_libraries.h"
#include "resolver/candidates/ranking.h"
#include "resolver/report/base_report.h"
#include "resolver/report/hints.h"
#include "resolver/report/index_hints.h"
#include "resolver/report/release_leads.h"
#include "resolver/report/stack.h"

namespace gpustack {
namespace {

constexpr std::size_t most_others_named = 2;

enum class Weight { note, warning, refusal };

struct Finding {
  std::string text;
  std::vector<std::string> hints;
  Weight weight = Weight::note;
  Weight weight_if_listed = Weight::warning;
  bool is_years_behind = false;
};

class Finder {
 public:
  Finder(const Pick& pick, const std::vector<Pick>& picks, Universe& universe)
      : pick_(pick),
        package_(*pick.choice.package),
        build_(pick.choice.build()),
        picks_(picks),
        universe_(universe) {}

  /// The first that applies, as each explains those after it.
  std::optional<Finding> find() {
    if (package_.allows_cpu || package_.is_cuda_library ||
        universe_.request().assume_fit.covers(package_.name))
      return std::nullopt;
    for (const auto rule : {&Finder::on_name, &Finder::on_placeholder, &Finder::on_fall_back,
                            &Finder::on_other_gpus, &Finder::on_build_by_uv, &Finder::on_compiling,
                            &Finder::on_extra, &Finder::on_cpu_build, &Finder::on_no_gpu_at_all}) {
      if (auto finding = (this->*rule)()) return finding;
    }
    return std::nullopt;
  }

 private:
  std::string subject() const {
    if (is_named_by_user(pick_)) return describe(pick_.choice);
    return fmt::format("{}, which {} requires,", describe(pick_.choice),
                       pick_.required_by.front().first->name);
  }

  std::optional<Finding> on_name() {
    const std::string& really = advice_on(package_.name).really;
    const Listing* listing = pick_.choice.candidate().listing;
    // Another index may well have the real one.
    if (really.empty() || listing == nullptr || listing->variant != default_variant || is_gpu_package(pick_))
      return std::nullopt;
    return Finding{fmt::format("{} is {}", subject(), really), {}, Weight::warning, Weight::refusal};
  }

  /// The newest release that all would accept, if it has no file for this CPU.
  std::optional<Choice> newest_for_others() {
    if (universe_.request().wants_lowest(package_.name)) return std::nullopt;
    for (std::size_t index = 0; index < pick_.choice.index; ++index) {
      const Choice choice{pick_.choice.package, index};
      if (choice.candidate().version.is_prerelease() || !pick_.admits(index)) continue;
      universe_.choose_file(choice);
      const auto& rejection = choice.build().rejection;
      if (rejection && rejection->kind == Rejection::Kind::unusable) continue;
      return rejection && rejection->kind == Rejection::Kind::other_platform ? std::optional(choice)
                                                                             : std::nullopt;
    }
    return std::nullopt;
  }

  std::optional<Finding> on_placeholder() {
    if (!build_.is_empty) return std::nullopt;
    Finding finding{subject() + " is an empty placeholder", advice_hints(package_.name), Weight::warning,
                    Weight::refusal};
    append(finding.hints, suggest_indexes(package_, universe_));
    if (const auto newer = newest_for_others())
      finding.text += fmt::format(", and {} {}", newer->candidate().version.to_string(),
                                  newer->build().rejection->reason);
    return finding;
  }

  std::optional<Finding> on_fall_back() {
    const auto newer = newest_for_others();
    const std::int64_t released = newer ? release_date(package_, pick_.choice.candidate().version) : 0;
    if (released == 0 || release_date(package_, newer->candidate().version) - released <= seconds_a_year)
      return std::nullopt;
    Finding finding{fmt::format("{} is more than a year older than {}, which {}", subject(),
                                newer->candidate().version.to_string(), newer->build().rejection->reason),
                    advice_hints(package_.name), Weight::warning,
                    is_preferred(package_, pick_.choice.candidate()) ? Weight::warning : Weight::refusal};
    append(finding.hints, suggest_indexes(package_, universe_));
    finding.is_years_behind = true;
    return finding;
  }

  std::optional<Finding> on_other_gpus() {
    if (!build_.lacks_code) return std::nullopt;
    return Finding{fmt::format("{}{} {}", has_kernels_elsewhere(package_, build_) ? "part of " : "",
                               subject(), build_.lacks_code->reason),
                   {},
                   Weight::note,
                   Weight::note};
  }

  bool has_compiler() const {
    const Requirement wanted = toolkit_requirement();
    const Pick* toolkit = find_pick(picks_, wanted.name);
    return toolkit != nullptr && has_toolkit_wheels(universe_.target().cuda) &&
           std::ranges::all_of(wanted.extras,
                               [&](const std::string& extra) { return toolkit->extras.contains(extra); });
  }

  /// Each reason why a source gets no recipe is the user's own doing.
  std::optional<Finding> on_build_by_uv() {
    if (build_.recipe || !build_.survey || !build_.survey->calls_for_recipe()) return std::nullopt;
    Finding finding{subject() + " is built by uv, with whatever torch and toolkit it finds"};
    if (build_.survey->uses_torch && universe_.request().kept_as(torch_name()) != nullptr)
      finding.hints.push_back(how_to_build_on_base(package_.name));
    if (package_.direct != nullptr && package_.direct->is_left_to_uv)
      finding.hints.emplace_back(
          "gpustack builds a source that is not editable, and that only your project names by its address");
    return finding;
  }

  std::optional<Finding> on_compiling() {
    if (!build_.compiles_at_run_time) return std::nullopt;
    const std::string& kernels = advice_on(package_.name).kernels_in;
    const bool has_kernels = !kernels.empty() && find_pick(picks_, kernels) != nullptr;
    Finding finding{
        fmt::format("{} compiles {} at first use", subject(),
                    has_kernels ? fmt::format("the kernels that {} lacks", kernels) : "its kernels"),
        {},
        Weight::note,
        Weight::note};
    if (!kernels.empty() && !has_kernels) {
      finding.hints = suggest_indexes(universe_.package(kernels), universe_);
      if (finding.hints.empty() && !is_named_by_user(pick_))
        finding.hints = {fmt::format(
            "to take them prebuilt where its maker has them, list {} under `frameworks`", package_.name)};
    }
    if (universe_.target().base && universe_.target().base->toolkit) {
      finding.text += ", with the base's nvcc";
      return finding;
    }
    if (has_compiler()) {
      finding.text += "; nvcc is locked with it, and `gpustack run` finds that";
      return finding;
    }
    // torch refuses to build an extension with the nvcc of another major than its own.
    const int targets_major = universe_.target().cuda.major;
    const Pick* torch = requires_torch(*build_.metadata) ? find_pick(picks_, torch_name()) : nullptr;
    const int major =
        torch != nullptr ? torch->choice.candidate().cuda_major().value_or(targets_major) : targets_major;
    finding.text += fmt::format(", and needs the nvcc of CUDA {} and a C++ compiler", major);
    if (major == targets_major && has_toolkit_wheels(universe_.target().cuda) && is_named_by_user(pick_))
      finding.hints.push_back(fmt::format("to lock nvcc with it, list {} under `frameworks`", package_.name));
    return finding;
  }

  std::optional<Finding> on_extra() {
    const auto extra = find_gpu_extra(pick_, picks_, universe_.target());
    if (!extra) return std::nullopt;
    // Far down in a stack, an extra matters only if it is the package's own GPU half.
    const auto is_own_half = [&](const Requirement& requirement) {
      return requirement.name.starts_with(package_.name + "-") &&
             contains(requirement.marker.extras(), *extra);
    };
    if (!is_named_by_user(pick_) && std::ranges::none_of(build_.metadata->requirements, is_own_half))
      return std::nullopt;
    return Finding{
        fmt::format("{} is locked without its extra `{}`, which brings the GPU", subject(), *extra),
        {fmt::format("to get it, list {} under `frameworks`", package_.name)}};
  }

  std::optional<Finding> on_cpu_build() {
    if (package_.is_known_gpu_package || is_gpu_package(pick_) || build_.recipe) return std::nullopt;
    const std::string text = subject() + " is a CPU build";
    if (package_.direct == nullptr && contains(universe_.request().recipe_packages, package_.name))
      return Finding{
          text, {fmt::format("to have it built for the GPU, list {} under `frameworks`", package_.name)}};
    if (const std::string& form = advice_on(package_.name).gpu_form;
        !form.empty() && package_.direct == nullptr)
      return Finding{text, {form}, Weight::note, Weight::refusal};
    if (build_.on_x86 == Build::OnX86::gpu_build)
      return Finding{text + "; only its x86_64 wheel holds GPU code"};
    if (build_.on_x86 == Build::OnX86::unreadable)
      return Finding{text + "; its x86_64 wheel, which may hold GPU code, could not be read"};
    if (package_.has_facts && pick_.choice.candidate().is_cpu_build())
      return Finding{text + ", unlike other releases of it"};
    if (package_.name.ends_with("-cpu") && is_named_by_user(pick_)) return Finding{text};
    return std::nullopt;
  }

  std::optional<Finding> on_no_gpu_at_all() {
    if (!package_.is_listed || reaches_gpu(pick_, picks_) || works_with_a_gpu_package(pick_, picks_))
      return std::nullopt;
    std::vector<const Pick*> all = required_by(pick_, picks_, [](const Pick&) { return true; });
    all.push_back(&pick_);
    const bool has_binaries = std::ranges::any_of(all, [](const Pick* one) {
      return one->choice.build().facts && !one->choice.build().facts->cpu.empty();
    });
    if (!has_binaries) return std::nullopt;
    return Finding{fmt::format("neither {} nor what it requires holds CUDA code", subject()),
                   {"if it works through a framework such as torch, list that too; if through OpenCL or the "
                    "like, add to gpu-stack.toml: assume-fit = " +
                    toml_strings({package_.name})}};
  }

  const Pick& pick_;
  const Package& package_;
  const Build& build_;
  const std::vector<Pick>& picks_;
  Universe& universe_;
};

/// A pure package whose kernels were to come from there has none.
bool requires_placeholder(const Pick& pick, const std::vector<Pick>& picks) {
  return !pick.choice.build().file.is_platform_wheel() &&
         std::ranges::any_of(required_by(pick, picks, [](const Pick&) { return false; }),
                             [](const Pick* below) { return below->choice.build().is_empty; });
}

bool runs_on_gpu(const Pick& pick) {
  const Build& build = pick.choice.build();
  if (pick.choice.package->is_cuda_library || pick.choice.candidate().is_cpu_build() || build.lacks_code ||
      pick.choice.package->is_spare)
    return false;
  return build.facts ? build.facts->is_gpu_build : pick.choice.package->is_known_gpu_package;
}

}  // namespace

std::variant<Findings, Impasse> gather_findings(const std::vector<Pick>& picks, Universe& universe) {
  Findings findings;
  std::vector<std::string> others;
  std::vector<std::string> lines;
  Impasse refusal;
  for (const Pick& pick : picks) {
    const Package& package = *pick.choice.package;
    // Such an extra may have old bounds of its own, or bring another CUDA.
    if (const auto extra = universe.request().gpu_extras.find(package.name);
        extra != universe.request().gpu_extras.end() &&
        extra->second.find(std::to_string(universe.target().cuda.major)) == std::string::npos) {
      findings.notes.push_back(
          {.text = fmt::format(
               "{} has no extra for CUDA {}, so it gets `{}`, and whatever versions that asks for",
               describe(pick.choice), universe.target().cuda.major, extra->second),
           .hints = {"to choose yourself, list the GPU package that it works with beside it"}});
    }
    std::optional<Finding> finding = Finder(pick, picks, universe).find();
    if (!finding) {
      const bool passes_on = package.is_listed && !package.allows_cpu &&
                             (reaches_gpu(pick, picks) || works_with_a_gpu_package(pick, picks));
      const bool is_familiar = is_named_by_user(pick) || package.is_known_gpu_package;
      if ((runs_on_gpu(pick) || passes_on) && !requires_placeholder(pick, picks))
        (is_familiar ? findings.on_gpu : others).push_back(pick.choice.project());
      continue;
    }
    const Weight weight = package.is_listed ? finding->weight_if_listed : finding->weight;
    if (weight == Weight::refusal) {
      lines.push_back(finding->text);
      append(refusal.hints, finding->hints);
      if (finding->is_years_behind) refusal.leads.push_back(lead_to_old_release(pick.choice));
      refusal.leads.push_back(
          {.kind = Lead::Kind::allow_cpu, .package = package.name, .cause = finding->text});
    } else {
      if (finding->is_years_behind) {
        finding->hints.push_back(
            "to accept the old release, require " +
            double_quoted(lead_to_old_release(pick.choice).overrides.front().to_string()));
      }
      findings.notes.push_back({weight == Weight::note ? Note::Level::note : Note::Level::warning,
                                finding->text, finding->hints,
                                finding->weight_if_listed == Weight::note ? "" : package.name});
    }
  }
  if (others.size() > most_others_named) {
    findings.more_on_gpu = others.size();
  } else {
    append(findings.on_gpu, others);
  }
  sort_unique(findings.on_gpu);
  if (lines.empty()) return findings;
  refusal.message =
      fmt::format("not all of `frameworks` would run on {}{}", describe_targets(universe), indented(lines));
  refusal.signature = join(lines, " ");
  return refusal;
}

}  // namespace gpustack
