"""`lock --fix`. tests/scenarios/cures has which cure it takes."""

import pytest

from support.releases import publish

MANIFEST = """\
# Our Spark.
hardware = "gb10"  # on the desk
python = '3.12'
frameworks = [
  "bitsandbytes<2",  # for the old checkpoints
]
"""


@pytest.fixture
def refused(project, index):
    publish(index, {"bitsandbytes 1": {"gpu": "90a"}, "bitsandbytes 2": {"gpu": "120"}, "lib 1": {}})
    project.pyproject()
    project.write("gpu-stack.toml", MANIFEST)
    return project


@pytest.mark.parametrize("start, newline", [("", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")])
def test_it_adds_its_lines_and_keeps_every_other_byte(refused, start, newline):
    before = start + MANIFEST.replace("\n", newline)
    refused.write("gpu-stack.toml", before.encode())
    refused.run("lock", "--fix")
    assert refused.read("gpu-stack.toml") == before + 'overrides = ["bitsandbytes>=2,<2.1"]' + newline
    assert refused.versions() == {"bitsandbytes": "2"}
    refused.assert_settled()


def test_an_override_in_the_way_is_replaced_where_it_stands(refused):
    text = MANIFEST + 'overrides = ["lib", "bitsandbytes==1"]  # mine\n'
    refused.write("gpu-stack.toml", text)
    refused.run("lock", "--fix")
    assert refused.read("gpu-stack.toml") == text.replace("==1", ">=2,<2.1")


def test_a_targets_key_goes_to_that_target_alone(project, index):
    tags = "cp311-cp311-manylinux_2_28_aarch64 cp312-cp312-manylinux_2_28_x86_64"
    publish(index, {"bitsandbytes 1": {"gpu": "90 120", "tags": tags}})
    project.write("pyproject.toml", '[project]\nname = "a"\nversion = "0"\nrequires-python = ">=3.11"\n')
    targets = '[targets."my.spark"]\nhardware = "gb10"\n[targets.server]\nhardware = "h100"\n'
    project.manifest("bitsandbytes", hardware=None, python="3.12", more=targets)
    fixes = project.run("lock", "--fix", "--json").json()["fixes"]
    assert fixes == [{"key": "python", "target": "my.spark", "value": "3.11"}]
    assert project.toml("gpu-stack.toml")["targets"] == {
        "my.spark": {"hardware": "gb10", "python": "3.11"},
        "server": {"hardware": "h100"},
    }


def test_a_dry_run_says_the_fix_and_writes_nothing(refused):
    before = refused.snapshot()
    result = refused.run("lock", "--fix", "--dry-run", "--json")
    assert result.json()["fixes"] == [{"key": "overrides", "target": None, "value": ["bitsandbytes>=2,<2.1"]}]
    assert result.json()["costs"] == ["it takes bitsandbytes 2, though you ask for <2"]
    assert "--fix would write" in result.stderr
    assert refused.snapshot() == before


def test_a_project_that_locks_is_left_as_it_is(refused):
    refused.manifest("lib")
    before = refused.read("gpu-stack.toml")
    assert refused.run("lock", "--fix", "--json").json()["fixes"] == []
    assert refused.read("gpu-stack.toml") == before


def test_it_never_gives_up_the_gpu(project, index):
    publish(index, {"bitsandbytes 1": {"gpu": ""}})
    project.manifest("bitsandbytes")
    before = project.snapshot()
    stderr = project.run("lock", "--fix", status=1).stderr
    assert 'allow-cpu = ["bitsandbytes"]' in stderr
    assert "--fix changed nothing" in stderr
    assert project.snapshot() == before


def test_a_refusal_by_uv_leaves_the_manifest_too(refused):
    refused.pyproject("unpublished ; sys_platform == 'win32'")
    before = refused.snapshot()
    stderr = refused.run("lock", "--fix", status=1).stderr
    assert 'error: with overrides = ["bitsandbytes>=2,<2.1"], uv cannot lock' in stderr
    assert refused.snapshot() == before


def test_a_fault_of_the_network_does_not_decide_the_fix(refused, index):
    index.server.fail("bitsandbytes-2", 500)
    before = refused.snapshot()
    stderr = refused.run("lock", "--fix", status=2, env={"UV_HTTP_RETRIES": "0"}).stderr
    assert "could not be tried" in stderr
    assert refused.snapshot() == before


def test_with_no_time_a_cure_is_named_as_not_tried(refused):
    stderr = refused.run("lock", status=1, env={"GPU_STACK_CURE_SECONDS": "0"}).stderr
    assert 'not tried: overrides = ["bitsandbytes>=2,<2.1"], as the time for trials ran out' in stderr
    assert " locks" not in stderr
    assert "no number" in refused.run("lock", status=2, env={"GPU_STACK_CURE_SECONDS": "soon"}).stderr


def test_the_time_ends_a_request_that_hangs(refused, index):
    index.server.fail("bitsandbytes-2", "stall")
    env = {"GPU_STACK_CURE_SECONDS": "1", "UV_HTTP_TIMEOUT": "3000"}
    assert "the time for trials ran out" in refused.run("lock", status=1, env=env).stderr


def test_an_unknown_extra_is_an_error(refused):
    refused.pyproject(more="optional-dependencies.train = []")
    assert "did you mean `train`" in refused.run("lock", "--extra", "trian", status=2).stderr
