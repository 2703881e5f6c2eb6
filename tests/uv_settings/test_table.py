"""The table of uv's options is whole, and each row that promises something has a case."""

import importlib
import os
import re
import runpy
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from support.differential import COVERED, configure
from support.paths import ROOT, UV

OLDEST_UV = "0.12.21"
HERE = Path(__file__).parent
TABLE = tomllib.loads((ROOT / "system/process/uv_options.toml").read_text())
ROWS = [row for section in TABLE.values() for row in section]
NAMES = [name for row in ROWS for name in row["names"].split()]


def test_the_manual_has_this_table():
    page = runpy.run_path(str(ROOT / "scripts/uv_settings_page.py"))["page"]()
    assert (ROOT / "docs/uv-settings.md").read_text() == page, "run scripts/uv_settings_page.py"


def test_each_honoured_row_has_a_case():
    for module in HERE.glob("test_*.py"):
        importlib.import_module(module.stem)
    assert COVERED - set(NAMES) == set()
    honoured = (row["names"] for row in ROWS if row["is"] == "honoured")
    assert [names for names in honoured if COVERED.isdisjoint(names.split())] == []


@pytest.mark.parametrize("command", ["lock", "sync"])
def test_the_table_has_all_that_uvs_help_names(project, command):
    text = project.uv("help", command).stdout
    # The prose also speaks of other commands' flags, so only those that head an entry count.
    flags = re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
    variables = re.findall(r"\bUV_[A-Z0-9_]+", text)
    assert "--index" in flags and "UV_INDEX" in variables
    assert {*flags, *variables} - set(NAMES) == set()


def test_no_name_stands_twice():
    assert [name for name, count in Counter(NAMES).items() if count > 1] == []


def warnings(project, *flags):
    """One of uv's that is passed on counts too."""
    return [line for line in project.run("lock", *flags).stderr.splitlines() if "warning" in line]


@pytest.mark.parametrize("settings", ["novelty = 1", 'index = [{ url = "$index", novelty = 1 }]'])
def test_an_unknown_key_gets_one_warning(project, index, settings):
    index.wheel("app", "1")
    configure(project, settings, "app", index=index.url)
    project.manifest()
    assert ["novelty" in line for line in warnings(project)] == [True]


def test_no_known_key_gets_a_warning(project, index):
    """The honoured keys are left to their cases. The others' values are for uv to judge, and there is none."""
    index.wheel("app", "1")
    rows = (row["names"].split() for row in ROWS if row["is"] != "honoured")
    keys = [name for names in rows for name in names if re.fullmatch(r"[a-z][a-z-]*", name)]
    assert "link-mode" in keys
    configure(project, "\n".join(f"{key} = {'false' if key == 'preview' else '[]'}" for key in keys), "app")
    project.manifest()
    project.env["GPU_STACK_UV"] = "/absent"
    assert warnings(project, "--no-uv") == []


@pytest.mark.parametrize(
    "setting",
    [
        'link-mode = "hard"',
        'compile-bytecode = "yes"',
        'index = [{ url = "http://u:hunter2@h", publish-url = 1 }]',
    ],
)
def test_a_value_for_which_uv_would_drop_the_table_is_refused(project, index, setting):
    index.wheel("app", "1")
    configure(project, setting, "app")
    project.manifest()
    before = project.snapshot()
    said = project.run("lock", status=2).stderr
    assert setting.split()[0] in said and "hunter2" not in said and "/proc" not in said
    assert project.snapshot() == before


@pytest.mark.network
def test_the_oldest_supported_uv_reads_a_project_alike(tmp_path):
    install = [UV, "pip", "install", "--python", sys.executable, "--target", tmp_path, f"uv=={OLDEST_UV}"]
    subprocess.run(install, check=True)
    environment = {**os.environ, "GPU_STACK_UV": str(tmp_path / "bin/uv")}
    subprocess.run([sys.executable, "-m", "pytest", HERE], cwd=ROOT, env=environment, check=True)
