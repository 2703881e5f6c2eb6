"""Reads the cures out of gpustack's messages, and makes them as a user would: by copying the lines."""

import re
import shlex
from dataclasses import dataclass, field

from support.project import Project

MANIFEST = "gpu-stack.toml"
PYPROJECT = "pyproject.toml"
VALUE = r'(?:"[^"]*"|\[(?:"[^"]*"|[^]"])*\]|true|false)'
# A hint may show a setting that is no cure only if it says so, or leaves a value for the user to fill in.
UNTRIED = re.compile(r'not tried|was not asked|"URL"|"X\.Y"|in place of `hardware`')


@dataclass
class Cure:
    hint: str
    # Each is a file, a table's header or nothing, and a line.
    lines: list[tuple[str, str, str]] = field(default_factory=list)
    requires: str | None = None
    does_without: list[str] = field(default_factory=list)
    # gpustack's arguments.
    runs: list[str] = field(default_factory=list)

    def apply(self, project: Project) -> None:
        def edit(name: str, text: str) -> None:
            project.write(name, text.encode())

        for name, header, line in self.lines:
            edit(name, with_line(project.read(name), header, line))
        if self.requires:
            text = project.read(MANIFEST)
            listed, count = re.subn(r"(?m)^frameworks = \[", rf'\g<0>"{self.requires}", ', text)
            edit(MANIFEST, listed if count else f'frameworks = ["{self.requires}"]\n{text}')
        for package in self.does_without:
            for name in (MANIFEST, PYPROJECT):
                edit(name, re.sub(rf'"{package}(?![\w-])[^"]*"(, |,|(?=\]))', "", project.read(name)))
        if self.runs:
            project.run(*self.runs)


def with_line(text: str, header: str, line: str) -> str:
    """The line takes the place of its key's line in that table, or is the table's first."""
    if header and f"{header}\n" not in text:
        return f"{text}\n{header}\n{line}\n"
    start = text.index(f"{header}\n") + len(header) + 1 if header else 0
    table = re.split(r"(?m)^\[", text[start:], maxsplit=1)[0]
    old = re.search(rf"(?m)^{line.split()[0]} = {VALUE}", table)
    if old is None:
        return f"{text[:start]}{line}\n{text[start:]}"
    return text[: start + old.start()] + line + text[start + old.end() :]


def read_block(hint: str) -> Cure:
    cure, name, header = Cure(hint), MANIFEST, ""
    for line in re.findall(r"(?m)^    (\S.*)", hint):
        if line == f"# {PYPROJECT}":
            name = PYPROJECT
        elif line.startswith("["):
            header = line
        else:
            cure.lines.append((name, header, line))
    return cure


def read_cure(hint: str) -> Cure | None:
    if UNTRIED.search(hint.partition("\n")[0]):
        return None
    if "\n    " in hint:
        return read_block(hint)
    if found := re.search(r"run as in `gpustack (.*)`", hint):
        return Cure(hint, runs=shlex.split(found[1]))
    if found := re.search(rf"(?:{MANIFEST}: |set |write `)([a-z-]+ = {VALUE})", hint):
        return Cure(hint, [(MANIFEST, "", found[1])])
    if found := re.search(r'require "([^"]*)"', hint):
        return Cure(hint, requires=found[1])
    if found := re.search(r"do without (.*), and the rest then locks", hint):
        return Cure(hint, does_without=re.split(", | and ", found[1]))
    if " = " in hint:
        raise ValueError(f"this hint has a setting, and no test can apply it: {hint}")
    return None


def read_cures(stderr: str) -> list[Cure]:
    hints = re.findall(r"(?m)^hint: (.*(?:\n  .*)*)", stderr)
    return [cure for hint in hints if (cure := read_cure(hint))]
