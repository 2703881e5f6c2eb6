"""Plays a file of tests/scenarios, and writes down all that came of it. The README there has the format."""

import difflib
import json
import re
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from support.bases import inventory
from support.index import Index
from support.project import Project
from support.pytorch import PyTorchIndex
from support.releases import publish

DIVIDER = "# ---- Expected. `pytest tests/scenarios --update-scenarios` rewrites all that follows. ----\n"

# Any Python that runs these tests can lock for this project, so none of it depends on the host's.
PROJECT = '[project]\nname = "demo"\nversion = "0"\nrequires-python = ">=3.11"\n'
TARGET_PYTHON = 'python = "3.12"\n'


@dataclass
class Step:
    """Changes to the project and the indexes, and then a command."""

    manifest: str | None = None
    pyproject: str | None = None
    files: Mapping[str, str | bool] = field(default_factory=dict)
    base: str | None = None
    exports: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    index: Mapping[str, Any] = field(default_factory=dict)
    pytorch: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    vendor: Mapping[str, Any] = field(default_factory=dict)
    faults: Mapping[str, Any] = field(default_factory=dict)
    run: str = "gpustack lock"


def read_steps(text: str) -> list[Step]:
    first = tomllib.loads(text.partition(DIVIDER)[0])
    later = first.pop("then", [])
    return [Step(**keys) for keys in [first, *later]]


class Stage:
    def __init__(self, project: Project, index: Index, pytorch: PyTorchIndex) -> None:
        self.project = project
        self.index = index
        self.pytorch = pytorch
        self.vendor = Index(index.server, "/vendor", "/vendor")
        # Longer ones first, as some begin with others.
        self.places = {
            "{pytorch}": pytorch.url,
            "{vendor}": self.vendor.url,
            "{index}": index.url,
            "{server}": index.server.url,
            "{project}": str(project.path.resolve()),
        }
        self.pins: dict[str, str] = {}
        project.env["UV_HTTP_RETRIES"] = "0"
        project.write("pyproject.toml", PROJECT)

    def play(self, text: str) -> str:
        """The scenario's text, with the expectations that this run gives it."""
        written = text.partition(DIVIDER)[0]
        outcomes = [self.take(step) for step in read_steps(text)]
        return (written if DIVIDER in text else written + "\n") + DIVIDER + "".join(outcomes)

    def take(self, step: Step) -> str:
        self._prepare(step)
        before = self._pyproject()
        program, *arguments = shlex.split(self.fill_in(step.run))
        if program == "uv":
            # It only sets the scene, and what it prints has timings and the host's Python.
            self.project.uv(*arguments)
            return f"\n[[expected]]\nrun = {json.dumps(step.run)}\nstatus = 0\n"
        if program != "gpustack":
            raise ValueError(f"a scenario runs gpustack or uv, not `{program}`")
        result = self.project.run(*arguments, status=None)
        pins_before, self.pins = self.pins, self._locked_pins()
        texts = {
            "stdout": result.stdout,
            "stderr": result.stderr,
            **{f"pins.{name}": pins for name, pins in self.pins.items() if self.pins != pins_before},
            "pyproject": changed_lines(before, self._pyproject()),
        }
        blocks = "".join(f"{key} = '''\n{self._blank_out(text)}'''\n" for key, text in texts.items() if text)
        return f"\n[[expected]]\nrun = {json.dumps(step.run)}\nstatus = {result.status}\n{blocks}"

    def lock_arguments(self, step: Step) -> list[str]:
        """The step's own `lock`, with no help from --fix, or else a plain one."""
        arguments = shlex.split(self.fill_in(step.run))[1:]
        return [word for word in arguments if word != "--fix"] if arguments[0] == "lock" else ["lock"]

    def _prepare(self, step: Step) -> None:
        files = dict(step.files)
        if step.manifest is not None:
            names_python = "python" in tomllib.loads(step.manifest)
            files["gpu-stack.toml"] = ("" if names_python else TARGET_PYTHON) + step.manifest
        if step.pyproject is not None:
            files["pyproject.toml"] = PROJECT + step.pyproject
        if step.base is not None:
            files["gpu-stack.base.toml"] = inventory(step.base, step.exports)
        for name, content in files.items():
            if isinstance(content, str):
                self.project.write(name, self.fill_in(content))
            else:
                (self.project.path / name).unlink()
        self.project.env |= {name: self.fill_in(value) for name, value in step.env.items()}
        publish(self.index, step.index)
        publish(self.vendor, step.vendor)
        for variant, releases in step.pytorch.items():
            publish(self.pytorch.variant(variant), releases, "arm x86")
        for pattern, outcome in step.faults.items():
            self.index.server.fail(pattern, outcome)
            self.pytorch.server.fail(pattern, outcome)

    def fill_in(self, text: str) -> str:
        for name, place in self.places.items():
            text = text.replace(name, place)
        return text

    def _blank_out(self, text: str) -> str:
        for name, place in self.places.items():
            text = text.replace(place, name)
        # Each release of libcurl has its own words for a lost connection.
        text = re.sub(r"(cannot fetch \S+: )(?!the server answered).*", r"\1{network error}", text)
        # A file's hash depends on the zlib that packed it.
        return re.sub(r"\b[0-9a-f]{64}\b", "{sha256}", text)

    def _pyproject(self) -> str:
        if not (self.project.path / "pyproject.toml").exists():
            return ""
        return shorten_markers(self.project.read("pyproject.toml"))

    def _locked_pins(self) -> dict[str, str]:
        if not (self.project.path / "gpu-stack.lock").exists():
            return {}
        return {
            target["name"]: "".join(
                describe_pin(package, self.index.url) for package in target.get("package", [])
            )
            for target in self.project.toml("gpu-stack.lock")["target"]
        }


