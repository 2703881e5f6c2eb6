"""The built-in recipes that build from git, unchanged, on stand-ins that are laid out as their sources."""

import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from support.binaries import library
from support.host import FOREIGN, HOST
from support.installed import shared_library
from support.paths import ROOT

DATA = ROOT / "tests/data"
PADDLE_LOADER = "paddle/phi/backends/dynload/dynamic_loader.cc"

# The version of each of NVIDIA's wheels, and its libraries below nvidia/.
CUDA_13 = {
    "nvidia-cublas": ("13.0.2", "cu13/lib/libcublas.so.13", "cu13/lib/libcublasLt.so.13"),
    "nvidia-cuda-nvrtc": ("13.0.88", "cu13/lib/libnvrtc.so.13"),
    "nvidia-cuda-runtime": ("13.0.96", "cu13/lib/libcudart.so.13"),
    "nvidia-cudnn-cu13": ("9.13.0", "cudnn/lib/libcudnn.so.9"),
    "nvidia-cufft": ("12.0.0", "cu13/lib/libcufft.so.12"),
    "nvidia-curand": ("10.4.0", "cu13/lib/libcurand.so.10"),
    "nvidia-cusolver": ("12.0.4", "cu13/lib/libcusolver.so.12"),
    "nvidia-cusparse": ("12.6.3", "cu13/lib/libcusparse.so.12"),
    "nvidia-nccl-cu13": ("2.28.3", "nccl/lib/libnccl.so.2"),
    "nvidia-nvjpeg": ("13.0.1", "cu13/lib/libnvjpeg.so.13"),
}
SONAMES = {Path(path).name for _, *paths in CUDA_13.values() for path in paths}
CUDA_12 = {
    "nvidia-cublas-cu12": "12.8.4",
    "nvidia-cuda-nvrtc-cu12": "12.8.93",
    "nvidia-cuda-runtime-cu12": "12.8.90",
    "nvidia-cudnn-cu12": "9.13.0",
    "nvidia-cufft-cu12": "11.3.3",
    "nvidia-curand-cu12": "10.3.9",
    "nvidia-cusolver-cu12": "11.7.3",
    "nvidia-cusparse-cu12": "12.5.8",
    "nvidia-nccl-cu12": "2.28.3",
    "nvidia-nvjpeg-cu12": "12.3.5",
}


def recipe_of(package):
    return tomllib.loads((ROOT / f"recipes/builtin/{package}.toml").read_text())


def publish_requirements(index, package):
    """Empty wheels of all that the recipe asks for, so its steps get this machine's cmake and ninja."""
    recipe = recipe_of(package)
    backend = {
        "setuptools/__init__.py": (DATA / "small_setuptools.py").read_text(),
        "setuptools/build_meta.py": "import setuptools as __legacy__\n",
    }
    for line in recipe["requires"] + recipe["tools"]:
        name, version = re.match(r"([\w-]+)(?:[>=]=([\d.]+))?", line).groups("1.0")
        if name not in index.projects:
            index.wheel(name, version, members=backend if name == "setuptools" else None)


def local_toolkit():
    """The folder of the nvcc on PATH. The test is skipped unless it is CUDA 13.0 with cuBLAS and cuRAND."""
    if not all(map(shutil.which, ["nvcc", "cmake", "ninja"])):
        pytest.skip("needs nvcc, cmake and ninja on PATH")
    root = Path(shutil.which("nvcc")).resolve().parents[1]
    is_whole = all((root / "include" / name).exists() for name in ["cublas_v2.h", "curand_kernel.h"])
    if not is_whole or "release 13.0," not in subprocess.check_output(["nvcc", "--version"], text=True):
        pytest.skip("needs the CUDA 13.0 toolkit, with cuBLAS and cuRAND")
    return root


