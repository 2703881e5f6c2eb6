#include "project/torch_sources.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/url.h"
#include "platforms/cuda_labels.h"
#include "project/vendor_rows.h"
#include "specs/name.h"

namespace gpustack {
namespace {

std::string last_folder(std::string_view url) {
  while (url.ends_with('/')) url.remove_suffix(1);
  return url_file_name(url);
}

bool names_a_variant(std::string_view url) {
  const std::string folder = last_folder(url);
  return is_variant_without_cuda(folder) || parse_cuda_label(folder);
}

}  // namespace

bool is_of_torch_family(std::string_view name) {
  return torchs_vendor().packages.matches(normalize_name(name));
}

bool is_torch_address(const std::string& url) {
  return url_origin(url).ends_with(".pytorch.org") ||
         (names_a_variant(url) && lower(url).find("torch") != std::string::npos);
}

bool may_be_torch_address(const std::string& url) { return names_a_variant(url) || is_torch_address(url); }

std::string index_of_source(const Workspace& workspace, const LocalProject& owner,
                            const PackageSource& source) {
  if (source.kind != PackageSource::Kind::index) return {};
  for (const LocalProject* project : {&owner, &workspace.root()}) {
    for (const ConfiguredIndex& configured : project->indexes) {
      if (configured.index.name == source.value) return configured.index.url;
    }
  }
  return {};
}

std::optional<std::string> torch_variant_of(const Workspace& workspace, const LocalProject& owner,
                                            const PackageSource& source) {
  if (!is_of_torch_family(source.package)) return std::nullopt;
  const std::string url = index_of_source(workspace, owner, source);
  return !url.empty() && may_be_torch_address(url) ? std::optional(last_folder(url)) : std::nullopt;
}

bool overrides_drop_from_linux(const std::vector<Requirement>& overrides, const std::string& name,
                               Platform platform) {
  return is_of_torch_family(name) && std::ranges::none_of(overrides, [&](const Requirement& wish) {
           return wish.name == name &&
                  std::ranges::any_of(std::array{"aarch64", "x86_64"}, [&](const char* cpu) {
                    platform.cpu = cpu;
                    return platform.may_meet(wish.marker);
                  });
         });
}

}  // namespace gpustack
