"""Where the project, its settings and its Python are found."""

import pytest
from pytest import param

from support.differential import configure, covers, pins_of_uv
from support.paths import PYTHON_VERSION

LOWEST = 'resolution = "lowest"\n'


@pytest.fixture(autouse=True)
def releases(index):
    for version in "12":
        index.wheel("a", version)


@covers("UV_PROJECT", "UV_WORKING_DIR", "UV_WORKING_DIRECTORY")
@pytest.mark.parametrize("variable", ["UV_PROJECT", "UV_WORKING_DIR", "UV_WORKING_DIRECTORY"])
def test_a_variable_leads_to_the_project(both, project, variable):
    configure(project, f"{variable}=project\n{LOWEST}", "a")
    both.lock({"a": "1"}, cwd="..")


USER, SYSTEM = "../home/.config/uv/uv.toml", "../home/etc/uv/uv.toml"
HIGHEST = 'resolution = "highest"\n'


@covers("UV_CONFIG_FILE", "UV_NO_CONFIG", "UV_ISOLATED", "UV_NO_SYSTEM_CONFIG")
@pytest.mark.parametrize(
    "settings, files, version",
    [
        param("", {USER: LOWEST, SYSTEM: HIGHEST}, "1", id="user-over-system"),
        param("", {SYSTEM: LOWEST}, "1", id="system"),
        param(HIGHEST, {USER: LOWEST}, "2", id="project-over-user"),
        param(LOWEST, {"uv.toml": ""}, "2", id="uv.toml-hides-the-table"),
        param("", {"../uv.toml": LOWEST}, "2", id="the-table-hides-a-parent"),
        param("UV_CONFIG_FILE=own.toml", {"own.toml": LOWEST}, "1", id="config-file"),
        param(
            f"UV_CONFIG_FILE=own.toml\n{LOWEST}", {"own.toml": "", USER: LOWEST}, "2", id="config-file-alone"
        ),
        param(f"UV_NO_CONFIG=1\n{LOWEST}", {USER: LOWEST}, "2", id="no-config"),
        param('UV_NO_CONFIG=1\nconstraint-dependencies = ["a<2"]', {}, "1", id="no-config-keeps-constraints"),
        param("UV_ISOLATED=1", {USER: LOWEST}, "1", id="isolated-hides-nothing"),
        param("UV_NO_SYSTEM_CONFIG=1", {SYSTEM: LOWEST}, "2", id="no-system-config"),
    ],
)
def test_where_settings_are_found(both, project, settings, files, version):
    for name, text in files.items():
        project.write(name, text)
    configure(project, settings, "a")
    both.lock({"a": version})


def test_a_uv_toml_hides_a_parents(both, project):
    project.write("../uv.toml", LOWEST)
    project.write("uv.toml", "")
    project.pyproject("a")
    both.lock({"a": "2"})


@pytest.mark.parametrize("name, head", [("uv.toml", ""), ("pyproject.toml", "[tool.uv]\n")])
def test_a_parents_settings_are_not_hidden(both, project, name, head):
    project.write(f"../{name}", head + LOWEST)
    project.pyproject("a")
    plain, _, full = both.copies
    plain.uv("lock")
    assert pins_of_uv(plain)["a"].version == "1"
    before = full.snapshot()
    assert str(full.path.parent / name) in full.run("lock", status=2).stderr
    assert full.snapshot() == before


def test_a_parents_settings_that_decide_no_lock_get_a_warning(both, project):
    project.write("../uv.toml", 'link-mode = "copy"')
    project.pyproject("a")
    assert "uv.toml once" in both.lock({"a": "2"}).full.result.stderr


@covers("UV_PYTHON")
def test_uv_python_chooses_the_python_of_a_target_that_names_none(project):
    project.manifest(python=None)
    project.pyproject("a")
    project.env["UV_PYTHON"] = "3.99"
    project.run("lock", "--no-uv")
    assert project.toml("gpu-stack.lock")["target"][0]["python"] == "3.99"
    # The project's own pin holds on every machine, so it wins, though not in silence.
    project.write(".python-version", PYTHON_VERSION)
    assert "UV_PYTHON asks for Python 3.99" in project.run("lock").stderr
    assert project.toml("gpu-stack.lock")["target"][0]["python"] == PYTHON_VERSION


def test_a_free_threaded_python_is_not_locked_as_the_usual_one(project, index):
    for abi in ("cp313", "cp313t"):
        index.wheel("app", "1", tag=f"cp313-{abi}-manylinux_2_28_aarch64")
    project.manifest("app", python=None)
    project.write(".python-version", "3.13t")
    result = project.run("lock", "--no-uv", status=None)
    if result.status == 0:
        assert "cp313t" in project.packages()["app"]["url"]
    else:
        assert result.status == 2 and "3.13t" in result.stderr
