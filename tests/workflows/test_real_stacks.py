"""Real projects on real PyPI."""

import shutil
import tomllib

import pytest

from support.paths import ROOT, SHARED

pytestmark = pytest.mark.network

TABLE = SHARED / "data/gpu-stacks.tsv"
STACKS = (
    [line.split("\t") for line in TABLE.read_text().splitlines() if line[0] != "#"] if TABLE.exists() else []
)
EXAMPLES = sorted(path.parent for path in (ROOT / "examples").glob("*/gpu-stack.toml"))
# These need PyTorch's index. tests/resolver/test_lock.py has them against a stand-in.
VENDOR_EXAMPLES = {"gh200-cuda12", "nightly", "older-torch", "gb10-cuda12", "spark-and-cluster"}


@pytest.fixture
def project(real_project):
    return real_project


def lock_for_python_3_12(project, *dependencies, status=0):
    # The wide bound lets uv's step run on whichever Python the tests have.
    project.pyproject(*dependencies)
    project.manifest(python="3.12")
    return project.run("lock", status=status)


@pytest.mark.skipif(not STACKS, reason="needs the table of stacks in ../shared/data/gpu-stacks.tsv")
@pytest.mark.parametrize("row", STACKS, ids=lambda row: row[0])
def test_a_stack_has_its_right_outcome(project, row):
    result = lock_for_python_3_12(project, *row[0].split(), status=None)
    if result.status == 1:
        assert "refused" in row[1].split("|"), result.stderr
        assert row[2] in result.stderr
        assert "hint: " in result.stderr
        return
    assert result.status == 0, result.stderr
    packages = project.packages().values()
    assert any(package["gpu"] for package in packages)
    assert ("recipe" if any(package["source"] == "recipe" for package in packages) else "gpu") in row[
        1
    ].split("|")
    project.uv("lock", "--check")


def test_the_usual_spark_stack(project):
    result = lock_for_python_3_12(project, "torch", "torchvision", "onnxruntime")
    packages = project.packages()
    assert {packages[name]["gpu"]["cuda"] for name in ("torch", "torchvision", "onnxruntime-gpu")} == {"13.0"}
    assert {"nvidia-cudnn-cu13", "nvidia-curand"} <= packages.keys()
    assert "onnxruntime" not in packages
    assert 'set cuda = "13.2"' in result.stderr


@pytest.mark.parametrize("name", ["torch", "onnxruntime", "vllm"])
def test_binaries_alone_give_the_same_files(project, name):
    project.manifest(name, python="3.12")
    files = []
    for facts in ("on", "off"):
        project.run("lock", "--no-uv", "--upgrade", env={"GPU_STACK_SHIPPED_FACTS": facts})
        files.append({package["url"] for package in project.packages().values()})
    assert files[0] == files[1]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_locks(project, example, request):
    shutil.copy(example / "gpu-stack.toml", project.path)
    project.pyproject()
    if example.name in VENDOR_EXAMPLES:
        stand_in = request.getfixturevalue("pytorch")
        stand_in.replay(request.getfixturevalue("shared") / "data/pytorch-index/pages-2026-05-19")
        for name, version in (("torch", "2.17.0"), ("torchvision", "0.30.0")):
            stand_in.publish("nightly/cu132", name, f"{version}.dev20261220+cu132")
    project.run("lock", "--no-uv")
    manifest = tomllib.loads(project.read("gpu-stack.toml"))
    for target in manifest.get("targets") or [manifest["hardware"]]:
        assert any(package["gpu"] for package in project.packages(target).values())


def test_the_readmes_transcript(project):
    transcript = (ROOT / "README.md").read_text().split("```console\n")[1].split("```")[0]
    manifest, output = transcript.removeprefix("$ cat gpu-stack.toml\n").split("$ gpustack lock\n")
    project.write("gpu-stack.toml", manifest)
    project.run("lock")
    shown = {line.split()[2] for line in output.splitlines() if line.startswith("gb10 ")}
    assert shown == {name for name, package in project.packages().items() if package["gpu"]}


@pytest.mark.slow
def test_the_readmes_quick_start(project):
    assert "\nscripts/quickstart " in (ROOT / "README.md").read_text()
    assert "onnxruntime-gpu" in project.execute(ROOT / "scripts/quickstart", timeout=1800).stdout
