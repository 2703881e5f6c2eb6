"""Brings wheels/shipped/ up to date with shipped-wheels.txt, using gpustack's own reader.

    python3 scripts/ship_facts.py [--again] [--gpustack PATH] [PACKAGE[==VERSION] ...]

A release's wheel for Python 3.12 is read in full. Its wheels for other Pythons share those facts only when
they have the same platform tags and a quick read of each finds the same. Any that differs is read in full.
"""

import argparse
import itertools
import json
import re
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
CPUS = ["aarch64", "x86_64"]
PYTHON_MINORS = [12, 13, 14, 11, 10]
HEADER = "# Written by scripts/ship_facts.py. Each table is named after the wheel that was read in full.\n"
SHARED_FIELDS = ["gpu", "alternatives", "narrower", "compilers", "provides", "links_torch", "cpu", "owns"]


@dataclass
class Entry:
    hashes: list[str]
    record: str


def listed_releases() -> list[tuple[str, str]]:
    """Every package's newest release first, so that an interrupted run leaves the most useful facts."""
    text = (ROOT / "scripts/shipped-wheels.txt").read_text()
    rows = [line.split() for line in text.splitlines() if line and not line.startswith("#")]
    rounds = itertools.zip_longest(*([(row[0], version) for version in reversed(row[1:])] for row in rows))
    return [release for releases in rounds for release in releases if release]


def load(path: Path) -> dict[str, Entry]:
    text = path.read_text() if path.exists() else ""
    tables = re.findall(r'^\["(.+)"\]\nsha256 = (.+)\nfacts = (.+)$', text, re.MULTILINE)
    return {wheel: Entry(json.loads(hashes), record) for wheel, hashes, record in tables}


def save(path: Path, entries: dict[str, Entry]) -> None:
    tables = [
        f'\n["{wheel}"]\nsha256 = {json.dumps(sorted(entry.hashes))}\nfacts = {entry.record}\n'
        for wheel, entry in sorted(entries.items())
    ]
    partial = path.with_suffix(".partial")
    partial.write_text(HEADER + "".join(tables))
    partial.replace(path)


def inspect(gpustack: Path, *arguments: str) -> str:
    result = subprocess.run([gpustack, "inspect", *arguments], stdout=subprocess.PIPE, text=True)
    if result.returncode not in (0, 1):
        sys.exit(f"error: could not inspect {arguments[0]}")
    return result.stdout


def read_in_full(gpustack: Path, quick: dict[str, Any]) -> Entry:
    record = inspect(gpustack, quick["url"], "--full", "--record").strip()
    full = tomllib.loads(f"facts = {record}")["facts"]
    gpu = quick["gpu"] or {}
    seen = (bool(gpu), gpu.get("sass", []), gpu.get("ptx", []), (gpu.get("cuda") or "").partition(".")[0])
    truth = (
        full["gpu"],
        full.get("sass", "").split(),
        full.get("ptx", "").split(),
        full.get("cuda", "").partition(".")[0],
    )
    # A quick read may meet no machine code, which rules nothing out. It also takes the major from the name.
    code = truth[1:3] if any(seen[1:3]) else seen[1:3]
    if seen != (truth[0], *code, truth[3] or seen[3]):
        sys.exit(f"error: in {quick['wheel']} a quick read finds {seen}, and a full one {truth}")
    return Entry([quick["sha256"]], record)


def serves_python(wheel: str, minor: int) -> bool:
    python, abi = wheel.split("-")[-3:-1]
    return abi == "none" or (abi == "abi3" and int(python.split(".")[0][3:]) <= minor)


def read_release(gpustack: Path, pin: str, cpu: str) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    by_likeness: dict[str, Entry] = {}
    seen: list[str] = []
    for minor in PYTHON_MINORS:
        if any(serves_python(wheel, minor) for wheel in seen):
            continue
        quick = json.loads(inspect(gpustack, pin, "--cpu", cpu, "--python-version", f"3.{minor}", "--json"))
        if quick["wheel"] is None:
            break
        if quick["wheel"] in seen or not quick["sha256"]:
            continue
        seen.append(quick["wheel"])
        likeness = json.dumps([quick["wheel"].split("-")[-1], *(quick[field] for field in SHARED_FIELDS)])
        # A module's name holds its Python, as in x.cpython-312-aarch64-linux-gnu.so.
        likeness = re.sub(r"cpython-\d+", "", likeness)
        if likeness in by_likeness:
            by_likeness[likeness].hashes.append(quick["sha256"])
        else:
            entries[quick["wheel"]] = by_likeness[likeness] = read_in_full(gpustack, quick)
    return entries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("only", nargs="*", metavar="PACKAGE[==VERSION]")
    parser.add_argument("--again", action="store_true", help="also read releases that already have facts")
    parser.add_argument("--gpustack", type=Path, default=ROOT / "build/gpustack")
    arguments = parser.parse_args()
    for (package, version), cpu in itertools.product(listed_releases(), CPUS):
        pin = f"{package}=={version}"
        if arguments.only and not {package, pin} & set(arguments.only):
            continue
        path = ROOT / f"wheels/shipped/{package}.toml"
        entries = load(path)
        old = [wheel for wheel in entries if wheel.split("-")[1] == version and wheel.endswith(f"{cpu}.whl")]
        if old and not arguments.again:
            continue
        new = read_release(arguments.gpustack, pin, cpu)
        if new:
            save(path, {wheel: entry for wheel, entry in entries.items() if wheel not in old} | new)
        print(f"{pin} on {cpu}: {sum(len(entry.hashes) for entry in new.values())} wheels", flush=True)


if __name__ == "__main__":
    main()
