"""Which Python a target gets, and which environment a project has."""

import pytest

from support.host import FOREIGN, HOST
from support.paths import GPUSTACK, PYTHON_VERSION


def locked_python(project, **options):
    (project.path / "gpu-stack.lock").unlink(missing_ok=True)
    project.run("lock", "--no-uv", **options)
    return project.toml("gpu-stack.lock")["target"][0]["python"]


@pytest.mark.parametrize(
    ("wanted", "kind"),
    [
        ("3.13t", "free-threaded CPython"),
        ("python3.14.0rc1td", "free-threaded CPython"),
        ("3.13+freethreaded", "free-threaded CPython"),
        ("cpython-3.13.1+freethreaded-linux-x86_64-gnu", "free-threaded CPython"),
        ("3.13d", "a debug build of CPython"),
        ("3.13+debug", "a debug build of CPython"),
        ("pypy@3.11", "PyPy"),
        ("pp311", "PyPy"),
        ("graalpy", "GraalPy"),
    ],
)
def test_a_python_with_wheels_of_its_own_is_refused(project, wanted, kind):
    reason = f"`{wanted}` is {kind}, and gpustack chooses wheels for standard CPython alone"
    project.pyproject()
    project.manifest(python=wanted)
    assert f"gpu-stack.toml:2: python: {reason}" in project.run("lock", status=2).stderr
    project.manifest(hardware=HOST.hopper, python=None)
    assert f"UV_PYTHON: {reason}" in project.run("lock", status=2, env={"UV_PYTHON": wanted}).stderr
    project.run("lock")
    assert f"--python: {reason}" in project.run("sync", "--no-check", "-p", wanted, status=2).stderr
    project.write(".python-version", wanted)
    assert f".python-version: {reason}" in project.run("lock", status=2).stderr


def test_a_path_is_judged_by_the_program_that_it_leads_to(project):
    program = project.write("built/bin/python3.13t", "")
    program.with_name("python").symlink_to(program)
    project.manifest(python=None)
    project.write(".python-version", str(project.path / "built"))
    assert "is free-threaded CPython" in project.run("lock", status=2).stderr


def test_pins_count_where_uv_counts_them(project):
    project.manifest(python=None)
    project.write("../.python-version", "3.31")
    assert locked_python(project) == "3.31"
    project.pyproject()
    assert locked_python(project) == PYTHON_VERSION
    project.uv("python", "find")

    project.write("../home/.config/uv/.python-version", "3.8")
    assert locked_python(project) == PYTHON_VERSION
    project.write("../home/.config/uv/.python-version", "3.32")
    assert "3.32" in project.uv("python", "find", status=2).stderr
    assert locked_python(project) == "3.32"
    assert locked_python(project, env={"UV_PYTHON": "3.33+gil"}) == "3.33"
    project.run("lock", "--no-uv")
    assert project.toml("gpu-stack.lock")["target"][0]["python"] == "3.33"

    project.write(".python-versions", "3.34\n3.35")
    assert locked_python(project) == "3.34"
    assert locked_python(project, env={"UV_NO_CONFIG": "1"}) == PYTHON_VERSION


def test_sync_speaks_of_the_python_that_was_asked_for(project):
    project.manifest(hardware=[HOST.hopper, FOREIGN.hopper])
    project.run("lock")
    for target in (HOST.hopper, FOREIGN.hopper):
        result = project.run("sync", "--target", target, "-p", "/nonexistent", status=2)
        assert "uv cannot use the Python at /nonexistent" in result.stderr
        result = project.run("sync", "--target", target, "-p", "3.40", status=1)
        assert f"and this is Python 3.40 on {HOST.name}" in result.stderr


@pytest.fixture
def with_six(project, index):
    index.wheel("six", "1.0")
    project.manifest(hardware=HOST.hopper)
    project.pyproject("six")
    return project


def prefix_under(project, *runner, **options):
    return project.execute(*runner, "python", "-c", "import sys; print(sys.prefix)", **options).stdout.strip()


@pytest.mark.parametrize("line", ["../elsewhere\r\n", "{}"])
def test_a_venv_file_names_the_environment(with_six, line):
    project = with_six
    elsewhere = project.path.parent / "elsewhere"
    project.uv("venv", elsewhere)
    project.write(".venv", line.format(elsewhere).encode())
    assert project.run("sync", "--no-check", "--json").json()["environment"] == str(elsewhere)
    assert project.installed("../elsewhere") == {"six": "1.0"}
    project.uv("sync", "--check")
    assert prefix_under(project, GPUSTACK, "run") == str(elsewhere)
    (project.path / "gpu-stack.toml").unlink()
    assert prefix_under(project, GPUSTACK, "run") == str(elsewhere)


def test_a_venv_file_that_leads_nowhere_makes_nothing(with_six):
    with_six.write(".venv", "../gone")
    assert "pyvenv.cfg" in with_six.run("sync", "--no-check", status=2).stderr
    assert not (with_six.path.parent / "gone").exists()


@pytest.mark.parametrize("uv_goes_first", [True, False])
def test_an_environment_in_uvs_cache_is_the_one_that_is_synced(with_six, uv_goes_first):
    project = with_six
    project.env["UV_PREVIEW_FEATURES"] = "centralized-project-envs"
    if uv_goes_first:
        project.uv("venv")
    assert project.run("sync", "--no-check", "--json").json()["installed"] == ["six 1.0"]
    assert (project.path / ".venv").is_symlink()
    project.uv("sync", "--check")
