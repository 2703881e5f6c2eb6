"""Real packages that are in no table, or whose rows say little, for a GB10."""

import pytest

pytestmark = pytest.mark.network

DATE = "2026-12-22"


def lock(project, place, requirements, status=0, **keys):
    listed = requirements.split() if place == "frameworks" else []
    project.manifest(*listed, python="3.12", exclude_newer=DATE, **keys)
    project.pyproject(*([] if listed else requirements.split()))
    return project.run("lock", "--no-uv", "--verbose", status=status).stderr


@pytest.mark.parametrize(
    "place, requirements, words",
    [
        ("dependencies", "lightgbm", "lightgbm 4.7.0 is a CPU build"),
        ("dependencies", "open3d", "only its x86_64 wheel holds GPU code"),
        ("frameworks", "torch xformers", "mslk 0.0.0, which xformers requires, is an empty placeholder"),
        ("dependencies", "tilert", "tilert 0.0.0.dev0 is an empty placeholder"),
        ("frameworks", "torch gsplat", "gsplat 1.5.3 compiles its kernels at first use"),
        ("dependencies", "torch deepspeed==0.20.3", "deepspeed 0.20.3 compiles its kernels at first use"),
        ("dependencies", "vllm==0.23.0", "tokenspeed-mla 0.1.2, which vllm requires, has no code for gb10"),
    ],
)
def test_is_named(real_project, place, requirements, words):
    assert words in lock(real_project, place, requirements)


@pytest.mark.parametrize(
    "place, requirements, package",
    [
        ("frameworks", "lightgbm", "lightgbm"),
        ("dependencies", "torch torch-scatter", "torch-scatter"),
        ("dependencies", "torch mmcv", "mmcv"),
        ("dependencies", "torch natten", "natten"),
        ("dependencies", "pycuda", "pycuda"),
        ("dependencies", "torch pytorch3d", "pytorch3d"),
        ("dependencies", "spatial-correlation-sampler", "spatial-correlation-sampler"),
        pytest.param(
            "frameworks",
            "torch transformer-engine[pytorch]",
            "transformer-engine-torch",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_is_built_by_a_recipe(real_project, place, requirements, package):
    lock(real_project, place, requirements)
    assert real_project.packages()[package]["source"] == "recipe"


@pytest.mark.parametrize(
    "framework, package, version",
    [
        ("mlx", "mlx-cuda-13", "0.32.5"),
        ("openmm", "openmm-cuda-13", "8.6.1"),
        ("numba-cuda", "nvidia-nvvm", "13.0.88"),
        ("sglang-kernel==0.4.4", "torch", "2.11.0"),
    ],
)
def test_gets_what_it_needs(real_project, framework, package, version):
    lock(real_project, "frameworks", framework)
    assert real_project.versions()[package] == version


@pytest.mark.parametrize(
    "place, requirements, words",
    [
        ("frameworks", "faiss-cpu", "`faiss-gpu` is the GPU form"),
        ("dependencies", "decord", "hint: decord2"),
        ("dependencies", "tensorrt-llm", "is a placeholder for a wheel"),
        ("frameworks", "sglang-kernel==0.4.4 torch==2.12.1", "torch 2.12.1 lacks"),
    ],
)
def test_is_refused(real_project, place, requirements, words):
    assert words in lock(real_project, place, requirements, status=1)


def test_the_newest_vllm_locks_from_the_shipped_facts(real_project):
    lock(real_project, "frameworks", "vllm")
    assert real_project.versions()["vllm"] == "0.35.0"


def test_a_project_with_no_gpu_package_reads_no_wheel(real_project):
    said = lock(real_project, "dependencies", "jupyter numba pandas pyarrow scipy opencv-python fastapi")
    assert [
        line for line in said.splitlines() if line.startswith(("Fetched", "note", "warning", "On the"))
    ] == []
