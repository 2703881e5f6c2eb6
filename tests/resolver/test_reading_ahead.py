"""Work that is started early may save time, and must change nothing else."""

import shutil
import time

import pytest

from support.index import Index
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


def test_the_packages_of_an_old_lock_are_asked_for_before_the_solve_reaches_them(project, index):
    publish(index, {"top 1": ["middle"], "middle 1": ["leaf"], "leaf 1": {}})
    project.pyproject("top")
    project.manifest()
    project.uv("lock")
    index.wheel("leaf", "2")
    index.server.requests.clear()
    index.server.fail("/top/", "stall", times=1)
    project.run("lock", "--no-uv", env={"UV_HTTP_TIMEOUT": "1"})
    paths = index.server.paths()
    assert paths.index("/files/leaf-1-py3-none-any.whl.metadata") < paths.index(
        "/files/top-1-py3-none-any.whl.metadata"
    )
    assert project.versions()["leaf"] == "1"


def test_a_private_name_in_an_old_lock_does_not_reach_the_default_index(project, index):
    private = Index(index.server, "/private", "/private-files")
    private.wheel("secret", "1")
    publish(index, {"top 1": ["secret"], "top 2": {}})
    project.pyproject("top==1", "secret", more=private.as_source_of("secret"))
    project.manifest()
    project.uv("lock")
    project.pyproject("top==2")
    index.server.routes.insert(0, lambda request: time.sleep(0.5) if "top-2" in request.path else None)
    project.run("lock", "--no-uv")
    assert project.versions() == {"top": "2"}
    assert index.server.paths("/simple/secret") == []
