"""A build backend that passes uv's calls on to a source tree's own, and keeps a copy of its METADATA.

uv has no command that prints a source's requirements. So gpustack has it resolve a folder that holds only
this file, a pyproject.toml with the source's build requirements, and job.json, which names the source.
"""

from __future__ import annotations

import functools
import importlib
import json
import os
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


def unpack(archive: Path) -> Path:
    folder = HERE / "source"
    if not folder.exists():
        if zipfile.is_zipfile(archive):
            shutil.unpack_archive(archive, folder, "zip")
        else:
            with tarfile.open(archive) as members:
                if not hasattr(tarfile, "data_filter"):
                    raise RuntimeError(
                        f"Python {sys.version.split()[0]} cannot unpack archives safely: update it"
                    )
                members.extractall(folder, filter="data")
    entries = list(folder.iterdir())
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder


def real_backend() -> Any:
    job = json.loads((HERE / "job.json").read_text(encoding="utf-8"))
    source = Path(job["source"])
    os.chdir((source if source.is_dir() else unpack(source)) / job["subdirectory"])
    sys.path[:0] = [os.path.abspath(path) for path in job["backend-path"]]
    module, _, attributes = job["backend"].partition(":")
    return functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))


def get_requires_for_build_wheel(config_settings: Any = None) -> Any:
    hook = getattr(real_backend(), "get_requires_for_build_wheel", None)
    return hook(config_settings) if hook else []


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
    shutil.copy(Path(metadata_directory, name, "METADATA"), HERE / "METADATA")
    return name
