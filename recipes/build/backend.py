"""Hands uv a wheel that gpustack built, and never compiles. `gpustack lock` writes this file."""

from __future__ import annotations

import json
import os
import re
import shutil
import zipfile
from pathlib import Path

HERE = Path(__file__).parent
# This folder is committed, so importing this file must leave nothing in it.
shutil.rmtree(HERE / "__pycache__", ignore_errors=True)


def cache_folder() -> Path:
    chosen = os.environ.get("GPU_STACK_CACHE_DIR")
    if chosen:
        # uv runs a backend in the backend's own folder.
        return Path(os.environ.get("PWD", ""), chosen)
    shared = os.environ.get("XDG_CACHE_HOME", "")
    return (Path(shared) if shared.startswith("/") else Path.home() / ".cache") / "gpu-stack"


def copy_without_label(wheel: Path, copy: Path, labelled: str, locked: str) -> None:
    """A build may add a label such as +cu130. uv would then install it anew on every run."""
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(copy, "w") as target:
        for member in source.infolist():
            content = source.read(member)
            if member.filename.endswith(".dist-info/METADATA"):
                content = content.replace(f"Version: {labelled}".encode(), f"Version: {locked}".encode(), 1)
            elif member.filename.endswith(".dist-info/RECORD"):
                content = content.replace(f"-{labelled}.".encode(), f"-{locked}.".encode())
                content = re.sub(rb"(\.dist-info/METADATA),.*", rb"\1,,", content)
            member.filename = member.filename.replace(f"-{labelled}.", f"-{locked}.", 1)
            member.compress_type = zipfile.ZIP_STORED
            target.writestr(member, content)


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    build = json.loads((HERE / "build.json").read_text(encoding="utf-8"))
    folder = cache_folder() / "built-1" / f"{build['package']}-{build['key']}"
    for wheel in sorted(folder.glob("*.whl")):
        # uv would install another version without a word.
        version = wheel.name.split("-")[1]
        if build["version"] not in (version, version.partition("+")[0]) or not Path(f"{wheel}.toml").exists():
            continue
        copy = Path(wheel_directory, wheel.name.replace(version, build["version"], 1))
        if version == build["version"]:
            shutil.copyfile(wheel, copy)
        else:
            copy_without_label(wheel, copy, version, build["version"])
        return copy.name
    raise SystemExit(f"{build['package']} {build['version']} is not built yet: run `gpustack sync`")


build_editable = build_wheel
