"""Rules about the source tree itself."""

import os
import re
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

ROOT = Path(__file__).resolve().parents[1]

# What each folder may include, besides what those may. docs/architecture.md says why.
USES = {
    "base": [],
    "system": ["base"],
    "specs": ["base"],
    "platforms": ["specs"],
    "resolver": ["platforms"],
    "wheels": ["platforms", "system"],
    "indexes": ["resolver", "wheels"],
    "recipes": ["wheels"],
    "runtime": ["wheels"],
    "project": ["resolver", "system"],
    "uv": ["project", "recipes"],
    "workflows": ["indexes", "runtime", "uv"],
    "cli": ["workflows"],
}


def reachable(folder):
    return {folder}.union(*map(reachable, USES[folder]))


@pytest.fixture(scope="module")
def committed():
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    return {name: (ROOT / name).read_text(errors="replace") for name in names if (ROOT / name).is_file()}


@pytest.mark.parametrize("folder", USES)
def test_includes_point_one_way(folder):
    sources = [path for path in (ROOT / folder).rglob("*") if path.suffix in {".c", ".cpp", ".h"}]
    assert sources
    wrong = [
        f"{path.relative_to(ROOT)} includes {header}"
        for path in sources
        for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
        if header.split("/")[0] not in reachable(folder) and header not in os.listdir(path.parent)
    ]
    assert wrong == []


def test_the_build_links_the_same_way():
    rows = re.findall(r"add_folder\((\w+) USES (.+?)(?:\)|\sEMBEDS)", (ROOT / "CMakeLists.txt").read_text())
    assert {folder: [name for name in uses.split() if name in USES] for folder, uses in rows} == USES


def registry_hosts():
    """The registries that uv and apt know on this machine, so that this file need not name one."""
    settings = subprocess.check_output(["uv", "pip", "compile", "--help"], text=True)
    addresses = re.findall(r"https://\S+/simple", settings)
    assert addresses
    addresses += [os.environ.get(name, "") for name in ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"]]
    for path in [*Path("/etc/apt").glob("sources.list"), *Path("/etc/apt").glob("sources.list.d/*")]:
        addresses += re.findall(r"https?://\S+", path.read_text(errors="replace"))
    return {urlsplit(address).hostname for address in addresses} - {None, "localhost", "127.0.0.1"}


def test_no_registry_address_is_committed(committed):
    """Users' own settings choose the index, and a mirror must be able to stand in for it everywhere."""
    # A registry's file host shows by the layout of its paths.
    patterns = [*map(re.escape, registry_hosts()), r"//(?![\w.]*example)[\w.]+/packages/\w\w/\w\w/\w{60}/"]
    assert [name for name, text in committed.items() if re.search("|".join(patterns), text)] == []


def test_no_lock_is_committed(committed):
    assert [name for name in committed if Path(name).name in {"uv.lock", "gpu-stack.lock"}] == []
