"""Settings that decide which versions are chosen."""

import pytest

from support.differential import configure, covers, pins_of_gpustack, pins_of_uv
from support.packages import ARM, wheel
from support.paths import PYTHON_VERSION
from support.stand_in_stack import publish_causal_conv1d, publish_onnxruntime, publish_torch

NEWEST = {"app": "2", "leaf": "3"}


@pytest.fixture
def releases(index):
    """app 2 has only a wheel, and leaf 3 only an sdist. Release N came out in month N."""
    for version in ("1", "2"):
        index.wheel("app", version, ["leaf"], upload_time=f"2026-0{version}-01T00:00:00Z")
    index.sdist("app", "1", ["leaf"])
    for version in ("1", "2", "4rc1"):
        index.wheel("leaf", version, upload_time=f"2026-0{version[0]}-01T00:00:00Z")
    index.sdist("leaf", "3", upload_time="2026-03-01T00:00:00Z")
    index.wheel("other", "1")


@covers("resolution", "UV_RESOLUTION", "prerelease", "prerelease-package", "UV_PRERELEASE")
@covers("exclude-newer", "exclude-newer-package", "UV_EXCLUDE_NEWER")
@covers("no-build", "no-build-package", "UV_NO_BUILD", "UV_NO_BUILD_PACKAGE")
@covers("no-binary", "no-binary-package", "UV_NO_BINARY", "UV_NO_BINARY_PACKAGE")
@covers("constraint-dependencies", "override-dependencies", "exclude-dependencies", "dependency-metadata")
@pytest.mark.parametrize(
    "settings, changed",
    [
        ('resolution = "lowest"', {"app": "1", "leaf": "1"}),
        ('UV_RESOLUTION=lowest-direct\nresolution = "lowest"', {"app": "1"}),
        ('prerelease = "allow"', {"leaf": "4rc1"}),
        ('prerelease-package = { leaf = "allow" }', {"leaf": "4rc1"}),
        ("UV_PRERELEASE=allow", {"leaf": "4rc1"}),
        ('exclude-newer = "2026-01-15"', {"app": "1", "leaf": "1"}),
        ('exclude-newer = "2026-01-15T12:00:00"', {"app": "1", "leaf": "1"}),
        ('exclude-newer-package = { leaf = "2026-02-15T00:00:00Z" }', {"leaf": "2"}),
        ("UV_EXCLUDE_NEWER=2026-01-15\nexclude-newer-package = { leaf = false }", {"app": "1"}),
        ('UV_EXCLUDE_NEWER=false\nexclude-newer = "2026-01-15"', {}),
        ("no-build = true", {"leaf": "2"}),
        ('no-build-package = ["Leaf"]', {"leaf": "2"}),
        ("UV_NO_BUILD=1", {"leaf": "2"}),
        ("UV_NO_BUILD_PACKAGE=other leaf", {"leaf": "2"}),
        ("no-binary = true", {"app": "1"}),
        ('no-binary-package = ["app"]', {"app": "1"}),
        ("UV_NO_BINARY=1", {"app": "1"}),
        ("UV_NO_BINARY_PACKAGE=app", {"app": "1"}),
        ('constraint-dependencies = ["leaf<3", "other"]', {"leaf": "2"}),
        ('override-dependencies = ["leaf==1"]', {"leaf": "1"}),
        ("override-dependencies = [\"leaf ; os_name == 'nt'\"]", {"leaf": None}),
        ('override-dependencies = [{ package.name = "app", dependencies = ["leaf==1"] }]', {"leaf": "1"}),
        ('exclude-dependencies = ["leaf"]', {"leaf": None}),
        ('dependency-metadata = [{ name = "app", requires-dist = ["other"] }]', {"leaf": None, "other": "1"}),
    ],
)
def test_the_choice_of_versions(both, project, releases, settings, changed):
    configure(project, settings, "app")
    both.lock({name: version for name, version in (NEWEST | changed).items() if version})


def test_an_override_replaces_a_requirement_whose_marker_is_false(both, project, index):
    index.wheel("tqdm", "1", ["colorama ; sys_platform == 'win32'"])
    index.wheel("colorama", "0.4.6")
    configure(project, 'override-dependencies = ["colorama==0.4.6"]', "tqdm")
    both.lock({"tqdm": "1", "colorama": "0.4.6"})
    assert "colorama" in both.copies.full.run("export").stdout


@covers("fork-strategy", "UV_FORK_STRATEGY")
@pytest.mark.parametrize(
    "settings, version", [("", "2"), ('fork-strategy = "fewest"', "1"), ("UV_FORK_STRATEGY=fewest", "1")]
)
def test_fork_strategies(both, project, index, settings, version):
    index.wheel("app", "1", requires_python=">=3.9")
    index.wheel("app", "2", requires_python=f">={PYTHON_VERSION}")
    configure(project, settings, "app")
    project.write("pyproject.toml", project.read("pyproject.toml").replace(f">={PYTHON_VERSION}", ">=3.9"))
    both.lock({"app": version})


