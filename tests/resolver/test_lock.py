"""What `lock` and `why` choose and say, on generated indexes and on PyTorch's recorded pages."""

import socket

import pytest

from support.packages import ARM, X86
from support.releases import publish

ORDINARY = ["filelock", "typing-extensions", "setuptools", "sympy", "networkx", "jinja2", "fsspec"]


def lock(project, *flags, status=0):
    return project.run("lock", "--no-uv", *flags, status=status)


@pytest.fixture
def recorded(shared, index, pytorch):
    """PyTorch's real pages, and a PyPI that has what torch 2.11.0+cu128 really requires."""
    pytorch.replay(shared / "data/pytorch-index/pages-2026-05-19")
    for path in (shared / "data/pytorch-index/metadata").iterdir():
        name, version = path.name.removesuffix(".METADATA").split("-")
        if name != "torch":
            index.wheel(name, version, tag=ARM, metadata=path.read_bytes())
    for name in ORDINARY:
        index.wheel(name, "80")
    index.wheel("torch", "2.9.1", tag=ARM)
    index.wheel("torch", "2.11.0", ["cuda-toolkit==13.0.2"], tag=ARM)
    return pytorch


def test_gh200_on_cuda_12_8_takes_only_the_torch_family_from_pytorch(project, index, recorded):
    recorded.variant("cu126")
    project.manifest("torch", "torchvision", hardware="gh200", cuda="12.8")
    lock(project)
    packages = project.packages()
    assert packages["torch"]["version"] == "2.11.0+cu128"
    assert packages["torchvision"]["version"] == "0.26.0+cu128"
    assert packages["triton"]["version"] == "3.6.0"
    elsewhere = {
        name for name, package in packages.items() if not package["url"].startswith(index.server.url)
    }
    assert elsewhere == {"torch", "torchvision"}
    uv = project.toml("pyproject.toml")["tool"]["uv"]
    assert [entry["url"] for entry in uv["index"] if entry.get("explicit")] == [recorded.url + "/cu128"]
    assert "torch" in uv["sources"]


def test_an_old_torch_takes_its_cuda_build_or_is_refused(project, recorded):
    project.manifest("torch==2.9.1", "torchvision")
    lock(project)
    assert project.versions()["torch"] == "2.9.1+cu130"
    # This build has no label, so only its folder tells it from four others of the same name.
    assert "/cu130/torchvision-0.24.1-" in project.packages()["torchvision"]["url"]

    project.manifest("torch==2.9.1", more="[indexes]\npytorch = false")
    before = project.snapshot()
    assert "torch 2.9.1 is a CPU build" in lock(project, status=1).stderr
    assert project.snapshot() == before


def test_gb10_on_cuda_12_8_warns_about_nvrtc(project, recorded):
    project.manifest("torch", cuda="12.8")
    assert "warning: NVRTC 12.8 does not know gb10" in lock(project).stderr
    assert project.versions()["torch"] == "2.11.0+cu128"


def test_the_old_files_that_every_variant_lists_are_no_cuda_builds(project, recorded):
    project.manifest("torchaudio==2.2.0", python="3.11")
    lock(project, status=1)


def test_a_cuda_12_target_never_gets_a_cuda_13_wheel(project, index):
    index.wheel("torch", "2.14.1", ["cuda-toolkit==13.0.3"], tag=ARM)
    index.wheel("cuda-toolkit", "13.0.3")
    project.manifest("torch", hardware="gh200", cuda="12.8")
    errors = lock(project, status=1).stderr
    assert "CUDA 13" in errors
    assert '    cuda = "13.0"\n  gh200 must have driver 580 or later' in errors


def publish_nightlies(pytorch, variant):
    folder = f"nightly/{variant}"
    for day, commit in (("20261220", "f00"), ("20261221", "0ba")):
        pytorch.publish(folder, "triton", f"3.9.0+git{commit}")
        pytorch.publish(folder, "torch", f"2.17.0.dev{day}+{variant}", [f"triton==3.9.0+git{commit}"])
    pytorch.publish(folder, "torchvision", f"0.30.0.dev20261220+{variant}", ["torch==2.17.0.dev20261220"])


