"""An sdist that only downloads a wheel is never run, and gives way to that wheel."""

import pytest

from support.releases import publish
from support.vendors import ROWS, adopt, installed_by_uv, origin, placeholder


@pytest.fixture
def tensorrt(index, vendors):
    """As on PyPI: two sdists that only require, and a placeholder."""
    index.sdist("tensorrt", "11.4", ["tensorrt-cu13==11.4"])
    index.sdist("tensorrt-cu13", "11.4", ["tensorrt-cu13-libs==11.4"])
    index.add(placeholder("tensorrt-cu13-libs", "11.4", ROWS["nvidia"]["url"] + "/"))
    return vendors.publish("nvidia", "", {"tensorrt-cu13-libs 11.4": {"gpu": "90 120"}})


def test_a_placeholder_gives_way_to_the_wheel_with_its_hash(project, tensorrt):
    assert "warning" not in adopt(project, "gb10", "tensorrt").stderr
    assert origin(project, "tensorrt-cu13-libs") == ("11.4", "nvidia")
    wheel = tensorrt.projects["tensorrt-cu13-libs"][0]
    assert project.packages()["tensorrt-cu13-libs"]["sha256"] == wheel.sha256
    assert wheel.sha256 in project.read("uv.lock")
    assert installed_by_uv(project, "gb10")["tensorrt-cu13-libs"] == "11.4"


def test_without_its_maker_no_older_release_is_run(project, index, tensorrt):
    index.sdist("tensorrt", "8.6.1", static=False)
    project.manifest("tensorrt", more="[indexes]\nnvidia = false\n")
    refusal = project.run("lock", status=1, env={"TEST_BUILD_LOG": str(project.home / "log")}).stderr
    assert "tensorrt-cu13-libs 11.4 is a placeholder" in refusal
    assert "nvidia = true" in refusal
    assert not (project.home / "log").exists()


def test_its_maker_is_asked_before_an_older_release_is_tried(project, index, tensorrt):
    publish(index, {"engine 2": ["tensorrt-cu13-libs"]})
    index.sdist("engine", "1", static=False, members={"backend.py": "raise SystemExit('never to be run')"})
    project.manifest("engine")
    project.run("lock")
    assert project.versions()["engine"] == "2"


def test_a_refusal_says_that_the_maker_was_asked(project, tensorrt):
    tensorrt.projects.clear()
    project.manifest("tensorrt")
    said = "NVIDIA's index was asked, and has no page of tensorrt-cu13-libs for this target below "
    assert said + tensorrt.url in project.run("lock", status=1).stderr


def test_a_placeholder_of_any_name_leads_to_its_known_maker(project, index, vendors):
    index.add(placeholder("cunew", "1", ROWS["nvidia"]["aliases"][0]))
    vendors.publish("nvidia", "", {"cunew 1": {"gpu": "120"}})
    adopt(project, "gb10", "cunew")
    assert origin(project, "cunew") == ("1", "nvidia")
    assert installed_by_uv(project, "gb10") == {"cunew": "1"}


def test_a_strangers_address_is_followed_only_once_it_is_the_users_own(project, index, vendors):
    stranger = vendors.publish("astral", "other", {"cunew 1": {"gpu": "120"}})
    index.add(placeholder("cunew", "1", stranger.url))
    project.manifest("cunew")
    line = f'vendor = {{ url = "{stranger.url}", packages = ["cunew"] }}'
    assert line in project.run("lock", status=1).stderr
    assert vendors.asked() == []

    project.manifest("cunew", more=f"[indexes]\n{line}\n")
    project.run("lock")
    assert origin(project, "cunew") == ("1", "vendor")

    project.manifest("cunew")
    project.pyproject(more=f'[[tool.uv.index]]\nname = "mine"\nurl = "{stranger.url}"\nexplicit = true\n')
    project.run("lock")
    assert origin(project, "cunew") == ("1", "mine")
    assert installed_by_uv(project, "gb10") == {"cunew": "1"}


def test_a_placeholders_maker_out_of_reach_is_an_error(project, tensorrt, no_route):
    project.manifest("tensorrt")
    assert "nvidia = false" in project.run("lock", env=no_route, status=2).stderr
