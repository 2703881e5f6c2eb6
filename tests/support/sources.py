"""Source trees with a setup.py of the test's own, a torch for them to import, and git to hold them."""

from __future__ import annotations

import re
import shutil
import subprocess
import textwrap
from collections.abc import Mapping, Sequence

import pytest

from support.host import HOST
from support.index import Index
from support.packages import BUILD_SYSTEM, File, tarball_of
from support.paths import ROOT
from support.project import Project
from support.releases import publish

KERNEL = (ROOT / "tests/data/tiny-cuda/kernel.cu").read_text()
NVCC = shutil.which("nvcc")
needs_nvcc = pytest.mark.skipif(not NVCC, reason="needs nvcc, from the CUDA toolkit, on PATH")


def cuda_here() -> str:
    return re.findall(r"release (\d+\.\d+)", subprocess.check_output(["nvcc", "--version"], text=True))[0]


def script_tree(name: str, setup: str, files: Mapping[str, str] | None = None) -> dict[str, str]:
    """tests/data/script_backend.py says what `setup` may set."""
    return {
        "pyproject.toml": BUILD_SYSTEM,
        "backend.py": (ROOT / "tests/data/script_backend.py").read_text(),
        "setup.py": f"name = {name!r}\n{textwrap.dedent(setup)}\n",
        **(files or {}),
    }


def publish_tree(index: Index, name: str, tree: Mapping[str, str], version: str = "1.0") -> File:
    """As an sdist whose PKG-INFO says nothing of requirements."""
    stem = f"{name.replace('-', '_')}-{version}"
    members = {"PKG-INFO": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n", **tree}
    content = tarball_of({f"{stem}/{path}": text for path, text in members.items()})
    return index.add(File(name, f"{stem}.tar.gz", content))


def write_tree(project: Project, folder: str, tree: Mapping[str, str]) -> None:
    for path, text in tree.items():
        project.write(f"{folder}/{path}", text.encode())


def publish_torch(index: Index, versions: Sequence[str] = ("2.11.0", "2.12.0")) -> None:
    """Unlike gpustack's stand-in, it has `torch.nn`."""
    for version in versions:
        files = {"torch/__init__.py": f"__version__ = {version!r}\nnn = 'real'\n"}
        publish(index, {f"torch {version}": {"gpu": "90 120", "files": files}})


def target_this_machine(project: Project, *frameworks: str, **keys: object) -> None:
    keys = {"cpu": HOST.name, "compute_capability": "9.0", "cuda": cuda_here(), **keys}
    project.manifest(*frameworks, hardware=None, **keys)  # type: ignore[arg-type]


def git(project: Project, folder: str, *words: str) -> str:
    settings = ["-c", "user.name=t", "-c", "user.email=t@a.example", "-c", "protocol.file.allow=always"]
    return project.execute("git", "-C", folder, *settings, *words).stdout.strip()


def commit_all(project: Project, folder: str) -> str:
    git(project, folder, "add", ".")
    git(project, folder, "commit", "-qm", "change")
    return git(project, folder, "rev-parse", "HEAD")
