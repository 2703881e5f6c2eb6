"""Work that is started early may save time, and must change nothing else."""

import shutil

import pytest

from support.paths import UV
from support.releases import publish

ONE_AT_A_TIME = {"UV_CONCURRENT_DOWNLOADS": "1"}
LARGE = {"weights.bin": 25_000_000}


def lock_afresh(project, **options):
    (project.path / "gpu-stack.lock").unlink(missing_ok=True)
    result = project.run("lock", "--no-uv", **options)
    return result.stderr, project.read("gpu-stack.lock")


@pytest.fixture
def backtracking(project, index):
    """Only the oldest server fits, and each one pins a large wheel."""
    releases = {"torch 9.0.0": {"gpu": "120"}}
    for number, code in ((3, "90a"), (2, "90a"), (1, "120")):
        releases[f"server {number}"] = [f"runtime=={number}", f"kernels=={number}"]
        releases[f"kernels {number}"] = {"gpu": code, "requires": ["torch"]}
        releases[f"runtime {number}"] = {
            "gpu": "120",
            "requires": ["torch"],
            "files": LARGE if number > 2 else {},
        }
    publish(index, releases)
    project.pyproject()
    project.manifest("server")
    return project


def test_the_answer_is_the_same_cold_warm_and_one_read_at_a_time(backtracking):
    cold = lock_afresh(backtracking)
    assert backtracking.versions()["server"] == "1"
    assert lock_afresh(backtracking) == cold
    shutil.rmtree(backtracking.cache)
    assert lock_afresh(backtracking, env=ONE_AT_A_TIME) == cold


def test_a_large_wheel_is_not_read_for_a_release_that_a_small_one_rules_out(backtracking, index):
    lock_afresh(backtracking)
    assert index.server.paths(r"kernels-3-.*whl$")
    assert index.server.paths(r"runtime-3-.*whl$") == []


def test_a_fault_counts_only_in_a_wheel_that_is_needed(project, index):
    publish(index, {"bitsandbytes 1 2": {"gpu": "120"}, "app 1": ["part"], "part 1": ["bitsandbytes<2"]})
    project.manifest("bitsandbytes", "app")
    index.server.fail(r"bitsandbytes-2-.*whl$", 403)
    project.run("lock", "--no-uv")
    assert index.server.paths(r"bitsandbytes-2-.*whl$")
    assert project.versions()["bitsandbytes"] == "1"

    project.manifest("bitsandbytes==2")
    assert "403" in project.run("lock", "--no-uv", status=2).stderr


def test_uvs_early_run_starts_no_backend_and_writes_nothing(project, index, tmp_path):
    witness = tmp_path / "ran"
    backend = "[build-system]\nrequires = []\nbuild-backend = 'own'\nbackend-path = ['.']"
    files = {"pyproject.toml": backend, "own.py": f"open({str(witness)!r}, 'w')"}
    publish(index, {"tool 1": {"sdist": "dynamic", "files": files}, "lib 1": {}, "slow 1": {}})
    project.pyproject("tool ; sys_platform == 'win32'")
    project.manifest("slow", "lib>=2")
    # Our own solve waits here, while uv gets as far as it can.
    index.server.fail("/slow/", "stall", times=1)
    before = project.snapshot()
    project.run("lock", status=1, env={"UV_HTTP_TIMEOUT": "2"})
    assert index.server.paths(r"tool-1\.tar\.gz")
    assert not witness.exists()
    assert project.snapshot() == before

    project.uv("lock", status=None)
    assert witness.exists()


def test_uvs_early_run_is_not_awaited_where_pages_do_not_stay_fresh(project, index):
    publish(index, {"lib 1": {}})
    project.manifest("lib")
    project.pyproject()
    uv = project.write("uv", f'#!/bin/sh\ncase "$*" in *--dry-run*) sleep 900;; esac\nexec {UV} "$@"\n')
    uv.chmod(0o755)
    assert "uv.lock agrees" in project.run("lock", env={"GPU_STACK_UV": str(uv)}, timeout=100).stderr
