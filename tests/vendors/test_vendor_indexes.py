"""Wheels from the built-in vendor indexes, on stand-ins in their real layouts."""

import hashlib

import pytest

from support import packages
from support.machines import Machine
from support.packages import ARM
from support.releases import Release, publish
from support.server import Response
from support.sources import publish_tree, script_tree
from support.vendors import EVERYWHERE, ROWS, adopt, installed_by_uv, origin, torch

FLASH_ATTN = {
    "nvidia-cuda-runtime 13.0.96": {},
    "einops 1": {},
    "flash-attn 2.8.3": {"sdist": "static", "requires": ["torch"], "files": {"csrc/attention.cu": ""}},
}


@pytest.fixture
def vllm(index, pytorch, vendors):
    """As today: PyPI has it for CUDA 13, and its maker for CUDA 12 too."""
    publish(index, torch("3.0.0 3.1.0"))
    for release, needed in {"0.90.0": "3.0.0", "0.91.0": "3.1.0"}.items():
        keys = {"gpu": "90 120", "requires": [f"torch=={needed}"]}
        publish(index, {f"vllm {release}": {**keys, "tags": EVERYWHERE}})
        vendors.publish("vllm", f"{release}/cu129", {f"vllm {release}+cu129": {**keys, "cuda": "12.9"}})
        publish(pytorch.variant("cu129"), torch(f"{needed}+cu129", "12.9", tags="arm x86"))
    return vendors


def test_vllm_for_a_gh200_on_cuda_12(project, vllm):
    adopt(project, "gh200", "vllm", cuda="12.8")
    assert origin(project, "vllm") == ("0.91.0+cu129", "vllm-0.91.0-cu129")
    wheel = vllm.folders["vllm", "0.91.0/cu129"].projects["vllm"][0]
    assert project.packages()["vllm"]["sha256"] == wheel.sha256
    assert installed_by_uv(project, "gh200") == {"vllm": "0.91.0+cu129", "torch": "3.1.0+cu129"}
    assert vllm.asked() == ["vllm"]
    assert "0.91.0+cu129 (vllm-0.91.0-cu129)" in project.run("show").stdout
    assert f"{vllm.servers['vllm'].url}/0.91.0/cu129" in project.run("why", "vllm").stdout


def test_an_older_release_is_asked_for_when_the_newest_has_no_page(project, index, vllm):
    publish(index, {"vllm 0.92.0 0.93.0 0.94.0": {"gpu": "90 120", "requires": ["torch==3.1.0"]}})
    project.manifest("vllm", hardware="gh200", cuda="12.8")
    project.run("lock")
    assert origin(project, "vllm")[0] == "0.91.0+cu129"


def test_a_date_does_not_drop_files_that_have_none(project, vllm):
    project.pyproject("vllm", more='[tool.uv]\nexclude-newer = "2026-06-01T00:00:00Z"\n')
    project.manifest(hardware="gh200", cuda="12.8")
    project.run("lock")
    assert installed_by_uv(project, "gh200")["vllm"] == "0.91.0+cu129"


def test_no_index_is_asked_where_pypi_has_what_fits(project, index, vllm):
    publish(index, {"torchao 1": {}, "cudf-cu13 26.10": {"gpu": "120"}, "flash-attn 2.8.3": {"gpu": "120"}})
    project.manifest("vllm", "torchao", "cudf-cu13", "flash-attn", more="[indexes]\nastral = true\n")
    project.run("lock")
    project.assert_settled()
    assert vllm.asked() == []


def test_an_index_supplies_only_its_own_packages(project, index, vllm):
    publish(index, {"numpy 1": {}})
    strangers = {"numpy 99": {}, **torch("3.1.0+cu128", "12.8")}
    vllm.publish("vllm", "0.91.0/cu129", strangers)
    project.pyproject("numpy")
    project.manifest("vllm", hardware="gh200", cuda="12.8")
    project.run("lock")
    wanted = {"numpy": "1", "vllm": "0.91.0+cu129", "torch": "3.1.0+cu129"}
    assert installed_by_uv(project, "gh200") == wanted
    assert vllm.servers["vllm"].paths("numpy|torch") == []


