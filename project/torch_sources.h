#pragma once

// How people get a CUDA torch without gpustack. Other machines keep it, and on a target it gives way to the
// build that fits.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platforms/platform.h"
#include "project/pyproject/workspace.h"

namespace gpustack {

bool is_of_torch_family(std::string_view name);
/// One of PyTorch's own indexes, or a mirror that says so in its name.
bool is_torch_address(const std::string& url);
/// The same, or any index whose last folder is one such as cu128 or cpu.
bool may_be_torch_address(const std::string& url);

/// The address of the index that a source of this member names. Empty for any other source.
std::string index_of_source(const Workspace& workspace, const LocalProject& owner,
                            const PackageSource& source);
/// The folder, such as "cu128", if a member's source sends a package of torch's family to such an index.
std::optional<std::string> torch_variant_of(const Workspace& workspace, const LocalProject& owner,
                                            const PackageSource& source);

/// An override replaces a requirement everywhere, so overrides that all hold elsewhere take a package of
/// torch's family from Linux. That is how people get round a wheel that Arm lacks.
bool overrides_drop_from_linux(const std::vector<Requirement>& overrides, const std::string& name,
                               Platform platform);

}  // namespace gpustack
