"""`init`: the targets that it writes, and what it says of the project's GPU packages."""

import json

import pytest

from support.bases import Base
from support.host import HOST
from support.paths import PYTHON_VERSION
from support.releases import publish

MANIFEST = "gpu-stack.toml"
LARGE_PAGES = "'64k' in platform_release"
GH200 = {"name": "NVIDIA GH200 120GB", "compute_capability": "9.0"}
CLUSTER = {
    "cpu": "aarch64",
    "tegra": False,
    "kernel": "5.14.0-427.el9_4.aarch64+64k",
    "glibc": "2.31",
    "page_size": 65536,
    "driver": "570.124.06",
    "driver_cuda": "12.8",
    "gpus": [GH200],
}


def report(**changes):
    fields = {
        "host": "n1",
        "passed": True,
        "python_version": None,
        "target": None,
        "packages": {},
        "rows": [],
    }
    return json.dumps({**fields, "machine": CLUSTER | changes}) + "\n"


def test_gpu_packages_are_found_everywhere_and_copied_nowhere(project, index):
    publish(index, {"torch 2.11.0": {"gpu": "120"}, "bitsandbytes 3": {"gpu": "120"}, "numpy 2": []})
    publish(index, {"torchcodec 0.7": {"tags": "x86 mac windows"}})
    project.pyproject(
        "numpy",
        "torchcodec; platform_machine != 'aarch64'",
        more="""
        [project.optional-dependencies]
        train = ["Torch>=2.9"]
        [dependency-groups]
        bench = ["torch"]
        [tool.uv.workspace]
        members = ["core"]
        """,
    )
    project.write(
        "core/pyproject.toml", '[project]\nname = "core"\nversion = "1"\ndependencies = ["bitsandbytes"]'
    )
    before = project.read("pyproject.toml")
    result = project.run("init", "--hardware", "gb10", "--json")
    assert result.json()["gpu_packages"] == [
        {"name": "bitsandbytes", "places": ["dependencies of core"]},
        {"name": "torch", "places": ["extra `train`", "group `bench`"]},
        {"name": "torchcodec", "places": ["dependencies"]},
    ]
    assert "  torch         extra `train`, group `bench`\n" in result.stderr
    assert project.toml(MANIFEST) == {"hardware": "gb10", "frameworks": []}
    assert project.read("pyproject.toml") == before
    assert "On the GPU of gb10: bitsandbytes and torch" in project.run("lock").stderr
    assert "torchcodec" not in project.versions()


def test_it_says_where_listing_a_package_gets_more(project):
    project.pyproject("lightgbm")
    assert "list it under `frameworks`" in project.run("init", "--hardware", "gb10", "--dry-run").stderr
    assert "list it under" not in project.run("init", "--hardware", "gb10", "lightgbm").stderr
    assert project.toml(MANIFEST)["frameworks"] == ["lightgbm"]


@pytest.mark.parametrize(("dependencies", "listed"), [((), ["torch"]), (("torch",), [])])
def test_a_bases_torch_is_listed_only_if_the_project_lacks_it(project, tmp_path, dependencies, listed):
    project.pyproject(*dependencies)
    project.run("init", "--base", Base(tmp_path / "image").python, "--hardware", HOST.hopper)
    assert project.toml(MANIFEST)["frameworks"] == listed


def test_an_assumed_driver_is_named_with_the_command_that_corrects_it(project):
    said = project.run("init", "--hardware", "gh200", "torch").stderr
    assert "assumes driver 580 or later, and locks for CUDA 13.0" in said
    assert "`gpustack init --target gh200 --driver VERSION`" in said
    for driver in "550", "570.124.06":
        assert "assumes" not in project.run("init", "--target", "gh200", "--driver", driver).stderr
        assert project.toml(MANIFEST) == {"hardware": "gh200", "frameworks": ["torch"], "driver": driver}
    said = project.run("init", "--force", "--hardware", "gh200", "--cuda", "12.8").stderr
    assert "assumes driver 535 or later, and locks for CUDA 12.8" in said
    assert "assumes" not in project.run("init", "--force", "--hardware", "gh200", "--driver", "570").stderr


def test_a_spark_and_a_cluster_need_no_hand_edit(project, index):
    publish(index, {"torch 2.12.0": {"gpu": "90 120"}, "torch 2.11.0": {"gpu": "90 120", "cuda": "12.8"}})
    project.write(
        "node.json", "Loading modules\n" + report() + report(driver="575.57.08", driver_cuda="12.9")
    )
    project.run("init", "--hardware", "gb10", "--python", PYTHON_VERSION, "torch")
    project.run("init", "--add", "--from", "node.json", "--target", "cluster")
    assert project.toml(MANIFEST)["targets"] == {
        "gb10": {"hardware": "gb10"},
        "cluster": {"hardware": "gh200", "driver": "570.124.06", "glibc": "2.31", "marker": LARGE_PAGES},
    }
    project.run("lock")
    assert [project.versions(name)["torch"] for name in ("gb10", "cluster")] == ["2.12.0", "2.11.0"]


