"""What plain uv would install from uv.lock on any machine, found without asking gpustack."""

import re
import sys
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

from support.paths import PYTHON_VERSION
from support.project import Project

NEXT_PYTHON = f"3.{sys.version_info.minor + 1}"


@dataclass(frozen=True)
class Platform:
    system: str
    cpu: str
    # The name that `--python-platform` takes.
    triple: str
    python: str = PYTHON_VERSION
    kernel: str = "6.8.0-60-generic"

    def __repr__(self) -> str:
        return f"{self.system} on {self.cpu}{' (64k)' * ('64k' in self.kernel)}, Python {self.python}"

    def matches(self, marker: str | None) -> bool:
        environment = {
            "sys_platform": {"Windows": "win32"}.get(self.system, self.system.lower()),
            "os_name": "nt" if self.system == "Windows" else "posix",
            "platform_system": self.system,
            "platform_machine": self.cpu,
            "platform_release": self.kernel,
            "python_version": self.python,
            "python_full_version": self.python + ".5",
            "implementation_version": self.python + ".5",
        }
        return not marker or Marker(marker).evaluate(environment)

    def takes(self, wheel: str) -> bool:
        system = {"Linux": "(many)?linux.*", "Darwin": "macosx.*", "Windows": "win"}[self.system]
        return any(
            re.fullmatch(f"any|{system}_{self.cpu.lower()}", tag.platform)
            and tag.interpreter in ("py3", "cp" + self.python.replace(".", ""))
            for tag in parse_wheel_filename(wheel)[3]
        )


LINUX = Platform("Linux", "x86_64", "x86_64-manylinux_2_28")
ARM_LINUX = Platform("Linux", "aarch64", "aarch64-manylinux_2_28")
ARM_LINUX_64K = Platform("Linux", "aarch64", "aarch64-manylinux_2_28", kernel="6.8.0-1032-nvidia-64k")
ARM_MAC = Platform("Darwin", "arm64", "aarch64-apple-darwin", kernel="24.0.0")
WINDOWS_PC = Platform("Windows", "AMD64", "x86_64-pc-windows-msvc", kernel="11")
PLATFORMS = (
    LINUX,
    ARM_LINUX,
    ARM_LINUX_64K,
    Platform("Linux", "x86_64", "x86_64-manylinux_2_28", NEXT_PYTHON),
    Platform("Linux", "aarch64", "aarch64-manylinux_2_28", NEXT_PYTHON),
    ARM_MAC,
    Platform("Darwin", "x86_64", "x86_64-apple-darwin", kernel="23.0.0"),
    WINDOWS_PC,
)
TARGETS = {"gb10": ARM_LINUX, "gh200": ARM_LINUX_64K, "h100": LINUX}


def other_platforms(hardware: Iterable[str]) -> list[Platform]:
    """The machines that markers can tell from all of these targets."""
    taken = {(TARGETS[name].system, TARGETS[name].cpu, TARGETS[name].python) for name in hardware}
    return [one for one in PLATFORMS if (one.system, one.cpu, one.python) not in taken]


@dataclass(frozen=True)
class Package:
    # Empty for a folder.
    version: str
    # An index, the address of one file, or a path.
    source: str
    # Whether it has a wheel for the machine, or can be built.
    available: bool


class Installs:
    """The present uv.lock under one selection, such as "" or "--extra gpu"."""

    def __init__(self, project: Project, selection: str = "") -> None:
        export = project.uv("export", "--frozen", "--format", "pylock.toml", *selection.split())
        self.entries = tomllib.loads(export.stdout).get("packages", [])
        # An export does not say which machines `environments` shut out.
        self.supported = project.toml("uv.lock").get("supported-markers", [None])

    def on(self, platform: Platform) -> dict[str, Package] | None:
        """By name, or None if the lock is not for this machine."""
        if not any(map(platform.matches, self.supported)):
            return None
        entries = [entry for entry in self.entries if platform.matches(entry.get("marker"))]
        packages = {entry["name"]: package_of(entry, platform) for entry in entries}
        assert len(packages) == len(entries), f"{platform} gets two of one package: {entries}"
        return packages

    def working_on(self, platform: Platform) -> dict[str, Package] | None:
        """As `on`, but also None if `uv sync` would stop at a package that has no file for the machine."""
        packages = self.on(platform)
        return packages if all(one.available for one in (packages or {}).values()) else None


def package_of(entry: Mapping[str, Any], platform: Platform) -> Package:
    if "directory" in entry:
        return Package("", entry["directory"]["path"], True)
    files = [entry[key] for key in ("archive", "sdist") if key in entry] + entry.get("wheels", [])
    places = [unquote(file.get("url") or file["path"]).partition("#")[0] for file in files]
    available = any(not place.endswith(".whl") or platform.takes(place.split("/")[-1]) for place in places)
    return Package(entry["version"], entry.get("index", "").rstrip("/") or places[0], available)


def selections(project: Project) -> list[str]:
    """Nothing, and each extra and group by itself. Ask before gpustack has added its groups."""
    document = project.toml("pyproject.toml")
    extras = [f"--extra {name}" for name in document["project"].get("optional-dependencies", {})]
    return ["", *extras, *(f"--group {name}" for name in document.get("dependency-groups", {}))]


def survey(project: Project, chosen: Iterable[str]) -> dict[str, Installs]:
    return {selection: Installs(project, selection) for selection in chosen}


def without_frameworks(project: Project, selection: str) -> Installs | None:
    """Leaves out the group `gpu-stack`. None if there is no such group."""
    has_group = "gpu-stack" in project.toml("pyproject.toml").get("dependency-groups", {})
    return Installs(project, selection + " --no-group gpu-stack") if has_group else None


def assert_unchanged(
    project: Project, before: Mapping[str, Installs], platforms: Iterable[Platform]
) -> dict[str, Installs]:
    """The machines install what they did, but that the group `gpu-stack` may add to it. Returns a survey.

    A machine on which `uv sync` failed before has nothing to keep.
    """
    after = survey(project, before)
    for selection, whole in after.items():
        own = without_frameworks(project, selection) or whole
        for platform in platforms:
            where = f"{platform} with `{selection}`"
            if before[selection].on(platform) is None:
                assert whole.on(platform) is None, f"{where} was shut out, and is let in"
            elif (old := before[selection].working_on(platform)) is not None:
                assert own.on(platform) is not None, f"{where} is shut out"
                assert own.on(platform) == old, f"{where} changed: {difference(old, own.on(platform))}"
                new = whole.working_on(platform)
                assert new is not None, f"{where} cannot install {difference(old, whole.on(platform))}"
                assert old.items() <= new.items(), f"{where} changed: {difference(old, new)}"
    return after


def difference(old: Mapping[str, Package], new: Mapping[str, Package] | None) -> str:
    new = new or {}
    names = sorted(name for name in {*old, *new} if old.get(name) != new.get(name))
    return "".join(f"\n  {name}: {old.get(name)} -> {new.get(name)}" for name in names)
