"""Every scenario in the folders beside this file, and the runner itself. README.md has the format."""

import shutil
import tomllib
from pathlib import Path

import pytest

from support.scenario import DIVIDER, Stage, check

FOLDER = Path(__file__).parent
SAMPLE = "# Kept  as it is.\nmanifest = 'hardware=\"gb10\"'  # And this.\n\n\n" + DIVIDER


@pytest.fixture
def stage(project, index, pytorch):
    return Stage(project, index, pytorch)


@pytest.mark.parametrize(
    "path", sorted(FOLDER.rglob("*.toml")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_scenario(path, stage, request):
    check(path, stage, update=request.config.getoption("--update-scenarios"))


def test_a_wrong_expectation_fails_until_it_is_updated(tmp_path, project, index, pytorch):
    path = tmp_path / "sample.toml"
    wrong = SAMPLE + "\n[[expected]]\nstatus = 7\n"
    path.write_text(wrong)

    def play(update):
        shutil.rmtree(project.path)
        check(path, Stage(project, index, pytorch), update)

    with pytest.raises(AssertionError, match="-status = 7"):
        play(update=False)
    assert path.read_text() == wrong
    play(update=True)
    assert path.read_text().startswith(SAMPLE)
    assert tomllib.loads(path.read_text())["expected"][0]["status"] == 0
    play(update=False)


@pytest.mark.parametrize(
    "text",
    [
        "misspelt = 1",
        "[[then]]\nmisspelt = 1",
        'index."lib 1" = { misspelt = 1 }',
        'index."lib 1" = { libraries."lib/a.so" = { misspelt = 1 } }',
    ],
)
def test_an_unknown_key_is_refused(stage, text):
    with pytest.raises(TypeError, match="misspelt"):
        stage.play("manifest = ''\n" + text)