@pytest.mark.parametrize(("first", "kernel"), [("gb10", "6.8.0-generic"), ("gb200", CLUSTER["kernel"])])
def test_no_marker_is_made_that_could_hold_on_the_other_machine(project, first, kernel):
    project.write("node.json", report(kernel=kernel))
    project.run("init", "--hardware", first)
    assert "share one stack" in project.run("init", "--add", "--from", "node.json").stderr
    assert "marker" not in project.read(MANIFEST)
    project.run("init", "--target", "gh200", "--marker", LARGE_PAGES)
    assert project.toml(MANIFEST)["targets"]["gh200"]["marker"] == LARGE_PAGES


def test_a_marker_that_misses_its_machine_is_warned_of(project):
    project.write("node.json", report(kernel="6.8.0-generic"))
    assert "is not gh200" in project.run("init", "--from", "node.json", "--marker", LARGE_PAGES).stderr


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_adding_keeps_comments_and_the_first_targets_meaning(project, line_end):
    before = (
        '# Ours.\nhardware = "DGX Spark"  # desk\npython = 3.12\n# From nvidia-smi.\ndriver = "580.95.05"\n'
        'cuda = 13.0\nframeworks = ["torch"]\n\n[indexes]\nvllm = false'
    )
    after = (
        '# Ours.\npython = 3.12\nframeworks = ["torch"]\n\n[indexes]\nvllm = false\n\n'
        '[targets.gb10]\nhardware = "DGX Spark"  # desk\n# From nvidia-smi.\ndriver = "580.95.05"\ncuda = 13.0\n\n'
        '[targets.h100]\nhardware = "h100"\ndriver = "570"\nglibc = "2.35"\nframeworks = ["torch", "jax"]\n'
    )
    project.write(MANIFEST, before.replace("\n", line_end).encode())
    project.run("init", "--add", "--hardware", "h100", "--driver", "570", "--glibc", "2.35", "jax")
    assert project.read(MANIFEST) == after.replace("\n", line_end)


@pytest.mark.parametrize(
    "text",
    [
        'hardware = [\n  "gb10",  # desk\n  "gh200",\n]\ndriver = "580"\n',
        'driver = "580"  # desk\n[targets.gb10]\nhardware = "gb10"\n[targets.gh200]\nhardware = "gh200"\n',
    ],
)
def test_a_new_target_inherits_no_fact_of_other_machines(project, text):
    project.write(MANIFEST, text)
    project.run("init", "--add", "--hardware", "h100")
    old = {name: {"hardware": name, "driver": "580"} for name in ("gb10", "gh200")}
    assert project.toml(MANIFEST) == {"targets": {**old, "h100": {"hardware": "h100"}}}
    assert "# desk" in project.read(MANIFEST)


def test_a_real_report_gives_what_init_writes_on_that_machine(project, fake_driver):
    for machine in "cuda-12", "unlisted":
        there = project.run("init", "--dry-run", env=fake_driver(machine)).stdout
        project.write("m.json", project.run("check", "--json", env=fake_driver(machine), status=None).stdout)
        with (project.path / "m.json").open() as file:
            assert project.run("init", "--dry-run", "--from", "-", stdin=file).stdout == there


@pytest.mark.parametrize(
    ("content", "status", "message"),
    [
        ("hello", 2, "there is no report"),
        (report()[:-30], 2, "node.json:1: this is not a whole report"),
        (report(gpus=[]), 1, "shows no GPU"),
        (report() + report(gpus=[{"name": "GB10", "compute_capability": "12.1"}]), 2, "different machines"),
    ],
)
def test_reports_that_describe_no_one_machine(project, content, status, message):
    project.write("node.json", content)
    assert message in project.run("init", "--from", "node.json", status=status).stderr
    assert set(project.snapshot()) == {"node.json"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--add --hardware gb10", "has a target `gb10` already"),
        ("--add --hardware h100 --force", "give one"),
        ("--add --hardware h100 --from a.json", "give one"),
        ("--add --hardware h100 --driver new", "not the version of an NVIDIA driver"),
        ("--add --hardware h100 --glibc 3", "not a glibc version"),
        ("--add --hardware h100 --marker 64k", "marker"),
        ('--add --hardware h100 --target a"]b', "is not a target"),
        ("--add --hardware h100,a100 --target two", "is for one machine"),
        ("--target gb1 --driver 580", "did you mean `gb10`"),
        ("--target gb10 --driver 570", "cannot run gb10"),
        ("--driver 580", "exists already"),
    ],
)
def test_a_bad_edit_changes_nothing(project, flags, message):
    project.manifest("torch")
    before = project.snapshot()
    assert message in project.run("init", *flags.split(), status=2).stderr
    assert project.snapshot() == before


def test_poetrys_dependencies_are_not_passed_over_in_silence(project):
    project.write("pyproject.toml", '[tool.poetry]\nname = "old"\n[tool.poetry.dependencies]\ntorch = "*"\n')
    warning = "uv does not read [tool.poetry.dependencies]"
    assert warning in project.run("init", "--hardware", "gb10").stderr
    assert warning in project.run("lock", "--dry-run").stderr


def test_a_member_of_a_workspace_gets_no_manifest(project):
    project.pyproject(more='[tool.uv.workspace]\nmembers = ["part"]\n')
    project.write("part/pyproject.toml", '[project]\nname = "part"\nversion = "1"\n')
    before = project.snapshot()
    result = project.run("init", "--hardware", "gb10", cwd=project.path / "part", status=2)
    assert "a member of the uv workspace" in result.stderr
    assert project.snapshot() == before
