"""The second layer, the library hook and `run`, on small libraries that the real loader can load."""

import functools
from pathlib import Path

import pytest

from support.host import HOST
from support.installed import Venv, rows, shared_library
from support.releases import publish

# No machine that runs these tests has a CUDA 11 of its own, which the loader would find.
CUBLAS, CUBLAS_LT, CUDNN = "libcublas.so.11", "libcublasLt.so.11", "libcudnn.so.8"
TO_CUBLAS = "-rpath,$ORIGIN/../nvidia/cublas/lib"
LOADS_ITS_LIBRARY = "import ctypes; ctypes.CDLL(__path__[0] + '/_C.so')"
SHOW_CUBLAS = (
    "import kernels; print(*{l.split()[-1] for l in open('/proc/self/maps') if 'libcublas.so' in l})"
)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return functools.cache(functools.partial(shared_library, tmp_path_factory.mktemp("libraries")))


@pytest.fixture
def venv(project, library):
    """It has NVIDIA's cuBLAS."""
    venv = Venv(project.path / ".venv")
    cublas = library(CUBLAS, needs=(CUBLAS_LT,), link="-Wl,--enable-new-dtags,-rpath,$ORIGIN")
    members = {f"nvidia/cublas/lib/{CUBLAS}": cublas, f"nvidia/cublas/lib/{CUBLAS_LT}": library(CUBLAS_LT)}
    venv.install("nvidia-cublas-cu11", "11.11.3.6", members)
    return venv


@pytest.fixture
def install_kernels(venv, library):
    def install(needs=(CUBLAS,), code=(80, 90), link=f"-Wl,--enable-new-dtags,{TO_CUBLAS}"):
        binary = library("_C.so", needs=needs, code=code, link=link)
        venv.install("kernels", "1.0", {"kernels/__init__.py": LOADS_ITS_LIBRARY, "kernels/_C.so": binary})

    return install


def audit(project, *arguments, status, **options):
    result = project.run("check", "--only", "environment", "--json", *arguments, status=status, **options)
    return {name: row for (_, name), row in rows(result).items()}


def test_judges_code_for_this_gpu_or_another(project, install_kernels, fake_driver):
    install_kernels()
    assert "has code for h100" in audit(project, env=fake_driver("h100"), status=0)["kernels"]["detail"]
    assert "no code for gb10" in audit(project, env=fake_driver("gb10"), status=1)["kernels"]["detail"]
    project.manifest(assume_fit=["kernels"])
    audit(project, env=fake_driver("gb10"), status=0)


def test_kernels_that_the_lock_took_for_other_gpus_are_a_note(project, index, install_kernels):
    publish(index, {"server 1": {"gpu": "120", "requires": ["kernels"]}})
    publish(index, {"kernels 1.0": {"gpu": "80 90", "requires": ["nvidia-cublas-cu11"]}})
    index.wheel("nvidia-cublas-cu11", "11.11.3.6")
    project.manifest("server", hardware="rtx5090" if HOST.name == "x86_64" else "gb10")
    project.run("lock", "--no-uv")
    install_kernels()
    row = audit(project, status=None)["kernels"]
    assert row["detail"] == "1.0, for other GPUs" and not row["cures"]


def test_a_package_with_no_probe_is_listed_as_not_tested(project, install_kernels, fake_driver):
    install_kernels()
    assert project.run("check", env=fake_driver("h100")).stdout.endswith("Not tested: kernels.\n")
    project.run("check", "--only", "kernels", env=fake_driver("h100"), status=1)
    assert "not installed" in project.run("check", "--only", "jax", env=fake_driver("h100"), status=1).stdout


def test_driver_too_old_for_a_package(project, install_kernels, fake_driver):
    install_kernels(needs=("libcudart.so.13",))
    row = audit(project, env=fake_driver("cuda-12"), status=1)["kernels"]
    assert "is built for CUDA 13, and the driver is too old" in row["detail"]
    assert "or upgrade the driver to 580 or later" in row["cures"]


def test_wrong_major_of_cudnn(project, venv, library, install_kernels):
    install_kernels(needs=(CUBLAS, CUDNN))
    venv.install(
        "nvidia-cudnn-cu11", "9.1.0.70", {"nvidia/cudnn/lib/libcudnn.so.9": library("libcudnn.so.9")}
    )
    row = audit(project, status=1)["kernels"]
    assert row["detail"] == f"kernels 1.0 needs {CUDNN}, but nvidia-cudnn-cu11 9.1.0.70 has libcudnn.so.9"
    assert "'nvidia-cudnn-cu11>=8,<9'" in row["cures"][0]


def test_a_system_cudnn_is_asked_for_its_cuda(project, library, install_kernels):
    install_kernels(needs=(CUBLAS, CUDNN))
    for version, status in ((11080, 0), (12020, 1)):
        answer = f"long cudnnGetCudartVersion(void) {{ return {version}; }}"
        system = project.write(f"system/{CUDNN}", library(CUDNN, source=answer)).parent
        row = audit(project, env={"LD_LIBRARY_PATH": str(system)}, status=status)["kernels"]
    assert "is for CUDA 12, not 11" in row["detail"]


