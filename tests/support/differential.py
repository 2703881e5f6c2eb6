"""Gives one project to plain uv and to gpustack, and compares what they do. GPU_STACK_UV chooses the uv."""

import copy
import functools
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any, NamedTuple
from urllib.parse import unquote

import pytest
from packaging.markers import Marker
from packaging.version import Version

from support.paths import PYTHON_VERSION, UV
from support.project import Environment, Project, Result
from support.server import Request, Server

# The target of `Project.manifest`, as markers see it.
TARGET = {"sys_platform": "linux", "platform_machine": "aarch64", "python_version": PYTHON_VERSION}

UNKNOWN_KEY = re.compile(r"warning.*(unknown|not know).*(setting|key)", re.IGNORECASE)

# Every name given to `covers`, once the cases are imported.
COVERED: set[str] = set()


def covers(*names: str) -> pytest.MarkDecorator:
    """Says which options of system/process/uv_options.toml a case, or one of its parameters, proves."""
    COVERED.update(names)
    return pytest.mark.covers(*names)


@functools.cache
def uv_version() -> Version:
    return Version(subprocess.check_output([UV, "--version"], text=True).split()[1])


def since_uv(version: str, option: str) -> pytest.MarkDecorator:
    return pytest.mark.skipif(uv_version() < Version(version), reason=f"this uv lacks {option}")


def configure(project: Project, settings: str, *dependencies: str, **values: object) -> None:
    """Writes pyproject.toml. A line NAME=VALUE is a variable, and the others follow `[tool.uv]`.

    `$name` stands for one of `values`.
    """
    table = []
    for line in map(str.strip, Template(settings).safe_substitute(values).splitlines()):
        if variable := re.fullmatch(r"(\w+)=(.*)", line):
            project.env[variable[1]] = variable[2]
        else:
            table.append(line)
    project.pyproject(*dependencies, more="\n".join(["[tool.uv]", *table, ""]))


class Pin(NamedTuple):
    version: str
    # An index, a URL or a repository, without login, query or revision. A path is relative to the project.
    source: str


@dataclass
class Outcome:
    """What one command did."""

    result: Result
    # None if it did not lock.
    pins: dict[str, Pin] | None
    # Each with its server's origin.
    requests: list[tuple[str, Request]]

    @property
    def versions(self) -> dict[str, str] | None:
        return None if self.pins is None else {name: pin.version for name, pin in self.pins.items()}

    @property
    def pages(self) -> set[str]:
        return {
            origin + request.path + (f"?{request.query}" if request.query else "")
            for origin, request in self.requests
            if not request.path.endswith((".whl", ".tar.gz", ".zip", ".metadata"))
        }

    @property
    def logins(self) -> set[tuple[str, str]]:
        """Each origin with each Authorization that it was sent."""
        sent = ((origin, request.headers.get("authorization")) for origin, request in self.requests)
        return {(origin, login) for origin, login in sent if login}


class Outcomes(NamedTuple):
    # `uv lock`
    uv: Outcome
    # `gpustack lock --no-uv`, whose requests are gpustack's own and those of its metadata builds.
    alone: Outcome
    # `gpustack lock`
    full: Outcome


class Copies(NamedTuple):
    uv: Project
    alone: Project
    full: Project


