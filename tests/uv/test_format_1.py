"""Projects that the first format's gpustack locked. tests/data/format-1/record.py recorded them."""

import tomllib

import pytest

from support.format_1 import CASES, DATA, PYTHON, FixedWorld
from support.installs import ARM_LINUX, LINUX, Installs, assert_unchanged, other_platforms, without_frameworks
from support.machines import Machine
from support.packages import ARM
from support.paths import PYTHON_VERSION
from support.releases import Release
from support.toml_layouts import meaning

pytestmark = pytest.mark.skipif(PYTHON_VERSION != PYTHON, reason=f"the recorded targets have Python {PYTHON}")

VERSIONS = {
    "recipe": {"kernels": "1.0", "helper": "1.1", "idna": "3.1"},
    "split-environments": {"torch": "2.9.1+cu130", "filelock": "3.1", "idna": "2.1"},
    "taken-source": {"torch": "2.9.1+cu130", "filelock": "3.1", "idna": "3.1"},
    "twin": {"onnxruntime-gpu": "1.29.0", "nvidia-cudnn-cu13": "9.13.1"},
}
RECORDINGS = {case: (case, "given", "locked") for case in CASES}
RECORDINGS["sorted"] = ("taken-source", "given", "locked", "sorted")


@pytest.fixture
def world(new_server):
    """Every package has a newer release than those that were locked."""
    world = FixedWorld(new_server())
    world.move_on()
    return world


def given(case):
    return (DATA / case / "given/pyproject.toml").read_text()


def sources(packages):
    return packages and {name: package.source for name, package in packages.items()}


@pytest.mark.parametrize("case", CASES)
def test_the_old_files_pass_and_install_untouched(tmp_path, world, index, case):
    project = world.project(tmp_path / case, *RECORDINGS[case])
    files = project.snapshot()
    project.run("lock", "--check")

    # The recipe's wheel, as if it had been built elsewhere.
    Release(["helper"], tags=ARM, gpu="121").publish(index, "kernels", "1.0", "")
    wheels = index.projects["kernels"][0].save(project.home / "wheels").parent
    spark = Machine(project, "gb10")
    spark.run("sync", "--locked", "--target", "gb10", "--no-check", "--no-build", "--find-links", wheels)
    assert spark.installed() == VERSIONS[case]
    assert project.snapshot() == files


@pytest.mark.parametrize("recording", RECORDINGS)
def test_the_next_lock_moves_to_the_new_form(tmp_path, world, recording):
    case = RECORDINGS[recording][0]
    project = world.project(tmp_path / "old", *RECORDINGS[recording])
    project.run("lock")
    project.run("lock", "--check")
    project.uv("lock", "--check")

    tool = project.toml("pyproject.toml")["tool"]
    own = tomllib.loads(given(case)).get("tool", {}).get("uv", {})
    assert list(tool) == ["uv"]
    assert tool["uv"].get("environments") == own.get("environments")
    assert project.toml("gpu-stack.lock")["version"] == 2
    assert project.versions() == VERSIONS[case]
    target = Installs(project).working_on(ARM_LINUX)
    # The recipe's tree and the alias are folders, which have no version.
    assert all(one.version in ("", VERSIONS[case].get(name)) for name, one in target.items())
    assert target.keys() >= VERSIONS[case].keys()

    plain = world.project(tmp_path / "plain", case, "given")
    plain.uv("lock")
    expected, migrated = Installs(plain), without_frameworks(project, "") or Installs(project)
    for platform in other_platforms(["gb10"]):
        if expected.working_on(platform) or not expected.on(platform):
            assert sources(migrated.working_on(platform)) == sources(expected.on(platform)), platform
    if case == "split-environments":
        assert migrated.on(LINUX)["idna"].version.startswith("3."), "the override is for the target"

    files = project.snapshot()
    project.run("lock")
    assert project.snapshot() == files


def test_machines_that_lost_nothing_keep_their_versions(tmp_path, world):
    project = world.project(tmp_path / "old", *RECORDINGS["twin"])
    before = Installs(project)
    project.run("lock")
    assert_unchanged(project, {"": before}, [one for one in other_platforms(["gb10"]) if before.on(one)])


@pytest.mark.parametrize("lock_first", [False, True])
@pytest.mark.parametrize("recording", RECORDINGS)
def test_remove_config_restores_the_users_text(tmp_path, world, recording, lock_first):
    project = world.project(tmp_path / "old", *RECORDINGS[recording])
    if lock_first:
        project.run("lock")
    project.run("remove-config")
    original = given(RECORDINGS[recording][0])
    assert meaning(project.toml("pyproject.toml")) == meaning(tomllib.loads(original))
    assert recording == "sorted" or project.read("pyproject.toml") == original
    assert not (project.path / ".gpu-stack").exists()
