"""The index that the files in tests/data/format-1 were locked against.

They hold its addresses and its wheels' hashes. So the hosts are made up and reached through a proxy on
loopback, and nothing is compressed. After a change to a first release, record the files again.
"""

import io
import zipfile
from pathlib import Path

from support.index import Index
from support.packages import ARM, MAC, WINDOWS, X86, File
from support.paths import ROOT
from support.project import Project
from support.server import Server

DATA = ROOT / "tests/data/format-1"
CASES = sorted(path.parent.name for path in DATA.glob("*/given"))
PYTHON = "3.11"
PYPI = "http://pypi.test"
PYTORCH = "http://pytorch.test"
# Keeps uv, git and the linters from taking a recorded file for one of this repository's own.
SUFFIX = ".recorded"


class StoredIndex(Index):
    def add(self, file: File) -> File:
        buffer = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(file.content)) as source, zipfile.ZipFile(buffer, "w") as stored:
            for entry in source.infolist():
                stored.writestr(entry, source.read(entry), zipfile.ZIP_STORED)
        file.content = buffer.getvalue()
        return super().add(file)


class FixedWorld:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.pypi = StoredIndex(server)
        self.folders = {
            name: StoredIndex(server, f"/whl/{name}", f"/whl/{name}") for name in ("cu128", "cu130")
        }
        self._publish(torch="2.9.1", onnxruntime="1.29.0", others="1")

    def move_on(self) -> None:
        self._publish(torch="2.10.0", onnxruntime="1.30.0", others="2")

    def _publish(self, torch: str, onnxruntime: str, others: str) -> None:
        for name, major in [("filelock", 3), ("idna", 2), ("idna", 3), ("helper", 1)]:
            self.pypi.wheel(name, f"{major}.{others}")
        for tag in (ARM, X86, MAC, WINDOWS):
            self.pypi.wheel("torch", torch, ["filelock"], tag=tag)
            self.pypi.wheel("onnxruntime", onnxruntime, tag=tag)
        for tag in (ARM, X86, WINDOWS):
            for name, folder in self.folders.items():
                folder.wheel("torch", f"{torch}+{name}", ["filelock"], tag=tag)
        for tag in (ARM, X86):
            self.pypi.wheel("nvidia-cudnn-cu13", f"9.13.{others}", tag=tag)
            self.pypi.wheel(
                "onnxruntime-gpu", onnxruntime, ["nvidia-cudnn-cu13~=9.0; extra == 'cudnn'"], tag=tag
            )

    def project(self, root: Path, case: str, *stages: str) -> Project:
        """With the files of the stages, such as "given" and "locked", laid over one another."""
        project = Project(root, f"{PYPI}/simple")
        project.env["GPU_STACK_PYTORCH_URL"] = f"{PYTORCH}/whl"
        project.env |= dict.fromkeys(["HTTP_PROXY", "http_proxy"], self.server.url)
        for folder in (DATA / case / stage for stage in stages):
            for path in filter(Path.is_file, folder.rglob("*")):
                project.write(str(path.relative_to(folder)).removesuffix(SUFFIX), path.read_bytes())
        return project
