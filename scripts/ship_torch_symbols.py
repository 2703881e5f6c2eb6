"""Adds series of torch to wheels/shipped/torch-symbols.bin, using gpustack's own reader.

    python3 scripts/ship_torch_symbols.py [--gpustack PATH] VERSION ...

Name the last release of each series. Its x86_64 wheel stands for the series.
"""

import argparse
import struct
import subprocess
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TABLE = ROOT / "wheels/shipped/torch-symbols.bin"


def load() -> dict[str, set[int]]:
    names, _, body = TABLE.read_bytes().partition(b"\n")
    pairs = list(struct.iter_unpack("<II", body))
    return {
        series: {digest for digest, mask in pairs if mask >> bit & 1}
        for bit, series in enumerate(names.decode().split())
    }


def save(exports: dict[str, set[int]]) -> None:
    names = sorted(exports, key=lambda series: [int(number) for number in series.split(".")])
    masks: Counter[int] = Counter()
    for bit, series in enumerate(names):
        masks.update(dict.fromkeys(exports[series], 1 << bit))
    body = b"".join(struct.pack("<II", *pair) for pair in sorted(masks.items()))
    TABLE.write_bytes(" ".join(names).encode() + b"\n" + body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("versions", nargs="+", metavar="VERSION")
    parser.add_argument("--gpustack", type=Path, default=ROOT / "build/gpustack")
    arguments = parser.parse_args()
    exports = load()
    for version in arguments.versions:
        command = [arguments.gpustack, "inspect", f"torch=={version}", "--cpu", "x86_64", "--torch-symbols"]
        digests = {int(word) for word in subprocess.check_output(command).split()}
        exports[".".join(version.split(".")[:2])] = digests
        save(exports)
        print(f"torch {version}: {len(digests)} symbols", flush=True)


if __name__ == "__main__":
    main()
