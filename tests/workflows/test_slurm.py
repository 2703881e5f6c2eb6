"""examples/slurm on a real Slurm of two nodes on loopback, with the fake driver.

On request, as root: `apt-get install slurmctld slurmd slurm-client munge`, then `pytest -m slow -k slurm`.
The daemons are the test's own, with their own key, ports and folders.
"""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest

from support.installed import Venv
from support.paths import GPUSTACK, ROOT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not shutil.which("slurmd") or os.geteuid() != 0,
        reason="needs root, slurmctld, slurmd, slurm-client and munge",
    ),
]

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/pgid
TaskPlugin=task/none
TaskProlog={folder}/prolog
MailProg=/bin/true
MpiDefault=none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
GresTypes=gpu
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} Gres=gpu:1
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} Gres=gpu:1
PartitionName=all Nodes=ALL Default=YES
"""


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "Slurm did not start; its logs are in the test's folder"
        time.sleep(0.2)


@pytest.fixture
def cluster(project):
    """Each task of node N gets the variables in slurm/N.variables."""
    folder = project.path / "slurm"
    configuration = project.write(
        "slurm/slurm.conf", CONFIGURATION.format(folder=folder, ports=free_ports(3))
    )
    project.write("slurm/gres.conf", "Name=gpu File=/dev/null\n")
    project.write("slurm/prolog", f'#!/bin/sh\ncat "{folder}/$SLURMD_NODENAME.variables"\n').chmod(0o755)
    project.write("slurm/munge.key", os.urandom(128)).chmod(0o600)
    # Slurm says which GPUs a task sees.
    del project.env["CUDA_VISIBLE_DEVICES"]
    project.env["SLURM_CONF"] = str(configuration)
    project.env["PATH"] = f"{GPUSTACK.parent}:{project.env['PATH']}"
    with ExitStack() as daemons:

        def start(*command):
            log = daemons.enter_context((folder / "daemons.log").open("a"))
            daemon = daemons.enter_context(project.start(command, stdout=log, stderr=subprocess.STDOUT))
            daemons.callback(daemon.terminate)

        places = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start(
            "munged",
            "--foreground",
            "--force",
            *(f"--{name}={folder}/munge.{end}" for name, end in places.items()),
        )
        wait_until((folder / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "n1")
        start("slurmd", "-D", "-N", "n2")
        wait_until(lambda: project.execute("sinfo", "-h", "-o", "%D %t", status=None).stdout == "2 idle\n")
        yield folder


def test_the_job_starts_only_when_every_node_passes(project, cluster, fake_driver):
    Venv(project.path / ".venv")

    def submit(second_node, status):
        for node, machine in (("n1", "gh200"), ("n2", second_node)):
            variables = fake_driver(machine).items()
            lines = [f"export {name}={value}\n" for name, value in variables if value is not None]
            (cluster / f"{node}.variables").write_text("".join(lines))
        job = [
            ROOT / "examples/slurm/train.sbatch",
            "python",
            "-c",
            "import sys; print('training in', sys.prefix)",
        ]
        project.execute("sbatch", "--wait", "--output=job.log", *job, status=status)
        return project.read("job.log")

    log = submit("gh200", status=0)
    assert "2 of 2 nodes passed.\n" in log
    assert log.count(f"training in {project.path}/.venv") == 2

    log = submit("stub", status=1)
    assert "FAILED on n2: driver: no GPU" in log
    assert "1 of 2 nodes passed. Failed: n2." in log
    assert "training" not in log