@pytest.mark.parametrize("outcome", [503, "reset"])
def test_an_outage_of_a_mirror_is_an_error_and_changes_nothing(project, vllm, outcome):
    project.pyproject()
    project.manifest("vllm", hardware="gh200", cuda="12.8")
    before = project.snapshot()
    vllm.servers["vllm"].fail("", outcome)
    assert vllm.servers["vllm"].url in project.run("lock", status=2).stderr
    assert project.snapshot() == before


def test_turning_an_index_off_gives_the_line_that_turns_it_on(project, vllm):
    project.manifest("vllm", hardware="gh200", cuda="12.8", more="[indexes]\nvllm = false\n")
    refusal = project.run("lock", status=1).stderr
    assert "vLLM runs an index that lists vllm, and it was not asked" in refusal
    assert "vllm = true" in refusal
    assert vllm.asked() == []


def test_an_empty_release_in_uvs_lock_gives_way(project, index, pytorch):
    publish(
        index,
        {
            **torch("3.0.0"),
            "mslk 0.0.0": {"files": {"mslk/__init__.py": ""}},
            "attention 1": ["mslk", "torch"],
        },
    )
    publish(pytorch.variant("cu130"), {"mslk 1.2.0+cu130": {"gpu": "120"}})
    adopt(project, "gb10", "attention")
    assert installed_by_uv(project, "gb10")["mslk"] == "1.2.0+cu130"


@pytest.fixture
def flashinfer(index, vendors):
    publish(index, {**torch("3.0.0"), "flashinfer-python 0.7.1 0.7.2": ["torch"]})
    for version in ("0.7.3+cu130", "0.7.1+cu130", "0.7.2+cu130"):
        parts = {f"flashinfer-jit-cache-sm{gpu}": gpu for gpu in ("90a", "121a")}
        shell = {"tags": "arm x86", "requires": [f"{part}=={version}" for part in parts]}
        kernels = {f"{part} {version}": {"gpu": gpu} for part, gpu in parts.items()}
        vendors.publish("flashinfer", "cu130", {f"flashinfer-jit-cache {version}": shell, **kernels})
    return vendors


@pytest.mark.parametrize("version", ["0.7.1", "0.7.2"])
def test_flashinfer_gets_the_cache_of_its_own_version(project, flashinfer, version):
    adopt(project, "gb10", f"flashinfer-python=={version}")
    assert origin(project, "flashinfer-jit-cache") == (f"{version}+cu130", "flashinfer-cu130")
    installed = installed_by_uv(project, "gb10")
    assert installed["flashinfer-jit-cache"] == installed["flashinfer-jit-cache-sm121a"] == f"{version}+cu130"


def test_flashinfer_is_not_held_back_for_a_cache(project, index, flashinfer):
    publish(index, {"flashinfer-python 0.8": ["torch"]})
    project.manifest("flashinfer-python")
    project.run("lock")
    assert project.versions() == {"flashinfer-python": "0.8", "torch": "3.0.0"}


def test_a_cache_out_of_reach_is_done_without_unless_it_is_locked(project, flashinfer, no_route):
    project.manifest("flashinfer-python", more="[indexes]\npytorch = false\n")
    assert "going on without FlashInfer's index" in project.run("lock", env=no_route).stderr
    assert "flashinfer-jit-cache" not in project.versions()
    project.run("lock")
    assert "flashinfer-jit-cache" in project.versions()
    mirror = project.env["GPU_STACK_FLASHINFER_URL"]
    project.write("gpu-stack.lock", project.read("gpu-stack.lock").replace(mirror, ROWS["flashinfer"]["url"]))
    locked = project.snapshot()
    project.run("lock", env=no_route, status=2)
    assert project.snapshot() == locked


def test_a_cache_that_is_required_by_name(project, flashinfer):
    project.manifest("flashinfer-jit-cache")
    project.run("lock")
    project.assert_settled()
    installed = installed_by_uv(project, "gb10")
    assert (installed["flashinfer-jit-cache"], installed["flashinfer-python"]) == ("0.7.2+cu130", "0.7.2")


@pytest.fixture
def rebuilds(index, vendors):
    publish(index, {**torch("3.9.0 3.10.0 3.11.0"), **FLASH_ATTN})
    for series in ("3.9", "3.10"):
        keys = {"gpu": "90 120", "requires": [f"torch=={series}.*"]}
        vendors.publish("astral", "cu130", {f"flash-attn 2.8.3+cu.13.0.torch.{series}": keys})
    return vendors


