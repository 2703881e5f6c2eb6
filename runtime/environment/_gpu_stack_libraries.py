"""Written by gpustack. Loads a package's CUDA libraries from NVIDIA's wheels just before it is imported.

The dynamic loader does not search those wheels, but it does reuse a library that is already loaded.
GPU_STACK_LIBRARY_HOOK=off turns this off.
"""

import os
import sys

# Paths for each top-level module, in the order of loading. The .pth file beside this one fills it in.
WAITING: "dict[str, list[str]]" = {}


class LibraryLoader:
    """An import finder that never finds anything, and only watches."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        for library in WAITING.pop(name, ()):
            load(os.path.join(os.path.dirname(__file__), library))


def load(path: str) -> None:
    try:
        import ctypes

        ctypes.CDLL(path)
    except (ImportError, OSError):
        # The wheel may be gone. The package then reports what it lacks, as it would without us.
        return


if os.environ.get("GPU_STACK_LIBRARY_HOOK") != "off":
    sys.meta_path.insert(0, LibraryLoader())
