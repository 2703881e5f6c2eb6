"""A real terminal, which is tmux with a server of its own."""

import re
import shutil
import time
from pathlib import Path

import pytest

from support.paths import GPUSTACK
from support.project import Project

SHELLS = {
    "bash": ["bash", "--norc", "--noprofile"],
    "zsh": ["zsh", "--no-rcs"],
    "fish": ["fish", "--no-config"],
}


class Screen:
    """A shell in the project, with gpustack on its PATH."""

    def __init__(self, project: Project, columns: int = 80, shell: str = "bash") -> None:
        for program in ("tmux", shell):
            if not shutil.which(program):
                pytest.skip(f"needs {program}")
        self.project = project
        self.commands = 0
        programs = project.home / "bin"
        programs.mkdir()
        for name in ("gpustack", "gpu-stack"):
            (programs / name).symlink_to(GPUSTACK)
        self.env = {"PATH": f"{programs}:{project.env['PATH']}", "LC_ALL": "C.UTF-8", "PS1": "$ "}
        self.tmux("new-session", "-d", "-c", project.path, "-x", str(columns), "-y", "100", *SHELLS[shell])

    def __enter__(self) -> "Screen":
        return self

    def __exit__(self, *_: object) -> None:
        self.tmux("kill-server")

    def tmux(self, *words: str | Path) -> str:
        # The socket's path is relative, as a whole one may be too long.
        command = ("tmux", "-u", "-f", "/dev/null", "-S", "tmux", *words)
        return self.project.execute(*command, env=self.env, cwd=self.project.home).stdout

    def type(self, keys: str) -> None:
        self.tmux("send-keys", "-l", "--", keys)

    def text(self) -> str:
        """With a line end wherever the terminal folded a line."""
        return self.tmux("capture-pane", "-p", "-S", "-").rstrip() + "\n"

    def wait_for(self, pattern: str) -> str:
        deadline = time.monotonic() + 60
        while not re.search(pattern, shown := self.text()):
            assert time.monotonic() < deadline, f"no {pattern!r} in:\n{shown}"
            time.sleep(0.05)
        return shown

    def run(self, command: str) -> str:
        """What a command leaves on the screen."""
        self.commands += 1
        start, end = f"START{self.commands}\n", f"END{self.commands}\n"
        self.type(f"echo ST''{start[2:-1]}; {command}; echo E''{end[1:]}")
        return self.wait_for(end).split(start)[1].split(end)[0]
