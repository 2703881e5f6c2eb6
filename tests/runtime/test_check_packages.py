"""Which installed packages plain `check` finds, and what it does with those that have no probe."""

import pytest

from support.binaries import library
from support.host import HOST
from support.installed import Venv, rows, shared_library
from support.releases import Release

OLD, NEW = "_ZN3c104cuda3oldEv", "_ZN3c104cuda3newEv"


@pytest.fixture
def venv(project):
    return Venv(project.path / ".venv")


@pytest.fixture
def check(project, fake_driver):
    def run(*arguments, status, env=None):
        variables = {**fake_driver("h100"), **(env or {})}
        return rows(project.run("check", "--json", *arguments, env=variables, status=status))

    return run


def install_torch(venv, exports):
    members = Release(gpu="90", libraries={"torch/lib/libc10.so": {"exports": exports}}).members(
        "torch", HOST.tag
    )
    venv.install("torch", "2.14.0", members)


def test_finds_packages_by_the_signs_that_lock_goes_by(venv, check, tmp_path):
    opens_driver = shared_library(
        tmp_path, "jit.so", source='const char a[] = "libcuda.so.1", b[] = "cuLaunchKernel";'
    )
    sources = {"splat/__init__.py": "", **{f"splat/{name}.cu": "" for name in "abc"}}
    venv.install("tracer", "1.0", {"tracer/jit.so": opens_driver}, ["nvidia-cuda-nvrtc; extra == 'cuda'"])
    venv.install("unsuspected", "1.0", {"unsuspected/jit.so": opens_driver})
    venv.install("splat", "1.0", sources, ["torch"])
    venv.install("side-feature", "1.0", {"side/__init__.py": "", "side/one.cu": ""}, ["torch"])
    venv.install("array-cuda", "1.0", requires=["cuda-bindings"])
    venv.install("cuda-pathfinder", "1.0")
    venv.install("lightgbm", "4.7.0", {"lightgbm/lib.so": shared_library(tmp_path, "cpu.so")})
    found = check("--quick", status=0)
    assert {name for layer, name in found if layer == "environment"} == {"tracer", "splat", "array-cuda"}
    assert ("environment", "unsuspected") in check("--quick", "--only", "unsuspected", status=0)


def test_an_extension_needs_its_symbols_in_the_installed_torch(project, venv, check):
    extension = library(cpu=HOST.name, needed=["libc10.so"], imports=[OLD])
    venv.install("extension", "1.0", {"extension/_C.so": extension}, ["torch"])
    install_torch(venv, [OLD, NEW])
    check("--quick", status=0)
    install_torch(venv, [NEW])
    row = check("--quick", status=1)["environment", "extension"]
    assert row["detail"] == "extension 1.0 was built for another torch: torch 2.14.0 lacks c10::cuda::old"
    project.manifest(assume_fit=["extension"])
    check("--quick", status=0)


def test_kernels_that_were_to_come_from_a_placeholder(venv, check):
    venv.install("xformers", "0.0.36", requires=["mslk"])
    venv.install("mslk", "0.0.0", {})
    assert "mslk 0.0.0, which is an empty" in check("--quick", status=1)["environment", "xformers"]["detail"]
    check("--allow-cpu", "mslk", status=0)


@pytest.mark.parametrize(
    ("start", "result", "detail"),
    [
        ("", "not tested", "`import space.kernels` works"),
        ("import absent", "failed", "import space.kernels: a package that it needs is not installed"),
        ("import os; os.abort()", "failed", "import space.kernels: it crashed with signal 6"),
        (
            "raise SystemExit('no licence')",
            "failed",
            "import space.kernels: it exited with status 1: no licence",
        ),
    ],
)
def test_a_package_with_no_probe_is_imported(venv, check, tmp_path, start, result, detail):
    members = {
        "kernels.pth": "lib/python",
        "lib/python/space/kernels/__init__.py": start,
        "lib/python/space/kernels/_C.so": shared_library(tmp_path, "_C.so", code=(90,)),
        "tests/__init__.py": "raise SystemExit\n" * 9999,
        "build_backend.py": "raise SystemExit",
    }
    venv.install("kernels", "1.0", members)
    row = check(status=int(result == "failed"))["frameworks", "kernels"]
    assert (row["result"], row["detail"][: len(detail)]) == (result, detail)
    check("--allow-cpu", "kernels", status=0)