class Differential:
    """Set `project` up, then call `lock`. From then on, change the project through `copies`."""

    def __init__(self, project: Project, servers: list[Server], folder: Path) -> None:
        self.project = project
        self.servers = servers
        self.folder = folder
        project.manifest()
        # A cure is a solve of another project, and asks for that one's pages.
        project.env["GPU_STACK_CURE_SECONDS"] = "0"
        # Asking an interpreter about itself takes uv longer than all the rest of a lock, so cases share that.
        shared = folder.parent / "uv-interpreters"
        if not shared.exists():
            project.uv("python", "find", env={"UV_CACHE_DIR": str(shared)})
        answers, cache = next(shared.glob("interpreter-*")), Path(project.env["UV_CACHE_DIR"])
        cache.mkdir(exist_ok=True)
        (cache / answers.name).symlink_to(answers)

    @functools.cached_property
    def copies(self) -> Copies:
        """Each has all of the test's folder, with the home and caches, and variables that lead into it."""
        return Copies(*(self._copy(self.folder / name) for name in Copies._fields))

    def drop_default_index(self) -> None:
        """Lets a setting name the default index. What would go to PyPI ends at a closed port on loopback."""
        closed = Server()
        closed.stop()
        del self.project.env["UV_DEFAULT_INDEX"]
        self.project.env["HTTPS_PROXY"] = closed.url

    def forget_locks(self) -> None:
        """The next `lock` starts from nothing but the caches."""
        for project in self.copies:
            for name in ("uv.lock", "gpu-stack.lock"):
                (project.path / name).unlink(missing_ok=True)

    def lock(
        self,
        versions: Mapping[str, str] | None,
        sources: Mapping[str, str] | None = None,
        *,
        logins: set[tuple[str, str]] | None = None,
        env: Environment | None = None,
        cwd: str = ".",
        same_sources: bool = True,
        same_pages: bool = True,
    ) -> Outcomes:
        """uv must give the target `versions`, or fail if that is None, and gpustack must do as uv did.

        `sources` (of some packages) and `logins` (all of them) also say outright what uv must do.
        """
        plain, alone, full = self.copies
        uv = self._observe(plain, env, cwd)
        _expect("uv's versions", uv.versions, versions, uv)
        for name, source in (sources or {}).items():
            _expect(f"uv's source of {name}", (uv.pins or {})[name].source, source, uv)
        if logins is not None:
            _expect("uv's logins", uv.logins, logins, uv)

        outcomes = Outcomes(
            uv, self._observe(alone, env, cwd, "lock", "--no-uv"), self._observe(full, env, cwd, "lock")
        )
        # uv also asks for what only other machines get.
        others = {p["name"] for p in plain.toml("uv.lock")["package"]} - set(uv.pins) if uv.pins else set()
        needed = {page for page in uv.pages if page.rstrip("/").rpartition("/")[2] not in others}
        for who, ours in (("lock --no-uv", outcomes.alone), ("lock", outcomes.full)):
            _expect(f"`{who}`: a status of 0, 1 or 2", ours.result.status in (0, 1, 2), True, ours)
            _expect(f"`{who}`: versions", ours.versions, uv.versions, ours)
            _expect(f"`{who}`: logins", ours.logins, uv.logins, ours)
            unknown = [line for line in ours.result.stderr.splitlines() if UNKNOWN_KEY.search(line)]
            _expect(f"`{who}`: warnings of unknown keys", unknown, [], ours)
            if same_sources:
                _expect(f"`{who}`: pins", ours.pins, uv.pins, ours)
            if same_pages:
                _expect(f"`{who}`: pages that uv did not ask for", ours.pages - uv.pages, set(), ours)
            if same_pages and uv.pins:
                _expect(f"`{who}`: pages that only uv asked for", needed - ours.pages, set(), ours)
        if uv.pins is not None:
            _expect("`lock`: the pins of uv.lock", pins_of_uv(full), uv.pins, outcomes.full)
            full.uv("lock", "--check", env=env, cwd=full.path / cwd)
        return outcomes

    def _copy(self, root: Path) -> Project:
        old = self.project.path.parent
        shutil.copytree(old, root, symlinks=True)
        twin = copy.copy(self.project)
        twin.path, twin.home, twin.cache = (root / p.name for p in (twin.path, twin.home, twin.cache))
        twin.env = {name: value.replace(str(old), str(root)) for name, value in twin.env.items()}
        return twin

    def _observe(self, project: Project, env: Environment | None, cwd: str, *arguments: str) -> Outcome:
        """Runs gpustack with the `arguments`, or else `uv lock`. Each meets the same faults."""
        before = [(server, len(server.requests), copy.deepcopy(server.faults)) for server in self.servers]
        options: dict[str, Any] = {"status": None, "env": env, "cwd": project.path / cwd, "timeout": 60}
        result = project.run(*arguments, **options) if arguments else project.uv("lock", **options)
        requests = [(server.url, request) for server, seen, _ in before for request in server.requests[seen:]]
        for server, _, faults in before:
            server.faults = faults
        read = pins_of_gpustack if arguments else pins_of_uv
        return Outcome(result, None if result.status else read(project), requests)


def pins_of_gpustack(project: Project) -> dict[str, Pin]:
    packages = project.toml("gpu-stack.lock")["target"][0].get("package", [])
    return {p["name"]: Pin(p["version"], _source(project, p.get("index") or p["url"])) for p in packages}


def pins_of_uv(project: Project) -> dict[str, Pin]:
    """What uv.lock gives the target under all extras and groups, less the workspace's members."""
    lock = project.toml("uv.lock")
    members = lock.get("manifest", {}).get("members", ["demo"])
    pins: dict[str, Pin] = {}
    seen = set()
    todo = [
        (package, part)
        for package in lock["package"]
        if package["name"] in members
        for part in _parts(package)
    ]
    while todo:
        package, part = todo.pop()
        if package["name"] not in members:
            source = _source(project, next(iter(package["source"].values())))
            pins[package["name"]] = Pin(package.get("version", ""), source)
        for edge in _parts(package).get(part, []):
            if repr(edge) not in seen and ("marker" not in edge or Marker(edge["marker"]).evaluate(TARGET)):
                seen.add(repr(edge))
                todo += [(p, part) for p in _ends(lock, edge) for part in ["", *edge.get("extra", [])]]
    return pins


def _parts(package: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    groups = {f"group {name}": edges for name, edges in package.get("dev-dependencies", {}).items()}
    return {"": package.get("dependencies", []), **package.get("optional-dependencies", {}), **groups}


def _ends(lock: dict[str, Any], edge: dict[str, Any]) -> Iterator[dict[str, Any]]:
    keys = edge.keys() & {"name", "version", "source"}
    return (package for package in lock["package"] if all(package[key] == edge[key] for key in keys))


def _source(project: Project, written: str) -> str:
    text = re.sub(r"//[^/]*@", "//", re.split(r"[?#]", written)[0])
    text = text.removeprefix("git+").partition("@")[0] if text.startswith("git+") else text
    if text.startswith("http"):
        return text.rstrip("/")
    path = os.path.normpath(project.path / unquote(re.sub(r"^file:(//)?", "", text)))
    return os.path.relpath(path, project.path) if Path(path).is_relative_to(project.path.parent) else path


def _expect(what: str, found: object, wanted: object, outcome: Outcome) -> None:
    __tracebackhide__ = True
    if found != wanted:
        raise AssertionError(f"{what}: {found}, not {wanted}\n{outcome.result.stderr}")
