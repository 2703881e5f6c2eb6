"""Usage: python - TOOLKIT COMPILER...

Makes the stub of the driver's library, which NVIDIA's wheels leave out, from the functions that cuda.h declares.
"""

import re
import subprocess
import sys
from pathlib import Path

toolkit = Path(sys.argv[1])
header = (toolkit / "include/cuda.h").read_text(encoding="utf-8", errors="replace")
# Macros add these endings when each thread is to have a default stream of its own.
names = {name + end for name in re.findall(r"\bcu[A-Z]\w+", header) for end in ("", "_ptds", "_ptsz")}
source = "".join(f'extern "C" void {name}() {{}}\n' for name in sorted(names))
stub = toolkit / "lib/stubs/libcuda.so"
stub.parent.mkdir(exist_ok=True)
flags = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-xc++", "-", "-o", str(stub)]
sys.exit(subprocess.run([*sys.argv[2:], *flags], input=source, text=True, check=False).returncode)
