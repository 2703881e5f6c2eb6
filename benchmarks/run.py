#!/usr/bin/env python3
"""Runs gpustack and uv in turn on the same requirements, target and date, and prints a Markdown table."""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cases import CASES, Bench
from measuring import CommandFailed, Figures, compare

ROOT = Path(__file__).resolve().parent.parent
SETS = {
    "torch": ["torch", "torchvision"],
    "vllm": ["vllm"],
    "nemo": ["nemo_toolkit[asr]"],
    "docling": ["docling"],
    "cuml": ["cuml-cu13"],
    "flashinfer": ["flashinfer-python"],
    "sglang": ["sglang"],
    "scale-200": ["scale-200-0"],
    "scale-2000": ["scale-2000-0"],
}
DEFAULT_SETS = [*SETS, "jupyter", "boto3", "airflow"]
# The others take gigabytes to install, so they are synced only when they are named.
SYNCED_SETS = ["jupyter", "boto3"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sets", nargs="*", help=f"requirements files, or any of {', '.join(DEFAULT_SETS)} (the default)")
    add("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    add(
        "--indexes",
        nargs="+",
        choices=["pypi", "mirror", "real"],
        default=["pypi", "mirror"],
        help="the replay with sidecars and cache headers, the replay without, or PyPI itself",
    )
    add("--gpustack", type=Path, default=ROOT / "build/gpustack")
    add("--uv", default=shutil.which("uv"))
    add("--recording", type=Path, default=ROOT / "build/replay", help="filled from PyPI on first use")
    add(
        "--requirement-sets",
        type=Path,
        default=ROOT.parent / "shared/data/requirement-sets",
        help="where NAME.in is",
    )
    add("--python", default="3.12", help="the target's version; uv's own locks need it installed")
    add("--date", default="2026-12-20T00:00:00Z", help="later uploads are ignored")
    add("--delay", type=float, default=30, help="of the replay, in ms")
    add("--runs", type=int, default=5, help="short cases get four times as many")
    return parser.parse_args()


def requirements_of(name: str, folder: Path) -> list[str] | None:
    if name in SETS:
        return SETS[name]
    file = Path(name) if Path(name).is_file() else folder / f"{name}.in"
    if not file.is_file():
        return None
    return [text for line in file.read_text().splitlines() if (text := line.partition("#")[0].strip())]


def default_index(uv: str) -> str:
    question = [uv, "pip", "compile", "--emit-index-url", "--offline", "--no-header", "-"]
    return (
        subprocess.run(question, input="", capture_output=True, text=True, check=True)
        .stdout.split()[1]
        .rstrip("/")
    )


@contextlib.contextmanager
def running_replay(options: argparse.Namespace, upstream: str) -> Iterator[str]:
    command = [
        sys.executable,
        f"{ROOT}/benchmarks/replay.py",
        str(options.recording),
        upstream,
        str(options.delay),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def environment_for(index: str, uv: str) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("UV_", "GPU_STACK_", "VIRTUAL_ENV"))
    }
    # Recording is slow, and the tools must outwait it.
    settings = {"UV_DEFAULT_INDEX": index, "UV_PYTHON_DOWNLOADS": "never", "UV_HTTP_TIMEOUT": "600"}
    return inherited | settings | {"GPU_STACK_UV": uv, "GPU_STACK_VENDOR_INDEXES": "off"}


def cells_of(ours: Figures, peer: Figures, goal: float) -> list[str]:
    def both(first: float | None, second: float | None, unit: float, digits: int) -> str:
        return (
            ""
            if first is None or second is None
            else f"{first / unit:.{digits}f} / {second / unit:.{digits}f}"
        )

    ratio = ours.seconds / peer.seconds
    return [
        both(ours.seconds, peer.seconds, 1e-3, 1 if peer.seconds < 0.2 else 0),
        f"{ratio:.2f}" + ("" if ratio <= goal else f" (goal {goal})"),
        both(ours.cpu_seconds, peer.cpu_seconds, 1e-3, 0),
        both(ours.requests, peer.requests, 1, 0),
        both(ours.bytes, peer.bytes, 1e6, 1),
        both(ours.peak_memory, peer.peak_memory, 1e6, 0),
    ]


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_scaling(results: dict[tuple[str, str, str], list[Figures]]) -> None:
    for (name, index, case), small in results.items():
        large = results.get(("scale-2000", index, case))
        if name == "scale-200" and large:
            ours, peer = (big.seconds / little.seconds for big, little in zip(large, small, strict=True))
            print(f"\nFrom 200 to 2,000 packages ({index}, {case}) time grows {ours:.1f}x / {peer:.1f}x.")


def plan(options: argparse.Namespace) -> Iterator[tuple[str, list[str], str, str]]:
    for name in options.sets or DEFAULT_SETS:
        requirements = requirements_of(name, options.requirement_sets)
        if requirements is None:
            print(
                f"skipping {name}: there is no such file, nor {name}.in in {options.requirement_sets}",
                file=sys.stderr,
            )
            continue
        for index in options.indexes:
            for case in options.cases:
                is_generated = name.startswith("scale-")
                if is_generated and (index == "real" or case not in ("warm", "cold")):
                    continue
                if case != "sync" or options.sets or name in SYNCED_SETS:
                    yield name, requirements, index, case


def main() -> int:
    options = parse_options()
    upstream = default_index(options.uv)
    results: dict[tuple[str, str, str], list[Figures]] = {}
    failures = 0
    print("Each pair is gpustack / its peer. For three targets the peer is gpustack with one.\n")
    print_row("Set", "Index", "Case", "Time (ms)", "Ratio", "CPU (ms)", "Requests", "Sent (MB)", "Peak (MB)")
    print_row(*["---"] * 9)
    with running_replay(options, upstream) as replay:
        for name, requirements, index, case in plan(options):
            environment = environment_for(
                upstream if index == "real" else f"{replay}/{index}/simple", options.uv
            )
            runs = options.runs * (4 if CASES[case].is_short else 1)
            with tempfile.TemporaryDirectory() as root:
                bench = Bench(
                    Path(root),
                    str(options.gpustack.absolute()),
                    options.uv,
                    environment,
                    requirements,
                    options.python,
                    options.date,
                )
                try:
                    ours, peer = compare(
                        CASES[case].commands(bench), runs, None if index == "real" else replay
                    )
                except CommandFailed as failure:
                    print(f"{name}, {index}, {case}: {failure}", file=sys.stderr)
                    failures += 1
                    continue
            results[name, index, case] = [ours, peer]
            print_row(name, index, case, *cells_of(ours, peer, CASES[case].goal))
    print_scaling(results)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