def use_fake_wheels(project, index, package):
    """NVIDIA's libraries are nearly empty, and the toolkit is this machine's, with any header it lacks."""
    real, toolkit = local_toolkit(), project.home / "cuda"
    project.write("../home/cuda/bin/nvcc", f'#!/bin/sh\nexec "{real}/bin/nvcc" "$@"\n').chmod(0o755)
    (toolkit / "lib64").symlink_to(real / "lib64")
    (toolkit / "include").mkdir()
    for path in (real / "include").iterdir():
        (toolkit / "include" / path.name).symlink_to(path)
    for row in tomllib.loads((ROOT / "recipes/format/toolchain.toml").read_text())["libraries"].values():
        if "wheel" not in row and not (toolkit / "include" / row["header"]).exists():
            project.write(f"../home/cuda/include/{Path(row['header']).name}", "")
    project.env["CUDA_HOME"] = str(toolkit)

    publish_requirements(index, package)
    code = "int cublasGetProperty(int kind, int* value) { *value = 13; return 0; }"
    for name, (version, *paths) in CUDA_13.items():
        members = {}
        for path in map(Path, paths):
            content = shared_library(project.home, path.name, source=code, link="-Wl,--default-symver")
            # Kernels register themselves with the runtime as they load.
            is_runtime = name == "nvidia-cuda-runtime"
            members[f"nvidia/{path}"] = (real / "lib64" / path.name).read_bytes() if is_runtime else content
            members[f"nvidia/{path.parts[0]}/include/{path.name.partition('.')[0][3:]}.h"] = ""
        index.wheel(name, version, tag=HOST.tag, members=members)


def fake_unused_prerequisites(project, package):
    """A stand-in needs none of what the real source takes from the system, but for Python's headers."""
    for need in recipe_of(package)["prerequisites"]:
        if "program" in need and not shutil.which(need["program"]):
            project.write(f"../home/system/{need['program']}", "#!/bin/sh\nexit 1\n").chmod(0o755)
        elif need.get("header", "Python.h") != "Python.h":
            project.write(f"../home/system/{need['header']}", "")
    project.env["PATH"] += f":{project.home}/system"
    project.env["CPATH"] = f"{project.home}/system"


@pytest.fixture(
    params=["fake wheels", pytest.param("real wheels", marks=[pytest.mark.network, pytest.mark.slow])]
)
def build(request):
    """`build(package, version, layout, files)` gives a project that has built and installed the stand-in."""
    is_real = request.param == "real wheels"
    project = request.getfixturevalue("real_project" if is_real else "project")

    def run(package, version, layout, files):
        if is_real:
            project.env |= {"GPU_STACK_TOOLKIT": "wheels", "LIBRARY_PATH": ""}
        else:
            use_fake_wheels(project, request.getfixturevalue("index"), package)
        fake_unused_prerequisites(project, package)

        upstream = shutil.copytree(DATA / layout, project.home / "upstream")
        for name, content in files.items():
            project.write(f"../home/upstream/{name}", content)
        git = ["git", "-C", upstream, "-c", "user.name=t", "-c", "user.email=t@a.example"]
        for words in ["init -q", "add .", "commit -qm release", f"tag v{version}"]:
            project.execute(*git, *words.split())
        project.env |= {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.{upstream.as_uri()}.insteadOf",
            "GIT_CONFIG_VALUE_0": recipe_of(package)["source"]["git"],
            "GIT_ALLOW_PROTOCOL": "file",
        }

        # Two GPUs show how a list is written, and 10.0 is the first that FindCUDA rejects.
        project.manifest(f"{package}=={version}", hardware=[HOST.hopper, HOST.blackwell], cuda="13.0")
        # PyPI has a wheel of ctranslate2 for x86_64 that would fit.
        project.pyproject(more='[tool.uv]\nno-binary-package = ["ctranslate2"]')
        project.run("lock")
        result = project.run("build", "--yes", "--jobs", "1", "--json", timeout=3600).json()["builds"][0]
        assert re.findall(r"sm_\w+", result["code"]) == ["sm_90", "sm_100"]
        project.run("sync", "--no-check", "--no-build", "--target", HOST.hopper, timeout=3600)
        assert project.installed()[package] == version
        project.run("check", "--only", "environment", "--target", HOST.hopper)
        return project

    yield run
    shutil.rmtree(project.path / ".venv", ignore_errors=True)


def libraries_loaded_by(project, module):
    """Each one's path by its name, where the system offers all of them by soname and by bare name."""
    system = project.home / "system-libraries"
    system.mkdir()
    for soname in [*SONAMES, "libcuda.so.1"]:
        for name in (soname, soname.rpartition(".")[0]):
            shared_library(system, name)
    script = f"import {module}; print(open('/proc/self/maps').read())"
    search = {"LD_LIBRARY_PATH": f"{system}:{project.env.get('LD_LIBRARY_PATH', '')}".rstrip(":")}
    maps = project.execute(".venv/bin/python", "-c", script, env=search).stdout
    paths = {Path(path) for path in re.findall(r"/.*/lib(?:cu|nv|nccl|ctranslate)[^/\n]*$", maps, re.M)}
    assert len({path.name for path in paths}) == len(paths)
    return {path.name: path for path in paths}


