"""The many ways in which people and formatters lay out the same pyproject.toml."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from random import Random
from typing import Any

from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name, canonicalize_version


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {inline(item)}" for key, item in value.items()) + " }"
    return "[" + ", ".join(map(inline, value)) + "]" if isinstance(value, list) else json.dumps(value)


class Layout:
    """Writes a document with headers, dotted keys, inline tables and comments, as chance has it."""

    def __init__(self, random: Random, editable: bool = False) -> None:
        """`editable` avoids `sources = {...}` and `index = [...]`, at which `uv remove` and `uv add` stop."""
        self.editable = editable
        self.random = random
        self.indent = random.choice(["  ", "    "])
        self.newline = random.choice(["\n", "\n", "\n", "\r\n"])
        self.comments = 0

    def text(self, document: Mapping[str, Any]) -> str:
        text = "\n".join(self._table("", document)).lstrip("\n") + self.random.choice(["\n"] * 5 + [""])
        assert tomllib.loads(text) == document
        return text.replace("\n", self.newline)

    def _comment(self, before: str = "  ") -> str:
        self.comments += 1
        return f"{before}# remark {self.comments}." if self.random.random() < 0.2 else ""

    def _table(self, path: str, table: Mapping[str, Any], in_array: bool = False) -> Iterator[str]:
        statements: list[str] = []
        below: list[str] = []
        for key, value in table.items():
            name = f"{path}.{key}".lstrip(".")
            has_header = path in ("", "tool") or self.random.random() < 0.6
            has_header |= self.editable and key == "index"
            if isinstance(value, dict) and has_header:
                below += self._table(name, value)
            elif isinstance(value, list) and value and isinstance(value[0], dict) and has_header:
                below += [line for item in value for line in self._table(name, item, in_array=True)]
            elif isinstance(value, dict) and (
                self.random.random() < 0.6 or (self.editable and key == "sources")
            ):
                statements += [self._statement(f"{key}.{inner}", item) for inner, item in value.items()]
            else:
                statements.append(self._statement(key, value))
        if statements:
            yield self._comment("\n") + (f"\n[[{path}]]" if in_array else f"\n[{path}]")
        yield from statements + below

    def _statement(self, key: str, value: Any) -> str:
        if not isinstance(value, list) or not value or self.random.random() < 0.4:
            return f"{key} = {inline(value)}{self._comment()}"
        commas = [","] * (len(value) - 1) + [self.random.choice([",", ",", ""])]
        items = zip(value, commas, strict=True)
        lines = [f"{self.indent}{inline(item)}{comma}{self._comment()}\n" for item, comma in items]
        return f"{key} = [\n{''.join(lines)}]"


STRING = r"""(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*')"""
ITEM = re.compile(rf"([ \t]*)({STRING}|\{{(?:{STRING}|[^#\"'\n])*\}}),?([ \t]*(?:#.*?)?\r?\n)")
COMMENT = r"[ \t]*#.*\n"
LIST = re.compile(rf"(?m)^([^#\n]*= \[[ \t]*(?:#.*)?\r?\n)((?:(?:{COMMENT})*{ITEM.pattern})+)")


def reformat(text: str) -> str:
    """Sorts the items of multi-line arrays, each with its comments, and respaces the requirements."""

    def respaced(item: str) -> str:
        return re.sub(r" *([<>=!~]=|[<>]) *", r"\1", re.sub(" *; *", " ; ", item)) if item[0] == '"' else item

    def sort(array: re.Match[str]) -> str:
        items = re.findall(rf"((?:{COMMENT})*){ITEM.pattern}", array[2])
        items.sort(key=lambda item: item[2])
        return array[1] + "".join(f"{above}{pad}{respaced(item)},{end}" for above, pad, item, end in items)

    return LIST.sub(sort, text)


def meaning(value: Any) -> Any:
    """A parsed document without what formatters change: the order of arrays, and requirements' spelling."""
    if isinstance(value, dict):
        return {key: meaning(item) for key, item in sorted(value.items())}
    if isinstance(value, list):
        return sorted(map(meaning, value), key=repr)
    if not isinstance(value, str) or not re.search("[<>=;]", value):
        return value
    try:
        requirement = Requirement(value)
    except InvalidRequirement:
        requirement = None
    try:
        return str(Marker(value))
    except InvalidMarker:
        if not requirement:
            return value
    bounds = sorted(one.operator + canonicalize_version(one.version) for one in requirement.specifier)
    name = canonicalize_name(requirement.name)
    return f"{name}{sorted(requirement.extras) or ''}{','.join(bounds)}; {requirement.marker or ''}"