@pytest.mark.parametrize(("cuda", "variant"), [("12.8", "cu128"), ("13.0", "cu130")])
def test_nightlies_belong_together(project, index, pytorch, cuda, variant):
    publish_nightlies(pytorch, "cu128")
    publish_nightlies(pytorch, "cu130")
    pytorch.publish(variant, "torchvision", f"0.29.1+{variant}", ["torch>=2.14"])
    index.wheel("triton", "3.9.0", tag=ARM)
    project.manifest("torch", "torchvision", hardware="gh200", cuda=cuda, channel="nightly")
    assert "nightlies expire" in lock(project).stderr
    assert project.versions() == {
        "torch": f"2.17.0.dev20261220+{variant}",
        "torchvision": f"0.30.0.dev20261220+{variant}",
        "triton": "3.9.0+gitf00",
    }
    assert all(len(package["sha256"]) == 64 for package in project.packages().values())


def test_a_variant_without_nightlies_is_cured_by_one_that_has_them(project, pytorch):
    publish_nightlies(pytorch, "cu130")
    publish_nightlies(pytorch, "cu132")
    pytorch.publish("cu128", "torch", "2.11.0+cu128")
    project.manifest("torch", hardware="gh200", cuda="12.8", channel="nightly")
    errors = lock(project, status=1).stderr
    assert '    cuda = "13.0"\n' in errors
    assert "torch 2.17.0.dev20261221+cu130 is a nightly" in errors


def test_a_nightly_is_taken_off_its_channel_only_by_version(project, pytorch):
    publish_nightlies(pytorch, "cu130")
    pytorch.publish("cu130", "torch", "2.14.1+cu130")
    project.manifest("torch")
    lock(project)
    assert project.versions() == {"torch": "2.14.1+cu130"}
    project.manifest("torch==2.17.0.dev20261221")
    lock(project)
    assert project.versions() == {"torch": "2.17.0.dev20261221+cu130", "triton": "3.9.0+git0ba"}


def test_versions_hold_until_they_are_upgraded(project, index):
    for name in ("left", "right"):
        index.wheel(name, "1")
    project.manifest("left", "right")
    lock(project)
    for name in ("left", "right"):
        index.wheel(name, "2")
        index.wheel(name, "3")
    before = project.snapshot()
    lock(project)
    assert lock(project, "--upgrade", "--dry-run").stdout == "gb10  ~ left   1 -> 3\ngb10  ~ right  1 -> 3\n"
    assert project.snapshot() == before
    changes = lock(project, "-P", "left<3", "--json").json()["changes"]
    assert changes == [{"target": "gb10", "package": "left", "before": "1", "after": "2"}]
    lock(project, "--upgrade")
    assert project.versions() == {"left": "3", "right": "3"}


def test_editing_a_target_drops_its_gpu_pins_only(project, index, pytorch):
    index.wheel("plain", "1")
    pytorch.publish("cu128", "torch", "2.11.0+cu128", ["plain"])
    pytorch.publish("cu130", "torch", "2.14.1+cu130", ["plain"])
    project.manifest("torch", hardware="gh200", cuda="12.8")
    lock(project)
    index.wheel("plain", "2")
    project.manifest("torch", hardware="gh200", cuda="13.0")
    lock(project)
    assert project.versions() == {"plain": "1", "torch": "2.14.1+cu130"}


@pytest.mark.parametrize("cure", ["marker = \"'64k' in platform_release\"\ncuda = '12.8'", "cuda = '13.0'"])
def test_a_target_held_to_anothers_cuda_is_told_and_moves_on_once_it_can(project, pytorch, cure):
    pytorch.publish("cu128", "torch", "2.11.0+cu128")
    pytorch.publish("cu130", "torch", "2.14.1+cu130")
    targets = "[targets.home]\nhardware = 'gb10'\n[targets.work]\nhardware = 'gh200'\n"
    project.manifest("torch", hardware=None, more=targets + "cuda = '12.8'")
    assert "home gets the CUDA 12.8 stack of work" in lock(project).stderr
    assert project.versions("home") == {"torch": "2.11.0+cu128"}
    project.manifest("torch", hardware=None, more=targets + cure)
    assert "stack of work" not in lock(project).stderr
    assert project.versions("home") == {"torch": "2.14.1+cu130"}