@pytest.mark.parametrize("series", ["3.9", "3.10"])
def test_flash_attn_takes_the_rebuild_for_the_locked_torch(project, rebuilds, series):
    said = adopt(project, "gb10", f"torch=={series}.0", "flash-attn").stderr
    assert project.packages()["flash-attn"]["source"] == "recipe"
    assert "Astral runs an index of rebuilds that lists flash-attn, and it was not asked" in said
    assert "astral = true" in said
    assert rebuilds.asked() == []

    project.manifest(more="[indexes]\nastral = true\n")
    project.run("lock")
    project.assert_settled()
    version = f"2.8.3+cu.13.0.torch.{series}"
    assert origin(project, "flash-attn") == (version, "astral-cu130")
    assert installed_by_uv(project, "gb10") == {"flash-attn": version, "torch": f"{series}.0"}


def test_a_rebuild_changes_no_other_machine(project, rebuilds):
    adopt(project, "gb10", "torch<3.11", "flash-attn", more="[indexes]\nastral = true\n")
    assert origin(project, "flash-attn")[0] == "2.8.3+cu.13.0.torch.3.10"


def test_a_rebuild_does_not_move_the_locked_torch(project, rebuilds):
    said = adopt(project, "gb10", "torch", "flash-attn", more="[indexes]\nastral = true\n").stderr
    assert project.packages()["flash-attn"]["source"] == "recipe"
    assert project.versions()["torch"] == "3.11.0"
    assert 'require "torch==3.10.*"' in said
    assert 'require "torch==3.10.*"' in project.run("lock").stderr
    assert "is for torch 3.10" in project.run("why", "flash-attn").stdout


@pytest.mark.parametrize("version", ["1.0", "1.0+cu.13.0.torch.3.10"])
def test_a_rebuild_of_a_source_that_uv_cannot_read(project, index, rebuilds, version):
    publish_tree(index, "torch-scatter", script_tree("torch-scatter", "import torch", {"kernel.cu": ""}))
    keys = {"gpu": "120", "requires": ["torch==3.10.*"]}
    rebuilds.publish("astral", "cu130", {f"torch-scatter {version}": keys})
    project.pyproject("torch-scatter", "torch")
    project.manifest(more="[indexes]\nastral = true\n")
    project.run("lock")
    project.assert_settled()
    assert installed_by_uv(project, "gb10") == {"torch-scatter": version, "torch": "3.10.0"}


def test_a_rebuild_for_another_gpu_is_passed_over(project, index, vendors):
    publish(index, {**torch("3.0.0"), **FLASH_ATTN})
    vendors.publish("jetson-ai-lab", "sbsa/cu130/+simple", {"flash-attn 2.8.4": {"gpu": "110"}})
    project.manifest("flash-attn", more="[indexes]\njetson-ai-lab = true\n")
    project.run("lock")
    assert project.packages()["flash-attn"]["source"] == "recipe"
    assert vendors.asked() == ["jetson-ai-lab"]


def test_jetson_ai_lab(project, index, vendors):
    publish(
        index,
        {
            "onnxruntime-gpu 1.24.0": {"gpu": "90", "tags": "x86 mac windows"},
            "nvidia-cufft 12.0.0.61": {},
            "nvidia-cudnn-cu13 9.19": {},
        },
    )
    vendors.publish(
        "jetson-ai-lab", "sbsa/cu130/+simple", {"onnxruntime-gpu 1.24.0": {"gpu": "121", "tags": "arm"}}
    )
    adopt(project, "gb10", "onnxruntime-gpu", more="[indexes]\njetson-ai-lab = true\n")
    assert origin(project, "onnxruntime-gpu") == ("1.24.0", "jetson-ai-lab-cu130")
    assert installed_by_uv(project, "gb10")["onnxruntime-gpu"] == "1.24.0"


