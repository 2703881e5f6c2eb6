"""`export`, `bundle` and `sync --from`."""

import shutil
import subprocess
import sys

import pytest

from support.host import HOST
from support.packages import BACKEND, BUILD_SYSTEM, sdist, source_tree, wheel
from support.paths import GPUSTACK, UV

STACK = {"app": "1.0", "onnxruntime-gpu": "1.30.0", "torch": "2.9.1+cu130", "torchvision": "0.24.1"}


@pytest.fixture
def locked(project, index, pytorch):
    """A vendor's wheels with and without a label, a CPU twin, an sdist, a group and an extra."""
    pytorch.publish("cu130", "torch", "2.9.1+cu130")
    pytorch.publish("cu130", "torchvision", "0.24.1", ["torch==2.9.1"])
    index.wheel("torchvision", "0.24.1", ["torch==2.9.0"], tag=HOST.tag)
    index.wheel("onnxruntime", "1.30.0", tag=HOST.tag)
    index.wheel("onnxruntime-gpu", "1.30.0", tag=HOST.tag)
    index.wheel("app", "1.0", ["onnxruntime"])
    index.sdist("linter", "1.0")
    index.wheel("plots", "1.0")
    project.manifest("torch", "torchvision", hardware=HOST.hopper, assume_fit=["onnxruntime-gpu"])
    more = '[project.optional-dependencies]\nplot = ["plots"]\n[dependency-groups]\ndev = ["linter"]\n'
    project.pyproject("app", more=more)
    project.run("lock")
    return project


@pytest.fixture(scope="module")
def no_network():
    """The start of a command that runs in a network namespace with no route."""
    prefix = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs `unshare --map-root-user --net`, which is absent or forbidden")
    return prefix


@pytest.mark.parametrize("name", ["pylock.toml", "requirements.txt"])
def test_uv_installs_an_export(locked, name):
    locked.run("export", "-o", f"out/{name}")
    locked.uv("venv", "fresh")
    locked.uv("pip", "sync", "--no-config", "--require-hashes", "--python", "fresh", f"out/{name}")
    assert locked.installed("fresh") == {**STACK, "linter": "1.0"}


def test_pip_installs_hashed_requirements(locked):
    if locked.execute(sys.executable, "-m", "venv", "fresh", status=None).status:
        pytest.skip("needs a Python with ensurepip, as from python3-venv")
    locked.run("export", "--no-dev", "--extra", "plot", "-o", "requirements.txt")
    locked.execute(
        "fresh/bin/pip", "install", "--no-index", "--no-deps", "--require-hashes", "-r", "requirements.txt"
    )
    assert locked.installed("fresh").items() >= {**STACK, "plots": "1.0"}.items()
    assert "linter" not in locked.installed("fresh")


def test_export_refuses_what_it_cannot_stand_behind(locked):
    assert "did you mean `plot`?" in locked.run("export", "--extra", "plots", status=2).stderr
    locked.run("export", "-o", "pyproject.toml", status=2)
    locked.manifest("torch", hardware=HOST.hopper)
    assert "out of date" in locked.run("export", status=1).stderr


def test_a_bundle_resumes_and_mends_itself(locked, index):
    app = index.files["app-1.0-py3-none-any.whl"]
    locked.write(f"../bundle/packages/.{app.name}.partial", app.content[:100])
    index.server.requests.clear()
    files = locked.run("bundle", "../bundle", "--json").json()["files"]
    assert len(files) == len(locked.packages())
    assert [request.status for request in index.server.requests if request.path.endswith(app.name)] == [206]

    locked.write(f"../bundle/packages/{app.name}", b"damaged")
    refused = locked.run("sync", "--from", "../bundle", "--target", HOST.hopper, status=2)
    assert "wrong hash" in refused.stderr
    assert not locked.installed()
    index.server.requests.clear()
    locked.run("bundle", "../bundle")
    assert index.server.paths() == [f"/files/{app.name}"]


