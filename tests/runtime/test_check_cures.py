"""Each cure that `check` prints is applied as it reads, and the check must then pass."""

import json
import re
import shlex
import tomllib

import pytest

from support.fake_driver import DRIVER
from support.host import HOST
from support.installed import Venv, shared_library
from support.paths import GPUSTACK, PYTHON_VERSION, UV
from support.project import Project
from support.releases import Release, publish

CUBLAS = "libcublas.so.11"
OLD, NEW = "_ZN3c103oldEv", "_ZN3c103newEv"


@pytest.fixture(autouse=True)
def packages(index, tmp_path):
    def binary(name, **options):
        return shared_library(tmp_path, name, **options)

    def wheel(name, version, members, requires=(), **options):
        index.wheel(name, version, requires, members=members, tag=HOST.tag, **options)

    def kernels(name, version, start="", requires=(), **options):
        loads = "import ctypes; ctypes.CDLL(__path__[0] + '/_C.so')\n"
        members = {
            f"{name}/__init__.py": loads + start,
            f"{name}/_C.so": binary("_C.so", **{"code": (90, 100), **options}),
        }
        wheel(name, version, members, requires)

    wheel("nvidia-cublas-cu11", "11.11.3.6", {f"nvidia/cublas/lib/{CUBLAS}": binary(CUBLAS)})
    kernels("plain-cuda", "1.0")
    kernels(
        "linked", "1.0", needs=(CUBLAS,), link="-Wl,--enable-new-dtags,-rpath,$ORIGIN/../nvidia/cublas/lib"
    )
    kernels("unlinked", "1.0", needs=(CUBLAS,))
    kernels("narrow", "1.0", code=(90,))
    kernels("narrow", "0.9", code=(100,))
    kernels("dated", "1.0", "import numpy; numpy.row_stack", ["numpy"])
    wheel("numpy", "2.4.0", {"numpy/__init__.py": "row_stack = None"})
    wheel("numpy", "2.5.0", {"numpy/__init__.py": ""})
    kernels("upper", "1.0", requires=["lower"])
    wheel("lower", "1.0", {"upper/__init__.py": "", "upper/_C.so": binary("_C.so", code=(90,))})

    wheel(
        "search-gpu",
        "1.0",
        {"search/__init__.py": "GPU = True", "search/_gpu.so": binary("_gpu.so", code=(90,))},
    )
    wheel("search-cpu", "1.0", {"search/__init__.py": "GPU = False", "search/_cpu.so": binary("_cpu.so")})
    wheel("nvidia-cudnn-cu13", "9.0", {"nvidia/cudnn/lib/libcudnn.so.9": binary("libcudnn.so.9")})
    wheel("nvidia-cufft", "12.0.0", {"nvidia/cu13/lib/libcufft.so.12": binary("libcufft.so.12")})
    state = {"onnxruntime/__init__.py": "", "onnxruntime/capi/state.so": binary("state.so")}
    provider = Release(gpu="90").members("onnxruntime-gpu", HOST.tag)
    libraries = ["nvidia-cufft; extra == 'cuda'", "nvidia-cudnn-cu13; extra == 'cudnn'"]
    wheel("onnxruntime", "1.30.0", state)
    wheel("onnxruntime-gpu", "1.30.0", state | provider, libraries, extras=["cuda", "cudnn"])
    index.wheel("jax", "0.4.0", ["jax-cuda13-plugin; extra == 'cuda13'"], extras=["cuda13"])
    index.wheel("mslk", "0.0.0", members={})
    index.wheel("xformers", "0.0.36", ["mslk"])
    publish(
        index,
        {
            "jax-cuda13-plugin 0.4.0": {"gpu": "90"},
            "xformers 0.0.35": {"gpu": "90", "requires": ["torch"]},
            "torch 2.98.0": {"gpu": "90", "libraries": {"torch/lib/libc10.so": {"exports": [OLD]}}},
            "torch 2.99.0": {"gpu": "90", "libraries": {"torch/lib/libc10.so": {"exports": [NEW]}}},
            "extension 1.0": {"gpu": "90", "needs": ["libc10.so"], "imports": [OLD], "requires": ["torch"]},
        },
    )