@pytest.mark.parametrize(
    ("tags", "is_shadowed"), [("--enable-new-dtags", True), ("--disable-new-dtags", False)]
)
def test_shadowing_is_what_the_real_loader_does(project, venv, library, install_kernels, tags, is_shadowed):
    install_kernels(link=f"-Wl,{tags},{TO_CUBLAS}")
    system = project.write(f"system/{CUBLAS}", library(CUBLAS)).parent
    shadow = {"LD_LIBRARY_PATH": str(system)}
    assert (
        project.execute(venv.python, "-c", SHOW_CUBLAS, env=shadow).stdout.startswith(str(system))
        == is_shadowed
    )
    row = audit(project, env=shadow, status=int(is_shadowed))["kernels"]
    assert (f"shadows the wheels' {CUBLAS}" in row["detail"]) == is_shadowed
    assert "nvidia/cublas" in project.run("run", "python", "-c", SHOW_CUBLAS, env=shadow).stdout


def test_the_hook_makes_plain_python_find_the_wheels(project, venv, install_kernels):
    install_kernels(link="")
    assert CUBLAS in project.execute(venv.python, "-c", "import kernels", status=1).stderr
    assert "where the loader does not look" in audit(project, status=1)["kernels"]["detail"]

    assert "Made the environment" in project.run("check", "--link-libraries", "--only", "environment").stderr
    assert "nvidia/cublas" in project.execute(venv.python, "-c", SHOW_CUBLAS).stdout
    idle = "import sys; assert 'ctypes' not in sys.modules and 'cublas' not in open('/proc/self/maps').read()"
    project.execute(venv.python, "-c", idle)
    assert project.run("check", "--link-libraries", "--only", "environment").stderr == ""
    audit(project, env={"GPU_STACK_LIBRARY_HOOK": "off"}, status=1)

    project.uv("pip", "uninstall", "--python", venv.python, "kernels")
    audit(project, "--link-libraries", status=0)
    assert list(venv.site.glob("_gpu_stack*")) == []


def test_cpu_twins_and_overwritten_files(project, venv, library):
    shared = {"onnxruntime/__init__.py": "", "onnxruntime/capi/state.so": library("state.so")}
    venv.install("onnxruntime", "1.30.0", shared)
    assert audit(project, status=1)["onnxruntime"]["detail"] == "onnxruntime 1.30.0 is a CPU build"
    for name in ("onnxruntime", "onnxruntime-gpu", "ort"):
        project.manifest(allow_cpu=[name])
        audit(project, status=0)

    provider = {"onnxruntime/capi/libonnxruntime_providers_cuda.so": library("provider.so", code=(90,))}
    venv.install("onnxruntime-gpu", "1.30.0", {**shared, **provider})
    assert "overwrite each other's files" in audit(project, status=1)["onnxruntime-gpu"]["detail"]
    project.uv("pip", "uninstall", "--python", venv.python, "onnxruntime")
    assert "has lost onnxruntime/capi/state.so" in audit(project, status=1)["onnxruntime-gpu"]["detail"]


def test_jax_without_its_plugin(project, venv):
    venv.install("jax", "0.11.0")
    assert "has no CUDA plugin" in audit(project, status=1)["jax"]["detail"]


def test_a_damaged_library_is_one_failed_row(project, venv, library):
    venv.install("torch", "2.11.0", {"torch/lib/libtorch_cuda.so": library("cut.so", code=(90,))[:100]})
    found = audit(project, status=1)
    assert "--reinstall" in found["torch"]["cures"][0]
    assert found["libraries"]["result"] == "passed"


def test_run_passes_on_arguments_and_status(project, venv):
    code = "import sys; print(sys.prefix, sys.argv[1:]); sys.exit(7)"
    result = project.run("run", "python", "-c", code, "--verbose", "a b", status=7)
    assert result.stdout == f"{project.path}/.venv ['--verbose', 'a b']\n"
    assert "not on PATH" in project.run("run", "no-such-program", status=2).stderr


@pytest.mark.skipif(Path("/usr/local/cuda/bin/nvcc").exists(), reason="needs a machine with no CUDA toolkit")
def test_run_offers_the_wheels_nvcc_where_there_is_no_other(project, venv):
    root = venv.site / "nvidia/cu13"
    project.write(root / "bin/nvcc", "#!/bin/sh\necho $CUDA_HOME; ls $LIBRARY_PATH\n").chmod(0o755)
    project.write(root / "lib/libcudart.so.13", "")
    assert project.run("run", "nvcc", env={"PATH": "/bin"}).stdout == f"{root}\nlibcudart.so\n"


def test_run_replaces_an_assembler_that_does_not_know_the_gpu(project, venv, fake_driver):
    for path, release in (("triton/backends/nvidia/bin/ptxas", "12.8"), ("nvidia/cu13/bin/ptxas", "13.0")):
        script = f"#!/bin/sh\necho 'Cuda compilation tools, release {release}, V{release}.1'\n"
        project.write(venv.site / path, script).chmod(0o755)
    line = f"TRITON_PTXAS_PATH={venv.site}/nvidia/cu13/bin/ptxas\n"
    assert line in project.run("run", "env", env=fake_driver("gb10")).stdout
    assert "TRITON_PTXAS_PATH" not in project.run("run", "env", env=fake_driver("h100")).stdout


@pytest.mark.network
@pytest.mark.slow
def test_real_onnxruntime_beside_cudnn_8(real_project):
    venv = Venv(real_project.path / ".venv")
    # These releases have no Arm wheels. They are only read, so any machine will do.
    place = ["-p", venv.python, "--python-platform", "x86_64-manylinux_2_28"]
    real_project.uv("pip", "install", *place, "--no-deps", "onnxruntime-gpu==1.19.0", "nvidia-cudnn-cu12<9")
    row = audit(real_project, "--hardware", "h100", status=1)["onnxruntime-gpu"]
    assert "needs libcudnn.so.9, but nvidia-cudnn-cu12 8.9" in row["detail"]
    assert "nvidia-cudnn-cu12>=9,<10" in row["cures"][0]
