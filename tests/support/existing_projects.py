"""A stand-in for PyPI and PyTorch's index, and seeded projects on them that plain uv already locks."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from support.index import Index
from support.installs import TARGETS, Installs, Package, selections, survey
from support.paths import PYTHON_VERSION
from support.project import Project
from support.pytorch import PyTorchIndex
from support.releases import Release, publish
from support.server import Response
from support.toml_layouts import Layout, inline

ON_LINUX = "sys_platform == 'linux'"
ON_ARM = f"{ON_LINUX} and platform_machine == 'aarch64'"
ON_X86 = f"{ON_LINUX} and platform_machine == 'x86_64'"
ON_MAC = "sys_platform == 'darwin'"
OFF_MAC = "sys_platform != 'darwin'"

MACS = "mac py3-none-macosx_11_0_x86_64"
EVERYWHERE = f"arm x86 windows {MACS}"
NO_ARM = f"x86 windows {MACS}"

# The CUDA of each folder, the runtime that its torch requires, and the GPUs that it has code for.
BUILDS = {
    "cu126": ("12.6", "nvidia-cuda-runtime-cu12==12.6.77", "80 90"),
    "cu128": ("12.8", "nvidia-cuda-runtime-cu12==12.8.90", "80 90 100 120"),
    "cu130": ("13.0", "nvidia-cuda-runtime==13.0.96", "80 90 100 110 120"),
}
RUNS_ON = {"gb10": {"cu128", "cu130"}, "gh200": {"cu126", "cu128"}, "h100": set(BUILDS)}


def onnxruntime_gpu(major: int, tags: str) -> dict[str, Any]:
    """It leaves cuDNN to an extra."""
    return {
        "requires": ["numpy", f"nvidia-cudnn-cu{major}~=9.0; extra == 'cudnn'"],
        "tags": tags,
        "gpu": "80 90 120",
        "cuda": {12: "12.8", 13: "13.0"}[major],
        "needs": ["libcudnn.so.9"],
    }


FIRST_RELEASES = {
    "attrs 24.1": [],
    "click 8.0 8.1": [],
    "filelock 3.0 3.1": [],
    "idna 2.10 3.7": [],
    "pytest 8.0": ["attrs"],
    "requests 2.31": ["idna>=3"],
    "rich 13.0": [],
    "six 1.16": [],
    "zipp 3.0": [],
    "numpy 1.26.4 2.1.0": {"tags": EVERYWHERE},
    "timm 1.0": ["torch", "torchvision"],
    "accelerate 1.0": ["torch>=2.9", "numpy"],
    "fastembed 0.7": ["onnxruntime>=1.20"],
    "linux-only 1.0": {"tags": "arm x86"},
    "x86-only 1.0": {"tags": "x86 windows"},
    "mac-only 1.0": {"tags": MACS},
    "dropped-arm 1.0": {"tags": EVERYWHERE, "requires": ["six"]},
    "dropped-arm 2.0": {"tags": NO_ARM, "requires": ["zipp"]},
    "drops-arm 1.0": {"tags": EVERYWHERE},
    "onnxruntime 1.21.0 1.24.1 1.29.0": {"tags": EVERYWHERE, "requires": ["numpy"]},
    "onnxruntime-gpu 1.21.0": onnxruntime_gpu(12, "x86 windows"),
    "onnxruntime-gpu 1.24.1": onnxruntime_gpu(12, "arm x86 windows"),
    "onnxruntime-gpu 1.29.0": onnxruntime_gpu(13, "arm x86 windows"),
    "nvidia-cuda-runtime-cu12 12.6.77 12.8.90 12.9.79": {"tags": "arm x86"},
    "nvidia-cuda-runtime 13.0.96": {"tags": "arm x86"},
    "nvidia-cudnn-cu12 9.10.2": {"tags": "arm x86"},
    "nvidia-cudnn-cu13 9.13.0": {"tags": "arm x86"},
    "nvidia-nvtx 13.0.85": {"tags": "arm x86"},
    "triton 3.5.1 3.6.0": {"tags": "arm x86"},
}
LATER_RELEASES = {
    "click 8.2": [],
    "filelock 3.2": [],
    "idna 3.10": [],
    "rich 14.0": [],
    "six 1.17": [],
    "numpy 2.3.0": {"tags": EVERYWHERE},
    "drops-arm 2.0": {"tags": NO_ARM},
    "onnxruntime 1.30.0": {"tags": "arm x86 windows mac", "requires": ["numpy"]},
    "onnxruntime-gpu 1.30.0": onnxruntime_gpu(13, "arm x86 windows"),
}


class World:
    """It starts with torch 2.9.1 and 2.10.0. `move_on` brings 2.11.0, and 2.12.0, which has no CUDA 12."""

    def __init__(self, index: Index, pytorch: PyTorchIndex) -> None:
        self.index = index
        self.pytorch = pytorch
        self.has_moved_on = False
        # uv passes over a 403 only at the real index's host.
        pytorch.server.not_found = Response(b"not found", 404)
        publish(index, FIRST_RELEASES)
        for folder in ("cpu", *BUILDS):
            # Old copies, which an index that is not explicit puts in front of PyPI's.
            publish(pytorch.variant(folder), {"filelock 3.0": [], "numpy 1.26.4": {"tags": EVERYWHERE}})
        self._publish_torch(9, 1, "3.5.1", list(BUILDS))
        self._publish_torch(10, 0, "3.6.0", list(BUILDS))

    def move_on(self) -> None:
        if not self.has_moved_on:
            publish(self.index, LATER_RELEASES)
            self._publish_torch(11, 0, "3.6.0", list(BUILDS))
            self._publish_torch(12, 0, "3.6.0", ["cu130"])
        self.has_moved_on = True

    def _publish_torch(self, minor: int, patch: int, triton: str, folders: Sequence[str]) -> None:
        torch, vision = f"2.{minor}.{patch}", f"0.{minor + 15}.{patch}"

        def pair(index: Index, label: str, tags: str, build: str | None, needs: Sequence[str]) -> None:
            code = {"cuda": BUILDS[build][0], "gpu": BUILDS[build][2]} if build else {}
            Release(needs, tags=tags, **code).publish(index, "torch", torch + label, "")
            for tag in tags.split():
                # As on the real index, Arm's torchvision had no label before 0.25.
                version = vision + ("" if tag == "arm" and minor < 10 else label)
                Release([f"torch=={torch}", "numpy"], tags=tag, **code).publish(
                    index, "torchvision", version, ""
                )

        def with_cuda(build: str, marker: str) -> list[str]:
            return ["filelock", f"{BUILDS[build][1]}; {marker}", f"triton=={triton}; {marker}"]

        if minor < 11:
            pair(self.index, "", "x86", "cu128", with_cuda("cu128", ON_X86))
            pair(self.index, "", f"arm windows {MACS}", None, with_cuda("cu128", ON_X86))
        else:
            pair(self.index, "", EVERYWHERE, "cu130", with_cuda("cu130", ON_LINUX))
        pair(self.pytorch.variant("cpu"), "+cpu", "arm x86 windows", None, ["filelock"])
        pair(self.pytorch.variant("cpu"), "", MACS, None, ["filelock"])
        for name in folders:
            pair(self.pytorch.variant(name), f"+{name}", "arm x86 windows", name, with_cuda(name, ON_LINUX))

    def build_of(self, name: str, package: Package, hardware: str) -> str:
        """Such as "cpu" or "cu128", for torch, torchvision or onnxruntime-gpu on a target."""
        if package.source.startswith(self.pytorch.url):
            return package.source.removeprefix(self.pytorch.url).split("/")[1]
        first_with_cuda_13 = {"torch": 11, "torchvision": 26, "onnxruntime-gpu": 29}[name]
        if int(package.version.split(".")[1]) >= first_with_cuda_13:
            return "cu130"
        return "cu128" if hardware == "h100" or name == "onnxruntime-gpu" else "cpu"

    def assert_on_gpu(self, installs: Installs, hardware: str, names: Sequence[str]) -> None:
        packages = installs.on(TARGETS[hardware])
        assert packages is not None, f"{hardware} is shut out"
        assert "onnxruntime" not in packages, hardware
        for name in names:
            assert name in packages and packages[name].available, f"{hardware} lacks {name}: {packages}"
            build = self.build_of(name, packages[name], hardware)
            assert build in RUNS_ON[hardware], f"{hardware} gets {name} for {build}: {packages[name]}"

    def indexes(self, **folders: str) -> list[dict[str, Any]]:
        """Explicit entries of `tool.uv.index`, by name."""
        return [
            {"name": name, "url": f"{self.pytorch.url}/{folder}", "explicit": True}
            for name, folder in folders.items()
        ]


def write_manifest(project: Project, hardware: Sequence[str], **keys: Any) -> None:
    """gh200 is on CUDA 12.8. The targets take one line, so that a merge cannot mix them."""
    targets = {name: {"hardware": name} for name in hardware}
    if "gh200" in targets:
        targets["gh200"]["cuda"] = "12.8"
        if "gb10" in targets:
            targets["gh200"]["marker"] = "'64k' in platform_release"
    project.manifest(
        *keys.pop("frameworks", []), hardware=None, more=f"targets = {inline(targets)}\n", **keys
    )


def document(name: str, dependencies: Sequence[str], **uv: Any) -> dict[str, Any]:
    head = {"name": name, "version": "0.1.0", "requires-python": f">={PYTHON_VERSION}"}
    return {"project": {**head, "dependencies": list(dependencies)}, **({"tool": {"uv": uv}} if uv else {})}


class ExistingProject:
    """One way to get torch, chosen by the seed in turn, with other traits by chance."""

    def __init__(self, world: World, seed: int) -> None:
        self.world = world
        self.random = random = Random(seed)
        self.possible_targets = [["gb10"], ["gh200"], ["h100"], ["gb10", "gh200"], ["gb10", "h100"]]
        self.lock_state = random.choice(["none", "fresh", "old", "old and stale"])
        self.dependencies = ["rich"]
        self.extras: dict[str, list[str]] = {}
        self.groups: dict[str, list[str]] = {}
        self.uv: dict[str, Any] = {}
        self.members: dict[str, dict[str, Any]] = {}
        self.manifest: dict[str, list[str]] = {"frameworks": []}

        # What the targets must get: these packages' GPU builds under these selections (None is all of
        # them), and a CPU torch under one. Some selections cannot be had on some hardware.
        self.gpu_packages = ["torch", "torchvision"][: random.choice([1, 2])]
        self.gpu_selections: list[str] | None = None
        self.cpu_selection: str | None = None
        self.impossible: set[tuple[str, str]] = set()

        self.torch = [random.choice(["torch", "torch>=2.9", "torch==2.9.1", "torch==2.10.0", "torch<2.11"])]
        self.torch += self.gpu_packages[1:]
        shapes = [self._extras, self._one_index, self._plain, self._index_for_each_cpu, self._groups]
        shapes += [self._cpu_index, self._indirect, self._open_index, self._member, self._marked]
        shapes[seed % len(shapes)]()
        self._add_onnxruntime()
        self._add_ordinary_packages()
        self._add_frameworks()
        self._add_environments()
        self.targets = random.choice(self.possible_targets)

    def write(self, project: Project, editable: bool = False) -> None:
        """Writes the user's files, and the manifest."""
        root = document("demo", self.dependencies, **self.uv)
        root["project"] |= {"optional-dependencies": self.extras} if self.extras else {}
        root |= {"dependency-groups": self.groups} if self.groups else {}
        for folder, content in {".": root, **self.members}.items():
            project.write(f"{folder}/pyproject.toml", Layout(self.random, editable).text(content).encode())
        write_manifest(project, self.targets, **self.manifest)

    def prepare(self, project: Project) -> dict[str, Installs]:
        """Writes the project, with a uv.lock as `lock_state` has it. Returns what plain uv makes of them."""
        if not self.lock_state.startswith("old"):
            self.world.move_on()
        self.write(project)
        original = project.snapshot()["pyproject.toml"]
        if self.lock_state == "old and stale":
            project.write("pyproject.toml", original.replace(b'"rich"', b'"click"'))
        project.uv("lock")
        first = project.snapshot()["uv.lock"]
        self.world.move_on()
        if self.lock_state == "old and stale":
            project.write("pyproject.toml", original)
            project.uv("lock")
        before = survey(project, selections(project))
        project.write("uv.lock", first)
        if self.lock_state == "none":
            (project.path / "uv.lock").unlink()
        return before

    def assert_targets_on_gpu(self, installs: Mapping[str, Installs]) -> None:
        for hardware in self.targets:
            for selection, one in installs.items():
                if selection == self.cpu_selection:
                    torch = (one.on(TARGETS[hardware]) or {})["torch"]
                    assert self.world.build_of("torch", torch, hardware) == "cpu", f"{selection}: {torch}"
                elif selection in (self.gpu_selections or installs) and self.can_have(hardware, selection):
                    self.world.assert_on_gpu(one, hardware, self.gpu_packages)

    def can_have(self, hardware: str, selection: str) -> bool:
        return (hardware, selection) not in self.impossible

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _sources(self, source: Any, **folders: str) -> dict[str, Any]:
        return {"sources": dict.fromkeys(self.gpu_packages, source), "index": self.world.indexes(**folders)}

    def _plain(self) -> None:
        if self.lock_state in ("none", "fresh") and self._chance(0.7):
            self.torch[0] = "torch>=2.9"
            self.extras["newest"] = ["torch>=2.12"]
            self.impossible.add(("gh200", "--extra newest"))
        self.dependencies += self.torch

    def _marked(self) -> None:
        if self._chance(0.5):
            self.dependencies += [f"torch==2.9.1; {ON_MAC}", f"torch>=2.10; {OFF_MAC}", *self.torch[1:]]
        else:
            self.dependencies += [f"{requirement} ; {ON_LINUX}" for requirement in self.torch]

    def _indirect(self) -> None:
        self.dependencies.append("timm" if "torchvision" in self.gpu_packages else "accelerate")
        if self._chance(0.3):
            # uv ignores the source of a package that the project does not name.
            self.uv |= self._sources({"index": "unused"}, unused="cpu")

    def _one_index(self) -> None:
        self.dependencies += self.torch
        marker = self.random.choice([{}, {"marker": OFF_MAC}, {"marker": ON_LINUX}])
        source = {"index": "pytorch", **marker}
        folder = self.random.choice(list(BUILDS))
        self.uv |= self._sources([source] if self._chance(0.5) else source, pytorch=folder)

    def _cpu_index(self) -> None:
        self.dependencies += self.torch
        marker = self.random.choice([{}, {"marker": ON_LINUX}])
        self.uv |= self._sources({"index": "ci", **marker}, ci="cpu")

    def _open_index(self) -> None:
        self.dependencies += self.torch
        url = f"{self.world.pytorch.url}/{self.random.choice(['cpu', 'cu126', 'cu128'])}"
        self.uv["index"] = [{"url": url, **self.random.choice([{}, {"name": "pytorch"}])}]

    def _index_for_each_cpu(self) -> None:
        arm = self.random.choice(["cpu", "cu130"])
        if arm == "cu130" and self._chance(0.6):
            self.torch[:1] = [f"torch==2.10.0+cu130; {ON_ARM}", f"torch==2.10.0+cu128; {ON_X86}"]
            self.torch.append("torch==2.10.0; sys_platform != 'linux'")
            self.possible_targets = [names for names in self.possible_targets if "gh200" not in names]
        self.dependencies += self.torch
        sources = [{"index": "arm", "marker": ON_ARM}, {"index": "x86", "marker": ON_X86}]
        self.uv |= self._sources(sources, arm=arm, x86="cu128")

    def _member(self) -> None:
        source = {"index": "pytorch", **self.random.choice([{}, {"marker": OFF_MAC}])}
        folder = self.random.choice(["cpu", "cu128", "cu130"])
        self.members["libs/model"] = document("model", self.torch, **self._sources(source, pytorch=folder))
        self.dependencies.append("model")
        self.uv |= {"workspace": {"members": ["libs/*"]}, "sources": {"model": {"workspace": True}}}

    def _extras(self) -> None:
        self._conflicting("extra", self.extras)

    def _groups(self) -> None:
        self._conflicting("group", self.groups)

    def _conflicting(self, kind: str, lists: dict[str, list[str]]) -> None:
        names = ["cpu", *self.random.choice([["cu128"], ["cu126"], ["cu126", "cu128"]])]
        lists |= {name: list(self.torch) for name in names}
        if self._chance(0.4):
            self.dependencies += self.torch
        self.uv["conflicts"] = [[{kind: name} for name in names]]
        sources = [{"index": f"torch_{name}", kind: name} for name in names]
        self.uv |= self._sources(sources, **{f"torch_{name}": name for name in names})
        self.cpu_selection, *self.gpu_selections = (f"--{kind} {name}" for name in names)

    def _override(self, *requirements: str) -> None:
        self.uv.setdefault("override-dependencies", []).extend(requirements)

    def _add_onnxruntime(self) -> None:
        if self._chance(0.35):
            self.dependencies.append(self.random.choice(["onnxruntime", "onnxruntime>=1.21", "fastembed"]))
            self.gpu_packages.append("onnxruntime-gpu")
            if self._chance(0.3):
                self._override("onnxruntime>=1.24 ; platform_machine != 'x86_64'")
                self._override("onnxruntime<1.30 ; platform_machine == 'x86_64'")

    def _add_ordinary_packages(self) -> None:
        candidates = ["numpy", "requests", "dropped-arm", "drops-arm", f"linux-only; {ON_LINUX}"]
        self.dependencies += self.random.sample(candidates, self.random.randint(0, 3))
        if self._chance(0.4):
            self.groups["dev"] = ["pytest"]
        if self._chance(0.2):
            self._override(f"filelock==3.0; {ON_MAC}", f"filelock; {OFF_MAC}")
        if self._chance(0.15):
            self._override("triton; sys_platform == 'never'")
        if self._chance(0.25):
            self.dependencies.append("idna>=3")
            self.manifest["overrides"] = ["idna<3"]
        if self._chance(0.3):
            self.extras["fast"] = ["linux-only"]
        if self._chance(0.2):
            self.extras["metal"] = [f"mac-only; {ON_MAC}"]
        if self._chance(0.3):
            kind, lists = self.random.choice([("extra", self.extras), ("group", self.groups)])
            lists["video"] = ["x86-only", "click"]
            self.impossible |= {(hardware, f"--{kind} video") for hardware in ("gb10", "gh200")}

    def _add_frameworks(self) -> None:
        if self._chance(0.4):
            self.manifest["frameworks"].append("torch")
        if "onnxruntime-gpu" not in self.gpu_packages and self._chance(0.25):
            self.manifest["frameworks"].append("onnxruntime")
            self.gpu_packages.append("onnxruntime-gpu")

    def _add_environments(self) -> None:
        """uv refuses to lock unless each machine that these lists name has wheels."""
        lists = {*self.extras, *self.groups}
        suits_a_mac = "/whl/cu" not in repr([self.uv, self.members]) and not {"fast", "video"} & lists
        laptop = ON_MAC if suits_a_mac else "sys_platform == 'win32' and platform_machine == 'AMD64'"
        linux = [ON_LINUX]
        if "platform_machine" in repr(self.uv):
            # uv forks at these markers, and wants wheels for each fork: Linux on a third CPU has none.
            linux = [ON_X86] if "video" in lists else [ON_ARM, ON_X86]
        if self._chance(0.3):
            choices = [linux, [ON_X86], [*linux, laptop], [ON_X86, laptop]]
            self.uv["environments"] = self.random.choice(choices[: 2 if "fast" in lists else 4])
        elif self._chance(0.25):
            self.uv["required-environments"] = [ON_X86] if "video" in lists else [ON_X86, ON_ARM]
