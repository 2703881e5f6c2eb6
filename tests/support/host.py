"""This machine's CPU and the other one, for tests that load libraries or meet the fake driver's GPU."""

import platform
from dataclasses import dataclass

from support.packages import ARM, X86


@dataclass(frozen=True)
class Cpu:
    name: str
    tag: str
    # Hardware with this CPU and capability 9.0, and 10.0. The fake driver plays both.
    hopper: str
    blackwell: str
    # A simulated `Machine` with this CPU.
    machine: str


AARCH64 = Cpu("aarch64", ARM, hopper="gh200", blackwell="gb200", machine="gb10")
X86_64 = Cpu("x86_64", X86, hopper="h100", blackwell="b200", machine="x86")
HOST, FOREIGN = (AARCH64, X86_64) if platform.machine() == "aarch64" else (X86_64, AARCH64)
