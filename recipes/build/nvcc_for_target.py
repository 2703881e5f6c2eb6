"""Usage: nvcc_for_target.py GPUS NVCC ARGUMENT...

Runs nvcc for GPUS, such as "90,121", in place of the architectures that a setup.py has written out.
"""

from __future__ import annotations

import os
import re
import sys

OPTIONS = ("-gencode", "--generate-code", "-arch", "--gpu-architecture", "-code", "--gpu-code")


def retargeted(arguments: list[str], gpus: list[str]) -> list[str]:
    kept: list[str] = []
    dropped: list[int] = []
    special: set[str] = set()
    words = iter(arguments)
    for word in words:
        name, _, value = word.partition("=")
        if name not in OPTIONS:
            kept.append(word)
            continue
        value = value or next(words, "")
        # Code for such as sm_90a may compile for no other GPU.
        if found := re.findall(r"_(\d+)[af]", value):
            special.update(found)
            kept += [name, value]
        else:
            dropped += [int(number) for number in re.findall(r"_(\d+)", value)] or [0]
    # Nor may a file that is meant for newer GPUs compile for an older one.
    able = [gpu for gpu in gpus if dropped and int(gpu.rstrip("af")) >= min(dropped)]
    if not able:
        return arguments
    return kept + [
        f"-gencode=arch=compute_{gpu},code=sm_{gpu}" for gpu in able if gpu.rstrip("af") not in special
    ]


if __name__ == "__main__":
    gpus, nvcc, *arguments = sys.argv[1:]
    os.execv(nvcc, [nvcc, *retargeted(arguments, gpus.split(","))])
