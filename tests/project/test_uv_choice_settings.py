"""uv's settings that change which version is chosen count as they do for uv."""

import pytest

from support.machines import Machine
from support.packages import ARM
from support.stand_in_stack import publish_onnxruntime

NEWEST = {"app": "2", "leaf": "3"}


@pytest.fixture
def releases(index):
    for version in ("1", "2"):
        index.wheel("app", version, ["leaf"])
    index.sdist("app", "1", ["leaf"])
    for version in ("1", "2", "4rc1"):
        index.wheel("leaf", version)
    index.sdist("leaf", "3")


@pytest.mark.parametrize(
    "setting, changed",
    [
        ("", {}),
        ('resolution = "lowest"', {"app": "1", "leaf": "1"}),
        ('resolution = "lowest-direct"', {"app": "1"}),
        ("no-build = true", {"leaf": "2"}),
        ('no-build-package = ["Leaf"]', {"leaf": "2"}),
        ('no-build = true\nno-binary-package = ["leaf"]', {}),
        ("no-binary = true", {"app": "1"}),
        ('no-binary = true\nno-build-package = ["app"]', {}),
        ('prerelease-package = { leaf = "allow" }', {"leaf": "4rc1"}),
        ('prerelease = "allow"\nprerelease-package = { leaf = "disallow" }', {}),
        ("UV_RESOLUTION=lowest-direct", {"app": "1"}),
        ("UV_NO_BUILD=1", {"leaf": "2"}),
        ("UV_NO_BUILD_PACKAGE=other leaf", {"leaf": "2"}),
        ("UV_NO_BINARY_PACKAGE=app", {"app": "1"}),
    ],
)
def test_the_pins_are_those_of_plain_uv(project, releases, setting, changed):
    if setting.startswith("UV_"):
        project.env.update([setting.split("=")])
        setting = ""
    project.pyproject("app", more=f"[tool.uv]\n{setting}\n")
    project.uv("lock")
    by_uv = {package["name"]: package["version"] for package in project.toml("uv.lock")["package"]}
    (project.path / "uv.lock").unlink()
    project.manifest()
    project.run("lock")
    assert project.versions() == NEWEST | changed == {name: by_uv[name] for name in NEWEST}
    project.uv("lock", "--check")


def test_the_lowest_release_is_the_oldest_that_fits_the_gpu(project, index):
    index.wheel("cuda-toolkit", "13.0.2")
    index.wheel("torch", "2.9.1", tag=ARM)
    for release in ("2.11.0", "2.12.0", "2.13.0", "2.14.1", "2.15.0", "2.16.0"):
        index.wheel("torch", release, ["cuda-toolkit==13.0.2"], tag=ARM)
    project.pyproject("torch", more='[tool.uv]\nresolution = "lowest-direct"')
    project.manifest()
    assert "not the newest" not in project.run("lock").stderr
    assert project.versions()["torch"] == "2.11.0"
    assert "`resolution`" in project.run("why", "torch").stdout


def test_a_change_of_mode_is_followed_as_uv_follows_it(project, releases):
    project.pyproject("app")
    project.manifest()
    project.run("lock")
    for variables, versions in [
        ({"UV_RESOLUTION": "lowest"}, {"app": "1", "leaf": "1"}),
        ({}, NEWEST),
        ({"UV_PRERELEASE": "allow"}, NEWEST),
    ]:
        assert "uv.lock" in project.run("lock", "--check", env=variables, status=1).stderr
        project.run("lock", env=variables)
        assert project.versions() == versions
        project.uv("lock", "--check", env=variables)


def test_a_change_to_uvs_lock_alone_is_neither_exported_nor_undone_in_silence(project, releases):
    project.pyproject("app")
    project.manifest()
    project.run("lock")
    project.uv("lock", "--upgrade-package", "leaf==1")
    assert "uv.lock has 1" in project.run("export", status=1).stderr
    assert "uv.lock has 1" in project.run("lock").stderr
    assert project.versions() == NEWEST


def test_a_variable_cannot_lift_no_build(project, releases):
    project.pyproject("app", more="[tool.uv]\nno-build = true")
    project.manifest()
    project.run("lock", env={"UV_NO_BUILD": "0"})
    assert project.versions()["leaf"] == "2"


def test_a_twins_alias_needs_no_build(project, index):
    publish_onnxruntime(index)
    project.pyproject("rembg", more="[tool.uv]\nno-build = true")
    project.manifest()
    project.run("lock")
    spark = Machine(project, "gb10")
    spark.uv("sync")
    assert set(spark.installed()) == {"onnxruntime-gpu", "nvidia-cudnn-cu13", "rembg"}


def test_no_build_is_named_when_it_rules_out_a_recipe(project):
    project.pyproject(more="[tool.uv]\nno-build = true")
    project.manifest("paddle")
    assert "`no-build`" in project.run("lock", status=1).stderr