def test_an_adopted_release_is_kept_without_blaming_cuda(project, index, pytorch):
    index.wheel("torch", "2.9.1", tag=ARM)
    project.pyproject("torch")
    project.uv("lock")
    for version in ("2.9.1+cu130", "2.14.1+cu130"):
        pytorch.publish("cu130", "torch", version)
    project.manifest()
    assert "not the newest" not in lock(project).stderr
    assert project.versions() == {"torch": "2.9.1+cu130"}


@pytest.mark.parametrize(
    ("keys", "version"),
    [
        ({"hardware": "gh200"}, "2.11.0+cu128"),
        ({"hardware": "gh200", "cuda": "13.0"}, "2.11.0+cu130"),
        ({"hardware": "gb10"}, "2.11.0+cu130"),
        ({"hardware": "gb10", "more": "[indexes]\npytorch = false"}, "2.11.0"),
    ],
)
def test_an_adopted_build_gives_way_to_the_targets_cuda(project, index, pytorch, keys, version):
    pytorch.publish("cu128", "torch", "2.11.0+cu128")
    source = f'[[tool.uv.index]]\nname = "old"\nurl = "{pytorch.url}/cu128"\nexplicit = true\n'
    project.pyproject("torch", more=source + '[tool.uv.sources]\ntorch = { index = "old" }')
    project.uv("lock")
    project.pyproject("torch")
    index.wheel("cuda-toolkit", "13.0.2")
    for release in ("2.11.0", "2.14.1"):
        pytorch.publish("cu130", "torch", release + "+cu130")
        index.wheel("torch", release, ["cuda-toolkit==13.0.2"], tag=ARM)
    project.manifest(**keys)
    lock(project)
    assert project.versions()["torch"] == version


def test_an_sdist_that_stands_for_a_cuda_wheel_is_warned_of(project, index):
    index.sdist("engine-cu13-libs", "1")
    index.sdist("cute", "1")
    project.manifest("engine-cu13-libs", "cute")
    assert 'packages = ["engine-cu13-libs"]' in lock(project).stderr


def test_misspelt_names_do_not_pass_in_silence(project, pytorch):
    pytorch.publish("cu130", "torch", "2.14.1+cu130")
    project.manifest("torhc")
    assert "did you mean `torch`" in lock(project, status=1).stderr
    project.manifest("torch", allow_cpu=["torhc", "pytorch"], assume_fit=["other"])
    lines = lock(project, "-P", "torch", "-P", "absent").stderr.splitlines()
    assert lines[1:] == [
        "warning: allow-cpu names `torhc`, which no target has",
        "hint: did you mean `torch`?",
        "warning: assume-fit names `other`, which no target has",
        "warning: --upgrade-package names `absent`, which no target has",
        "On the GPU of gb10: torch",
    ]


def test_an_added_extra_may_lead_to_an_unreachable_built_in_index(project, index, new_server):
    index.wheel("cuda-toolkit", "13.0.2")
    index.wheel("torch", "2.11.0", ["cuda-toolkit==13.0.2"], tag=ARM)
    index.wheel("arrays", "1", ["torch ; extra == 'cuda13'"])
    closed = new_server()
    closed.stop()
    project.manifest("arrays")
    said = project.run(
        "lock", "--no-uv", env={"GPU_STACK_VENDOR_INDEXES": None, "HTTPS_PROXY": closed.url}
    ).stderr
    assert "going on without PyTorch's index" in said and "torch" in project.versions()


