#include "workflows/why.h"
#include "base/text.h"
#include "cli/values.h"

namespace gpustack {
namespace {

struct WhyFlags : CommonFlags {
  Option::Value name;
  Option::Value target;
  bool json = false;
};

std::string reasons_as_text(const Reasons& reasons) {
  std::string text = fmt::format("{}: {} {}\n", reasons.target, reasons.package.name, reasons.build);
  const auto section = [&](const std::string& title, const std::vector<std::string>& lines) {
    if (!lines.empty()) text += fmt::format("  {}:\n    {}\n", title, join(lines, "\n    "));
  };
  std::vector<std::string> chains;
  for (const auto& chain : reasons.required_by) chains.push_back(join(chain, " -> "));
  if (!reasons.package.vendor.empty())
    section("from", {fmt::format("{} ({})", reasons.package.vendor, reasons.package.index)});
  section("required by", chains);
  section("why not " + reasons.alternatives.newer, reasons.alternatives.why_not_newer);
  section("other builds", reasons.alternatives.other_builds);
  return text;
}

Json reasons_as_json(const Reasons& reasons) {
  const Alternatives& alternatives = reasons.alternatives;
  return Json::object({{"name", reasons.target},
                       {"package", reasons.package.name},
                       {"version", reasons.package.version.to_string()},
                       {"index", text_or_null(reasons.package.index)},
                       {"vendor", text_or_null(reasons.package.vendor)},
                       {"required_by", reasons.required_by},
                       {"newer", text_or_null(alternatives.newer)},
                       {"why_not_newer", alternatives.why_not_newer},
                       {"other_builds", alternatives.other_builds}});
}

int run_why(const WhyFlags& flags, Terminal& terminal) {
  const Project project = load_project(flags.directory(), flags.network);
  const auto outcome = find_reasons(project, flags.name.value_or(""), flags.target, terminal);
  if (const Refusal* refusal = std::get_if<Refusal>(&outcome)) return terminal.refuse(*refusal);
  std::vector<Json> targets;
  for (const Reasons& reasons : std::get<0>(outcome)) {
    targets.push_back(reasons_as_json(reasons));
    if (!flags.json) terminal.print_report(reasons_as_text(reasons));
  }
  if (flags.json) terminal.print_json(Json::object({{"targets", targets}}));
  return exit_success;
}

}  // namespace

Command why_command() {
  const auto flags = std::make_shared<WhyFlags>();
  return {.name = "why",
          .summary = "Say who needs a package, and why not a newer version or another build",
          .example = "gpustack why torch",
          .options = {{"name", "The package", &flags->name, takes::package(), /*required=*/true},
                      {"--target", "Only for this target", &flags->target, takes::target()},
                      {"--json", "Print JSON", &flags->json}},
          .action = {flags, run_why}};
}

}  // namespace gpustack
