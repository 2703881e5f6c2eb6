"""The releases of a scenario, as files on an index. tests/scenarios/README.md lists the keys."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from support.binaries import container, library, toolkit_banner
from support.index import Index
from support.packages import ARM, MAC, WINDOWS, X86, normalize

TAGS = {"any": "py3-none-any", "arm": ARM, "x86": X86, "mac": MAC, "windows": WINDOWS}

# Where gpustack looks for the library that decides.
MAIN_LIBRARIES = {
    "torch": "torch/lib/libtorch_cuda.so",
    "onnxruntime-gpu": "onnxruntime/capi/libonnxruntime_providers_cuda.so",
    "paddlepaddle-gpu": "paddle/libs/libphi_gpu.so",
    "tensorflow": "tensorflow/libtensorflow_cc.so.2",
}


@dataclass
class Release:
    requires: Sequence[str] = ()
    python: str | None = None
    tags: str | None = None
    sdist: str | None = None
    uploaded: date | bool = date(2026, 1, 1)
    yanked: bool = False
    folder: str | None = None
    metadata: str | None = None
    gpu: str | None = None
    cuda: str = "13.0"
    needs: Sequence[str] = ()
    machine: str | None = None
    glibc: str = "2.17"
    zstandard: bool = False
    imports: Sequence[str] = ()
    exports: Sequence[str] = ()
    files: Mapping[str, str | int] = field(default_factory=dict)
    libraries: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def publish(self, index: Index, name: str, version: str, usual_tags: str) -> None:
        requires = [requirement.replace("{version}", version) for requirement in self.requires]
        listing = {
            "requires_python": self.python,
            "yanked": self.yanked,
            "folder": self.folder,
            "upload_time": f"{self.uploaded}T00:00:00Z" if self.uploaded else None,
        }
        files = {
            path: random.Random(0).randbytes(text) if isinstance(text, int) else text.encode()
            for path, text in self.files.items()
        }
        if self.sdist:
            static = {"static": True, "dynamic": False}[self.sdist]
            index.sdist(name, version, requires, static=static, members=files, **listing)
            usual_tags = ""
        elif self.gpu is not None or self.libraries:
            usual_tags = "arm x86"
        for word in (self.tags or usual_tags).split():
            tag = TAGS.get(word, word)
            members = ((self.members(normalize(name), tag) or {}) | files) or None
            index.wheel(name, version, requires, tag=tag, members=members, metadata=self.metadata, **listing)

    def members(self, name: str, tag: str) -> dict[str, bytes] | None:
        if "linux" not in tag:
            return None
        cpu = self.machine or ("x86_64" if tag.endswith("x86_64") else "aarch64")
        members = {path: Release(**keys)._library(cpu) for path, keys in self.libraries.items()}
        if self.gpu is not None:
            members[MAIN_LIBRARIES.get(name, name.replace("-", "_") + "/_C.so")] = self._library(cpu)
        packages = {path.split("/")[0] + "/__init__.py": b"" for path in members}
        return (members | packages) or None

    def _library(self, cpu: str) -> bytes:
        code = [container(self.gpu, self.cuda, toolkit_banner(self.cuda), self.zstandard)] if self.gpu else []
        symbols = {"imports": self.imports, "exports": self.exports}
        return library(*code, cpu=cpu, needed=self.needs, glibc=self.glibc, **symbols)


def publish(index: Index, releases: Mapping[str, Any], usual_tags: str = "any") -> None:
    """Each key is a name and its versions, and each value a table of Release's fields or just `requires`."""
    for title, keys in releases.items():
        name, *versions = title.split()
        if not versions:
            raise ValueError(f"`{title}` names no version")
        release = Release(requires=keys) if isinstance(keys, list) else Release(**keys)
        for version in versions:
            release.publish(index, name, version, usual_tags)
