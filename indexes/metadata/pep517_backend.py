"""A build backend that passes uv's calls on to a source tree's own, and keeps a copy of the answer.

uv has no command that prints a source's requirements. So gpustack has it resolve a folder that holds
this file, a pyproject.toml with the source's build requirements, source.json, which names the source, and
the file `question`. The answer goes to metadata.txt or requirements.txt. The file `failed` says that the
fault was the backend's own, and not uv's or the network's.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import os
import shutil
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


@contextlib.contextmanager
def noting_failure() -> Iterator[None]:
    (HERE / "failed").touch()
    yield
    (HERE / "failed").unlink()


def real_backend() -> Any:
    source = json.loads((HERE / "source.json").read_text(encoding="utf-8"))
    os.chdir(source["tree"])
    sys.path[:0] = [os.path.abspath(path) for path in source["backend-path"]]
    module, _, attributes = source["backend"].partition(":")
    return functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))


@noting_failure()
def get_requires_for_build_wheel(config_settings: Any = None) -> Any:
    backend = real_backend()

    def needs_of(kind: str) -> list[str]:
        hook = getattr(backend, f"get_requires_for_build_{kind}", None)
        return list(hook(config_settings)) if hook else []

    if (HERE / "question").read_text(encoding="utf-8") != "requirements":
        return needs_of("wheel")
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