def test_a_bundle_installs_with_no_route(locked, index, no_network):
    # The project is a package whose backend comes from the index, and asks for one more tool.
    asks = "def get_requires_for_build_editable(config_settings=None):\n    return ['helper']\n"
    index.wheel("maker", "1.0", members={"maker.py": BACKEND + asks})
    index.wheel("helper", "1.0")
    wheel("demo", "0.1.0").save(locked.path / "ready")
    build_system = '[build-system]\nrequires = ["maker"]\nbuild-backend = "maker"\n'
    locked.write("pyproject.toml", locked.read("pyproject.toml") + build_system)
    locked.run("lock")
    locked.run("bundle", "../bundle")

    before = locked.snapshot()
    bare = {"UV_CACHE_DIR": str(locked.home / "empty"), "GPU_STACK_CACHE_DIR": str(locked.home / "bare")}
    sync = [*no_network, GPUSTACK, "sync", "--from", "../bundle", "--target", HOST.hopper, "--no-check"]
    locked.execute(*sync, env=bare)
    assert locked.installed() == {**STACK, "linter": "1.0", "demo": "0.1.0"}
    ran = locked.execute(*no_network, UV, "run", "python", "-c", "import torchvision, demo", env=bare)
    assert "nstalled" not in ran.stderr
    assert "torchvision @ " in locked.read("pyproject.toml"), "this test is meant to cover a pin by URL"
    locked.execute(*sync, "--no-dev", "--extra", "plot", env=bare)
    assert locked.installed() == {**STACK, "plots": "1.0", "demo": "0.1.0"}
    assert locked.snapshot() == before


def test_a_bundle_may_lie_at_any_path(project, index):
    index.wheel("maker", "1.0", members={"maker.py": BACKEND})
    build_system = '[build-system]\nrequires = ["maker"]\nbuild-backend = "maker"\n'
    index.sdist("app", "1.0", members={"pyproject.toml": build_system})
    project.manifest(hardware=HOST.hopper)
    project.pyproject("app")
    project.run("lock")
    project.run("bundle", "../a #1 %41?")
    index.server.stop()
    project.run(
        "sync", "--no-check", "--from", "../a #1 %41?", env={"UV_CACHE_DIR": str(project.home / "empty")}
    )
    assert project.installed() == {"app": "1.0"}


# A backend that works only beside release 1 of tool.
PICKY = BACKEND + "import tool\nassert tool.__version__ == '1'\n"


@pytest.mark.parametrize(
    "settings, build_requires, dependencies",
    [
        ('build-constraint-dependencies = ["tool<2"]', ["tool"], []),
        ('extra-build-dependencies.app = ["tool==1"]', [], []),
        ('extra-build-dependencies.app = [{ requirement = "tool", match-runtime = true }]', [], ["tool==1"]),
        ('extra-build-dependencies.app = ["tool"]\nsources.tool.path = "tool-1-py3-none-any.whl"', [], []),
        ('no-build-isolation-package = ["app"]', ["absent"], ["tool==1"]),
        ('no-binary-package = ["app"]', ["tool==1"], []),
    ],
)
def test_a_bundle_builds_under_the_projects_settings(project, index, settings, build_requires, dependencies):
    index.wheel("tool", "1").save(project.path)
    index.wheel("tool", "2")
    build_system = BUILD_SYSTEM.replace("[]", str(build_requires))
    index.sdist("app", "1", members={"pyproject.toml": build_system, "backend.py": PICKY})
    project.manifest(hardware=HOST.hopper)
    project.pyproject("app", *dependencies, more=f"[tool.uv]\n{settings}\n")
    project.run("lock")
    project.run("bundle", "../bundle")
    index.server.stop()
    project.run(
        "sync", "--no-check", "--from", "../bundle", env={"UV_CACHE_DIR": str(project.home / "empty")}
    )
    assert project.installed()["app"] == "1"


def test_a_bundle_carries_git_and_url_sources(project, index, new_server, no_network):
    packed = sdist("cloned", "1.0")
    copy = f"os.path.basename(shutil.copy('{packed.name}', folder))"
    packs = f"def build_sdist(folder, config_settings=None):\n    return {copy}\n"
    tree = {**source_tree("cloned", "1.0"), "backend.py": BACKEND + packs, packed.name: packed.content}
    for name, content in tree.items():
        project.write(f"../repository/{name}", content)
    repository = project.path.parent / "repository"
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.org commit -qm one"):
        project.execute("git", *command.split(), cwd=repository)
    remote = wheel("remote", "2.0")
    url = new_server().serve(f"/{remote.name}", remote.content)
    project.manifest(hardware=HOST.hopper)
    project.pyproject(f"cloned @ git+{repository.as_uri()}", f"remote @ {url}")
    project.run("lock")
    project.run("bundle", "../bundle")
    next(project.path.glob("../bundle/packages/cloned-*")).unlink()
    project.run("bundle", "../bundle", "--offline")
    shutil.rmtree(repository)

    bare = {"UV_CACHE_DIR": str(project.home / "empty")}
    project.execute(*no_network, GPUSTACK, "sync", "--from", "../bundle", "--target", HOST.hopper, env=bare)
    assert project.installed() == {"cloned": "1.0", "remote": "2.0"}
    project.execute(*no_network, UV, "sync", "--frozen", "--check", env=bare)
    project.execute(*no_network, UV, "run", "--frozen", "python", "-c", "import cloned, remote", env=bare)
