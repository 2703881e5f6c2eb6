"""The verdict by symbols, against what the real loader makes of real extensions."""

import platform
import shutil
from pathlib import Path

import pytest

pytestmark = [pytest.mark.network, pytest.mark.slow]

EXTENSIONS = {
    "sglang-kernel==0.4.4": "sgl_kernel/sm90/common_ops*.so",
    "torchvision==0.26.0": "torchvision/_C*.so",
    "torchvision==0.28.0": "torchvision/_C*.so",
    "torchvision==0.29.2": "torchvision/_C*.so",
    "torchaudio==2.11.0": "torchaudio/lib/libtorchaudio*.so",
    "torchao==0.17.0": "torchao/_C*.so",
    "vllm==0.23.0": "vllm/_C.*so",
}
LOAD = "import ctypes, sys, torch\nfor path in sys.argv[1:]: ctypes.CDLL(path)"


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("nvcc"), reason="needs x86_64 and nvcc"
)
@pytest.mark.parametrize("torch", ["2.11.0", "2.12.1", "2.14.1"])
def test_the_verdict_is_the_loaders(real_project, torch):
    project = real_project
    project.uv("venv", "--python", "3.12", "loader")
    project.uv("pip", "install", "--python", "loader", f"torch=={torch}", "numpy")
    # The driver need only be there, and the toolkit has a stub of it.
    toolkit = Path(shutil.which("nvcc")).resolve().parents[1]
    project.write("stubs/libcuda.so.1", (toolkit / "lib64/stubs/libcuda.so").read_bytes())
    loads, locks = {}, {}
    for pin, pattern in EXTENSIONS.items():
        project.uv("pip", "install", "--python", "loader", "--no-config", "--no-deps", "--target", pin, pin)
        libraries = list((project.path / pin).glob(pattern))
        assert libraries, pin
        environment = {"LD_LIBRARY_PATH": str(project.path / "stubs")}
        loaded = project.execute("loader/bin/python", "-c", LOAD, *libraries, env=environment, status=None)
        assert loaded.status == 0 or "undefined symbol" in loaded.stderr, loaded.stderr
        loads[pin] = loaded.status == 0

        # With its pin taken away, only its symbols are left to go by.
        name = pin.partition("==")[0]
        described = f'[tool.uv]\ndependency-metadata = [{{ name = "{name}", requires-dist = ["torch"] }}]'
        project.pyproject(more=described)
        project.manifest(pin, f"torch=={torch}", hardware="h100", python="3.12", glibc="2.39")
        locked = project.run("lock", "--no-uv", "--inspect", status=None)
        assert locked.status == 0 or "lacks" in locked.stderr, locked.stderr
        locks[pin] = locked.status == 0
    print(torch, loads)
    assert locks == loads
