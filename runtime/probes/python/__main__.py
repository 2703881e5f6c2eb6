"""Runs one probe: `python FOLDER NAME`. A probe is a script made of harness.step blocks."""

import importlib
import os
import sys

import harness

try:
    importlib.import_module(sys.argv[1].replace("-", "_") + "_probe")
except Exception as error:
    harness.record_failure("start", error)
harness.record("end")
sys.stdout.flush()
sys.stderr.flush()
# Frameworks take seconds to shut down, and some crash while they do.
os._exit(0)
