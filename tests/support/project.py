"""A project folder in which gpustack and uv run, cut off from the user's settings and caches."""

import json
import os
import subprocess
import sys
import textwrap
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.paths import GPUSTACK, PYTHON_VERSION, UV

Environment = Mapping[str, str | None]


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    def json(self) -> Any:
        return json.loads(self.stdout)


class Project:
    def __init__(self, root: Path, default_index: str | None) -> None:
        """Without `default_index`, the user's own settings and uv cache apply, so real PyPI is reached."""
        self.path = root / "project"
        self.home = root / "home"
        self.cache = root / "cache"
        self.path.mkdir(parents=True)
        self.home.mkdir()
        self.env = dict(os.environ)
        if default_index:
            # Sanitizers and coverage are steered by variables, and must reach the binary.
            kept = ("ASAN_", "UBSAN_", "LSAN_", "GCOV_", "LD_LIBRARY_PATH", "TMPDIR")
            self.env = {name: value for name, value in os.environ.items() if name.startswith(kept)}
            self.env["HOME"] = str(self.home)
            self.env["XDG_CONFIG_DIRS"] = str(self.home / "etc")
            self.env["UV_CACHE_DIR"] = str(root / "uv-cache")
            self.env["UV_DEFAULT_INDEX"] = default_index
            # A real GPU would decide the target and the verdicts. The fake driver lifts this.
            self.env["CUDA_VISIBLE_DEVICES"] = ""
        python_folder = Path(sys.executable).resolve().parent
        self.env |= {
            # With its own folder first, each run of uv would try the Pythons of the venv that it lies in.
            "PATH": os.pathsep.join([str(python_folder), str(Path(UV).parent), os.environ["PATH"]]),
            "GPU_STACK_UV": UV,
            "GPU_STACK_CACHE_DIR": str(self.cache),
            # On a slow machine any command may take long enough to report its progress.
            "GPU_STACK_PROGRESS_SECONDS": "0",
            "GPU_STACK_VENDOR_INDEXES": "off",
            "UV_PYTHON_DOWNLOADS": "never",
        }

    def write(self, name: str, content: str | bytes) -> Path:
        """Text loses its common indentation. Bytes are written as they are."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            textwrap.dedent(content).lstrip("\n").encode() if isinstance(content, str) else content
        )
        return path

    def read(self, name: str) -> str:
        return (self.path / name).read_bytes().decode()

    def toml(self, name: str) -> dict[str, Any]:
        return tomllib.loads(self.read(name))

    def snapshot(self) -> dict[str, bytes]:
        """Every file outside the environment, to show that a command changed nothing."""
        files = (path for path in self.path.rglob("*") if path.is_file() and ".venv" not in path.parts)
        return {str(path.relative_to(self.path)): path.read_bytes() for path in files}

    def manifest(
        self, *frameworks: str, hardware: str | Sequence[str] = "gb10", more: str = "", **keys: object
    ) -> None:
        """Writes gpu-stack.toml. `allow_cpu=` becomes `allow-cpu =`, and `more` is added as it is."""
        values = {"hardware": hardware, "python": PYTHON_VERSION, "frameworks": frameworks, **keys}
        lines = [
            f"{key.replace('_', '-')} = {json.dumps(value)}\n"
            for key, value in values.items()
            if value is not None
        ]
        self.write("gpu-stack.toml", "".join(lines) + textwrap.dedent(more))

    def pyproject(self, *dependencies: str, more: str = "") -> None:
        head = f'[project]\nname = "demo"\nversion = "0.1.0"\nrequires-python = ">={PYTHON_VERSION}"\n'
        self.write(
            "pyproject.toml", f"{head}dependencies = {json.dumps(dependencies)}\n{textwrap.dedent(more)}"
        )

    def start(
        self, command: Sequence[str | Path], env: Environment | None = None, **options: Any
    ) -> "subprocess.Popen[str]":
        """Starts any program here. In `env`, None removes a variable."""
        merged = {name: value for name, value in {**self.env, **(env or {})}.items() if value is not None}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        settings: dict[str, Any] = {"cwd": self.path, **streams, **options}
        return subprocess.Popen(command, env=merged, text=True, errors="replace", **settings)

    def execute(
        self,
        *command: str | Path,
        status: int | None = 0,
        env: Environment | None = None,
        timeout: float = 600,
        **options: Any,
    ) -> Result:
        """Runs any program here, and fails the test on another exit status than `status` (None takes any)."""
        with self.start(command, env, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            finally:
                process.kill()
        if status is not None and process.returncode != status:
            words = " ".join(map(str, command))
            raise AssertionError(f"`{words}` gave {process.returncode}, not {status}:\n{stdout}{stderr}")
        return Result(process.returncode, stdout, stderr)

    def run(self, *arguments: str | Path, **options: Any) -> Result:
        """gpustack, with the options of `execute`."""
        return self.execute(GPUSTACK, *arguments, **options)

    def uv(self, *arguments: str | Path, **options: Any) -> Result:
        return self.execute(UV, *arguments, **options)

    def assert_settled(self) -> None:
        """Both tools take their locks to be up to date, and another `lock` changes no byte."""
        locked = self.snapshot()
        self.uv("lock", "--check")
        self.run("lock", "--check")
        self.run("lock")
        assert self.snapshot() == locked

    def packages(self, target: str | None = None) -> dict[str, dict[str, Any]]:
        """The locked packages of one target, or of the first, as `show --json` gives them."""
        targets = self.run("show", "--json").json()["targets"]
        chosen = next(entry for entry in targets if target in (None, entry["name"]))
        return {package["name"]: package for package in chosen["packages"]}

    def versions(self, target: str | None = None) -> dict[str, str]:
        return {name: package["version"] for name, package in self.packages(target).items()}

    def installed(self, environment: str = ".venv") -> dict[str, str]:
        """Versions by name, from the environment's .dist-info folders."""
        folders = (self.path / environment).glob("lib/*/site-packages/*.dist-info")
        pairs = (folder.name.removesuffix(".dist-info").split("-", 1) for folder in folders)
        return {name.replace("_", "-").lower(): version for name, version in pairs}
