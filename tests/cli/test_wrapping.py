"""Text wraps at words on a terminal, and nowhere else."""

import re

import pytest

from support.screen import Screen


def test_a_message_hangs_under_its_text(project, index):
    index.wheel("helper", "1.0")
    project.manifest("helper")
    project.run("lock")
    with Screen(project, columns=60) as screen:
        assert screen.run("gpustack remove-config").endswith(
            "note: gpu-stack.toml and gpu-stack.lock are left, and\n"
            "      `gpustack lock` would write the entries again\n"
            "hint: `uv sync` now brings uv.lock and the environment back\n"
            "      to ordinary packages\n"
        )


def test_details_wrap_and_literals_do_not(project):
    detail, literal = "  " + "détail 計 " * 5 + "end", "    " + "key = 1, " * 5 + "end"
    project.write(
        "name", f"first\n{detail}\n{literal}\n/a/long/path/that/is/kept/in/one/piece/at/all/times".encode()
    )
    command = 'gpustack show --project "$(cat name)"'
    with Screen(project, columns=40) as screen:
        assert screen.run(command).splitlines() == [
            "error: the project folder first",
            "  détail 計 détail 計 détail 計 détail",
            "      計 détail 計 end",
            literal[:40].rstrip(),
            literal[40:],
            "/a/long/path/that/is/kept/in/one/piece/a",
            "t/all/times",
            "  does not exist",
        ]
        screen.run(f"{command} 2> errors")
    assert project.read("errors") == f"error: the project folder {project.read('name')} does not exist\n"


@pytest.mark.parametrize("columns", [80, 120])
def test_help_keeps_its_words_and_columns(project, columns):
    commands = re.findall(r"^  ([a-z-]+)  ", project.run("--help").stdout, re.MULTILINE)
    with Screen(project, columns) as screen:
        for command in ["", *commands]:
            plain, shown = (
                project.run(*command.split(), "--help").stdout,
                screen.run(f"gpustack {command} -h"),
            )
            assert shown.split() == plain.split()
            if "Options:" in shown:
                rows = shown.split("Options:\n")[1].split("\n\n")[0].splitlines()
                assert [row for row in rows if not re.match(r"  -| {30}\S", row)] == []


def test_data_is_not_wrapped(project):
    with Screen(project, columns=30) as screen:
        shown = screen.run("gpustack init --hardware gb10 --dry-run --json torch")
    plain = project.run("init", "--hardware", "gb10", "--dry-run", "--json", "torch").stdout.strip()
    assert "\n".join(plain[at : at + 30].rstrip() for at in range(0, len(plain), 30)) in shown
