"""`python FOLDER probe NAME` runs a probe, which is a script made of harness.step blocks.

`python FOLDER import MODULE...` only imports those.
"""

import importlib
import os
import sys

import harness

action, *names = sys.argv[1:]
# A package may read its program's arguments as it is imported.
del sys.argv[1:]
try:
    for name in names:
        if action == "import":
            harness.record("begin", f"import {name}")
        importlib.import_module(name.replace("-", "_") + "_probe" if action == "probe" else name)
except Exception as error:
    harness.record_failure("start" if action == "probe" else f"import {name}", error)
harness.record("end")
sys.stdout.flush()
sys.stderr.flush()
# Frameworks take seconds to shut down, and some crash while they do.
os._exit(0)
