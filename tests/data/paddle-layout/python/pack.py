"""pack.py PYTHON CUDA: packs paddle/libs below the current folder into dist/."""

import os
import platform
import sys
import zipfile
from pathlib import Path

IMPORT = """\
import ctypes
ctypes.CDLL(__path__[0] + "/libs/libphi_gpu.so")
assert ctypes.CDLL(__path__[0] + "/libs/libphi_core.so").count_missing_libraries() == 0
"""

python, cuda = sys.argv[1:]
version = os.environ.get("PADDLE_VERSION", "3.3.0.dev1")
abi = "cp" + python.replace(".", "")
tag = f"{abi}-{abi}-linux_{platform.machine()}"
info = f"paddlepaddle_gpu-{version}.dist-info"
members = {
    "paddle/__init__.py": IMPORT,
    "paddle/version/__init__.py": f"cuda_version     = '{cuda}'\n",
    **{str(path): path.read_bytes() for path in Path("paddle/libs").iterdir()},
    f"{info}/METADATA": f"Metadata-Version: 2.1\nName: paddlepaddle-gpu\nVersion: {version}\n",
    f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
}
members[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*members, f"{info}/RECORD"])
Path("dist").mkdir(exist_ok=True)
with zipfile.ZipFile(f"dist/paddlepaddle_gpu-{version}-{tag}.whl", "w") as wheel:
    for name, content in members.items():
        wheel.writestr(name, content)
