"""Completion, in the real shells."""

import re

import pytest

from support.paths import ROOT
from support.screen import SHELLS, Screen

ZSH = "bindkey -e; autoload compinit; compinit -D -u"
SET_UP = {
    "bash": 'eval "$(gpustack completions bash)"',
    "zsh": f'{ZSH}; eval "$(gpustack completions zsh)"',
    "fish": "gpustack completions fish | source",
}
CASES = {
    "gpustack remo": "gpustack remove-config",
    "gpu-stack -q lo": "gpu-stack -q lock",
    "gpustack help bun": "gpustack help bundle",
    "gpustack lock --allow": "gpustack lock --allow-other-changes",
    "gpustack check --hardware gh2": "gpustack check --hardware gh200",
    "gpustack inspect --hardware=gh2": "gpustack inspect --hardware=gh200",
    "gpustack completions z": "gpustack completions zsh",
    "gpustack cache pr": "gpustack cache prune",
    "gpustack sync --target sp": "gpustack sync --target spark",
    "gpustack --project=other sync --target clu": "gpustack --project=other sync --target cluster",
    "gpustack why --json hel": "gpustack why --json helper",
    "gpustack sync --from whe": "gpustack sync --from wheelhouse",
    "gpustack sync --from=whe": "gpustack sync --from=wheelhouse",
    "gpustack inspect wheel.": "gpustack inspect wheel.whl",
    "gpustack run gpu-st": "gpustack run gpu-stack",
    "gpustack check -- python wheel.": "gpustack check -- python wheel.whl",
    "gpustack run python --verb": "gpustack run python --verb",
    "gpustack build --jobs whe": "gpustack build --jobs whe",
}


@pytest.fixture
def locked(project, index):
    index.wheel("helper", "1.0")
    project.manifest(hardware=None, more='[targets.spark]\nhardware = "gb10"')
    project.pyproject("helper")
    project.run("lock", "--no-uv")
    project.write("other/gpu-stack.toml", 'frameworks = []\n[targets.cluster]\nhardware = "gh200"\n')
    project.write("wheelhouse/a", "")
    project.write("wheel.whl", "")
    return project


def completed(screen, lines):
    """What Tab makes of each line."""
    for line in lines:
        screen.type(f"{line}\t\x01echo \x05 >> completed\n")
    screen.type("echo E''ND\n")
    screen.wait_for("END\n")
    return [line.rstrip("/") for line in screen.project.read("completed").splitlines()]


def offered(project, *words):
    kind, *lines = project.run("completions", "--", *words).stdout.splitlines()
    assert kind == "words"
    return {line.split("\t")[0] for line in lines}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(locked, shell):
    with Screen(locked, 200, shell) as screen:
        screen.type(f"{SET_UP[shell]}; echo RE''ADY\n")
        screen.wait_for("READY\n")
        assert completed(screen, CASES) == list(CASES.values())


def test_zsh_loads_the_script_from_its_fpath(project):
    project.write("functions/_gpustack", project.run("completions", "zsh").stdout)
    with Screen(project, 200, "zsh") as screen:
        screen.type(f"fpath=($PWD/functions $fpath); {ZSH}; echo RE''ADY\n")
        screen.wait_for("READY\n")
        assert completed(screen, ["gpustack remo", "gpu-stack lo"]) == [
            "gpustack remove-config",
            "gpu-stack lock",
        ]


def test_every_command_and_flag_is_offered(project):
    commands = re.findall(r"^  ([a-z-]+)  ", project.run("--help").stdout, re.MULTILINE)
    assert offered(project, "") == set(commands)
    for command in commands:
        flags = re.findall(r"^  (-\S+)", project.run(command, "--help").stdout, re.MULTILINE)
        assert offered(project, command, "-") | {"-h"} == set(",".join(flags).split(","))


def test_the_scripts_are_the_files_that_are_installed(project):
    for shell in SHELLS:
        assert project.run("completions", shell).stdout == (ROOT / f"cli/shells/gpustack.{shell}").read_text()


@pytest.mark.parametrize("words", [[], ["tcsh"]])
def test_the_shells_are_named(project, words):
    assert "the shells are bash, zsh and fish" in project.run("completions", *words, status=2).stderr


def test_the_projects_extras_and_groups_are_offered(project):
    project.manifest()
    project.pyproject(more="optional-dependencies.train = []\n[dependency-groups]\ndocs = []\n")
    for command in ("lock", "sync", "export"):
        assert offered(project, command, "--extra", "") == {"train"}
        assert offered(project, command, "--group", "") == {"docs"}
