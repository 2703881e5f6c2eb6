"""The general recipe from lock to import, with the real nvcc."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from support.host import HOST
from support.paths import ROOT
from support.sources import (
    KERNEL,
    NVCC,
    commit_all,
    git,
    needs_nvcc,
    publish_torch,
    publish_tree,
    script_tree,
    target_this_machine,
    write_tree,
)

pytestmark = needs_nvcc

CUDA = {"kernel.cu": KERNEL}
# It also ships what it saw, for the tests to read.
COMPILES = """
import importlib.metadata, json, os, subprocess

def build(settings):
    sm = os.environ["CUDAARCHS"].removesuffix("-real")
    code = f"-gencode=arch=compute_{sm},code=sm_{sm}"
    subprocess.check_call(["nvcc", code, "-shared", "-Xcompiler=-fPIC", "kernel.cu", "-o", "kernel.so"])
    packages = {found.name: found.version for found in importlib.metadata.distributions()}
    json.dump({"variables": dict(os.environ), "settings": settings, "packages": packages}, open("saw", "w"))
    return ["kernel.so", "saw"]
"""
CPP = """
import subprocess

def build(settings):
    subprocess.check_call(["g++", "-shared", "-fPIC", "op.cpp", "-o", "op.so"])
    return ["op.so"]
"""


@pytest.fixture(autouse=True)
def stack(index):
    publish_torch(index)
    for version in ["1.0", "2.0"]:
        index.wheel("helper", version)
        index.wheel("tool", version)
    index.wheel("nvidia-cuda-runtime", "13.0.96", tag=HOST.tag)


def seen_by_build(project):
    project.run("sync", "--no-check")
    return json.loads(next(project.path.glob(".venv/lib/*/site-packages/ops/saw")).read_text())


def test_an_sdist_is_built_with_the_locked_torch_for_the_target(project, index):
    publish_tree(index, "ops", script_tree("ops", "import torch\n" + COMPILES, CUDA))
    target_this_machine(project, "ops", "torch==2.11.0")
    saw = seen_by_build(project)
    assert saw["packages"] == {"torch": "2.11.0"}
    assert (saw["variables"]["TORCH_CUDA_ARCH_LIST"], saw["variables"]["FORCE_CUDA"]) == ("9.0", "1")
    shutil.rmtree(project.path / ".venv")
    project.uv("sync")
    assert project.installed() == {"ops": "1.0", "torch": "2.11.0"}


def test_the_users_build_settings_count_but_for_the_architectures(project, index):
    publish_tree(index, "ops", script_tree("ops", COMPILES, CUDA))
    target_this_machine(project, "ops", "torch==2.11.0")
    settings = """
        [tool.uv]
        build-constraint-dependencies = ["tool<2"]
        config-settings = { all = "yes" }
        config-settings-package.ops = { own = "{jobs} $HOME" }
        extra-build-dependencies.ops = ["tool", "torch", { requirement = "helper", match-runtime = true }]
        [tool.uv.extra-build-variables.ops]
        MINE = "{out}"
        MAX_JOBS = "1"
        CMAKE_ARGS = "-DMINE=ON"
        TORCH_CUDA_ARCH_LIST = "7.5"
        """
    project.pyproject("helper==1.0", more=settings)
    saw = seen_by_build(project)
    assert saw["packages"] == {"tool": "1.0", "torch": "2.11.0", "helper": "1.0"}
    assert saw["settings"] == {"all": "yes", "own": "{jobs} $HOME"}
    names = ["MINE", "MAX_JOBS", "CMAKE_ARGS", "TORCH_CUDA_ARCH_LIST"]
    wanted = ["{out}", "1", "-DCMAKE_CUDA_ARCHITECTURES=90-real -DMINE=ON", "9.0"]
    assert [saw["variables"][name] for name in names] == wanted

    project.write("pyproject.toml", project.read("pyproject.toml").replace('"{out}"', '"other"'))
    assert "build settings" in project.run("lock", "--check", status=1).stderr
    assert seen_by_build(project)["variables"]["MINE"] == "other"
    project.write("pyproject.toml", project.read("pyproject.toml").replace("helper==1.0", "helper==2.0"))
    assert seen_by_build(project)["packages"]["helper"] == "2.0"


def test_without_isolation_the_build_sees_the_projects_packages(project, index):
    publish_tree(index, "ops", script_tree("ops", COMPILES, CUDA))
    target_this_machine(project, "ops")
    project.pyproject("helper==1.0", more='[tool.uv]\nno-build-isolation-package = ["ops"]\n')
    project.uv("venv")
    assert seen_by_build(project)["packages"]["helper"] == "1.0"


def test_a_folder_is_built_again_when_it_changes(project):
    write_tree(project, "ops", script_tree("ops", COMPILES, CUDA))
    target_this_machine(project)
    project.pyproject("ops", more='[tool.uv.sources]\nops = { path = "ops" }\n')
    assert "Built ops 1.0" in project.run("sync", "--no-check").stderr
    assert "Built" not in project.run("sync", "--no-check").stderr
    project.write("ops/kernel.cu", KERNEL.replace("42", "43"))
    assert "the source of ops has changed" in project.run("lock", "--check", status=1).stderr
    assert "Built ops 1.0" in project.run("sync", "--no-check").stderr


def test_a_git_source_is_built_at_its_locked_commit_and_from_a_bundle(project, index):
    write_tree(project, "../repo/python", script_tree("ops", "version = '1.0+abc'\n" + COMPILES, CUDA))
    git(project, "../repo", "init", "-q")
    commit = commit_all(project, "../repo")
    source = f'{{ git = "{(project.path.parent / "repo").as_uri()}", subdirectory = "python" }}'
    target_this_machine(project)
    project.pyproject("ops", more=f"[tool.uv.sources]\nops = {source}\n")
    project.run("lock")
    project.write("../repo/python/kernel.cu", "not the locked commit")
    commit_all(project, "../repo")
    index.wheel("cuda-toolkit", "13.0.0", extras=["nvcc", "crt", "nvvm", "cccl", "cudart"])
    project.run("bundle", "--out", project.home / "bundle")
    assert project.run("build", "--json").json()["builds"][0]["commit"] == commit

    shutil.rmtree(project.path.parent / "repo")
    empty = {"GPU_STACK_CACHE_DIR": str(project.home / "empty")}
    assert (
        "Built ops 1.0"
        in project.run("sync", "--no-check", "--from", project.home / "bundle", env=empty).stderr
    )
    assert project.installed()["ops"] == "1.0"


def test_a_folder_is_built_among_its_neighbours(project):
    project.write("common/answer.h", "#define ANSWER 42")
    kernel = '#include "../../common/answer.h"\n' + KERNEL.replace("42", "ANSWER")
    write_tree(project, "libs/ops", script_tree("ops", COMPILES, {"kernel.cu": kernel}))
    target_this_machine(project)
    project.pyproject("ops", more='[tool.uv.sources]\nops = { path = "libs/ops/" }\n')
    project.run("lock")
    before = project.snapshot()
    assert "Built ops 1.0" in project.run("build").stderr
    project.run("cache", "clean")
    assert project.snapshot() == before


def test_architectures_that_a_script_names_give_way_to_the_targets(project, index):
    setup = """