def test_an_unreachable_built_in_index_is_done_without_only_if_pypi_has_a_fit(project, index):
    index.wheel("cuda-toolkit", "13.0.2")
    index.wheel("torch", "2.9.1", tag=ARM)
    index.wheel("torch", "2.11.0", ["cuda-toolkit==13.0.2"], tag=ARM)
    del project.env["GPU_STACK_VENDOR_INDEXES"]
    with socket.socket() as closed:
        # Every https request goes to this port, on which nothing listens.
        closed.bind(("127.0.0.1", 0))
        project.env["HTTPS_PROXY"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        project.manifest("torch")
        assert "warning: going on without PyTorch's index" in lock(project).stderr
        assert project.versions()["torch"] == "2.11.0"
        project.manifest("torch==2.9.1")
        assert "pytorch = false" in lock(project, status=2).stderr


def test_a_wheel_that_calls_itself_a_cpu_build_is_not_judged_by_its_extra(project, index):
    # One of unknown size gets a quick read, which stops at that file.
    index.sizes = False
    keys = {
        "gpu": "",
        "requires": ["nvidia-cudnn-cu12; extra == 'and-cuda'"],
        "files": {"tensorflow/python/platform/build_info.py": "info = [('is_cuda_build', False)]"},
    }
    publish(index, {"tensorflow 9.0": keys, "nvidia-cudnn-cu12 9.13.0": {}})
    project.manifest("tensorflow")
    assert "tensorflow 9.0 is a CPU build" in lock(project, status=1).stderr


def test_check_needs_no_network_and_sees_an_edit(project, index):
    index.wheel("plain", "1")
    project.manifest("plain")
    project.run("lock", "--check", status=1)
    project.run("lock")
    index.server.stop()
    assert project.run("lock", "--check", "--json").json() == {"fresh": True, "reason": None}
    project.manifest("plain>=1")
    assert "out of date" in project.run("lock", "--check", status=1).stderr


def test_targets_are_told_of_markers_only_if_each_locks_alone(project, pytorch):
    pytorch.publish("cu126", "torch", "2.11.0+cu126", tags=(ARM, X86))
    project.manifest("torch", hardware=["gb10", "gh200"])
    errors = lock(project, status=1).stderr
    assert "torch 2.11.0+cu126 has no code for gb10" in errors
    assert "marker" not in errors


def test_why_names_torch_as_what_holds_triton(project, index):
    index.wheel("cuda-toolkit", "13.0.2")
    index.wheel("torch", "2.14.1", ["cuda-toolkit==13.0.2", "triton~=3.8.0"], tag=ARM)
    for version in ("3.8.0", "3.9.0"):
        index.wheel("triton", version, tag=ARM)
    project.manifest("torch")
    lock(project)
    assert "why not 3.9.0:\n    torch requires triton~=3.8.0\n" in project.run("why", "triton").stdout


def test_allow_cpu_is_offered_only_where_a_cpu_build_exists(project, index):
    index.wheel("cuda-toolkit", "13.0.2")
    index.wheel("torch", "2.14.1", ["cuda-toolkit==13.0.2"], tag=ARM)
    index.sdist("causal-conv1d", "1.6.0", ["torch"])
    for name in ("ninja", "packaging", "nvidia-cuda-runtime"):
        index.wheel(name, "13.0.96")
    project.manifest("causal-conv1d")
    notes = lock(project).stderr
    assert "will build 1.6.0" in notes and "allow-cpu" not in notes


def test_why_names_who_needs_it_and_what_holds_it(project, index, pytorch):
    index.wheel("app", "1", ["torch<2.12"])
    for version in ("2.11.0+cu130", "2.14.1+cu130"):
        pytorch.publish("cu130", "torch", version)
    pytorch.publish("cu126", "torch", "2.11.0+cu126")
    project.manifest("app")
    lock(project)
    assert project.run("why", "torch").stdout == (
        "gb10: torch 2.11.0+cu130 (CUDA 13.0)\n"
        f"  from:\n    pytorch-cu130 ({pytorch.url}/cu130)\n"
        "  required by:\n"
        "    gpu-stack.toml -> app -> torch<2.12\n"
        "  why not 2.14.1+cu130:\n"
        "    app requires torch<2.12\n"
        "  other builds:\n"
        "    torch 2.11.0+cu126 has no code for gb10 (sm_121), only sm_80 sm_90\n"
    )
    assert "did you mean `torch`" in project.run("why", "torhc", status=1).stderr


def test_an_sdist_is_not_run_when_another_machines_wheel_has_its_metadata(project, index, tmp_path):
    index.wheel("plain", "1")
    index.sdist("native", "1", ["plain"], static=False)
    index.wheel("native", "1", ["plain"], tag=X86)
    project.env["TEST_BUILD_LOG"] = str(tmp_path / "builds")
    project.manifest("native")
    lock(project)
    assert {name: entry["source"] for name, entry in project.packages().items()} == {
        "native": "sdist",
        "plain": "wheel",
    }
    assert not (tmp_path / "builds").exists()
