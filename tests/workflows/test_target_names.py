"""`lock` and `why`, where targets are renamed or differ."""

import pytest


def set_targets(project, **targets):
    tables = [f'[targets.{name}]\nhardware = "{hardware}"\n' for name, hardware in targets.items()]
    project.manifest(hardware=None, more="".join(tables))


def changes(project):
    rows = project.run("lock", "--no-uv", "--json").json()["changes"]
    return [(row["target"], row["package"], row["before"], row["after"]) for row in rows]


@pytest.fixture(autouse=True)
def locked(project, index):
    index.wheel("common", "1.0")
    index.wheel("arm-only", "1.0")
    project.pyproject("common", "arm-only; platform_machine == 'aarch64'")
    set_targets(project, spark="gb10", cluster="h100")
    project.run("lock", "--no-uv")


def test_renaming_changes_no_package(project):
    set_targets(project, big="h100", desk="gb10")
    result = project.run("lock", "--no-uv")
    assert result.stdout == ""
    assert "No package changes" in result.stderr


def test_a_renamed_target_shows_only_what_changed(project, index):
    index.wheel("common", "2.0")
    project.pyproject("common>=2", "arm-only; platform_machine == 'aarch64'")
    set_targets(project, spark="gb10", newer="h200")
    assert changes(project) == [("newer", "common", "1.0", "2.0"), ("spark", "common", "1.0", "2.0")]


def test_a_target_that_comes_or_goes_is_no_renaming(project):
    set_targets(project, spark="gb10", second="gb10")
    assert changes(project) == [
        ("second", "arm-only", None, "1.0"),
        ("second", "common", None, "1.0"),
        ("cluster", "common", "1.0", None),
    ]


def test_why_names_the_target_that_has_the_package(project):
    assert project.run("why", "arm-only", "--target", "cluster", status=1).stderr == (
        "error: arm-only is locked for spark, but not for cluster\n"
        "hint: run `gpustack why arm-only --target spark`\n"
    )


def test_why_knows_of_a_target_that_only_the_lock_has(project):
    set_targets(project, desk="gb10", cluster="h100")
    assert project.run("why", "arm-only", status=1).stderr.endswith(
        "error: arm-only is locked for spark, which gpu-stack.toml no longer has\nhint: run `gpustack lock`\n"
    )
