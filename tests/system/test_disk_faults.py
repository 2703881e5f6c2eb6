"""After any fault the user's files are old or new, and the next run mends the rest."""

import os
import random
import shutil
import signal
import subprocess
import time
from itertools import count
from pathlib import Path

import pytest

from support.paths import GPUSTACK, ROOT, UV


@pytest.fixture(scope="module")
def disk_faults(tmp_path_factory):
    library = tmp_path_factory.mktemp("preload") / "disk_faults.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", library, ROOT / "tests/support/disk_faults.c"], check=True
    )
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": sanitizer}


@pytest.fixture(autouse=True)
def packages(project, index):
    index.wheel("app", "1.0", ["leaf"])
    index.wheel("leaf", "1.0")
    project.manifest("app")
    project.pyproject()


def restore(project, files):
    shutil.rmtree(project.path)
    shutil.rmtree(project.cache, ignore_errors=True)
    for name, content in files.items():
        project.write(name, content)


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_fault_at_every_write(project, disk_faults, fault):
    project.manifest("leaf")
    project.run("lock", "--no-uv")
    project.manifest("app")
    old = project.snapshot()
    project.run("lock", "--no-uv")
    new = project.snapshot()

    for call in count(1):
        restore(project, old)
        result = project.run(
            "lock", "--no-uv", status=None, env={**disk_faults, "DISK_FAULT": f"{fault} {call}"}
        )
        if "[disk fault]" not in result.stderr:
            break
        assert result.status == (-signal.SIGKILL if fault == "kill" else 2), result.stderr
        assert fault == "kill" or "No space left" in result.stderr
        files = project.snapshot()
        assert all(files[name] in (old[name], new[name]) for name in old), call
        project.run("lock", "--no-uv")
        assert project.snapshot() == new, call
    assert call > 10


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill_at_each_uv_lock(project, index, moment):
    project.manifest("leaf")
    project.run("lock")
    index.wheel("leaf", "2.0")
    index.wheel("app", "2.0", ["leaf>=2"])
    index.wheel("leaf", "3.0")
    project.manifest("app", "leaf<3")
    old = project.snapshot()
    project.run("lock")
    new = project.snapshot()

    # gpustack is the parent of this script's parent.
    uv, calls = project.home / "uv", project.home / "calls"
    uv.write_text(f"""#!/bin/sh
[ "$1" = lock ] && echo >> {calls} && [ $(wc -l < {calls}) = $FATAL_CALL ] || exec {UV} "$@"
[ {moment} = before ] || {UV} "$@"
kill -KILL $(cut -d' ' -f4 /proc/$PPID/stat)
""")
    uv.chmod(0o755)
    for call in count(1):
        restore(project, old)
        calls.write_text("")
        result = project.run("lock", status=None, env={"GPU_STACK_UV": str(uv), "FATAL_CALL": str(call)})
        if result.status == 0:
            break
        assert result.status == -signal.SIGKILL, result.stderr
        files = project.snapshot()
        assert all(files[name] in (old[name], new[name]) for name in old if name != "uv.lock"), call
        project.run("lock", "--check", status=0 if files == new else 1)
        project.run("lock")
        assert project.snapshot() == new, call
    assert call > 1


def test_a_corrupt_or_unwritable_cache_changes_nothing(project):
    start = project.snapshot()
    project.run("lock", "--no-uv")
    expected = project.snapshot()
    noise = random.Random(1)
    for damage in [lambda old: b"", lambda old: old[: len(old) // 2], lambda old: noise.randbytes(len(old))]:
        for entry in project.cache.glob("*/*"):
            entry.write_bytes(damage(entry.read_bytes()))
        (project.path / "gpu-stack.lock").unlink()
        project.run("lock", "--no-uv")
        assert project.snapshot() == expected

    # Permissions do not stop root, but a file where a folder should be does.
    restore(project, start)
    project.cache.write_text("")
    project.run("lock", "--no-uv")
    assert project.snapshot() == expected


def test_locks_at_once_agree(project):
    start = project.snapshot()
    project.run("lock")
    expected = project.snapshot()
    restore(project, start)
    for process in [project.start([GPUSTACK, "lock"]) for _ in range(3)]:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert project.snapshot() == expected


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_gpustack_and_prune_takes_its_temporary_folder(project, index, number):
    note = project.home / "pid"
    backend = f"""
import os, subprocess
child = subprocess.Popen(["sleep", "100"], start_new_session=True)
open("{note}.new", "w").write(f"{{os.getppid()}} {{os.getpid()}} {{child.pid}}")
os.rename("{note}.new", "{note}")
child.wait()
"""
    index.sdist("app", "2.0", static=False, members={"backend.py": backend})
    before = project.snapshot()
    # A shell starts its background jobs with Ctrl-C ignored.
    options = {
        "env": {"TMPDIR": str(project.home)},
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    with project.start([GPUSTACK, "lock"], **options) as process:
        wait_until(note.exists)
        project.run("cache", "prune", env=options["env"])
        assert any(project.home.glob("gpu-stack-temporary-*"))
        process.send_signal(number)
        assert process.wait() == -number
    wait_until(lambda: not any(Path("/proc", pid).exists() for pid in note.read_text().split()))
    project.run("cache", "prune", env=options["env"])
    assert not any(project.home.glob("gpu-stack-temporary-*"))
    assert project.snapshot() == before
