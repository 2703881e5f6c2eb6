"""The first layer and `init`, on the fake driver."""

import platform

import pytest

from support.host import FOREIGN, HOST
from support.installed import Venv, rows


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return Venv(tmp_path_factory.mktemp("empty")).python


@pytest.mark.parametrize(
    ("machine", "name", "capability", "unified"),
    [
        ("gb10", "NVIDIA GB10", "12.1", True),
        ("gh200", "NVIDIA GH200 480GB", "9.0", True),
        ("h100", "NVIDIA H100 80GB HBM3", "9.0", False),
    ],
)
def test_describes_the_machine(project, fake_driver, python, machine, name, capability, unified):
    report = project.run("check", "-p", python, "--json", env=fake_driver(machine, count=2)).json()
    assert (report["machine"]["driver"], report["machine"]["driver_cuda"]) == ("580.95.05", "13.0")
    gpus = [
        (g["name"], g["compute_capability"], g["unified_memory"], g["launched"])
        for g in report["machine"]["gpus"]
    ]
    assert gpus == [(name, capability, unified, True)] * 2
    assert report["verdict"] == "Passed: the GPU runs kernels, and no GPU package is installed."


@pytest.mark.parametrize(
    ("machine", "changes", "state", "cause"),
    [
        ("stub", {}, "stub", "stub for linking"),
        ("hidden", {}, "hidden", 'CUDA_VISIBLE_DEVICES="" hides them'),
        ("no-device", {}, "no-device", "finds no device"),
        ("too-old", {}, "working", "is too old for h100"),
        ("h100", {"fail": "cuInit", "result": 35}, "too-old", "too old"),
        ("h100", {"fail": "cuInit", "result": 36}, "too-old", "too old"),
        ("h100", {"fail": "cuInit", "result": 803}, "mismatched", "does not match the kernel"),
        ("h100", {"fail": "cuInit", "result": -1}, "broken", "crashed in cuInit"),
    ],
)
def test_tells_driver_faults_apart(project, fake_driver, python, machine, changes, state, cause):
    result = project.run("check", "-p", python, "--json", env=fake_driver(machine, **changes), status=1)
    assert result.json()["machine"]["driver_state"] == state
    assert cause in rows(result)["machine", "driver"]["detail"]
    assert rows(result)["machine", "driver"]["cures"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"miscount": 1}, "gave a wrong result"),
        ({"fail": "cuMemAlloc_v2", "result": 2}, "its memory is full"),
        ({"fail": "cuModuleLoadData", "result": 223}, "PTX compiler is turned off"),
        ({"fail": "cuLaunchKernel", "result": 719}, "cuLaunchKernel returned 719"),
        ({"fail": "cuCtxSynchronize", "result": -1}, "crashed in cuCtxSynchronize"),
    ],
)
def test_a_gpu_that_runs_no_kernel_fails(project, fake_driver, python, changes, cause):
    found = rows(project.run("check", "-p", python, "--json", env=fake_driver("h100", **changes), status=1))
    assert found["machine", "driver"]["result"] == "passed"
    assert cause in found["machine", "gpu 0"]["detail"]


@pytest.mark.parametrize(
    ("count", "variables", "cure"),
    [
        (0, {"CUDA_VISIBLE_DEVICES": "0"}, "run this on a machine with a GPU"),
        (0, {"CUDA_VISIBLE_DEVICES": "0", "SLURM_JOB_ID": "7"}, "ask for one with"),
        (0, {"CUDA_VISIBLE_DEVICES": "0", "SLURM_JOB_ID": "7", "SLURM_GPUS_ON_NODE": "1"}, "--exclude=n4"),
        (1, {"CUDA_VISIBLE_DEVICES": "", "SLURM_JOB_ID": "7"}, "ask Slurm for a GPU"),
        (1, {"CUDA_VISIBLE_DEVICES": "", "SLURM_JOB_ID": "7", "SLURM_STEP_GPUS": "0"}, "as Slurm sets it"),
    ],
)
def test_never_advises_unsetting_what_hides_nothing_or_is_slurms(
    project, fake_driver, count, variables, cure
):
    variables = {**fake_driver("h100", count=count), "SLURMD_NODENAME": "n4", **variables}
    result = project.run("check", "--only", "machine", env=variables, status=1)
    assert cure in result.stdout and "unset" not in result.stdout


def test_no_driver(project, python):
    if "libcuda.so.1 " in project.execute("/sbin/ldconfig", "-p").stdout:
        pytest.skip("needs a machine without NVIDIA's driver")
    result = project.run("check", "-p", python, env={"LD_LIBRARY_PATH": None}, status=1)
    assert "FAILED  driver  no GPU: there is no NVIDIA driver" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--python", "absent/python"], "there is no Python at `absent/python`"),
        (["--python", "/bin/false"], "does not run as a Python"),
        (["--only", "troch"], "did you mean `torch`?"),
        (["--hardware", "gb11"], "unknown hardware"),
        (["--time-limit", "soon"], "takes a whole number"),
        (["--target", "gb10"], "needs a project with a lock"),
        (["python", "train.py"], "goes after `--`"),
        (["--merge"], "needs the files"),
        (["--nodes", "2"], "goes with --merge"),
    ],
)
def test_bad_arguments(project, arguments, message):
    assert message in project.run("check", *arguments, status=2).stderr


@pytest.mark.parametrize(("hardware", "cpu"), [(HOST.hopper, {}), (FOREIGN.hopper, {"cpu": HOST.name})])
def test_init_describes_this_machine_and_this_project(project, fake_driver, hardware, cpu):
    project.pyproject("numpy", "Torch>=2.9", "onnxruntime")
    project.write("requirements.txt", "torch==2.9.1\njax[cpu]>=0.7  # fast\n")
    found = project.run("init", "--json", env=fake_driver(hardware)).json()["gpu_packages"]
    assert [package["name"] for package in found] == ["jax", "onnxruntime", "torch"]
    manifest = project.toml("gpu-stack.toml")
    # It is left out where it is the hardware's default.
    assert manifest.pop("glibc", "2.34" if hardware == "gh200" else "2.28") == platform.libc_ver()[1]
    assert manifest == {"hardware": hardware, "driver": "580.95.05", "frameworks": [], **cpu}


def test_init_of_an_unlisted_gpu(project, fake_driver):
    project.run("init", env=fake_driver("unlisted"))
    assert project.toml("gpu-stack.toml")["compute-capability"] == "8.6"


def test_init_for_other_machines_never_overwrites(project, fake_driver):
    assert "--hardware" in project.run("init", env=fake_driver("no-device"), status=1).stderr
    project.run("init", "--hardware", "gb10", "--cuda", "soon", status=2)
    assert project.snapshot() == {}
    project.run("init", "--hardware", "DGX Spark", "--hardware", "GH200", "cupy")
    assert "exists already" in project.run("init", "--hardware", "h100", status=2).stderr
    assert project.toml("gpu-stack.toml") == {"hardware": ["gb10", "gh200"], "frameworks": ["cupy"]}
