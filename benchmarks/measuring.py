"""Times two commands in turn, and counts what they ask of the replay."""

import ctypes
import json
import os
import resource
import shutil
import statistics
import subprocess
import time
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


class CommandFailed(Exception):
    pass


def childrens_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass
class Command:
    arguments: list[str]
    folder: Path
    environment: dict[str, str]
    # Before each run, these files and folders are removed, these files are written, these folders are copied
    # from others, and this command runs.
    removed: list[Path] = field(default_factory=list)
    restored: dict[Path, str] = field(default_factory=dict)
    copied: dict[Path, Path] = field(default_factory=dict)
    before: "Command | None" = None

    def reset(self) -> None:
        for path in [*self.removed, *self.copied]:
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
        for path, text in self.restored.items():
            path.write_text(text)
        for path, original in self.copied.items():
            shutil.copytree(original, path, symlinks=True)
        if self.before:
            self.before.run()

    def run(self, replay: str | None = None) -> dict[str, float]:
        """Its seconds on the clock and on the CPU, and what the replay counted."""
        self.reset()
        take_counts(replay)
        start, cpu_start = time.perf_counter(), childrens_cpu_seconds()
        result = subprocess.run(
            self.arguments, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
        if result.returncode != 0:
            raise CommandFailed(
                f"{' '.join(self.arguments)} gave {result.returncode}:\n{result.stderr[-1500:]}"
            )
        return {"seconds": seconds, "cpu": childrens_cpu_seconds() - cpu_start, **take_counts(replay)}

    def peak_memory(self) -> int:
        """Of its largest process, in bytes. A child inherits its parent's peak, so a shell starts it."""
        self.reset()
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        # The pause lets the shell exit first, so that the command becomes our child.
        shell = ["sh", "-c", '(sleep 0.1; exec "$@") >/dev/null 2>&1 & echo $!', "sh", *self.arguments]
        child = int(subprocess.check_output(shell, cwd=self.folder, env=self.environment))
        return os.wait4(child, 0)[2].ru_maxrss * 1024


@dataclass
class Figures:
    seconds: float
    cpu_seconds: float
    peak_memory: int
    # None without a replay.
    requests: float | None
    bytes: float | None


def take_counts(replay: str | None) -> dict[str, int]:
    if not replay:
        return {}
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"{replay}/statistics"
    ) as response:
        return dict(json.load(response))


def timed_run(command: Command, replay: str | None) -> dict[str, float]:
    """A run for which the replay had to fetch or prepare something is repeated."""
    for _ in range(5):
        sample = command.run(replay)
        if not sample.get("unprepared"):
            break
    return sample


def median_of(samples: tuple[dict[str, float], ...], key: str) -> float:
    return statistics.median(sample[key] for sample in samples)


def compare(commands: list[Command], runs: int, replay: str | None) -> list[Figures]:
    """Medians of runs that alternate, so that a busy moment hits each command alike."""
    for command in commands:
        command.run()
    rounds = [[timed_run(command, replay) for command in commands] for _ in range(runs)]
    return [
        Figures(
            median_of(samples, "seconds"),
            median_of(samples, "cpu"),
            command.peak_memory(),
            median_of(samples, "requests") if replay else None,
            median_of(samples, "bytes") if replay else None,
        )
        for command, samples in zip(commands, zip(*rounds, strict=True), strict=True)
    ]
