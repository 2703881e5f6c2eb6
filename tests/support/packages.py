"""Small wheels and sdists that really install. The same arguments give the same bytes."""

import base64
import gzip
import hashlib
import io
import json
import re
import tarfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ARM = "py3-none-manylinux_2_28_aarch64"
X86 = "py3-none-manylinux_2_28_x86_64"
MAC = "py3-none-macosx_11_0_arm64"
WINDOWS = "py3-none-win_amd64"

Members = Mapping[str, str | bytes]

# Hands over a wheel that the sdist carries, so that a build needs nothing from any index.
BACKEND = """\
import os, pathlib, shutil

def build_wheel(folder, config_settings=None, metadata_directory=None):
    wheel = next(pathlib.Path("ready").iterdir())
    if log := os.environ.get("TEST_BUILD_LOG"):
        with open(log, "a") as file:
            print(wheel.name, file=file)
    shutil.copy(wheel, folder)
    return wheel.name

build_editable = build_wheel
"""
BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@dataclass
class File:
    """A file as an index lists it. Change any field before gpustack asks for the page."""

    project: str
    name: str
    content: bytes
    # The sidecar's content. An sdist has none.
    metadata: bytes | None = None
    requires_python: str | None = None
    yanked: bool | str = False
    upload_time: str | None = "2026-01-01T00:00:00Z"
    # Where it lies on the server, if not with the index's other files.
    folder: str | None = None

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def save(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / self.name).write_bytes(self.content)
        return folder / self.name


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def metadata_text(
    name: str,
    version: str,
    requires: Sequence[str] = (),
    requires_python: str | None = None,
    extras: Sequence[str] = (),
    metadata_version: str = "2.1",
) -> str:
    """Extras that the requirements' markers name are provided without being listed."""
    named = re.findall(r"""extra\s*==\s*["']([^"']+)""", " ".join(requires))
    lines = [f"Metadata-Version: {metadata_version}", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Python: {requires_python}"] if requires_python else []
    lines += [f"Provides-Extra: {extra}" for extra in dict.fromkeys([*extras, *named])]
    lines += [f"Requires-Dist: {requirement}" for requirement in requires]
    return "\n".join(lines) + "\n"


def zip_of(members: Members) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in members.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarball_of(members: Members) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, content in members.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(as_bytes(content))
            archive.addfile(entry, io.BytesIO(as_bytes(content)))
    return gzip.compress(buffer.getvalue(), mtime=0)


def record_line(path: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{path},sha256={digest},{len(content)}\n"


def wheel(
    name: str,
    version: str,
    requires: Sequence[str] = (),
    *,
    tag: str = "py3-none-any",
    requires_python: str | None = None,
    extras: Sequence[str] = (),
    members: Members | None = None,
    metadata: str | bytes | None = None,
    build: str | None = None,
) -> File:
    """Without `members`, it holds one package with a `__version__`. `metadata` replaces METADATA."""
    stem = normalize(name).replace("-", "_")
    info = f"{stem}-{version}.dist-info"
    if metadata is None:
        metadata = metadata_text(name, version, requires, requires_python, extras)
    if members is None:
        members = {f"{stem}/__init__.py": f'__version__ = "{version}"\n'}
    pythons, abis, platforms = (part.split(".") for part in tag.split("-"))
    tags = "".join(f"Tag: {python}-{abi}-{os}\n" for python in pythons for abi in abis for os in platforms)
    contents = {path: as_bytes(content) for path, content in members.items()}
    contents[f"{info}/METADATA"] = as_bytes(metadata)
    contents[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: false\n{tags}".encode()
    )
    record = "".join(record_line(path, content) for path, content in contents.items())
    contents[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    file_name = "-".join(part for part in (stem, version, build, tag) if part) + ".whl"
    return File(normalize(name), file_name, zip_of(contents), as_bytes(metadata), requires_python)


def source_tree(name: str, version: str, requires: Sequence[str] = ()) -> dict[str, str | bytes]:
    """A project whose requirements only its backend knows. A build adds a line to $TEST_BUILD_LOG."""
    built = wheel(name, version, requires)
    return {"pyproject.toml": BUILD_SYSTEM, "backend.py": BACKEND, f"ready/{built.name}": built.content}


def sdist(
    name: str,
    version: str,
    requires: Sequence[str] = (),
    *,
    static: bool = True,
    requires_python: str | None = None,
    members: Members | None = None,
    suffix: str = ".tar.gz",
) -> File:
    """Unless `static`, PKG-INFO is of the old kind that says nothing of requirements. `members` are added."""
    stem = f"{normalize(name).replace('-', '_')}-{version}"
    info = metadata_text(
        name, version, requires if static else (), requires_python, (), "2.2" if static else "1.2"
    )
    tree = {**source_tree(name, version, requires), "PKG-INFO": info, **(members or {})}
    pack = zip_of if suffix == ".zip" else tarball_of
    content = pack({f"{stem}/{path}": content for path, content in tree.items()})
    return File(normalize(name), stem + suffix, content, None, requires_python)


def manifest_of(name: str, version: str, *dependencies: str, more: str = "") -> str:
    return f'[project]\nname = "{name}"\nversion = "{version}"\ndependencies = {json.dumps(dependencies)}\n{more}'
