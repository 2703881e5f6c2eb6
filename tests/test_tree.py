"""Rules about the source tree itself."""

import graphlib
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.paths import ROOT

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


def sources_in(folder):
    return [path for path in (ROOT / folder).rglob("*") if path.suffix in {".c", ".cpp", ".h"}]


def includes_of(path):
    return re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)


def code_folders():
    """Such as "resolver" and "resolver/search"."""
    return {str(path.parent.relative_to(ROOT)) for folder in USES for path in sources_in(folder)}


@pytest.mark.parametrize("folder", USES)
def test_includes_point_one_way(folder):
    assert sources_in(folder)
    wrong = [
        f"{path.relative_to(ROOT)} includes {header}"
        for path in sources_in(folder)
        for header in includes_of(path)
        if header.split("/")[0] not in reachable(folder)
    ]
    assert wrong == []


@pytest.mark.parametrize("folder", USES)
def test_subfolders_do_not_include_each_other_in_a_circle(folder):
    """The files at a folder's top are left out: they are its vocabulary, and also what ties it together."""
    uses = {}
    for path in sources_in(folder):
        own = path.parent.relative_to(ROOT)
        included = {Path(header).parent for header in includes_of(path)}
        uses.setdefault(own, set()).update(included - {own, Path(folder)})
    assert list(graphlib.TopologicalSorter(uses).static_order())


def test_no_folder_is_crowded():
    counts = {folder: len(list((ROOT / folder).glob("*.cpp"))) for folder in code_folders() - {"cli"}}
    assert {folder: count for folder, count in counts.items() if count > 16} == {}


def test_the_architecture_page_matches_the_tree():
    page = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `([a-z0-9_/]+)/` \|.*\|(.*)\|$", page, re.MULTILINE)
    assert {folder for folder, _ in rows} == code_folders() | set(USES)
    assert {folder: re.findall(r"\w+", uses) for folder, uses in rows if folder in USES} == USES


def test_the_manual_names_only_files_that_exist():
    tops = "|".join([*USES, "tests", "scripts", "benchmarks", "examples"])
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        paths = re.findall(rf"`((?:{tops})/[a-z0-9_./-]*)[` ]", page.read_text())
        assert [path for path in paths if not (ROOT / path).exists()] == [], page.name


def test_a_locked_source_is_asked_and_not_compared():
    """LockedPackage's questions are switches, which a new kind of source cannot slip past."""
    sources = [path for folder in USES for path in sources_in(folder)]
    assert [
        path.name for path in sources if re.search(r"[=!]=\s+LockedPackage::Source", path.read_text())
    ] == []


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