import os, shlex, subprocess, torch

def build(settings):
    assert torch.cuda.get_device_capability(0) == (9, 0)
    nvcc = shlex.split(os.environ["PYTORCH_NVCC"])
    subprocess.check_call([*nvcc, "-arch=compute_50", "-shared", "-Xcompiler=-fPIC", "kernel.cu", "-o", "k.so"])
    return ["k.so"]
"""
    publish_tree(index, "ops", script_tree("ops", setup, CUDA))
    target_this_machine(project, "ops")
    assert "Built ops 1.0" in project.run("sync", "--no-check").stderr


@pytest.mark.parametrize(
    ("given", "gpus", "wanted"),
    [
        ("-c a.cu", "121", "-c a.cu"),
        ("-gencode arch=compute_80,code=sm_80 -O3 -arch native", "90,121", "-O3 {90} {121}"),
        ("-gencode=arch=compute_80,code=sm_80 -arch=sm_90a", "90,121", "-arch sm_90a {121}"),
        ("-arch=sm_90a", "121", "-arch=sm_90a"),
        ("-arch=sm_100", "90", "-arch=sm_100"),
    ],
)
def test_only_general_architectures_are_replaced(project, given, gpus, wanted):
    script = ROOT / "recipes/build/nvcc_for_target.py"
    said = project.execute(sys.executable, script, gpus, shutil.which("echo"), *given.split()).stdout
    assert said.strip() == re.sub(r"{(\d+)}", r"-gencode=arch=compute_\1,code=sm_\1", wanted)


def test_a_script_that_asks_for_a_gpu_is_told_yes(project, index):
    setup = f"import torch\n{COMPILES}\nif not torch.cuda.is_available():\n    del build"
    publish_tree(index, "ops", script_tree("ops", setup, CUDA))
    target_this_machine(project, "ops")
    assert seen_by_build(project)["variables"]["CUDAARCHS"] == "90-real"


@pytest.mark.parametrize(
    ("setup", "files", "status", "words"),
    [
        ("import torch\n" + CPP, {"op.cpp": ""}, 0, "it is C++ only"),
        ("build = lambda _: ['kernel.cu']  # CUDA", CUDA, 0, "compiles its kernels at run time"),
        (CPP, CUDA | {"op.cpp": ""}, 0, "makes no use of its CUDA sources"),
        (CPP + "# CUDA was not found.", CUDA | {"op.cpp": ""}, 1, "though its source has CUDA kernels"),
        (
            "import torch\n" + CPP,
            {"op.cpp": "namespace ops { int gemm(); }\nint run() { return ops::gemm(); }"},
            1,
            "op.so needs _ZN3ops4gemmEv, which the build did not compile",
        ),
    ],
    ids=["c++", "run time", "unused", "failure", "unresolved"],
)
def test_a_result_with_no_gpu_code_is_explained(project, index, setup, files, status, words):
    publish_tree(index, "ops", script_tree("ops", setup, files))
    target_this_machine(project)
    project.pyproject("ops")
    assert words in project.run("sync", "--no-check", status=status).stderr


def planned(project, **env):
    plan = project.run("build", "--dry-run", "--json", env=env).json()["builds"][0]
    return plan, "\n".join(line for step in plan["steps"] for line in step["lines"])


def fake_toolkit(root, headers):
    (root / "bin").mkdir(parents=True)
    (root / "bin/nvcc").write_text("#!/bin/sh\necho 'Cuda compilation tools, release 12.8, V12.8.93'\n")
    (root / "bin/nvcc").chmod(0o755)
    for header in headers:
        (root / header).parent.mkdir(parents=True, exist_ok=True)
        (root / header).touch()


@pytest.fixture
def on_cuda_12(project, index):
    files = {"kernel.cu": "#include <cublas_v2.h>\n#include <cufft.h>\n"}
    publish_tree(index, "ops", script_tree("ops", "", files))
    for name, version in {"cuda-runtime": "12.8.90", "cublas": "12.8.4", "cufft": "11.3.3"}.items():
        index.wheel(f"nvidia-{name}-cu12", version, tag=HOST.tag)
    target_this_machine(project, "ops", cuda="12.8")
    project.run("lock", "--no-uv")
    return project


def test_condas_layout_borrows_the_libraries_that_it_lacks(on_cuda_12):
    root = on_cuda_12.home / "conda"
    annex = f"targets/{HOST.name.replace('aarch64', 'sbsa')}-linux"
    fake_toolkit(root, [f"{annex}/include/cuda_runtime.h", f"{annex}/include/cufft.h", "include/zlib.h"])
    _, lines = planned(on_cuda_12, CUDA_HOME=str(root))
    assert f"CUDACXX={root}/bin/nvcc\n" in lines
    assert f"CPATH=$WORK/cuda/nvidia/cublas/include:{root}/{annex}/include" in lines
    assert "--target $WORK/cuda nvidia-cublas-cu12==12.8.4\n" in lines


def test_the_hpc_sdks_layout_is_found_from_its_compilers(on_cuda_12):
    sdk = on_cuda_12.home / "sdk"
    fake_toolkit(
        sdk / "compilers", ["../math_libs/12.8/include/cublas_v2.h", "../math_libs/12.8/include/cufft.h"]
    )
    fake_toolkit(sdk / "cuda/12.8", ["include/cuda_runtime.h"])
    _, lines = planned(on_cuda_12, PATH=f"{sdk}/compilers/bin:{on_cuda_12.env['PATH']}")
    assert f"CUDA_HOME={sdk}/cuda/12.8\n" in lines
    assert f"CPATH={sdk}/math_libs/12.8/include" in lines
    assert "nvidia-cublas" not in lines


def test_a_compiler_too_old_for_torch_is_named_before_the_build(project, index):
    publish_torch(index, ["2.14.1"])
    publish_tree(index, "ops", script_tree("ops", "import torch", {"op.cpp": ""}))
    old = project.write("../home/old-g++", '#!/bin/sh\nexec g++ -w -U__GNUC__ -D__GNUC__=9 "$@"\n')
    old.chmod(0o755)
    for torch, is_enough in [("2.12.0", True), ("2.14.1", False)]:
        target_this_machine(project, "ops", f"torch=={torch}")
        project.run("lock", "--no-uv")
        plan, _ = planned(project, CXX=str(old))
        assert ("g++>=11" not in json.dumps(plan["prerequisites"])) == is_enough
        assert "toolkit" not in json.dumps(plan["prerequisites"])


def test_the_stub_of_the_driver_has_what_cuda_h_declares(project):
    project.write("kit/include/cuda.h", (Path(NVCC).resolve().parents[1] / "include/cuda.h").read_bytes())
    project.write("kit/lib/empty", "")
    project.execute("python3", ROOT / "recipes/build/driver_stub.py", "kit", "g++")
    project.write("use.c", "#include <cuda.h>\nint main(void) { CUdeviceptr at; return cuMemAlloc(&at, 1); }")
    project.execute("cc", "use.c", "-Ikit/include", "-Lkit/lib/stubs", "-lcuda")
    assert "libcuda.so.1" in project.execute("readelf", "-d", "a.out").stdout