class Patient:
    """An environment with a fault, in a project or in none, and a user who does as the cures say."""

    def __init__(self, project, variables, is_project):
        self.project, self.variables, self.is_project = project, dict(variables), is_project
        self.manifest = {"hardware": HOST.hopper, "frameworks": []}
        self.flags, self.command = ["--quick"], []
        self.site = Venv(project.path / ".venv").site

    def run(self, *words, status=0):
        program = {"uv": UV, "gpustack": GPUSTACK}[words[0]]
        # The probes' real packages are not here.
        quiet = ["--no-check"] if words[:2] == ("gpustack", "sync") else []
        return self.project.execute(program, *words[1:], *quiet, env=self.variables, status=status)

    def write_manifest(self):
        keys = dict(self.manifest)
        self.project.manifest(*keys.pop("frameworks"), **keys)

    def start_with(self, *requirements):
        if self.is_project:
            self.manifest["frameworks"] = list(requirements)
            self.write_manifest()
            self.run("gpustack", "sync")
        elif requirements:
            self.add(*requirements)

    def add(self, *requirements):
        self.run("uv", "pip", "install", "--no-config", "--python", ".venv", *requirements)

    def check(self, status):
        result = self.run("gpustack", "check", "--json", *self.flags, *self.command, status=status)
        return list(dict.fromkeys(cure for row in json.loads(result.stdout)["rows"] for cure in row["cures"]))

    def apply(self, cure):
        if cure.startswith("in a new folder"):
            self.project.path /= "new"
            self.project.path.mkdir()
        if folder := re.match(r"take (.+) off LD_LIBRARY_PATH", cure):
            self.variables["LD_LIBRARY_PATH"] = self.variables["LD_LIBRARY_PATH"].replace(folder[1] + ":", "")
            return
        if variable := re.match(r"unset (\w+)", cure):
            self.variables[variable[1]] = None
            return
        for verb, text in re.findall(r"(list )?`([^`]+)`", cure):
            if verb:
                self.manifest["frameworks"].append(text)
                self.write_manifest()
            elif " = " in text:
                self.manifest |= tomllib.loads(text)
                self.write_manifest()
            elif text.startswith("--"):
                self.flags += text.split()
            elif text.endswith("--dry-run"):
                self.manifest |= tomllib.loads(self.run(*text.split()).stdout) | {
                    "frameworks": self.manifest["frameworks"]
                }
                self.write_manifest()
            elif text.startswith("gpustack init"):
                self.run(*shlex.split(text), "--python", PYTHON_VERSION)
            elif text != "frameworks":
                self.run(*shlex.split(text))


def cpu_twin(patient):
    patient.start_with()
    patient.add("onnxruntime")


def no_plugin(patient):
    patient.start_with()
    patient.add("jax")


def placeholder(patient):
    patient.start_with()
    patient.add("xformers")


def twins_together(patient):
    patient.start_with("onnxruntime-gpu[cuda,cudnn]")
    patient.run("gpustack", "check", "--link-libraries", "--quick")
    patient.add("onnxruntime")


def python_overwritten(patient):
    patient.start_with("search-gpu")
    patient.add("search-cpu")


def lost_file(patient):
    patient.start_with("plain-cuda")
    (patient.site / "plain-cuda/_C.so").unlink()


def overlay_beneath(patient):
    patient.start_with("upper")
    patient.add("--reinstall", "lower")


def missing_library(patient):
    patient.start_with("unlinked")
    patient.run("uv", "pip", "uninstall", "--python", ".venv", "nvidia-cublas-cu11")


def unreached_library(patient):
    patient.start_with("unlinked")
    patient.add("nvidia-cublas-cu11")
    (patient.site / "_gpu_stack_libraries.pth").unlink(missing_ok=True)


def shadowed_library(patient):
    patient.start_with("linked")
    patient.add("nvidia-cublas-cu11")
    copy = patient.project.write(
        f"system/{CUBLAS}", (patient.site / "nvidia/cublas/lib" / CUBLAS).read_bytes()
    )
    patient.variables["LD_LIBRARY_PATH"] = f"{copy.parent}:{patient.variables['LD_LIBRARY_PATH']}"


def other_gpu(patient):
    patient.start_with("narrow")
    patient.variables |= {
        "FAKE_CUDA_NAME": "NVIDIA " + HOST.blackwell.upper(),
        "FAKE_CUDA_ATTRIBUTE_75": "10",
    }


def other_torch(patient):
    patient.start_with("extension")
    patient.add("torch==2.99.0")


def other_numpy(patient):
    patient.start_with("dated")
    patient.flags.clear()


def hidden_gpu(patient):
    patient.start_with()
    patient.variables["CUDA_VISIBLE_DEVICES"] = ""


def library_that_a_program_lacks(patient):
    missing_library(patient)
    program = DRIVER + "launch()\ntry: import unlinked\nexcept OSError: pass"
    patient.command = ["--", "python", "-c", program]
    patient.flags.clear()


FAULTS = [
    *(cpu_twin, no_plugin, placeholder, twins_together, lost_file, overlay_beneath, missing_library),
    *(unreached_library, shadowed_library, other_gpu, other_torch, other_numpy, hidden_gpu),
    *(python_overwritten, library_that_a_program_lacks),
]


@pytest.mark.parametrize("is_project", [True, False], ids=["project", "no-project"])
@pytest.mark.parametrize("fault", FAULTS)
def test_each_cure_cures(tmp_path_factory, index, fake_driver, fault, is_project):
    number, cures = 0, [None]
    while number < len(cures):
        patient = Patient(
            Project(tmp_path_factory.mktemp("patient"), index.url), fake_driver(HOST.hopper), is_project
        )
        fault(patient)
        cures = patient.check(status=1)
        print("applying:", cures[number])
        patient.apply(cures[number])
        patient.check(status=0)
        number += 1
