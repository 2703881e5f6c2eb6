"""`lock` changes the targets, and no other machine. GPU_STACK_TEST_SEEDS=N tries more projects."""

import os
import re

import pytest

from support.existing_projects import (
    OFF_MAC,
    ON_ARM,
    ON_X86,
    ExistingProject,
    World,
    document,
    write_manifest,
)
from support.installs import (
    ARM_LINUX_64K,
    PLATFORMS,
    TARGETS,
    Installs,
    assert_unchanged,
    other_platforms,
    selections,
    survey,
)
from support.paths import PYTHON_TAG, PYTHON_VERSION
from support.toml_layouts import inline

SEEDS = range(int(os.environ.get("GPU_STACK_TEST_SEEDS", "25")))


@pytest.fixture
def world(index, pytorch):
    return World(index, pytorch)


def pyprojects(project):
    files = project.snapshot().items()
    return {name: text for name, text in files if name.endswith("pyproject.toml") and name[0] != "."}


def lock_and_compare(project, hardware, before):
    """What must hold for every project. Returns a survey of the new uv.lock."""
    had_environments = "environments" in project.toml("pyproject.toml").get("tool", {}).get("uv", {})
    project.run("lock")
    after = assert_unchanged(project, before, other_platforms(hardware))
    tool = project.toml("pyproject.toml").get("tool", {})
    assert "gpu-stack" not in tool
    assert ("environments" in tool.get("uv", {})) == had_environments
    project.assert_settled()
    return after


def write(project, dependencies, extras=None, groups=None, folder=".", **uv):
    content = document(folder.replace(".", "demo"), dependencies)["project"]
    tables = {"project": content, "project.optional-dependencies": extras, "dependency-groups": groups}
    tables["tool.uv"] = {key.replace("_", "-"): value for key, value in uv.items()}
    lines = []
    for name, table in tables.items():
        lines += [f"\n[{name}]", *(f"{key} = {inline(item)}" for key, item in table.items())] if table else []
    project.write(f"{folder}/pyproject.toml", "\n".join(lines) + "\n")


@pytest.fixture
def adopt(project, world):
    """Adopts gpustack in the project, and gives the target's versions under each selection."""
    world.move_on()

    def run(hardware="gb10", **manifest):
        original = pyprojects(project)
        project.uv("lock")
        before = survey(project, selections(project))
        write_manifest(project, [hardware], **manifest)
        after = lock_and_compare(project, [hardware], before)
        project.run("remove-config")
        assert pyprojects(project) == original
        working = {selection: one.working_on(TARGETS[hardware]) or {} for selection, one in after.items()}
        return {
            key: {name: one.version for name, one in packages.items()} for key, packages in working.items()
        }

    return run


def test_cpu_and_gpu_extras(project, world, adopt):
    write(
        project,
        [],
        extras={"cpu": ["torch==2.9.1"], "gpu": ["torch==2.9.1"]},
        conflicts=[[{"extra": "cpu"}, {"extra": "gpu"}]],
        sources={"torch": [{"index": "plain", "extra": "cpu"}, {"index": "cuda", "extra": "gpu"}]},
        index=world.indexes(plain="cpu", cuda="cu128"),
    )
    target = adopt()
    assert target["--extra gpu"]["torch"] == "2.9.1+cu130"
    assert target["--extra cpu"]["torch"] == "2.9.1+cpu"
    assert target[""] == {}


def test_one_index_for_all(project, world, adopt):
    source = {"index": "cuda", "marker": OFF_MAC}
    write(project, ["torch==2.9.1"], sources={"torch": source}, index=world.indexes(cuda="cu128"))
    assert adopt()[""]["torch"] == "2.9.1+cu130"


def test_an_index_for_each_cpu(project, world, adopt):
    write(
        project,
        [f"torch==2.10.0+cu130; {ON_ARM}", f"torch==2.10.0+cu128; {ON_X86}"],
        sources={"torch": [{"index": "grace", "marker": ON_ARM}, {"index": "intel", "marker": ON_X86}]},
        index=world.indexes(grace="cu130", intel="cu128"),
    )
    assert adopt()[""]["torch"] == "2.10.0+cu130"


def test_a_linux_only_extra(project, adopt):
    write(project, ["idna"], extras={"cuda": ["nvidia-cuda-runtime-cu12"]})
    assert adopt()[""] == {"idna": "3.10"}


def test_a_linux_only_group_beside_a_twin(project, adopt):
    write(project, ["fastembed", "timm"], groups={"trace": ["nvidia-nvtx"]})
    assert {"onnxruntime", "onnxruntime-gpu"} & adopt()[""].keys() == {"onnxruntime-gpu"}


