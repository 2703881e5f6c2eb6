"""What a build backend is given when it is asked for a package's requirements."""

import pytest
from packaging.version import Version

from support.differential import configure, covers, uv_version
from support.index import Index
from support.machines import Machine
from support.packages import BUILD_SYSTEM, metadata_text, sdist, wheel

# It requires the release of leaf that it is told: by a setting, a variable, a file, or the release of tool.
BACKEND = """\
import os, pathlib, shutil

def build_wheel(folder, config_settings=None, metadata_directory=None):
    try:
        from tool import __version__ as release
    except ImportError:
        release = "1"
    if os.path.exists("leaf.txt"):
        release = pathlib.Path("leaf.txt").read_text()
    release = (config_settings or {}).get("leaf") or os.environ.get("LEAF") or release
    wheel = next(pathlib.Path("needs", release).iterdir())
    shutil.copy(wheel, folder)
    return wheel.name
"""


def tree(*build_requires):
    wheels = {release: wheel("app", "1", [f"leaf=={release}"]) for release in "123"}
    files = {f"needs/{release}/{file.name}": file.content for release, file in wheels.items()}
    build_system = BUILD_SYSTEM.replace("[]", str(list(build_requires)))
    return {**files, "backend.py": BACKEND, "pyproject.toml": build_system}


def publish_app(index, *build_requires):
    index.add(sdist("app", "1", static=False, members=tree(*build_requires)))


def needs(release):
    return {"app": "1", "leaf": release}


@pytest.fixture(autouse=True)
def releases(index):
    for release in "123":
        index.wheel("leaf", release)
        index.wheel("tool", release)


@covers("config-settings", "config-settings-package", "extra-build-variables", "extra-build-dependencies")
@pytest.mark.parametrize(
    "settings",
    [
        'config-settings = { leaf = "$release" }',
        'config-settings-package = { app = { leaf = "$release" }, other = { leaf = "1" } }',
        'extra-build-variables = { app = { LEAF = "$release" } }',
        'extra-build-dependencies = { app = ["tool==$release"] }',
    ],
    ids=lambda settings: settings.split()[0],
)
def test_a_build_setting_is_followed_and_so_is_a_change_to_it(both, project, index, settings):
    publish_app(index)
    configure(project, settings, "app", release=2)
    both.lock(needs("2"))
    both.forget_locks()
    for copy in both.copies:
        configure(copy, settings, "app", release=3)
    if uv_version() < Version("0.13"):
        # Its own `uv lock` keeps the old metadata. gpustack's resolver, in the third copy, must not.
        for copy in (both.copies.uv, both.copies.full):
            copy.uv("cache", "clean", "app")
    both.lock(needs("3"))


@covers("build-constraint-dependencies")
@pytest.mark.parametrize(
    "settings, release",
    [
        ('build-constraint-dependencies = ["tool<3"]', "2"),
        # These are for the project's packages, and not for those of a build.
        ('constraint-dependencies = ["tool<3"]\noverride-dependencies = ["tool==1"]', "3"),
        ('resolution = "lowest"', "3"),
    ],
)
def test_the_choice_of_build_requirements(both, project, index, settings, release):
    publish_app(index, "tool")
    configure(project, settings, "app")
    both.lock(needs(release))


def test_an_extra_build_dependency_has_its_source(both, project, index, new_server):
    private = Index(new_server())
    private.wheel("tool", "2")
    publish_app(index)
    settings = """
        index = [{ name = "own", url = "$private", explicit = true }]
        extra-build-dependencies = { app = ["tool"] }
        sources.tool.index = "own"
        """
    configure(project, settings, "app", private=private.url)
    both.lock(needs("2"))


def test_a_folders_build_requirement_has_its_source(both, project):
    files = tree("tool")
    files["pyproject.toml"] += '[project]\nname = "app"\nversion = "1"\ndynamic = ["dependencies"]\n'
    files["pyproject.toml"] += (
        f'[tool.uv.sources]\ntool.path = "../{wheel("tool", "2").save(project.path).name}"\n'
    )
    for name, content in files.items():
        project.write(f"app/{name}", content)
    configure(project, 'sources.app.path = "app"', "app")
    both.lock(needs("2"))


