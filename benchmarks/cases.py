"""The pairs of commands that are compared. Each gives gpustack's command, then its peer's."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from measuring import Command

OUR_FILES = ("gpu-stack.lock", "uv.lock", ".gpu-stack")

# No set has it.
ADDED_PACKAGE = "humanfriendly"

THREE_TARGETS = """
[targets.spark]
hardware = "gb10"

[targets.cluster]
hardware = "gh200"
marker = "'64k' in platform_release"

[targets.server]
hardware = "h100"
"""


@dataclass
class Bench:
    """One set of requirements on one index."""

    root: Path
    gpustack: str
    uv: str
    environment: dict[str, str]
    requirements: list[str]
    python: str
    date: str

    def command(self, folder: str, program: str, arguments: str) -> Command:
        """Each folder has caches of its own."""
        (self.root / folder).mkdir(exist_ok=True)
        caches = self.root / f"{folder}-caches"
        places = {"GPU_STACK_CACHE_DIR": str(caches / "gpustack"), "UV_CACHE_DIR": str(caches / "uv")}
        return Command([program, *arguments.split()], self.root / folder, self.environment | places)

    def pyproject(self) -> str:
        head = f'[project]\nname = "bench"\nversion = "0"\nrequires-python = "=={self.python}.*"\n'
        settings = f'[tool.uv]\nexclude-newer = "{self.date}"\n'
        return f"{head}dependencies = {json.dumps(self.requirements)}\n\n{settings}"

    def first_lock(self, folder: str, flags: str, targets: str = 'hardware = "gb10"') -> Command:
        """Of a project that has never been locked."""
        command = self.command(folder, self.gpustack, f"lock {flags}")
        command.removed = [command.folder / name for name in OUR_FILES]
        command.restored = {
            command.folder / "pyproject.toml": self.pyproject(),
            command.folder / "gpu-stack.toml": f'python = "{self.python}"\n{targets}\n',
        }
        return command

    def compile(self, flags: str) -> Command:
        target = f"--python-version {self.python} --python-platform aarch64-manylinux_2_39"
        command = self.command(
            "peer", self.uv, f"pip compile requirements.in {target} --exclude-newer {self.date} {flags}"
        )
        (command.folder / "requirements.in").write_text("\n".join(self.requirements))
        return command

    def cold(self, command: Command) -> Command:
        command.removed.append(self.root / f"{command.folder.name}-caches")
        return command


def warm(bench: Bench) -> list[Command]:
    bench.first_lock("ours", "--no-uv").run()
    bench.compile("").run()
    return [bench.first_lock("ours", "--no-uv --offline"), bench.compile("--offline")]


def cold(bench: Bench) -> list[Command]:
    return [bench.cold(bench.first_lock("ours", "--no-uv")), bench.compile("--no-cache")]


def check(bench: Bench) -> list[Command]:
    bench.first_lock("ours", "").run()
    return [
        bench.command("ours", bench.gpustack, "lock --check"),
        bench.command("ours", bench.uv, "lock --check"),
    ]


def whole(bench: Bench) -> list[Command]:
    """uv locks the plain project."""
    ours = bench.cold(bench.first_lock("ours", ""))
    peer = bench.cold(bench.command("peer", bench.uv, "lock"))
    peer.removed.append(peer.folder / "uv.lock")
    peer.restored[peer.folder / "pyproject.toml"] = bench.pyproject()
    return [ours, peer]


def whole_unshipped(bench: Bench) -> list[Command]:
    ours, peer = whole(bench)
    ours.environment["GPU_STACK_SHIPPED_FACTS"] = "off"
    return [ours, peer]


def relock(bench: Bench) -> list[Command]:
    """After `uv add`, whose own time is the peer's. Each cache has all but the new package."""
    locked = bench.first_lock("locked", "")
    locked.run()
    caches = bench.root / "locked-caches"
    peer = bench.command("peer", bench.uv, f"add --no-sync {ADDED_PACKAGE}")
    peer.copied = {peer.folder: locked.folder, bench.root / "peer-caches": caches}
    ours = bench.command("ours", bench.gpustack, "lock")
    ours.before = bench.command("ours", bench.uv, f"add --no-sync {ADDED_PACKAGE}")
    ours.before.copied = {ours.folder: locked.folder, bench.root / "ours-caches": caches}
    return [ours, peer]


def sync(bench: Bench) -> list[Command]:
    """It installs for real, so the target has this machine's CPU."""
    hardware = "gb10" if os.uname().machine == "aarch64" else "h100"
    bench.first_lock("ours", "", f'hardware = "{hardware}"').run()
    ours = bench.command("ours", bench.gpustack, f"sync --no-check --target {hardware}")
    return [ours, bench.command("ours", bench.uv, "sync")]


def three_targets(bench: Bench) -> list[Command]:
    return [
        bench.cold(bench.first_lock("three", "--no-uv", THREE_TARGETS)),
        bench.cold(bench.first_lock("ours", "--no-uv")),
    ]


def three_targets_warm(bench: Bench) -> list[Command]:
    for command in three_targets(bench):
        command.run()
    return [
        bench.first_lock("three", "--no-uv --offline", THREE_TARGETS),
        bench.first_lock("ours", "--no-uv --offline"),
    ]


class Case(NamedTuple):
    commands: Callable[[Bench], list[Command]]
    # The highest ratio of times that meets the goal.
    goal: float
    # Short runs are repeated more often.
    is_short: bool


CASES = {
    "warm": Case(warm, 0.33, True),
    "cold": Case(cold, 0.7, False),
    "check": Case(check, 0.5, True),
    "whole": Case(whole, 1.2, False),
    "unshipped": Case(whole_unshipped, 2, False),
    "relock": Case(relock, 1.5, False),
    "sync": Case(sync, 1.5, True),
    "three": Case(three_targets, 1.5, False),
    "three-warm": Case(three_targets_warm, 1.5, True),
}
