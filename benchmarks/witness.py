"""What `gpustack check -- COMMAND` costs a flood of tiny kernels. It needs a GPU, and torch in this Python."""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

PROGRAM = """
import time, torch
values = torch.ones(8, device="cuda").add_(1)
torch.cuda.synchronize()
start = time.perf_counter()
for _ in range(200_000):
    values.add_(1)
torch.cuda.synchronize()
print(time.perf_counter() - start)
"""


def measure(through: list[str]) -> tuple[float, float]:
    """The seconds of the loop, and of the whole command."""
    start = time.perf_counter()
    result = subprocess.run([*through, sys.executable, "-c", PROGRAM], capture_output=True, check=True)
    return float(result.stdout), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpustack", default=str(Path(__file__).parents[1] / "build/gpustack"))
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    pairs = [(measure([]), measure([options.gpustack, "check", "--"])) for _ in range(options.runs)]
    for at, part in enumerate(("loop", "whole command")):
        alone, watched = ([pair[side][at] for pair in pairs] for side in (0, 1))
        for name, pick in (("median", statistics.median), ("best", min)):
            ratio = pick(watched) / pick(alone)
            print(f"{part}, {name}: {pick(watched):.2f} s against {pick(alone):.2f} s, {ratio:.2f}x")


if __name__ == "__main__":
    main()
