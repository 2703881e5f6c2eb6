"""What every probe is made of. It uses the standard library alone, from Python 3.8 on."""

from __future__ import annotations

import math
import os
import struct
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# The probe's own, removed afterwards.
FOLDER = Path(os.environ["GPU_STACK_PROBE_FOLDER"])

# gpustack puts it into words for the environment at hand.
GPU_BUILD_CURE = "{list}"


class DiagnosedError(Exception):
    """A failure whose cause the probe knows."""

    def __init__(self, cause: str, cure: str = "") -> None:
        super().__init__(cause)
        self.cure = cure


def record(*fields: object) -> None:
    """One line for gpustack, written at once so that it outlives a crash."""
    line = "\t".join(" ".join(str(field).split()) for field in fields)
    with (FOLDER / "results").open("a", encoding="utf-8", errors="replace") as results:
        results.write(line + "\n")


def record_failure(name: str, error: Exception) -> None:
    traceback.print_exc()
    if isinstance(error, DiagnosedError):
        record("fail", name, error, error.cure)
    else:
        record("fail", name, f"{type(error).__name__}: {error}", "")


def launches() -> int:
    with open(os.environ["GPU_STACK_WITNESS_TALLY"], "rb", buffering=0) as tally:
        return int(struct.unpack("Q", tally.read(8))[0])


@contextmanager
def step(name: str) -> Iterator[None]:
    """One piece of GPU work, which the witness must see. The probe goes on if it fails.

    Make its inputs on the CPU, so that only the work itself can launch a kernel.
    """
    record("begin", name)
    before = launches()
    try:
        yield
    except Exception as error:
        record_failure(name, error)
    else:
        record("pass", name, launches() - before)


def flatten(values: Any) -> list[float]:
    if hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, (list, tuple)):
        return [number for item in values for number in flatten(item)]
    return [float(values)]


def expect_close(on_gpu: Any, on_cpu: Any, tolerance: float = 0.01) -> None:
    """The tolerance is a share of the largest value. The default leaves room for TF32."""
    actual, expected = flatten(on_gpu), flatten(on_cpu)
    if len(actual) != len(expected):
        raise DiagnosedError(f"the GPU gave {len(actual)} values and the CPU {len(expected)}")
    limit = tolerance * max(map(abs, expected))
    for index, value in enumerate(actual):
        if math.isnan(value) or abs(value - expected[index]) > limit:
            raise DiagnosedError(f"the GPU gave {value:.6g} where the CPU gave {expected[index]:.6g}")
