#include "workflows/sync/sync_python.h"

#include "base/text.h"
#include "project/python_choice.h"
#include "uv/files.h"
#include "uv/index_access.h"

namespace gpustack {
namespace {

constexpr const char* marker_query =
    "import platform as p; print(p.python_version(), p.machine(), p.release(), p.version(), sep='\\n')";

MarkerEnvironment markers_of_interpreter(const std::string& python, const LockedTarget& locked) {
  const ProcessResult result = run_process({.arguments = {python, "-IB", "-c", marker_query}});
  const std::vector<std::string_view> lines = split(result.output, '\n');
  const std::optional<MajorMinor> version = MajorMinor::parse(lines[0].substr(0, lines[0].rfind('.')));
  if (result.status != 0 || lines.size() < 4 || !version)
    throw Error(fmt::format("{} does not run: {}", python, trim(result.errors)));
  const Machine as_seen{.cpu = std::string(lines[1]),
                        .kernel_release = std::string(lines[2]),
                        .kernel_version = std::string(lines[3])};
  MarkerEnvironment environment = marker_environment_here(as_seen, locked.target.platform);
  environment["python_version"] = version->to_string();
  return environment;
}

/// Nothing for an interpreter that uv does not find. It may yet download one, for this machine.
std::optional<MarkerEnvironment> markers_of_request(const Project& project, const LockedTarget& locked,
                                                    const std::optional<std::string>& wanted) {
  const fs::path own = environment_of_project(project.root) / "bin/python";
  const std::string version = locked.target.platform.python_version().to_string();
  // uv keeps an environment that has the right version.
  if (wanted.value_or(version) == version && fs::exists(own)) {
    MarkerEnvironment markers = markers_of_interpreter(own, locked);
    if (markers["python_version"] == version) return markers;
  }
  const ProcessResult found =
      run_process(uv_in_project(project, *project.lock, {"python", "find", "--", wanted.value_or(version)}));
  if (found.status == 0) return markers_of_interpreter(std::string(trim(found.output)), locked);
  if (wanted && contains(*wanted, '/'))
    throw Error(fmt::format("uv cannot use the Python at {}:\n{}", *wanted, trim(found.errors)));
  return std::nullopt;
}

}  // namespace

std::variant<SyncPython, Refusal> choose_sync_python(const Project& project, const LockedTarget& locked,
                                                     const Machine& machine,
                                                     const std::optional<std::string>& wanted) {
  if (wanted) require_standard_python(*wanted, "--python");
  const Platform& platform = locked.target.platform;
  SyncPython python{wanted.value_or(platform.python.to_string())};

  MarkerEnvironment markers = marker_environment_here(machine, platform);
  if (!wanted && locked.stack_marker.evaluate(markers)) return python;
  const auto found = markers_of_request(project, locked, wanted);
  const auto named = parse_python(python.request);
  if (named) markers["python_version"] = series_of(*named).to_string();
  markers = found.value_or(markers);

  if (!platform.marker().evaluate(markers)) {
    return Refusal{
        fmt::format("target `{}` needs Python {} on {}, and this is {} on {}", locked.target.name,
                    platform.python_version().to_string(), platform.cpu,
                    found || named ? "Python " + markers["python_version"] : python.request,
                    markers["platform_machine"]),
        {markers["platform_machine"] == platform.cpu
             ? "name another with --python, or set `python` in gpu-stack.toml"
             : fmt::format("sync on an {} machine, or carry the stack there with `gpustack bundle`",
                           platform.cpu)}};
  }
  python.has_other_kernel = !locked.stack_marker.evaluate(markers);
  return python;
}

}  // namespace gpustack