def test_a_release_that_fewest_avoids_is_not_missed(both, project, index):
    """Beside a GPU package, a fall-back of years is refused unless the user asked for it."""
    index.wheel("cuda-toolkit", "13.0.2")
    index.wheel("torch", "2.11.0", ["cuda-toolkit==13.0.2"], tag=ARM)
    index.wheel("app", "1", requires_python=">=3.9", upload_time="2020-01-01T00:00:00Z")
    index.wheel("app", "2", requires_python=f">={PYTHON_VERSION}")
    configure(project, 'fork-strategy = "fewest"', "app")
    project.write("pyproject.toml", project.read("pyproject.toml").replace(f">={PYTHON_VERSION}", ">=3.9"))
    project.manifest("torch")
    assert "app 2" not in project.run("lock", "--no-uv").stderr
    assert project.versions()["app"] == "1"


@covers("environments")
def test_environments_spare_the_machines_that_they_leave_out(both, project, index):
    index.wheel("app", "1")
    settings = "environments = [\"sys_platform == 'linux'\"]"
    configure(project, settings, "app", "absent ; sys_platform == 'win32'")
    both.lock({"app": "1"})


@covers("upgrade", "upgrade-package")
@pytest.mark.parametrize(
    "settings, versions",
    [
        ("", {"a": "1", "b": "1"}),
        ("upgrade = true", {"a": "3", "b": "3"}),
        ('upgrade-package = ["a"]', {"a": "3", "b": "1"}),
        ('upgrade-package = ["b<3"]', {"a": "1", "b": "2"}),
    ],
)
def test_upgrades(both, project, index, settings, versions):
    for name in "ab":
        index.wheel(name, "1")
    configure(project, settings, "a", "b")
    both.lock({"a": "1", "b": "1"})
    for name, version in ("a2", "a3", "b2", "b3"):
        index.wheel(name, version)
    both.lock(versions, same_pages=bool(settings))


@covers("no-sources", "no-sources-package", "UV_NO_SOURCES", "UV_NO_SOURCES_PACKAGE")
@pytest.mark.parametrize(
    "settings, versions",
    [
        ("no-sources = true", {"a": "1", "b": "1"}),
        ("UV_NO_SOURCES=1", {"a": "1", "b": "1"}),
        ('no-sources-package = ["a"]', {"a": "1", "b": "2"}),
        ("UV_NO_SOURCES_PACKAGE=b", {"a": "2", "b": "1"}),
    ],
)
def test_no_sources(both, project, index, settings, versions):
    for name in "ab":
        index.wheel(name, "1")
        settings += f'\nsources.{name}.path = "{wheel(name, "2").save(project.path).name}"'
    configure(project, settings, "a", "b")
    both.lock(versions)


@pytest.mark.parametrize(
    "settings, frameworks",
    [
        ("no-sources = true", ["torch"]),
        ('no-sources-package = ["torch"]', ["torch"]),
        ("UV_NO_SOURCES=1", ["rembg"]),
        ('no-sources-package = ["causal-conv1d"]', ["torch", "causal-conv1d"]),
    ],
    ids=["vendor", "vendor-package", "alias", "recipe"],
)
def test_no_sources_is_refused_where_a_gpu_build_needs_one(project, index, pytorch, settings, frameworks):
    publish_torch(index, pytorch)
    publish_onnxruntime(index)
    publish_causal_conv1d(index)
    configure(project, settings)
    project.manifest(*frameworks)
    before = project.snapshot()
    assert "no-sources" in project.run("lock", status=2).stderr.lower().replace("_", "-")
    assert project.snapshot() == before


def test_no_sources_is_no_hindrance_to_a_gpu_build_from_the_default_index(project, index):
    index.wheel("cuda-toolkit", "13.0.2")
    index.wheel("torch", "2.11.0", ["cuda-toolkit==13.0.2"], tag=ARM)
    configure(project, "no-sources = true", "torch")
    project.manifest()
    project.run("lock")
    assert pins_of_gpustack(project) == pins_of_uv(project)
    assert project.versions()["torch"] == "2.11.0"
    project.assert_settled()


@pytest.mark.parametrize("own, versions", [("early", None), ("early>=1a1", {"top": "1", "early": "1rc1"})])
def test_explicit_prereleases_are_those_that_the_project_asks_for(both, project, index, own, versions):
    index.wheel("top", "1", ["early>=1a1"])
    index.wheel("early", "1rc1")
    configure(project, 'prerelease = "explicit"', "top", own)
    both.lock(versions)