def outside_environment(project, loaded):
    """But for the driver's library, which no wheel holds."""
    names = {name for name, path in loaded.items() if not path.is_relative_to(project.path / ".venv")}
    return names - {"libcuda.so.1"}


def test_paddle_opens_the_locked_libraries(build):
    lapack = {"third_party/liblapack.so.3": library(cpu=FOREIGN.name)}
    project = build("paddlepaddle-gpu", "3.3.1", "paddle-layout", lapack)
    loaded = libraries_loaded_by(project, "paddle")
    assert {*SONAMES, "libcuda.so.1"} - {"libcudart.so.13"} <= set(loaded)
    # nvJPEG is loaded from its wheel only where the compiler has left its name in the binary.
    assert outside_environment(project, loaded) <= {"libnvjpeg.so.13"}


@pytest.mark.parametrize("version", ["4.8.0", "4.9.4"])
def test_ctranslate2_carries_its_library_and_loads_the_locked_cublas(build, version):
    files = {"python/ctranslate2/version.py": f'__version__ = "{version}"\n'}
    if version >= "4.9":
        # What the recipe edits in earlier releases is gone.
        text = (DATA / "ctranslate2-layout/CMakeLists.txt").read_text()
        files["CMakeLists.txt"] = re.sub(r".*cuda_select_nvcc_arch_flags.*\n", "", text)
    project = build("ctranslate2", version, "ctranslate2-layout", files)
    loaded = libraries_loaded_by(project, "ctranslate2; assert ctranslate2.cublas_major == 13")
    assert {"libctranslate2.so.4", "libcublas.so.13"} <= set(loaded)
    assert outside_environment(project, loaded) == set()
    assert "nvidia-cudnn-cu13" not in project.installed()


def planned_lines(project, index, package, version, **keys):
    publish_requirements(index, package)
    for name, release in {**CUDA_12, **{name: row[0] for name, row in CUDA_13.items()}}.items():
        index.wheel(name, release)
    project.manifest(f"{package}=={version}", **keys)
    project.run("lock", "--no-uv")
    steps = project.run("build", "--dry-run", "--json").json()["builds"][0]["steps"]
    return [line for step in steps for line in step["lines"]]


def test_paddle_opens_the_sonames_of_cuda_12(project, index):
    lines = planned_lines(project, index, "paddlepaddle-gpu", "3.3.1", hardware="gh200", cuda="12.8")
    opened = {re.findall(r"lib[\w.]+", line)[-1] for line in lines if PADDLE_LOADER in line}
    assert opened == {
        *("libcublas.so.12", "libcublasLt.so.12", "libcuda.so.1", "libcudnn.so.9", "libcufft.so.11"),
        *("libcurand.so.10", "libcusolver.so.11", "libcusparse.so.12", "libnccl.so.2", "libnvjpeg.so.12"),
        "libnvrtc.so.12",
    }


def test_paddle_is_not_offered_for_a_compiler_that_aborts_on_it(project, index):
    publish_requirements(index, "paddlepaddle-gpu")
    project.manifest("paddlepaddle-gpu", cuda="13.2")
    assert "<13.1" in project.run("lock", "--no-uv", status=1).stderr


@pytest.mark.parametrize(("version", "is_edited"), [("1.27.0", True), ("1.28.0", True), ("1.29.0", False)])
def test_onnxruntime_keeps_gb10_in_every_library_and_has_no_telemetry(project, index, version, is_edited):
    lines = planned_lines(project, index, "onnxruntime-gpu", version)
    edit = 'replace any "MIN_SM 75 EXCLUDE_SM120_REAL)" with "MIN_SM 75)"'
    assert (f"# in cmake/onnxruntime_providers_cuda.cmake, {edit}" in lines) == is_edited
    defines = lines[-1].partition("--cmake_extra_defines")[2].split()
    assert {"CMAKE_CUDA_ARCHITECTURES=121", "onnxruntime_USE_TELEMETRY=OFF"} <= set(defines)