def describe_pin(package: Mapping[str, Any], default_index: str) -> str:
    """One line, without what every pin has or what the scenario's own text says."""
    words = [f"{package['name']} {package['version']}"]
    if package.get("index", default_index) != default_index:
        words.append(f"from {package['index']}")
    file = unquote(package.get("url", ""))
    if file.endswith(".whl") and not file.endswith("-py3-none-any.whl"):
        words.append(file.rpartition("/")[2].split("-", 2)[2].removesuffix(".whl").removeprefix("py3-none-"))
    details = {**package, **package.get("gpu", {})}
    unsaid = "name version index vendor url sha256 size dependencies gpu recipe-digest recipe-pin"
    for key, value in details.items():
        if key not in unsaid.split():
            text = " ".join(value) if isinstance(value, list) else str(value).lower()
            words.append(key if value is True else f"{key} {text or 'none'}")
    return ", ".join(words) + "\n"


def shorten_markers(text: str) -> str:
    """A platform's marker becomes such as <linux aarch64 3.12>, or <not linux aarch64 3.12>."""
    marker = (
        r"sys_platform ([=!])= '(\w+)' (?:and|or) platform_machine \1= '(\w+)'"
        r"(?: (?:and|or) python_version \1= '([\d.]+)')?"
    )

    def short(match: re.Match[str]) -> str:
        return f"<{'not ' * (match[1] == '!')}{' '.join(filter(None, match.groups()[1:]))}>"

    return re.sub(marker, short, text)


def changed_lines(before: str, after: str) -> str:
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), n=0))[2:]
    return "".join(f"{line}\n" for line in lines if not line.startswith("@@") and line[1:].strip())


def check(path: Path, stage: Stage, update: bool) -> None:
    """Fails with a diff unless the file expects just what happens, or with `update` makes it so."""
    text = path.read_bytes().decode()
    played = stage.play(text)
    if played == text:
        return
    if not update:
        diff = difflib.unified_diff(text.splitlines(True), played.splitlines(True), "expected", "got")
        raise AssertionError(f"{path.name} went otherwise; --update-scenarios accepts this:\n{''.join(diff)}")
    path.write_bytes(played.encode())
