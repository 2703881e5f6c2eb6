"""examples/slurm on a real Slurm of two nodes on loopback, with the fake driver.

On request, as root: `apt-get install slurmctld slurmd slurm-client munge`, then `pytest -m slow -k slurm`.
The daemons are the test's own, with their own key, ports and folders.
"""

import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest

from support.fake_driver import DRIVER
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
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} Gres=gpu:4 CPUs=4
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} Gres=gpu:4 CPUs=4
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
    project.write("slurm/gres.conf", "Name=gpu File=/dev/null,/dev/zero,/dev/full,/dev/random\n")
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


def equip(cluster, *nodes):
    for number, variables in enumerate(nodes, 1):
        lines = [f"export {name}={value}\n" for name, value in variables.items() if value is not None]
        (cluster / f"n{number}.variables").write_text("".join(lines))


def test_the_job_starts_only_when_every_node_passes(project, cluster, fake_driver):
    Venv(project.path / ".venv")

    def submit(second_node, status):
        equip(cluster, fake_driver("gh200", count=4), fake_driver(second_node, count=4))
        job = [
            ROOT / "examples/slurm/train.sbatch",
            "python",
            "-c",
            "import sys; print('training in', sys.prefix)",
        ]
        project.execute("sbatch", "--wait", "--output=job.log", "--gpus-per-node=4", *job, status=status)
        return project.read("job.log")

    log = submit("gh200", status=0)
    assert "2 of 2 nodes passed.\n" in log
    assert log.count(f"training in {project.path}/.venv") == 2

    log = submit("stub", status=1)
    assert "FAILED on n2: driver: no GPU" in log
    assert "1 of 2 nodes passed. Failed: n2." in log
    assert "training" not in log


@pytest.mark.parametrize("flags", ["", "--label", "--ntasks-per-node=4", "--label --ntasks-per-node=4"])
def test_the_manuals_pipe(project, cluster, fake_driver, flags):
    Venv(project.path / ".venv")
    equip(cluster, fake_driver("gh200", count=4), fake_driver("gh200", count=4, miscount=1))
    line = re.search(r"^ +(srun .* \| .*)$", (ROOT / "docs/slurm.md").read_text(), re.MULTILINE)[1]
    script = "for run in 1 2 3 4 5 6; do " + line.replace("srun", f"srun {flags}") + "; done"
    job = ["salloc", "--nodes=2", "--gpus-per-node=4", *flags.removeprefix("--label").split()]
    output = project.execute(*job, "sh", "-c", script, status=1).stdout
    assert output.count("1 of 2 nodes passed. Failed: n2.") == 6


def test_a_watched_job_is_signalled_and_merged(project, cluster, fake_driver):
    Venv(project.path / ".venv")
    equip(cluster, *[fake_driver("gh200", count=4)] * 2)
    saving = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
open(os.environ["SLURMD_NODENAME"] + ".ready", "w")
signal.sigwait([signal.SIGUSR1])
launch()
print("saved", end="")
"""
    project.write("train.py", DRIVER + saving)
    command = [
        "srun",
        "--nodes=2",
        "--gpus-per-node=4",
        "gpustack",
        "check",
        "--json",
        "--",
        "python",
        "train.py",
    ]
    with project.start(command) as job:
        wait_until(lambda: len(list(project.path.glob("*.ready"))) == 2)
        project.execute(
            "scancel", "--signal=USR1", project.execute("squeue", "-h", "-o", "%i").stdout.strip()
        )
        output, errors = job.communicate(timeout=60)
    assert (job.returncode, output.count("saved")) == (0, 2), errors
    project.write("job.log", output)
    assert project.run("check", "--merge", "job.log").stdout == "2 of 2 nodes passed.\n"
