"""A build backend that passes uv's calls on to a source tree's own, and keeps a copy of the answer.

uv has no command that prints a source's requirements. So gpustack has it resolve a folder that holds
this file, a pyproject.toml with the source's build requirements, source.json, which names the source, and
the file `question`. The answer goes to metadata.txt or requirements.txt. The file `failed` says that the
fault was the backend's own, and not uv's or the network's. It holds the line that matters, if there is one.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import os
import re
import shutil
import sys
import traceback
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SOURCE = json.loads((HERE / "source.json").read_text(encoding="utf-8"))


@contextlib.contextmanager
def noting_failure() -> Iterator[None]:
    (HERE / "failed").touch()
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        # setuptools runs setup.py as a string.
        places = [
            f"{frame.filename.replace(SOURCE['tree'] + os.sep, '').replace('<string>', 'setup.py')},"
            f" line {frame.lineno}: "
            for frame in frames
            if frame.filename.startswith((SOURCE["tree"], "<string>", "setup.py"))
        ]
        line = "".join(places[-1:]) + f"{type(error).__name__}: {error}"
        (HERE / "failed").write_text(line, encoding="utf-8", errors="replace")
        raise
    (HERE / "failed").unlink()


def pose_as_target(target: dict[str, str]) -> None:
    """Build scripts ask nvcc and torch for their versions, and some require a package by the answer."""
    toolkit = HERE / "cuda"
    nvcc = toolkit / "bin/nvcc"
    nvcc.parent.mkdir(parents=True, exist_ok=True)
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release {cuda}, V{cuda}.0'\n".format(**target))
    nvcc.chmod(0o755)
    os.environ.update(
        CUDA_HOME=str(toolkit),
        CUDA_PATH=str(toolkit),
        PATH=f"{nvcc.parent}{os.pathsep}{os.environ['PATH']}",
        TORCH_CUDA_ARCH_LIST=target["gpus"],
        FORCE_CUDA="1",
    )
    if target["torch"]:
        importlib.import_module("torch_stand_in").install(
            target["torch"], target["cuda"], str(toolkit), target["gpus"], HERE
        )


def real_backend() -> Any:
    if "target" in SOURCE:
        pose_as_target(SOURCE["target"])
    os.chdir(SOURCE["tree"])
    sys.path[:0] = [os.path.abspath(path) for path in SOURCE["backend-path"]]
    module, _, attributes = SOURCE["backend"].partition(":")
    return functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))


@noting_failure()
def get_requires_for_build_wheel(config_settings: Any = None) -> Any:
    backend = real_backend()

    def needs_of(kind: str) -> list[str]:
        hook = getattr(backend, f"get_requires_for_build_{kind}", None)
        return list(hook(config_settings)) if hook else []

    if (HERE / "question").read_text(encoding="utf-8") != "requirements":
        has_torch = SOURCE.get("target", {}).get("torch")
        return [need for need in needs_of("wheel") if not (has_torch and re.match(r"torch(?![\w.-])", need))]
    needs = needs_of("wheel") + needs_of("editable")
    (HERE / "requirements.txt").write_text("\n".join(needs), encoding="utf-8")
    sys.exit("gpustack has its answer, so there is nothing more for uv to do")


@noting_failure()
def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Any = None) -> str:
    backend = real_backend()
    name: str
    if hasattr(backend, "prepare_metadata_for_build_wheel"):
        name = backend.prepare_metadata_for_build_wheel(metadata_directory, config_settings)
    else:
        with zipfile.ZipFile(HERE / backend.build_wheel(str(HERE), config_settings)) as wheel:
            member = next(
                path
                for path in wheel.namelist()
                if path.partition(".dist-info/")[2] == "METADATA" and path.count("/") == 1
            )
            wheel.extract(member, metadata_directory)
        name = member.partition("/")[0]
    shutil.copy(Path(metadata_directory, name, "METADATA"), HERE / "metadata.txt")
    return name
