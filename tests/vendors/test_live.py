"""Each row of vendors.toml against the real index. It runs only with GPU_STACK_LIVE_INDEXES=1."""

import os
import urllib.error
import urllib.request

import pytest

from support.vendors import ROWS

pytestmark = [
    pytest.mark.network,
    pytest.mark.skipif(
        os.environ.get("GPU_STACK_LIVE_INDEXES") != "1",
        reason="needs the vendors' own hosts; set GPU_STACK_LIVE_INDEXES=1",
    ),
]

# For each row: a machine, its CUDA, what to lock, and the package that must then come from that index.
NEEDS = {
    "pytorch": ("gh200", "12.8", ["flash-attn-3"], "flash-attn-3"),
    "nvidia": ("h100", "13.0", ["tensorrt"], "tensorrt-cu13-libs"),
    "vllm": ("gh200", "12.9", ["vllm"], "vllm"),
    "flashinfer": ("gb10", "13.0", ["flashinfer-python"], "flashinfer-jit-cache"),
    "sglang": ("gh200", "12.9", ["sglang-kernel"], "sglang-kernel"),
    "astral": ("gh200", "13.0", ["torch==2.10.0", "flash-attn"], "flash-attn"),
    "jetson-ai-lab": ("gb10", "13.0", ["onnxruntime-gpu==1.24.0"], "onnxruntime-gpu"),
}
# A release that has a folder, for each CUDA, on an index with one for each release.
RELEASES = {"12.8": "0.11.2", "12.9": "0.31.0", "13.0": "0.31.0"}


def has_page(row, cuda, name):
    for path in row.get("paths", [""]):
        folder = path.format(cuda="cu" + cuda.replace(".", ""), release=RELEASES.get(cuda))
        try:
            with urllib.request.urlopen("/".join(filter(None, [row["url"], folder, name])) + "/", timeout=60):
                return True
        except urllib.error.HTTPError as answer:
            assert answer.code in [404, *row.get("ignore-error-codes", [])]
    return False


@pytest.mark.parametrize("vendor", ROWS)
def test_live_index_has_the_rows_folders_and_packages(vendor):
    row = ROWS[vendor]
    names = [name for name in row.get("packages", []) + row["fall-backs"] if not set(name) & set("*?")]
    cudas = row.get("cuda", [""])
    found = {(cuda, name) for cuda in cudas for name in names if has_page(row, cuda, name)}
    assert {cuda for cuda, _ in found} == set(cudas)
    assert {name for _, name in found} == set(names)


@pytest.mark.parametrize("vendor", ROWS)
def test_live_index_gives_a_wheel_that_uv_accepts(real_project, vendor):
    hardware, cuda, frameworks, package = NEEDS[vendor]
    del real_project.env["GPU_STACK_VENDOR_INDEXES"]
    on = f"[indexes]\n{vendor} = true\n"
    real_project.manifest(*frameworks, hardware=hardware, cuda=cuda, python="3.12", more=on)
    real_project.run("lock", timeout=3600)
    assert real_project.packages()[package]["index"].startswith(ROWS[vendor]["url"])
    real_project.assert_settled()
