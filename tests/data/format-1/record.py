"""Records what gpustack wrote before gpu-stack.lock had `version = 2`.

Build commit 878a2c1, and run this from the repository's root with Python 3.11:

    GPU_STACK_BINARY=OLD/build/gpustack PYTHONPATH=tests python tests/data/format-1/record.py

For each case, it locks the files in given/ and puts those that changed into locked/. Last, it has
taplo, from your own default index, sort the arrays of one case into sorted/.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

from support.format_1 import CASES, DATA, SUFFIX, FixedWorld
from support.paths import UV
from support.server import Server

world = FixedWorld(Server())
for case in CASES:
    with tempfile.TemporaryDirectory() as root:
        project = world.project(Path(root), case, "given")
        given = project.snapshot()
        project.run("lock")
        assert project.toml("gpu-stack.lock")["version"] == 1, "this gpustack is too new"
        shutil.rmtree(DATA / case / "locked", ignore_errors=True)
        for name, content in project.snapshot().items() - given.items():
            path = DATA / case / "locked" / (name + SUFFIX)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

taplo = [UV, "tool", "run", "taplo", "fmt", "-o", "reorder_arrays=true", "-"]
folder, name = DATA / "taken-source", "pyproject.toml" + SUFFIX
(folder / "sorted").mkdir(exist_ok=True)
(folder / "sorted" / name).write_bytes(
    subprocess.check_output(taplo, input=(folder / "locked" / name).read_bytes())
)