def test_an_import_that_carries_on_without_its_gpu_library_fails(venv, check, tmp_path):
    start = (
        "import contextlib, ctypes\nwith contextlib.suppress(OSError): ctypes.CDLL(__path__[0] + '/_C.so')"
    )
    binary = shared_library(tmp_path, "_C.so", code=(90,), needs=("libcublas.so.11",))
    venv.install("kernels", "1.0", {"kernels/__init__.py": start, "kernels/_C.so": binary})
    assert "for lack of libcublas.so.11" in check(status=1)["frameworks", "kernels"]["detail"]


def test_says_which_compilers_will_not_be_found(project, venv, check):
    venv.install(
        "splat", "1.0", {"splat/__init__.py": "raise SystemExit", "splat/a.cu": ""}, ["torch", "ninja"]
    )
    venv.install("triton", "3.6.0")
    bare = {"CUDA_HOME": str(project.home), "CC": "no-such-cc", "CXX": "no-such-cxx"}
    assert check(env=bare, status=1)["frameworks", "splat"]["result"] == "not tested"
    # Its Python has no headers.
    venv.python.unlink()
    venv.python.symlink_to(project.write("bare/bin/python", ""))
    found = check("--quick", env=bare, status=0)
    start = "it compiles at run time, and will not find "
    assert found["environment", "splat"]["warnings"] == [start + "nvcc, a C++ compiler or Python.h"]
    assert found["environment", "triton"]["warnings"] == [start + "a C compiler or Python.h"]
    assert len(found["environment", "splat"]["cures"]) == 3

    toolkit = project.write("toolkit/bin/nvcc", "").parents[1]
    headers = project.write("headers/Python.h", "").parent
    cured = {"CUDA_HOME": str(toolkit), "CC": "sh -x", "CXX": "/bin/sh", "CPATH": str(headers)}
    assert not any(row["warnings"] for row in check("--quick", env=cured, status=0).values())


def test_a_package_whose_python_loads_the_wheels_libraries(venv, check, tmp_path):
    cublas = "libcublas.so.11"
    binary = shared_library(tmp_path, "_C.so", code=(90,), needs=(cublas,))
    venv.install(
        "nvidia-cublas-cu11", "11.11.3.6", {f"nvidia/cublas/lib/{cublas}": shared_library(tmp_path, cublas)}
    )
    venv.install("front", "1.0", {"front/_C.so": binary}, ["engine"])
    venv.install("engine", "1.0", {"engine/_C.so": binary, "engine/load.py": "def load_table(): pass"})
    check("--quick", status=1)
    venv.install("engine", "1.0", {"engine/_C.so": binary, "engine/load.py": "from ctypes import CDLL"})
    assert "is taken to load" in check("--quick", status=0)["environment", "front"]["notes"][0]


def test_warns_of_unmet_requirements_on_the_gpu_stack(venv, check, tmp_path):
    requires = [
        "nvidia-nccl-cu13==2.28.9",
        "libsolver-cu13",
        "numpy>=9",
        "nvidia-cublas",
        "old-cuda; os_name == 'nt'",
    ]
    venv.install("solver", "1.0", {"solver/_C.so": shared_library(tmp_path, "_C.so", code=(90,))}, requires)
    venv.install("nvidia-nccl-cu13", "2.27.7")
    venv.install("numpy", "2.5.0")
    row = check("--quick", status=0)["environment", "solver"]
    assert row["warnings"] == [
        "it requires nvidia-nccl-cu13==2.28.9, and 2.27.7 is installed; "
        "it requires libsolver-cu13, and that is not installed"
    ]
    assert row["cures"][0].endswith("nvidia-nccl-cu13==2.28.9 libsolver-cu13`")


def test_a_dependency_that_does_not_import_is_a_warning_unless_it_is_named(project, venv, check, tmp_path):
    binary = shared_library(tmp_path, "_C.so", code=(90,))
    junk = {"build_backend.py": "# packed by accident"}
    venv.install("decoder", "1.0", {"decoder/__init__.py": "import absent", "decoder/_C.so": binary, **junk})
    venv.install("media", "1.0", requires=["decoder"])
    venv.install(
        "server", "1.0", {"server/__init__.py": "", "server/_C.so": binary, "build_backend.py": ""}, ["media"]
    )
    assert "No module named 'absent'" in check(status=0)["frameworks", "decoder"]["warnings"][0]
    check("--only", "decoder", status=1)
    project.manifest("decoder")
    check(status=1)
