"""When uv.lock is stale, and what `sync` installs."""

import re

import pytest
from pytest import param

from support.differential import configure, covers, pins_of_gpustack, pins_of_uv, since_uv
from support.index import Index
from support.machines import Machine
from support.packages import ARM
from support.paths import UV
from support.stand_in_stack import publish_onnxruntime

SYNC = ("sync", "--target", "gb10", "--no-check")


@pytest.fixture(autouse=True)
def releases(both, index):
    """`both` also writes the manifest."""
    for name in "abcd":
        index.wheel(name, "1")


def edit(name, old, new):
    def apply(project):
        assert old in project.read(name)
        project.write(name, project.read(name).replace(old, new))

    return apply


def add(setting):
    return edit("pyproject.toml", "[tool.uv]\n", f"[tool.uv]\n{setting}\n")


def move_from_dev(project):
    edit("pyproject.toml", 'dev = ["b"]', "dev = []")(project)
    edit("pyproject.toml", '["a", ', '["a", "b", ')(project)


CHANGES = {
    "from-dev-to-main": move_from_dev,
    "fork-strategy": add('fork-strategy = "fewest"'),
    "build-constraints": add('build-constraint-dependencies = ["c<2"]'),
    "required-environments": add("required-environments = [\"sys_platform == 'darwin'\"]"),
    "variable": lambda project: project.env.update(UV_FORK_STRATEGY="fewest"),
    "users-file": lambda project: project.write("../home/.config/uv/uv.toml", 'fork-strategy = "fewest"'),
    "path-source": edit("local/pyproject.toml", "[]", "[\"c ; os_name == 'nt'\"]"),
    "own-version": edit("pyproject.toml", "0.1.0", "0.2.0"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_uv_judges_its_lock(project, change):
    project.write("local/pyproject.toml", '[project]\nname = "local"\nversion = "1"\ndependencies = []\n')
    settings = 'sources.local = { path = "local", package = false }\n[dependency-groups]\ndev = ["b"]'
    configure(project, settings, "a", "local")
    project.run("lock")
    CHANGES[change](project)
    project.uv("lock", "--check", status=1)
    project.run("lock", "--check", status=1)

    # gpustack's own files are fresh after this, and only uv's is not.
    project.run("lock", "--no-uv")
    stale = project.snapshot()
    project.run("lock", "--check", status=1)
    machine = Machine(project, "gb10")
    machine.run(*SYNC, "--locked", status=1)
    assert (machine.installed(), project.snapshot()) == ({}, stale)

    project.run("lock")
    project.assert_settled()
    assert pins_of_gpustack(project) == pins_of_uv(project)


@pytest.mark.parametrize("text", ["", "<html>"])
def test_a_uv_lock_that_is_none_is_replaced(project, text):
    project.pyproject("a")
    project.run("lock")
    project.write("uv.lock", text)
    assert project.run("lock", "--check", status=None).status in (1, 2)
    project.run("lock")
    project.assert_settled()


def test_a_locked_sync_under_no_sources(project):
    configure(project, "UV_NO_SOURCES=1", "a")
    project.run("lock")
    machine = Machine(project, "gb10")
    machine.run(*SYNC, "--locked")
    assert machine.installed() == {"a": "1"}


def test_a_private_index_that_was_dropped_is_no_mirror(project, new_server):
    private = Index(new_server())
    private.wheel("a", "1", members={"other.py": ""})
    configure(project, f"UV_INDEX={private.url}", "a")
    project.run("lock")
    del project.env["UV_INDEX"]
    project.run("lock", "--no-uv", "--upgrade")
    project.run("lock", "--check", status=1)


@covers("UV_LOCKED", "UV_FROZEN")
@pytest.mark.parametrize("variable", ["UV_LOCKED", "UV_FROZEN"])
def test_a_variable_that_holds_the_lock(project, variable):
    project.pyproject("a")
    project.run("lock")
    project.pyproject("a", "b")
    project.env[variable] = "1"
    stale = project.snapshot()
    machine = Machine(project, "gb10")
    assert variable in machine.run(*SYNC, status=1).stderr
    assert (machine.installed(), project.snapshot()) == ({}, stale)
    assert variable in project.run("lock").stderr
    project.uv("lock", "--check", env={variable: None})
    machine.run(*SYNC)
    assert machine.installed() == {"a": "1", "b": "1"}


@covers("UV_DEV", "UV_NO_DEV", "UV_NO_GROUP", "UV_NO_DEFAULT_GROUPS", "--group", "--extra")
@pytest.mark.parametrize(
    "variables, flags, names",
    [
        ("UV_NO_DEV=1", "", "a torch"),
        ("UV_NO_DEV=1", "--group docs --extra more", "a c d torch"),
        ("UV_NO_GROUP=dev docs", "--all-groups", "a torch"),
        ("UV_NO_GROUP=gpu-stack", "", "a b"),
        ("UV_NO_DEFAULT_GROUPS=1", "", "a"),
        ("UV_NO_DEFAULT_GROUPS=1\nUV_DEV=1", "--group gpu-stack", "a b torch"),
    ],
)
def test_sync_installs_the_groups_that_uv_does(project, index, variables, flags, names):
    index.wheel("cuda-toolkit", "13.0.2")
    index.wheel("torch", "2.11.0", ["cuda-toolkit==13.0.2"], tag=ARM)
    project.manifest("torch")
    groups = '[dependency-groups]\ndev = ["b"]\ndocs = ["c"]\n[project.optional-dependencies]\nmore = ["d"]'
    configure(project, f"{variables}\n{groups}", "a")
    project.run("lock")
    # To uv's markers, these two are alike.
    plain, ours = Machine(project, "gh200"), Machine(project, "gb10")
    plain.uv("sync", *flags.split())
    assert set(plain.installed()) - {"cuda-toolkit"} == set(names.split())
    said = ours.run(*SYNC, *flags.split()).stderr
    assert ours.installed() == plain.installed()
    # An export always has the frameworks.
    own_flags = flags.removesuffix("--group gpu-stack").split()
    exported = project.run("export", "--format", "requirements.txt", *own_flags).stdout
    assert set(re.findall(r"^(\w+) @", exported, re.MULTILINE)) == {"torch", *names.split()}
    assert ("has the stack" in said) == ("torch" in names), said


@covers("UV_PROJECT_ENVIRONMENT")
@pytest.mark.parametrize("way", ["variable", param("redirect", marks=since_uv("0.13", ".venv as a file"))])
def test_the_environment_is_where_uv_has_it(both, project, way):
    project.pyproject("a")
    for copy in (both.copies.uv, both.copies.full):
        machine = Machine(copy, "gb10")
        if way == "variable":
            copy.env["UV_PROJECT_ENVIRONMENT"] = "../home/gb10"
        else:
            copy.write(".venv", "../home/gb10\n")
        if copy is both.copies.uv:
            copy.uv("sync")
        else:
            assert copy.run(*SYNC, "--json").json()["installed"] == ["a 1"]
        assert machine.installed() == {"a": "1"}
        assert not (copy.path / ".venv").is_dir()


def test_a_uv_that_words_its_messages_otherwise_costs_only_hints(both, project, index):
    publish_onnxruntime(index)
    index.sdist("dynamic", "1", ["a"], static=False)
    index.sdist("broken", "1", static=False, members={"backend.py": "raise SystemExit(1)"})
    configure(project, "", "rembg", "dynamic")
    _, usual, reworded = both.copies
    script = f'#!/bin/sh\n"{UV}" "$@" 2>/dev/null\nstatus=$?\necho "Something happened." >&2\nexit $status\n'
    wrapper = reworded.write("../home/bin/uv", script)
    wrapper.chmod(0o755)
    reworded.env["GPU_STACK_UV"] = str(wrapper)

    def story(copy):
        machine = Machine(copy, "gb10")
        steps = []

        def run(*words):
            steps.append(
                (words, machine.run(*words, status=None).status, copy.snapshot(), machine.installed())
            )

        run("lock")
        run(*SYNC, "--locked")
        add('fork-strategy = "fewest"')(copy)
        run("lock", "--check")
        run(*SYNC, "--locked")
        run(*SYNC)
        # Only uv meets the first, as it is for other machines. The second leaves no stack.
        for requirement in ("absent ; os_name == 'nt'", "broken"):
            edit("pyproject.toml", '"rembg", ', f'"rembg", "{requirement}", ')(copy)
            run("lock")
            edit("pyproject.toml", f'"{requirement}", ', "")(copy)
        return steps

    told = story(usual)
    assert [min(status, 1) for _, status, *_ in told] == [0, 0, 1, 1, 0, 1, 1]
    assert story(reworded) == told
