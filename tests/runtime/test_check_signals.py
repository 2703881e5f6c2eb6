"""A job can save its work under `check -- COMMAND`."""

import os
import signal
import sys

import pytest

from support.paths import GPUSTACK

JOB = """
import signal, sys, time
received = []
signal.signal(int(sys.argv[1]), lambda *_: received.append(1))
print("ready", flush=True)
while not received:
    time.sleep(0.01)
time.sleep(0.4)
print("saved after", len(received))
sys.exit(7)
"""


def interrupt(project, command, send, number):
    with project.start(
        [GPUSTACK, "check", "--", *command],
        start_new_session=True,
        # A shell starts its background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "ready\n"
        send(process.pid, number)
        output, errors = process.communicate(timeout=60)
    return process.returncode, output, errors


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGHUP])
def test_a_signal_reaches_the_command_once(project, send, number):
    status, output, errors = interrupt(project, [sys.executable, "-c", JOB, str(number.value)], send, number)
    assert (status, output) == (7, "saved after 1\n")
    assert "exited with status 7 after 0 kernels" in errors


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_program_outlives_the_shell_that_started_it(project, send):
    command = ["sh", "-c", '"$0" -c "$1" 15; echo never', sys.executable, JOB]
    status, output, errors = interrupt(project, command, send, signal.SIGTERM)
    assert (status, output) == (143, "saved after 1\n")
    assert "ended by signal 15" in errors


def test_a_signal_to_the_commands_parent_does_not_swallow_a_later_one(project):
    command = ["sh", "-c", 'kill $PPID; sleep 2.5; exec "$0" -c "$1" 15', sys.executable, JOB]
    assert interrupt(project, command, os.kill, signal.SIGTERM)[:2] == (7, "saved after 1\n")
