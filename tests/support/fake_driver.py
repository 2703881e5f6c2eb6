"""A fake libcuda.so.1 that plays a chosen machine.

    def test_something(fake_driver):
        variables = fake_driver("h100")  # add these to the command's environment

It cannot change the CPU: on x86_64, "gb10" is a GB10's GPU in an x86_64 machine. See host.py.
"""

import os
import subprocess
from pathlib import Path
from typing import Any

INTEGRATED, MAJOR, MINOR, HOST_PAGE_TABLES = 18, 75, 76, 100


def gpu(name: str, major: int, minor: int, mebibytes: int, *flags: int) -> dict[str, Any]:
    attributes = {MAJOR: major, MINOR: minor, **dict.fromkeys(flags, 1)}
    settings = {f"ATTRIBUTE_{number}": value for number, value in attributes.items()}
    return {"NAME": name, "MEBIBYTES": mebibytes, "VERSION": 13000, **settings}


H100 = gpu("NVIDIA H100 80GB HBM3", 9, 0, 81079)
MACHINES: dict[str, dict[str, Any]] = {
    "gb10": gpu("NVIDIA GB10", 12, 1, 122570, INTEGRATED, HOST_PAGE_TABLES),
    "gh200": gpu("NVIDIA GH200 480GB", 9, 0, 97280, HOST_PAGE_TABLES),
    "h100": H100,
    "b200": gpu("NVIDIA B200", 10, 0, 182632),
    "gb200": gpu("NVIDIA GB200", 10, 0, 189471, HOST_PAGE_TABLES),
    "unlisted": gpu("NVIDIA Prototype", 8, 6, 8192),
    "too-old": {**H100, "VERSION": 11040},
    "cuda-12": {**H100, "VERSION": 12080},
    "stub": {"FAIL": "cuInit", "RESULT": 34},
    "no-device": {**H100, "COUNT": 0},
    "hidden": H100,
}
DRIVERS = {11040: "470.256.02", 12080: "570.124.06", 13000: "580.95.05"}

# The start of a program. As the CUDA runtime does, it gets the launch function from cuGetProcAddress, which it gets the same way.
DRIVER = """
import ctypes, os, time
cuda = ctypes.CDLL("libcuda.so.1")
assert cuda.cuInit(0) == 0

def look_up(through, name):
    address = ctypes.c_void_p()
    through(name, ctypes.byref(address), 13000, ctypes.c_uint64(0), None)
    return ctypes.CFUNCTYPE(ctypes.c_int)(address.value)

def launch(microseconds=0, stream=None):
    look_up(look_up(cuda.cuGetProcAddress_v2, b"cuGetProcAddress"), b"cuLaunchKernel")(
        None, microseconds, *[None] * 6, ctypes.c_void_p(stream), None, None
    )

def copy():
    cuda.cuMemcpyHtoD_v2(ctypes.create_string_buffer(4), b"1234", ctypes.c_size_t(4))
"""


class FakeDriver:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.library = folder / "fake_cuda.so"
        source = Path(__file__).with_name("fake_cuda.c")
        options = ["-shared", "-fPIC", "-Wl,-Bsymbolic,-soname,libcuda.so.1"]
        subprocess.run(["cc", *options, source, "-o", self.library, "-ldl"], check=True)
        for driver in DRIVERS.values():
            (folder / driver).mkdir()
            os.link(self.library, folder / driver / f"libcuda.so.{driver}")
            (folder / driver / "libcuda.so.1").symlink_to(f"libcuda.so.{driver}")

    def __call__(self, machine: str, **changes: object) -> dict[str, str | None]:
        """The variables for one of MACHINES. `count=2` or `fail="cuInit", result=803` change it."""
        settings = {**MACHINES[machine], **{key.upper(): value for key, value in changes.items()}}
        variables = {f"FAKE_CUDA_{key}": str(value) for key, value in settings.items()}
        variables["LD_LIBRARY_PATH"] = str(self.folder / DRIVERS[settings.get("VERSION", 13000)])
        return {**variables, "CUDA_VISIBLE_DEVICES": "" if machine == "hidden" else None}
