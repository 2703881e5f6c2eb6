#include "workflows/inspect/inspect_verdict.h"

#include <fmt/core.h>

#include <map>

#include "base/text.h"
#include "platforms/fit.h"

namespace gpustack {
namespace {

/// The driver takes the newest code that runs, and the lists are sorted.
void describe_support(GpuSupport& support, const LibraryCode& library) {
  for (const Architecture& code : library.code.ptx) {
    if (!ptx_compiles(code, support.capability)) continue;
    support.how = "PTX " + code.to_string();
    if (library.cuda) support.how += fmt::format(", with a CUDA {} driver", library.cuda->to_string());
  }
  for (const Architecture& code : library.code.sass) {
    if (machine_code_runs(code, support.capability)) support.how = "sm_" + code.to_string();
  }
  support.runs = !support.how.empty();
}

std::string find_tag_misfit(const std::string& file_name, const Platform& platform) {
  const auto name = WheelName::parse(file_name);
  const WheelTags tags(platform);
  if (!name || tags.priority(*name)) return {};
  const WheelTags::Mismatch mismatch = tags.mismatch(*name);
  if (mismatch == WheelTags::Mismatch::python) {
    return fmt::format("is for {}, not Python {}", join(name->python_tags, "."), platform.python.to_string());
  }
  const std::string tag = join(name->platform_tags, ".");
  if (mismatch == WheelTags::Mismatch::platform)
    return fmt::format("is for {}, not Linux on {}", tag, platform.cpu);
  return fmt::format("is for {}, and the target has glibc {} (--glibc sets another)", tag,
                     platform.glibc.to_string());
}

}  // namespace

std::vector<GpuSupport> gpu_support(const WheelFacts& facts, MajorMinor cuda) {
  LibraryCode library{.cuda = facts.cuda, .code = facts.general};
  if (!facts.alternatives.empty()) {
    const LibraryCode* chosen = chosen_alternative(facts, cuda);
    library = chosen != nullptr ? *chosen : facts.alternatives.front();
  }
  if (library.code == GpuCode{}) return {};
  std::map<MajorMinor, GpuSupport> by_capability;
  for (const Hardware& hardware : known_hardware()) {
    if (hardware.cpu != facts.cpu || !hardware.unsupported.empty()) continue;
    by_capability[hardware.capability].hardware.push_back(hardware.name);
  }
  std::vector<GpuSupport> rows;
  for (auto& entry : by_capability) {
    entry.second.capability = entry.first;
    describe_support(entry.second, library);
    rows.push_back(std::move(entry.second));
  }
  return rows;
}

void judge_for_target(Inspection& inspection) {
  if (!inspection.target) return;
  const Target& target = *inspection.target;
  const WheelFacts& facts = inspection.facts;
  std::vector<std::string> reasons;
  if (std::string reason = find_tag_misfit(inspection.file_name, target.platform); !reason.empty()) {
    reasons.push_back(std::move(reason));
  }
  auto misfit = find_misfit(facts, target);
  if (misfit && !facts.is_gpu_build && facts.cpu.empty() && inspection.file_name.ends_with("-any.whl"))
    misfit->reason = "holds no compiled code, so only what it depends on can use a GPU";
  // Wrong tags already explain a wrong CPU, glibc or system, but hide nothing about the GPU.
  const bool is_about_gpu = misfit && misfit->kind >= Misfit::Kind::cuda_too_new;
  if (misfit && (reasons.empty() || is_about_gpu)) reasons.push_back(misfit->reason);
  if (misfit && misfit->kind == Misfit::Kind::ptx_too_new && target.driver.empty())
    inspection.notes.emplace_back("the oldest possible driver was assumed; --driver names another");
  if (!reasons.empty()) {
    inspection.misfit = fmt::format("{} does not fit {}: it {}", inspection.file_name, target.hardware.name,
                                    join(reasons, "; and it "));
    return;
  }
  if (const auto doubt = doubt_of_glibc(facts, target)) inspection.notes.push_back("its " + *doubt);
  append(inspection.notes, partial_fit_notes(facts, target));
}

}  // namespace gpustack
