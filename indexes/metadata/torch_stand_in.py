"""Stands in for torch while a setup.py is asked for its requirements.

It has the locked torch's version and CUDA on any machine, and costs no download. It has only what build
scripts commonly use, so that one which needs more fails, and then gets the real torch.
"""

from __future__ import annotations

import re
import sys
import types
from pathlib import Path
from typing import Any


def add_module(name: str, **members: Any) -> None:
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(members, __path__=[])
    parent, _, own = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], own, module)


def extension(name: str, sources: list[str], *_: Any, **__: Any) -> Any:
    return __import__("setuptools").Extension(name, sources)


def build_extension() -> Any:
    from setuptools.command.build_ext import build_ext

    return type("BuildExtension", (build_ext,), {"with_options": classmethod(lambda cls, **_: cls)})


def install(version: str, cuda: str, cuda_home: str, gpus: str, folder: Path) -> None:
    """`folder` must be on sys.path."""
    info = folder / f"torch-{version}.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n", encoding="utf-8"
    )

    add_module("torch", __version__=version, __file__=__file__, compiled_with_cxx11_abi=lambda: True)
    add_module("torch.version", __version__=version, cuda=cuda, hip=None)
    capability = tuple(int(number) for number in re.findall(r"\d+", gpus)[:2])
    add_module(
        "torch.cuda",
        is_available=lambda: False,
        device_count=lambda: 0,
        get_device_capability=lambda *_, **__: capability,
    )
    add_module("torch._C", _GLIBCXX_USE_CXX11_ABI=True)
    add_module("torch.__config__", parallel_info=lambda: "ATen parallel backend: OpenMP")
    add_module("torch.utils", cmake_prefix_path=str(folder))

    def on_demand(name: str) -> Any:
        # Not every backend has setuptools.
        if name == "BuildExtension":
            return build_extension()
        raise AttributeError(f"module 'torch.utils.cpp_extension' has no attribute '{name}'")

    add_module(
        "torch.utils.cpp_extension",
        __getattr__=on_demand,
        CppExtension=extension,
        CUDAExtension=extension,
        CUDA_HOME=cuda_home,
        ROCM_HOME=None,
        HIP_HOME=None,
        IS_HIP_EXTENSION=False,
        IS_WINDOWS=False,
        LIB_EXT=".so",
        include_paths=lambda *_, **__: [],
        library_paths=lambda *_, **__: [],
    )
