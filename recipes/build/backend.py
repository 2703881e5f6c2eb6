"""Hands uv a wheel that gpustack built, and never compiles. `gpustack lock` writes this file."""

from __future__ import annotations

import json
import os
import shutil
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


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    build = json.loads((HERE / "build.json").read_text(encoding="utf-8"))
    folder = cache_folder() / "built-1" / f"{build['package']}-{build['key']}"
    for wheel in sorted(folder.glob("*.whl")):
        version = wheel.name.split("-")[1]
        # uv would install another version without a word. A build may add a label such as +cu130.
        if build["version"] in (version, version.partition("+")[0]) and Path(f"{wheel}.toml").exists():
            shutil.copyfile(wheel, Path(wheel_directory, wheel.name))
            return wheel.name
    raise SystemExit(f"{build['package']} {build['version']} is not built yet: run `gpustack sync`")


build_editable = build_wheel
