#include "workflows/sync/labels.h"

#include "base/text.h"
#include "system/files.h"

namespace gpustack {

void restore_labels(const LockedTarget& locked, PythonEnvironment& environment) {
  for (Distribution& installed : environment.distributions) {
    const LockedPackage* package = locked.find(installed.name);
    if (package == nullptr || !package->lacks_label_inside || package->varies ||
        installed.version != package->version.without_local() ||
        installed.info.parent_path() != environment.own_folder)
      continue;
    const std::string before = installed.info.filename();
    const std::string after =
        fmt::format("{}+{}.dist-info", installed.info.stem().string(), package->version.local());
    // The list comes first. If the rest is cut short, uv installs the package again.
    const fs::path record = installed.info / "RECORD";
    write_file(record, replace_all(read_file(record), before + "/", after + "/"));
    fs::rename(installed.info, environment.own_folder / after);
    installed = {installed.name, package->version, environment.own_folder / after};
  }
}

}  // namespace gpustack
