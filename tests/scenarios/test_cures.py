"""Every cure that a scenario prints is made, word for word, and the project must then lock."""

import shutil
import tomllib
from pathlib import Path

import pytest

from support.cures import read_cures
from support.scenario import Stage, read_steps


def expected_of(path):
    return tomllib.loads(path.read_text()).get("expected", [])


def has_cures(path):
    return any(read_cures(step.get("stderr", "")) for step in expected_of(path))


@pytest.mark.parametrize(
    "path",
    sorted(filter(has_cures, Path(__file__).parent.rglob("*.toml"))),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_each_cure_locks(path, project, index, pytorch, tmp_path_factory):
    stage = Stage(project, index, pytorch)
    for step, expected in zip(read_steps(path.read_text()), expected_of(path), strict=True):
        stage.take(step)
        before = tmp_path_factory.mktemp("before") / "project"
        shutil.copytree(project.path, before, symlinks=True)
        for cure in read_cures(stage.fill_in(expected.get("stderr", ""))):
            cure.apply(project)
            result = project.run(*stage.lock_arguments(step), status=None)
            assert result.status == 0, f"{cure.hint}\n\n{project.read('gpu-stack.toml')}\n{result.stderr}"
            shutil.rmtree(project.path)
            shutil.copytree(before, project.path, symlinks=True)


def test_a_setting_that_cannot_be_applied_is_not_passed_over():
    with pytest.raises(ValueError, match="no test can apply it"):
        read_cures('hint: perhaps cuda = "12.9" helps\n')
    assert read_cures('hint: not tried: cuda = "12.9", as the time for trials ran out\n') == []
