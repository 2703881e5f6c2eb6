// Moves builds between machines: takes in a wheel that was built elsewhere, and gathers a build's source
// and tools for a machine with no network.

#include "recipes/build/shared_wheels.h"

#include "base/activity.h"
#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "platforms/frameworks.h"
#include "recipes/build/actions.h"
#include "recipes/build/inspection.h"
#include "recipes/build/tool_wheels.h"
#include "recipes/format/toolchain.h"
#include "system/files.h"
#include "system/process/git.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

/// Follows "it". Empty when the record is of this very build and wheel.
std::string record_fault(const BuildRecord& record, const fs::path& wheel, const BuildIdentity& identity) {
  if (record.sha256 != sha256_of_file(wheel)) return "does not have the SHA-256 in the record beside it";
  if (record.key == identity.key()) return {};
  const std::string wanted = identity.text();
  std::vector<std::string> differences;
  for (const std::string_view line : split(trim(wanted), '\n')) {
    if (!contains(split(record.inputs, '\n'), line)) differences.emplace_back(line);
  }
  return "is another build" + (differences.empty() ? "" : ": the lock has " + list_in_words(differences));
}

void gather_source(const BuildRequest& request, const fs::path& folder, HttpClient& http,
                   Reporter& reporter) {
  const RecipeSource& source = request.source;
  const fs::path archive = folder / source_archive_name(source);
  if (source.kind != RecipeSource::Kind::git) {
    // A local source travels with the project.
    if (!source.is_local()) http.download(source.location, archive, source.sha256);
    return;
  }
  GitSource{.repository = source.location, .offline = request.indexes.offline}.require_reachable();
  const TemporaryFolder scratch(folder);
  std::vector<BuildStep> steps = git_steps(request, scratch.path() / "source");
  steps.push_back({"pack the source", Process{.arguments = {"tar", "-cf", archive.string(), "-C",
                                                            scratch.path().string(), "source"}}});
  BuildLog log(scratch.path() / "log", known_toolchain().cures, reporter);
  for (const BuildStep& step : steps) {
    log.start_step(fmt::format("{}: {}", request.identity.name(), step.name), {});
    if (const int status = perform_step(step, http, log)) {
      throw step_failure("fetching the source of " + request.identity.name(), status, log);
    }
  }
}

}  // namespace

std::optional<fs::path> adopt_shared_wheel(const BuildRequest& request, const std::vector<fs::path>& folders,
                                           Reporter& reporter) {
  const BuildIdentity& identity = request.identity;
  for (const fs::path& folder : folders) {
    for (const fs::path& wheel : wheels_in_folder(folder)) {
      const auto name = WheelName::parse(wheel.filename().string());
      if (!name || name->name != identity.package || name->version.without_local() != identity.version)
        continue;
      std::optional<BuildRecord> record = read_build_record(wheel);
      const std::string fault = record ? record_fault(*record, wheel, identity) : "";
      const auto verdict = fault.empty() ? inspect_built_wheel(wheel, request) : Refusal{fault};
      if (const Refusal* refusal = std::get_if<Refusal>(&verdict)) {
        reporter.warning(fmt::format("passed over {}: it {}", wheel.string(), refusal->message), {});
        continue;
      }
      if (!record && request.recipe.links_torch) {
        reporter.warning(
            fmt::format("{} has no record beside it, so nothing shows which {} it was built against",
                        wheel.string(), torch_name()),
            {"`gpustack build --out` writes one"});
      }
      const auto& facts = std::get<AcceptedWheel>(verdict).facts;
      reporter.step(fmt::format("Took {} from {}", identity.name(), folder.string()));
      return store_built_wheel(
          identity, wheel,
          record.value_or(BuildRecord{.code = facts.general.to_string(), .glibc = facts.glibc}));
    }
  }
  return std::nullopt;
}

void gather_build_inputs(const BuildRequest& request, const fs::path& folder, HttpClient& http,
                         Reporter& reporter) {
  create_directories(folder);
  gather_source(request, folder, http, reporter);
  // The other machine may have no toolkit of its own.
  const Inventory* base = request.targets.at(0).base.get();
  const bool takes_compiler =
      has_toolkit_wheels(request.identity.cuda) && (base == nullptr || !base->toolkit);
  const auto download = [&](const auto& requirements, const std::vector<std::string>& excluded) {
    if (requirements.empty()) return;
    const Activity fetching(reporter, "Fetching the build tools of " + request.identity.name());
    download_build_tools({.subject = request.identity.name(),
                          .requirements = requirements,
                          .constraints = request.recipe.settings.constraints,
                          .excluded = excluded},
                         request.indexes, request.targets.at(0).platform, folder, http);
  };
  download(tool_requirements(request), request.kept);
  download(nvidia_requirements(request, takes_compiler), {});
}

}  // namespace gpustack
