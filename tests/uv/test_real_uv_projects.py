"""On request: real projects on PyPI, a real Arm installation, and the oldest uv."""

import os
import shutil
import subprocess
import sys

import pytest

from support.host import AARCH64, HOST
from support.paths import PYTHON_VERSION, ROOT, UV

OLDEST_UV = "0.12.21"

# Loads ONNX Runtime's CUDA provider as far as a machine without a driver can.
MISSING_LIBRARIES = """
import ctypes, json, pathlib, sys
import onnxruntime, torch
folder = pathlib.Path(onnxruntime.__file__).parent / "capi"
missing = []
for name in sys.argv[1:]:
    try:
        ctypes.CDLL(str(folder / name) if (folder / name).exists() else name, ctypes.RTLD_GLOBAL)
    except OSError as error:
        missing.append(str(error))
print(json.dumps({"torch": torch.__version__, "missing": missing}))
"""


@pytest.mark.network
def test_the_oldest_supported_uv_behaves_as_the_newest(tmp_path):
    subprocess.run([UV, "pip", "install", "--target", tmp_path / "uv", f"uv=={OLDEST_UV}"], check=True)
    files = ["tests/uv/test_living_with_uv.py", "tests/workflows/test_sync.py"]
    environment = {**os.environ, "GPU_STACK_UV": str(tmp_path / "uv/bin/uv")}
    subprocess.run([sys.executable, "-m", "pytest", *files], cwd=ROOT, env=environment, check=True)


@pytest.mark.network
def test_a_wheel_on_one_target_and_a_recipe_on_the_other(real_project):
    real_project.write(
        "gpu-stack.toml",
        """
        python = "3.12"
        frameworks = ["onnxruntime"]
        targets.spark = { hardware = "gb10" }
        targets.cluster = { hardware = "gh200", cuda = "12.8", marker = "'64k' in platform_release" }
        """,
    )
    real_project.run("lock")
    assert real_project.packages("spark")["onnxruntime-gpu"]["source"] == "wheel"
    assert real_project.packages("cluster")["onnxruntime-gpu"]["source"] == "recipe"
    real_project.uv("lock", "--check")


@pytest.fixture
def arm_python(real_project, tmp_path, request):
    """Its path and version. It is emulated unless this machine is Arm."""
    if HOST is AARCH64:
        return sys.executable, PYTHON_VERSION
    maker = request.getfixturevalue("shared") / "tools/arm-python"
    if not all(map(shutil.which, ["qemu-aarch64", "micromamba"])):
        pytest.skip("needs an Arm machine, or qemu-user and micromamba")
    return real_project.execute(maker, tmp_path / "arm").stdout.strip(), "3.12"


@pytest.mark.slow
@pytest.mark.network
@pytest.mark.skipif(not shutil.which("readelf"), reason="needs readelf, from binutils")
def test_torch_and_onnxruntime_install_and_load_on_arm(real_project, arm_python):
    python, version = arm_python
    # This machine's GPU need not be a GB10.
    real_project.env["CUDA_VISIBLE_DEVICES"] = ""
    real_project.manifest("torch", "torchvision", "onnxruntime", python=version)
    environment = real_project.path / ".venv"
    try:
        real_project.run("lock")
        real_project.run("sync", "--target", "gb10", "--python", python, timeout=3600)
        assert "onnxruntime" not in real_project.installed()
        again = real_project.run("sync", "--target", "gb10", "--json").json()
        assert again["installed"] == []

        provider = next(environment.rglob("libonnxruntime_providers_cuda.so"))
        dynamic = real_project.execute("readelf", "--dynamic", provider).stdout
        needed = [line.split("[")[1].rstrip("]") for line in dynamic.splitlines() if "(NEEDED)" in line]
        assert any(name.startswith("libcublas") for name in needed)
        needed += ["libcudnn.so.9", "libcurand.so.10"]
        loading = [environment / "bin/python", "-c", MISSING_LIBRARIES, *needed]
        report = real_project.execute(*loading, timeout=3600).json()
        assert report["torch"].endswith("+cu130")
        assert [fault for fault in report["missing"] if not fault.startswith("libcuda.so.1")] == []
    finally:
        shutil.rmtree(environment, ignore_errors=True)


@pytest.mark.network
def test_the_readmes_example_adds_at_most_forty_lines(real_project):
    real_project.manifest("torch", "torchvision", "onnxruntime", python="3.12")
    real_project.pyproject()
    before = real_project.read("pyproject.toml")
    real_project.run("lock")
    assert len(real_project.read("pyproject.toml").splitlines()) - len(before.splitlines()) <= 40
