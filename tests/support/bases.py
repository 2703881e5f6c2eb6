"""Bases for the tests: inventories written out, and Pythons with a torch of their own."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from support.host import HOST
from support.installed import Venv
from support.releases import Release

NGC_TORCH = "2.11.0a0+a6c236b9fd.nv26.3.46836102"
SYMBOL = "_ZN3c103oldEv"


def inventory(body: str, exports: Sequence[str] = ()) -> str:
    digests = []
    for symbol in exports:
        digest = 2166136261
        for byte in symbol.encode():
            digest = (digest ^ byte) * 16777619 % 2**32
        digests.append(digest)
    gaps = [high - low for low, high in zip([0, *sorted(digests)], sorted(digests), strict=False)]
    digits = "0123456789abcdefghijklmnopqrstuvwxyz"
    words = ["".join(digits[gap // 36**place % 36] for place in range(6, -1, -1)) for gap in gaps]
    head = 'version = 1\ncpu = "aarch64"\npython = "3.12.3"\nglibc = "2.39"\n'
    return f"{head}{body}\n[symbols]\ntorch = '{' '.join(words)}'\n"


def gpu_members(name: str, **keys: object) -> dict[str, bytes]:
    """The files of a release, by the keys of a scenario, for this machine's CPU."""
    return Release(**keys).members(name, HOST.tag) or {}  # type: ignore[arg-type]


class Base(Venv):
    """A venv with a torch that says which build it is, and has a program."""

    def __init__(self, path: Path, torch: str = NGC_TORCH, build: str = "tuned") -> None:
        super().__init__(path)
        self.folder = path
        members = {
            **gpu_members("torch", gpu="90", exports=[SYMBOL]),
            "torch/__init__.py": f"build = {build!r}\nnn = 'real'\n",
        }
        self.install("torch", torch, members, ["sympy>=1.13"])
        self.install("sympy", "1.13")
        program = self.python.with_name("torchrun")
        program.write_text(f"#!{self.python}\nimport sys\nprint(sys.prefix, *sys.argv[1:])\n")
        program.chmod(0o755)
        with (self.site / f"torch-{torch}.dist-info/RECORD").open("a") as record:
            record.write("../../../bin/torchrun,,\n")

    def snapshot(self) -> dict[Path, int]:
        return {path: path.lstat().st_mtime_ns for path in self.folder.rglob("*")}

    def as_user_site(self) -> tuple[Path, dict[str, str]]:
        """A Python that has these packages only as its user site, and the variables that make it so."""
        bare = self.folder.with_name("bare")
        subprocess.run(
            [sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", bare], check=True
        )
        return bare / "bin/python", {"PYTHONUSERBASE": str(self.folder)}
