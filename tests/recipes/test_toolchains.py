"""On request: builds with toolchains that this machine does not use by itself.

GPU_STACK_ARM_BINARY names an aarch64 gpustack, such as the one that `scripts/release aarch64` packs.
GPU_STACK_ARM_PYTHON names a script that starts an aarch64 Python 3.12 with `qemu-aarch64 -0 "$0"`.
GPU_STACK_CONDA_CUDA names the DIR of `micromamba create -p DIR -c conda-forge cuda-nvcc=12.8`.
"""

import os
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

from support.host import AARCH64, HOST
from support.paths import ROOT, UV

pytestmark = [pytest.mark.slow, pytest.mark.network]

EMULATOR = "qemu-aarch64 -L /usr/aarch64-linux-gnu"

RECIPE = """
    releases = [{ version = "1.0", path = "tiny" }]
    libraries = ["cudart"]
    memory-per-job = 0.5
    architectures.format = "-gencode=arch=compute_{sm},code=sm_{sm}"

    [[steps]]
    run = ["nvcc", "{architectures}", "--cudart=shared", "-shared", "-Xcompiler=-fPIC", "kernel.cu", "-o", "libkernel.so"]

    [[steps]]
    run = ["{python}", "pack.py", "{out}", "{version}", "libkernel.so"]
    """

# Without binfmt the kernel cannot start Arm programs, so each that uv installs into a folder gets a script.
WRAPPING_UV = rf"""
    #!{sys.executable}
    import os, pathlib, subprocess, sys

    if "--target" not in sys.argv:
        os.execv({UV!r}, [{UV!r}, *sys.argv[1:]])
    status = subprocess.call([{UV!r}, *sys.argv[1:]])
    for path in list(pathlib.Path(sys.argv[sys.argv.index("--target") + 1]).glob("**/bin/*")):
        if path.is_file() and not path.suffix and path.open("rb").read(4) == b"\x7fELF":
            path.rename(f"{{path}}.arm")
            path.write_text(f'#!/bin/sh\nexec {EMULATOR} -0 "$0" "{{path}}.arm" "$@"\n')
            path.chmod(0o755)
    sys.exit(status)
    """

IMPORT = """
import platform, tiny_cuda
assert tiny_cuda.answer() in (42, -1)
print(platform.machine(), *{line.split()[-1] for line in open("/proc/self/maps") if "libcudart" in line})
"""


def path_from(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"needs {what}, named by {variable}")
    return Path(os.environ[variable]).absolute()


def add_package(project):
    shutil.copytree(ROOT / "tests/data/tiny-cuda", project.path / "tiny")
    project.write("gpu-stack-recipes/tiny-cuda.toml", RECIPE)
    # Neither this machine's GPU nor its toolkit's libraries may take part.
    project.env |= {"CUDA_VISIBLE_DEVICES": ""}
    for name in ["LIBRARY_PATH", "LD_LIBRARY_PATH", "CC", "CXX"]:
        project.env.pop(name, None)


def build_record(project):
    (path,) = project.cache.glob("built-1/*/*.whl.toml")
    return tomllib.loads(path.read_text())


def assert_imports(project, cpu, runtime):
    machine, path = project.execute(".venv/bin/python", "-c", IMPORT).stdout.split()
    assert (machine, Path(path).name) == (cpu, runtime)
    assert Path(path).is_relative_to(project.path / ".venv")


@pytest.mark.skipif(HOST is AARCH64, reason="emulates Arm, which the other tests meet for real here")
def test_the_arm_program_builds_for_gb10_with_nvidias_arm_compiler(real_project):
    program = path_from("GPU_STACK_ARM_BINARY", "an aarch64 gpustack")
    python = path_from("GPU_STACK_ARM_PYTHON", "an emulated aarch64 Python 3.12")
    if not all(map(shutil.which, ["qemu-aarch64", "aarch64-linux-gnu-g++"])):
        pytest.skip("needs qemu-user and g++-aarch64-linux-gnu")

    add_package(real_project)
    for name, compiler in {"cc": "gcc", "gcc": "gcc", "c++": "g++", "g++": "g++"}.items():
        script = f'#!/bin/sh\nexec aarch64-linux-gnu-{compiler} "$@"\n'
        real_project.write(f"../home/bin/{name}", script).chmod(0o755)
    uv = real_project.write("../home/wrapping-uv", WRAPPING_UV)
    uv.chmod(0o755)
    real_project.env |= {
        "PATH": f"{real_project.home}/bin:{real_project.env['PATH']}",
        "GPU_STACK_UV": str(uv),
        "GPU_STACK_TOOLKIT": "wheels",
    }

    gpustack = [*EMULATOR.split(), program]
    real_project.manifest("tiny-cuda", hardware="gb10", python="3.12")
    real_project.execute(*gpustack, "lock")
    synced = real_project.execute(*gpustack, "sync", "--no-check", "--python", python, timeout=3600)
    assert "Built tiny-cuda 1.0" in synced.stderr
    record = build_record(real_project)
    assert (record["toolkit"], record["code"]) == ("CUDA 13.0 (wheels)", "sm_121")
    assert record["inputs"]["cpu"] == "aarch64"
    assert_imports(real_project, "aarch64", "libcudart.so.13")


def test_condas_nvcc_builds_for_cuda_12(real_project):
    toolkit = path_from("GPU_STACK_CONDA_CUDA", "a conda environment with cuda-nvcc 12.8")
    add_package(real_project)
    real_project.env["CUDA_HOME"] = str(toolkit)
    real_project.manifest("tiny-cuda", hardware=HOST.hopper, cuda="12.8")
    real_project.run("sync", "--no-check")
    record = build_record(real_project)
    assert (record["toolkit"], record["code"]) == ("CUDA 12.8 (system)", "sm_90")
    (log,) = real_project.cache.glob("built-1/*/build.log")
    assert str(toolkit.resolve()) in log.read_text()
    assert_imports(real_project, HOST.name, "libcudart.so.12")
