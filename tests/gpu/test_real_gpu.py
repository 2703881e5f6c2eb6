"""The check on a real GPU: `python -m pytest -m slow -s tests/gpu`.

Run it with a Python that has torch, torchvision, Triton, JAX, CuPy and CPU onnxruntime, and nvcc on PATH.
That environment is left alone: each test gets a copy made of symbolic links.
"""

import os
import sys

import pytest

from support.installed import Venv
from support.paths import GPUSTACK
from support.real_gpu import check, copy_of_ours, on_request

pytestmark = on_request

FRAMEWORKS = ["torch", "torchvision", "triton", "jax", "cupy"]


@pytest.mark.parametrize("witness", ["cupti", "driver"])
def test_frameworks_pass_with_launch_counts(real_project, witness):
    found = check(real_project, copy_of_ours(real_project), "--witness", witness)
    for name in FRAMEWORKS:
        assert found["frameworks", name]["result"] == "passed"
        assert found["witness", name]["launches"] > 0
        assert ("CUPTI" in found["witness", name]["detail"]) == (witness == "cupti")
    assert "torch.compile" in found["witness", "triton"]["detail"]


def test_cpu_onnxruntime(real_project):
    found = check(real_project, copy_of_ours(real_project, without=()), "--only", "onnxruntime", status=1)
    assert "is a CPU build" in found["environment", "onnxruntime"]["detail"]
    assert "is a CPU build" in found["frameworks", "onnxruntime"]["detail"]


def test_numba_cuda_beside_a_numpy_that_it_cannot_use(real_project):
    numpy = pytest.importorskip("numpy", "2.5")
    pytest.importorskip("numba_cuda")
    found = check(real_project, copy_of_ours(real_project, without=()), "--only", "numba-cuda", status=1)
    assert f"'numpy<{numpy.__version__[:3]}'" in found["frameworks", "numba-cuda"]["cures"][0]


def test_hidden_gpu(real_project):
    found = check(real_project, copy_of_ours(real_project), env={"CUDA_VISIBLE_DEVICES": ""}, status=1)
    assert "CUDA_VISIBLE_DEVICES" in found["machine", "driver"]["detail"]
    assert found["frameworks", "torch"]["result"] == "not tested"


def test_jax_forced_onto_the_cpu(real_project):
    venv = copy_of_ours(real_project)
    found = check(real_project, venv, "--only", "jax", env={"JAX_PLATFORMS": "cpu"}, status=1)
    assert found["frameworks", "jax"]["cures"] == ["unset JAX_PLATFORMS"]


def test_result_computed_on_the_cpu_and_copied_over(real_project):
    patch = "import torch\ntorch.matmul = lambda a, b: (a.cpu() @ b.cpu()).to(a.device)\n"
    patched = {"PYTHONPATH": str(real_project.write("patch/sitecustomize.py", patch).parent)}
    found = check(real_project, copy_of_ours(real_project), "--only", "torch", env=patched, status=1)
    assert found["frameworks", "torch"]["result"] == "passed"
    assert found["witness", "torch"]["detail"].startswith("matmul launched no kernel")


@pytest.mark.parametrize("witness", ["cupti", "driver"])
@pytest.mark.parametrize(("work", "status"), [("(x.cuda() * 2)", 0), ("(x * 2).cuda()", 1)])
def test_own_command(real_project, witness, work, status):
    command = ["--witness", witness, "--", "python", "-c", f"import torch; x = torch.ones(9); {work}.cpu()"]
    found = check(real_project, copy_of_ours(real_project), *command, status=status)
    assert found["witness", "command"]["launches"] == 1 - status


def test_extension_built_for_another_gpu(real_project):
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    other = "90" if real_project.execute(*query).stdout.startswith("8.") else "80"
    source = (
        '__global__ void idle() {}\nextern "C" int run() { idle<<<1, 1>>>(); return cudaGetLastError(); }\n'
    )
    flags = ["-shared", "-Xcompiler", "-fPIC", f"-gencode=arch=compute_{other},code=sm_{other}"]
    real_project.execute("nvcc", *flags, real_project.write("idle.cu", source), "-o", "idle.so")
    venv = Venv(real_project.path / "venv")
    venv.install("idle", "1.0", {"idle/_C.so": (real_project.path / "idle.so").read_bytes()})
    found = check(real_project, venv, status=1)
    assert f"only sm_{other}" in found["environment", "idle"]["detail"]
    call = f"import ctypes; ctypes.CDLL('{venv.site}/idle/_C.so').run()"
    assert (
        check(real_project, venv, "--", sys.executable, "-c", call, status=1)["witness", "command"][
            "launches"
        ]
        == 0
    )


def test_missing_cudnn(real_project):
    # A cuDNN of the system's is covered up, in a mount namespace that ends with the command.
    script = """#!/bin/sh
        exec unshare --map-root-user --mount sh -ec '
            for file in $(/sbin/ldconfig -p | grep -o "/.*libcudnn.so.9$")
            do mount --bind /dev/null $file; done
            exec "$@"' - "$@"
    """
    wrapper = real_project.write("without-cudnn", script)
    wrapper.chmod(0o755)
    venv = copy_of_ours(real_project, without=("onnxruntime", "nvidia-cudnn"))
    found = check(real_project, venv, "--only", "torch", status=1, through=[wrapper])
    assert "needs libcudnn.so.9" in found["environment", "torch"]["detail"]
    assert "nvidia-cudnn" in found["environment", "torch"]["cures"][0]
    assert found["frameworks", "torch"]["result"] == "failed"


def test_shadowed_library(real_project):
    venv = copy_of_ours(real_project)
    # Another release of cuDNN, as far as the rest of cuDNN can tell.
    source = real_project.write("system/other.c", "long cudnnGetVersion(void) { return 90000; }\n")
    real_project.execute("cc", "-shared", source, "-o", source.with_name("libcudnn_graph.so.9"))
    shadow = {"LD_LIBRARY_PATH": f"{source.parent}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    found = check(real_project, venv, "--only", "torch", env=shadow, status=1)
    assert "shadows the wheels' libcudnn_graph.so.9" in found["environment", "torch"]["detail"]
    cure = ["run", "--python", venv.python, GPUSTACK, "check", "--only", "torch"]
    real_project.run(*cure, env=shadow)
