#include "workflows/jupyter_kernel.h"

#include "base/quoting.h"
#include "base/text.h"
#include "project/project.h"
#include "system/process/process.h"

namespace gpustack {
namespace {

// ipykernel knows where kernels go, which names they may have, and how this release of it is started.
constexpr const char* kernel_installer = R"(
import json, pathlib, sys
from ipykernel.kernelspec import install

name, *launcher = sys.argv[1:]
try:
    folder = install(user=True, kernel_name=name, display_name=name)
except (OSError, ValueError) as fault:
    sys.exit(str(fault))
file = pathlib.Path(folder, "kernel.json")
spec = json.loads(file.read_bytes())
spec["argv"][:0] = launcher
file.write_text(json.dumps(spec, indent=1))
print(folder)
)";

}  // namespace

fs::path install_jupyter_kernel(const std::string& name, const PythonEnvironment& environment,
                                const fs::path& directory) {
  if (name.empty()) throw Error("--install-kernel takes a name for the kernel");
  const auto root = find_project_root(directory);
  if (environment.find("ipykernel") == nullptr) {
    throw Error(fmt::format("{} has no ipykernel", environment.python.string()),
                {root ? "run `uv add --dev ipykernel`"
                      : fmt::format("run `{}`", shell_words({"uv", "pip", "install", "--python",
                                                             environment.python, "ipykernel"}))});
  }
  // A kernel starts in its notebook's folder, and with the server's PATH.
  const Process installer{.arguments = {environment.python, "-c", kernel_installer, name,
                                        fs::read_symlink("/proc/self/exe"), "run", "--project",
                                        root.value_or("/"), "--python", fs::absolute(environment.python),
                                        "--"}};
  const ProcessResult result = run_or_throw(installer, fmt::format("cannot install the kernel `{}`", name));
  return split(trim(result.output), '\n').back();
}

}  // namespace gpustack