@pytest.mark.parametrize(
    ("version", "cuda", "label"),
    [("0.4.4", "12.9", "cu129"), ("0.4.3", "12.9", "cu129"), ("0.4.3", "13.0", "cu130")],
)
def test_sglangs_recorded_pages(project, index, pytorch, vendors, shared, version, cuda, label):
    """0.4.3+cu130 is listed twice."""
    vendors.replay_sglang(shared / "data/sglang-index", ["torch"])
    publish(index, {**torch("3.0.0"), f"sglang-kernel {version}": {"gpu": "90", "tags": "x86 mac windows"}})
    publish(pytorch.variant("cu129"), torch("3.0.0+cu129", "12.9", tags="arm"))
    said = adopt(project, "gh200", f"sglang-kernel=={version}", cuda=cuda).stderr
    assert origin(project, "sglang-kernel") == (f"{version}+{label}", f"sglang-{label}")
    assert f"calls itself {version} inside" in said
    assert installed_by_uv(project, "gh200")["sglang-kernel"] == f"{version}+{label}"


def test_a_file_with_none_of_its_listed_hashes_is_an_error(project, index, vendors):
    publish(index, torch("3.0.0"))
    folder = vendors.publish("sglang", "cu130", {"sglang-kernel 1+cu130": {"gpu": "120", "tags": "arm"}})
    wheel = folder.projects["sglang-kernel"][0]
    hashes = [hashlib.sha256(text).hexdigest() for text in (b"old", b"older")]
    folder._anchor = lambda file: "".join(
        f'<a href="{folder._link(file)}#sha256={digest}">{file.name}</a>' for digest in hashes
    )
    project.manifest("sglang-kernel")
    assert f"has the wrong hash: it has {wheel.sha256}" in project.run("lock", status=2).stderr


def test_a_label_that_the_metadata_lacks_costs_no_reinstall(project, vendors, fake_driver):
    members = Release(gpu="90").members("sgl-deep-gemm", "linux_x86_64")
    folder = vendors.publish("sglang", "cu130", {})
    wheel = folder.wheel("sgl-deep-gemm", "1", tag="py3-none-manylinux_2_28_x86_64", members=members)
    wheel.name = wheel.name.replace("-1-", "-1+cu130-")
    folder.files[wheel.name] = wheel
    project.manifest("sgl-deep-gemm", hardware="h100")
    machine = Machine(project, "x86")
    machine.env |= fake_driver("h100")
    machine.run("sync", "--no-check")
    assert "sgl-deep-gemm" not in machine.uv("sync").stderr
    machine.run("check", "--quick")
    machine.uv("pip", "uninstall", "sgl-deep-gemm")
    assert not list(machine.site.glob("sgl*"))


@pytest.mark.parametrize(("cuda", "variant"), [("12.8", "cu128"), ("13.0", "cu130")])
def test_flash_attn_3_from_pytorchs_recorded_pages(project, index, pytorch, vendors, shared, cuda, variant):
    index.wheel("flash-attn-3", "0.0.0", yanked=True)
    recording = shared / "data/pytorch-index/pages-2026-05-19"
    pytorch.replay(recording, members=Release(gpu="90a", cuda=cuda).members)
    project.pyproject("flash-attn-3")
    project.manifest(hardware="gh200", cuda=cuda)
    project.run("lock")
    project.assert_settled()
    assert origin(project, "flash-attn-3") == ("3.0.0", f"pytorch-{variant}")
    assert installed_by_uv(project, "gh200") == {"flash-attn-3": "3.0.0"}


def test_a_manifest_describes_a_flat_page_for_each_cuda(project, index, new_server):
    publish(index, {"ops 1": {"gpu": "90", "tags": "x86 mac windows"}})
    server = new_server()
    wheel = packages.wheel("ops", "1+cu130", tag=ARM, members=Release(gpu="120").members("ops", ARM))
    server.serve(f"/files/{wheel.name}", wheel.content)
    link = f'<a href="/files/{wheel.name}">{wheel.name}</a>'
    server.serve("/whl/torch+cu130.html", Response(link.encode(), headers={"Content-Type": "text/html"}))
    row = f'url = "{server.url}/whl"\npaths = ["torch+{{cuda}}.html"]\nformat = "flat"\ncuda = ["13.0"]\n'
    adopt(project, "gb10", "ops", more=f'[indexes.theirs]\n{row}fall-backs = ["ops"]\n')
    assert origin(project, "ops") == ("1+cu130", "theirs-cu130")
    assert installed_by_uv(project, "gb10") == {"ops": "1+cu130"}