# setuptools writes the field's name in lower case, and uv does not then take it to be dynamic.
@pytest.mark.parametrize("more", ["", "Dynamic: requires-dist\n"])
def test_match_runtime_needs_no_build_where_the_metadata_is_static(both, project, index, more):
    info = metadata_text("app", "1", ["tool<3"], metadata_version="2.4") + more
    index.sdist("app", "1", ["tool<3"], members={"PKG-INFO": info})
    settings = 'extra-build-dependencies = { app = [{ requirement = "tool", match-runtime = true }] }'
    configure(project, settings, "app")
    both.lock({"app": "1", "tool": "2"})


def test_match_runtime_is_refused_where_the_metadata_is_dynamic(both, project, index):
    publish_app(index)
    settings = 'extra-build-dependencies = { app = [{ requirement = "tool", match-runtime = true }] }'
    configure(project, settings, "app", "tool==2")
    both.lock(None)


@covers("no-build-isolation", "no-build-isolation-package", "UV_NO_BUILD_ISOLATION", "UV_PROJECT_ENVIRONMENT")
@pytest.mark.parametrize(
    "settings, release",
    [
        ("no-build-isolation = true", "2"),
        ("UV_NO_BUILD_ISOLATION=1", "2"),
        ('no-build-isolation-package = ["app"]', "2"),
        ('no-build-isolation-package = ["other"]', "3"),
    ],
)
def test_a_build_in_the_projects_environment(both, project, index, settings, release):
    publish_app(index, "tool")
    machine = Machine(project, "gb10")
    (machine.site / "tool.py").write_text('__version__ = "2"')
    configure(project, f"UV_PROJECT_ENVIRONMENT={machine.folder}\n{settings}", "app")
    both.lock(needs(release))


@covers("cache-keys")
def test_a_folders_cache_keys(both, project):
    files = tree() | {"leaf.txt": "2"}
    files["pyproject.toml"] += '[tool.uv]\ncache-keys = [{ file = "leaf.txt" }]\n'
    for name, content in files.items():
        project.write(f"app/{name}", content)
    configure(project, 'sources.app.path = "app"', "app")
    both.lock(needs("2"))
    for copy in both.copies:
        copy.write("app/leaf.txt", "3")
    both.lock(needs("3"))


def test_dependency_metadata_in_uv_toml_spares_a_build(both, project, index):
    publish_app(index, "absent")
    project.pyproject("app")
    project.write("uv.toml", 'dependency-metadata = [{ name = "app", requires-dist = ["leaf==2"] }]')
    both.lock(needs("2"))


def test_dependency_metadata_holds_for_a_build_requirement(both, project, index):
    index.wheel("helper", "1", ["absent"])
    publish_app(index, "helper")
    project.pyproject("app")
    project.write("uv.toml", 'dependency-metadata = [{ name = "helper", requires-dist = ["tool==2"] }]')
    both.lock(needs("2"))


PIP_TABLE = """
output-file = "requirements.txt"
all-extras = true
only-binary = [":all:"]
require-hashes = true
target = "elsewhere"
python-version = "3.8"
index-url = "{stranger}"
"""


@pytest.mark.parametrize("place", ["pyproject.toml", "uv.toml", "../home/.config/uv/uv.toml", "variables"])
def test_the_settings_of_uv_pip_have_no_effect(both, project, index, new_server, place):
    stranger = new_server()
    publish_app(index, "tool")
    project.pyproject("app")
    project.write("requirements.txt", "leaf==1\n")
    table = PIP_TABLE.format(stranger=stranger.url)
    if place == "variables":
        project.env |= dict.fromkeys(["UV_REQUIRE_HASHES", "UV_SYSTEM_PYTHON"], "1")
        for name in ("UV_CONSTRAINT", "UV_OVERRIDE", "UV_EXCLUDE", "UV_BUILD_CONSTRAINT"):
            project.env[name] = str(project.write("limits.txt", "app==0\ntool==1\nleaf==1\n"))
    elif place == "pyproject.toml":
        project.pyproject("app", more=f"[tool.uv.pip]{table}")
    else:
        project.write(place, f"[pip]{table}")
    before = project.snapshot()
    both.lock(needs("3"))

    full = both.copies.full
    machine = Machine(full, "gb10")
    machine.run("sync", "--target", "gb10", "--no-check")
    assert machine.installed() == needs("3")
    full.run("export")
    full.run("lock", "--check")
    after = {name: content for name, content in full.snapshot().items() if not name.endswith(".lock")}
    assert after == before
    assert not stranger.requests
