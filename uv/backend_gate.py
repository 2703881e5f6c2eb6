"""Is Python's `sitecustomize` in a trial lock, so every build backend that uv starts comes through here.

Only gpustack's solve can tell whether an sdist may be run. A backend waits until its release is named in the
folder `open`, and exits if the file `closed` appears first. uv asks interpreters in isolated mode, which
passes this file by.
"""

import os
import re
import time

HERE = os.path.dirname(__file__)
# uv holds a lock on the sdist meanwhile. The solve may be waiting for that, to build with it.
LONGEST_WAIT = 3


def release_in_this_folder() -> str:
    try:
        with open("PKG-INFO", encoding="utf-8", errors="replace") as file:
            fields = dict(reversed(re.findall(r"^(Name|Version): *(\S+)", file.read(), re.MULTILINE)))
    except OSError:
        fields = {}
    name = re.sub(r"[-_.]+", "-", fields.get("Name", "")).lower()
    return f"{name} {fields.get('Version')}"


def wait_for_leave() -> None:
    release = release_in_this_folder()
    end = time.monotonic() + LONGEST_WAIT
    while release not in os.listdir(os.path.join(HERE, "open")):
        if os.path.exists(os.path.join(HERE, "closed")) or time.monotonic() > end:
            os._exit(1)
        time.sleep(0.02)


try:
    wait_for_leave()
except BaseException:
    # Python would report it, and go on.
    os._exit(1)
# What the backend starts in turn needs no leave of its own.
os.environ["PYTHONPATH"] = os.environ["PYTHONPATH"].partition(os.pathsep)[2]
