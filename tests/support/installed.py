"""Environments with packages put in place by hand, and the check's reports on them."""

import json
import struct
import subprocess
import sys
import venv
import zipfile
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

from support.packages import Members, wheel
from support.paths import PYTHON_VERSION
from support.project import Result


class Venv:
    def __init__(self, path: Path) -> None:
        venv.create(path, symlinks=True)
        self.python = path / "bin" / "python"
        self.site = path / sys.platlibdir / f"python{PYTHON_VERSION}" / "site-packages"

    def install(
        self, name: str, version: str, members: Members | None = None, requires: Sequence[str] = ()
    ) -> None:
        zipfile.ZipFile(BytesIO(wheel(name, version, requires, members=members).content)).extractall(
            self.site
        )


def rows(result: Result) -> dict[tuple[str, str], dict[str, Any]]:
    """The rows of `check --json`, by layer and name."""
    report = json.loads(result.stdout.splitlines()[-1])
    return {(row["layer"], row["name"]): row for row in report["rows"]}


def shared_library(
    folder: Path,
    soname: str,
    *,
    needs: Sequence[str] = (),
    code: Sequence[int] = (),
    link: str = "",
    source: str = "",
) -> bytes:
    """A library that really loads. It links `needs`, and has empty GPU code for each of `code`."""
    entries = b"".join(struct.pack("<HHIQ12xI32x8x", 2, 0x101, 64, 8, number) for number in code)
    if entries:
        container = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
        source += '__attribute__((section(".nv_fatbin"), aligned(8))) const unsigned char code[] = {'
        source += ",".join(map(str, container)) + "};\n"
    for need in needs:
        if not (folder / need).exists():
            shared_library(folder, need)
    options = ["-shared", "-nostdlib", f"-Wl,-soname,{soname},--no-as-needed", f"-L{folder}", *link.split()]
    command = ["cc", "-x", "c", "-", *options, *(f"-l:{need}" for need in needs), "-o", str(folder / soname)]
    subprocess.run(command, input=source + "int unused;\n", text=True, check=True)
    return (folder / soname).read_bytes()
