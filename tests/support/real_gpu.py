"""What the tests on a real GPU share."""

import importlib.metadata
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from support.installed import Venv, rows
from support.paths import GPUSTACK

on_request = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU, and nvidia-smi on PATH"),
]


def copy_of_ours(project, without=("onnxruntime", "numba-cuda")):
    venv = Venv(project.path / "venv")
    ours = Path(sysconfig.get_path("platlib"))
    subprocess.run(["cp", "-as", f"{ours}/.", venv.site], check=True)
    for package in importlib.metadata.distributions(path=[str(ours)]):
        if package.name.startswith(without):
            for file in package.files:
                if file.parts[0] != "..":
                    (venv.site / file).unlink(missing_ok=True)
            shutil.rmtree(next(venv.site.glob(f"{package.name.replace('-', '_')}-*.dist-info")))
    return venv


def check(project, venv, *arguments, status=0, through=(), env=None):
    command = [*through, GPUSTACK, "check", "--json", "--python", venv.python, *arguments]
    result = project.execute(*command, env=env, status=status)
    found = rows(result)
    for (layer, name), row in found.items():
        print(
            f"{layer:12}{name:20}{row['result']:11}{row['detail']}",
            *row["cures"],
            *row["notes"],
            sep="\n    ",
        )
    return found