def test_a_marked_override_of_a_twin(project, adopt):
    overrides = [
        "onnxruntime-gpu>=1.24; platform_machine == 'x86_64'",
        "onnxruntime>=1.24; platform_machine != 'x86_64'",
    ]
    write(project, ["onnxruntime"], override_dependencies=overrides)
    assert {"onnxruntime", "onnxruntime-gpu"} & adopt()[""].keys() == {"onnxruntime-gpu"}


def test_an_override_in_the_manifest(project, adopt):
    write(project, [f"onnxruntime-gpu<1.22; {OFF_MAC}"])
    assert adopt(overrides=["onnxruntime-gpu>=1.29"])[""]["onnxruntime-gpu"] == "1.30.0"


def test_a_required_platform(project, adopt):
    write(project, ["numpy"], required_environments=[ON_ARM])
    assert adopt("h100")[""] == {"numpy": "2.3.0"}


def test_a_source_in_a_workspace_member(project, world, adopt):
    write(project, ["core"], workspace={"members": ["core"]}, sources={"core": {"workspace": True}})
    write(
        project,
        [f"torch==2.10.0; {OFF_MAC}"],
        folder="core",
        sources={"torch": {"index": "cuda"}},
        index=world.indexes(cuda="cu130"),
    )
    assert adopt("gh200")[""]["torch"] == "2.10.0+cu128"


def test_only_the_target_falls_back_to_a_release_with_an_arm_wheel(project, adopt):
    write(project, ["dropped-arm"])
    assert adopt()[""] == {"dropped-arm": "1.0", "six": "1.17"}


def test_a_group_with_wheels_for_one_python(project, index, adopt):
    for cpu in ("x86_64", "aarch64"):
        index.wheel("legacy", "1.0", tag=f"{PYTHON_TAG}-{PYTHON_TAG}-manylinux_2_28_{cpu}")
    write(project, ["idna"], groups={"old": ["legacy==1.0"]})
    assert adopt()["--group old"] == {"idna": "3.10", "legacy": "1.0"}


def test_an_extra_that_the_target_cannot_have_is_named_and_left_out(project, world):
    world.move_on()
    write(project, ["torch>=2.10"], extras={"newest": ["torch>=2.12"]})
    project.uv("lock")
    before = survey(project, selections(project))
    write_manifest(project, ["gh200"])
    assert "newest" in project.run("lock").stderr
    after = assert_unchanged(project, before, other_platforms(["gh200"]))
    assert after[""].on(ARM_LINUX_64K)["torch"].version == "2.11.0+cu128"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_project(project, world, seed):
    existing = ExistingProject(world, seed)
    before = existing.prepare(project)
    original = pyprojects(project)
    print(
        existing.lock_state, project.read("gpu-stack.toml"), *map(bytes.decode, original.values()), sep="\n"
    )

    after = lock_and_compare(project, existing.targets, before)
    existing.assert_targets_on_gpu(after)
    for hardware in existing.targets:
        for selection in (one for one in after if existing.can_have(hardware, one)):
            packages = after[selection].working_on(TARGETS[hardware])
            assert packages is not None, f"{hardware} cannot install with `{selection}`"
            assert "overrides" not in existing.manifest or packages["idna"].version == "2.10"

    project.uv("lock", "--upgrade")
    upgraded = survey(project, before)
    existing.assert_targets_on_gpu(upgraded)
    for platform in other_platforms(existing.targets):
        for selection in before:
            old = before[selection].on(platform) or {}
            usual = {world.index.url, *(one.source for one in old.values())}
            for name, package in (upgraded[selection].on(platform) or {}).items():
                allowed = {old[name].source} if name in old else usual
                assert package.source in allowed, f"{name} on {platform} with `{selection}`"

    project.run("remove-config")
    assert pyprojects(project) == original


@pytest.mark.parametrize("seed", [0, 1])
def test_the_oracle_agrees_with_uv_sync(project, world, seed):
    existing = ExistingProject(world, seed)
    existing.prepare(project)
    project.uv("lock")
    for selection in selections(project)[:3]:
        installs = Installs(project, selection)
        for platform in (one for one in PLATFORMS if one.python == PYTHON_VERSION):
            flags = ["--frozen", "--dry-run", "--python-platform", platform.triple, *selection.split()]
            result = project.uv("sync", *flags, status=None)
            expected = installs.working_on(platform)
            assert (result.status == 0) == (expected is not None), result.stderr
            planned = dict(re.findall(r"^ \+ (\S+)==(\S+)", result.stderr, re.MULTILINE))
            assert planned == {name: one.version for name, one in (expected or {}).items() if one.version}
