#include "uv/seed.h"

#include <fmt/format.h>
#include <map>
#include <tuple>

#include "base/lists.h"
#include "base/quoting.h"
#include "base/text.h"

namespace gpustack {
namespace {

/// Each of the markers, or everywhere for none, where `also` holds.
std::vector<std::string> restricted(const std::vector<std::string_view>& markers, const Marker& also) {
  if (markers.empty()) return also.empty() ? std::vector<std::string>() : std::vector{also.to_string()};
  return transformed(markers, [&](std::string_view marker) {
    return also.empty() ? std::string(marker) : fmt::format("({}) and ({})", marker, also.to_string());
  });
}

}  // namespace

std::string seed_for_uv(const UvLock& model, const std::vector<const UvPackage*>& others,
                        const std::vector<const LockedTarget*>& targets) {
  Marker elsewhere;
  for (const LockedTarget* locked : targets) elsewhere = elsewhere && locked->stack_marker.negated();
  const std::vector<std::string_view>& old_forks =
      model.forks().empty() ? model.environments() : model.forks();
  std::vector<std::string> forks = restricted(old_forks, elsewhere);

  // The markers of each name, version, kind of source and location.
  std::map<std::tuple<std::string, std::string, std::string, std::string>, std::vector<std::string>> releases;
  for (const UvPackage* package : others) {
    // Only these leave uv a choice.
    if ((package->source != "registry" && package->source != "git") || package->version.empty()) continue;
    append(releases[{std::string(package->name), std::string(package->version), std::string(package->source),
                     std::string(package->location)}],
           restricted(package->resolution_markers, elsewhere));
  }
  for (const LockedTarget* locked : targets) {
    append(forks, restricted(old_forks, locked->stack_marker));
    for (const LockedPackage& package : locked->packages) {
      if (package.varies || (!package.is_index_wheel() && !package.is_index_sdist())) continue;
      releases[{package.name, package.version.to_string(), "registry", package.index}].push_back(
          locked->stack_marker.to_string());
    }
  }

  const auto markers_line = [](const std::vector<std::string>& markers) {
    return markers.empty() ? ""
                           : "resolution-markers = [\n    " +
                                 join(transformed(markers, double_quoted), ",\n    ") + ",\n]\n";
  };
  std::string text =
      markers_line(forks) +
      (model.settings().empty() ? "version = 1\nrequires-python = \">=3\"\n" : model.settings());
  for (const auto& [release, markers] : releases) {
    const auto& [name, version, source, location] = release;
    text +=
        fmt::format("\n[[package]]\nname = {}\nversion = {}\nsource = {{ {} = {} }}\n{}", double_quoted(name),
                    double_quoted(version), source, double_quoted(location), markers_line(markers));
  }
  return text;
}

}  // namespace gpustack
