"""Long work says what it is doing, on a terminal and off one."""

import fcntl
import os
import re
import sys
import threading
from contextlib import contextmanager

import pytest

from support.host import HOST
from support.paths import GPUSTACK, UV
from support.screen import Screen

EACH_SECOND = {"GPU_STACK_PROGRESS_SECONDS": "1"}
TIME = r"(\d+m )?\d+s\)"


def await_line(project, pattern, *words, env=EACH_SECOND):
    """Starts a command that is held up, and reads on until it has said so."""
    with project.start([GPUSTACK, *words], env) as process:
        limit = threading.Timer(60, process.kill)
        limit.start()
        seen = []
        try:
            for line in process.stderr:
                seen.append(line)
                if re.fullmatch(pattern + TIME + "\n", line):
                    return seen
        finally:
            limit.cancel()
            process.kill()
    pytest.fail(f"no line is {pattern}:\n{''.join(seen)}")


@contextmanager
def holding(folder):
    descriptor = os.open(folder, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        os.close(descriptor)


def stall_uv(project, verb):
    script = project.write("uv.sh", f'#!/bin/sh\n[ "$1" != {verb} ] || exec sleep 600\nexec "{UV}" "$@"\n')
    script.chmod(0o755)
    return {**EACH_SECOND, "GPU_STACK_UV": str(script)}


@pytest.fixture
def large(project, index):
    """A project with a wheel of 3 MB."""
    wheel = index.wheel("large", "1.0", members={"large/data": os.urandom(3_000_000)})
    project.manifest(hardware=HOST.hopper)
    project.pyproject("large")
    return wheel


def test_a_slow_index_is_reported_with_no_setting(project, index, large):
    index.server.fail(r"\.metadata$", "stall")
    pattern = rf"Solving for {HOST.hopper}: reading indexes, \d+ of \d+ files \(.+ fetched, "
    assert len(await_line(project, pattern, "lock", env={"GPU_STACK_PROGRESS_SECONDS": None})) == 1


def test_a_download_has_its_count_and_bytes(project, index, large):
    project.run("lock")
    index.server.fail(r"\.whl$", "stall-in-body")
    await_line(project, rf"Bundling 1 of 1: downloading {large.name} \(1\.5 MB of 3\.0 MB, ", "bundle")


def test_hashing_has_its_count_and_bytes(project, index, large):
    index.hashes = False
    project.manifest("large", hardware=HOST.hopper, assume_fit=["large"])
    take_fault = index.server.take_fault
    index.server.take_fault = lambda request: None if "range" in request.headers else take_fault(request)
    index.server.fail(r"\.whl$", "stall-in-body")
    await_line(project, rf".*ashing {large.name}, .* \(file 1, 1\.5 MB of 3\.0 MB, ", "lock")


def test_reading_a_wheel_has_its_bytes(project, index, large):
    index.server.take_fault = lambda request: (
        "stall" if request.headers.get("range", "").startswith("bytes=0-") else None
    )
    wheel = index.wheel("native", "1.0", members={"native/lib.so": os.urandom(3_000_000)})
    await_line(project, rf"Reading {wheel.name} \(.+ of 3\.0 MB, ", "inspect", "--full", index.url_of(wheel))


@pytest.mark.parametrize("command", ["sync", "remove-config"])
def test_waiting_for_a_lock_is_reported(project, large, command):
    with holding(project.path):
        await_line(project, rf"Waiting for another gpustack, which holds {project.path} \(", command)


def test_uvs_steps_are_reported(project, large):
    pattern = r"Updating uv\.lock: running uv lock \(run 1, "
    await_line(project, pattern, "lock", env=stall_uv(project, "lock"))
    pattern = rf"Installing the stack for {HOST.hopper}: waiting for uv \("
    await_line(project, pattern, "sync", "--target", HOST.hopper, env=stall_uv(project, "sync"))


def test_work_with_no_status_is_reported_too(project):
    os.mkfifo(project.path / "slow")
    python = project.write("python", "#!/bin/sh\nread line < slow\n")
    python.chmod(0o755)
    await_line(project, r"Running gpustack run \(", "run", "--python", python, "true")


@pytest.mark.parametrize(("flags", "seconds"), [(["--quiet"], "1"), ([], "0")])
def test_it_can_be_turned_off(project, large, flags, seconds):
    command = ["timeout", "2.5", GPUSTACK, "sync", *flags]
    with holding(project.path):
        assert project.execute(*command, env={"GPU_STACK_PROGRESS_SECONDS": seconds}, status=124).stderr == ""


def test_a_bad_setting_is_named(project):
    errors = project.run("cache", "dir", env={"GPU_STACK_PROGRESS_SECONDS": "soon"}, status=2).stderr
    assert errors == "error: GPU_STACK_PROGRESS_SECONDS takes a whole number of seconds, not `soon`\n"


@pytest.mark.parametrize("command", ["run", "check"])
def test_the_users_program_is_left_alone(project, command):
    program = "import os, time; os.write(2, b'from '); time.sleep(2.5); os.write(2, b'start to end')"
    words = [command, "--python", sys.executable, "--", sys.executable, "-c", program]
    assert "from start to end" in project.run(*words, env=EACH_SECOND, status=None).stderr
    project.write("program.py", program)
    with Screen(project) as screen:
        assert "from start to end" in screen.run(f"gpustack {command} -- python3 program.py")


def test_a_terminal_has_one_line_that_survives_a_resize_and_then_goes(project, index, large):
    project.path = project.path.rename(project.path.with_name("é計" * 30))
    project.run("lock")
    with Screen(project, columns=200) as screen:
        with holding(project.path):
            # Well below the top, past which tmux would push the folded line.
            screen.type("seq 20; echo ab''ove; gpustack remove-config; echo E''ND\n")
            screen.wait_for("é計é計")
            screen.tmux("resize-window", "-x", "100")
            screen.wait_for(r"\.\.\. \(")
            screen.tmux("resize-window", "-x", "60")
            screen.wait_for(r"\nabove\n. Waiting for another gpustack, which holds .*\.\.\. \(\d+s\)\n\Z")
        assert "Waiting" not in screen.wait_for("END\n")
