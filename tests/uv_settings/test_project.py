"""Workspaces, groups, and sources other than git."""

import json
import tomllib

import pytest

from support.differential import configure, covers
from support.index import JSON_TYPE, Index
from support.machines import Machine
from support.packages import manifest_of, source_tree, tarball_of, wheel
from support.server import Response


@pytest.fixture(autouse=True)
def releases(index):
    for name in "abc":
        for version in "12":
            index.wheel(name, version)


def exported(run, *flags):
    """Each package's version, or for a folder whether it is editable."""
    packages = tomllib.loads(run("export", "--format", "pylock.toml", *flags).stdout).get("packages", [])
    return {
        p["name"]: p["directory"].get("editable", False) if "directory" in p else p["version"]
        for p in packages
    }


@covers("workspace.members", "workspace.exclude", "managed", "sources.workspace")
@pytest.mark.parametrize(
    "settings, in_second, versions",
    [
        ("", "", {"a": "2", "b": "2"}),
        ('workspace.exclude = ["members/second"]', "", {"a": "2"}),
        ("", "[tool.uv]\nmanaged = false", {"a": "2"}),
        # Only the root's settings count.
        ("", '[tool.uv]\nresolution = "lowest"\nconstraint-dependencies = ["b<2"]', {"a": "2", "b": "2"}),
        ("managed = false", "", None),
    ],
)
def test_workspaces(both, project, settings, in_second, versions):
    project.write("members/first/pyproject.toml", manifest_of("first", "1", "a"))
    project.write("members/second/pyproject.toml", manifest_of("second", "1", "b", more=in_second))
    configure(
        project, f'workspace.members = ["members/*"]\nsources.first.workspace = true\n{settings}', "first"
    )
    both.lock(versions)


def test_a_member_of_another_workspace(both, project):
    project.write("../other/pyproject.toml", '[tool.uv.workspace]\nmembers = ["app"]')
    project.write("../other/app/pyproject.toml", manifest_of("app", "5", "a"))
    configure(project, 'sources.app.workspace = "../other"', "app")
    both.lock({"app": "5", "a": "2"}, {"app": "../other/app"})


def test_a_folder_has_the_sources_of_its_own_workspace(both, project):
    root = '[tool.uv]\nworkspace.members = ["app", "a"]\nsources.a.workspace = true'
    project.write("../other/pyproject.toml", root)
    project.write("../other/app/pyproject.toml", manifest_of("app", "5", "a"))
    project.write("../other/a/pyproject.toml", manifest_of("a", "7"))
    configure(project, 'sources.app.path = "../other/app"', "app")
    both.lock({"app": "5", "a": "7"}, {"a": "../other/a"})


def test_a_member_whose_backend_knows_its_extras(both, project):
    for name, content in source_tree("first", "1", ["a", "b ; extra == 'more'"]).items():
        project.write(f"first/{name}", content)
    head = '[project]\nname = "first"\nversion = "1"\ndynamic = ["dependencies", "optional-dependencies"]\n'
    project.write("first/pyproject.toml", head + project.read("first/pyproject.toml"))
    configure(project, 'workspace.members = ["first"]')
    both.lock({"a": "2", "b": "2"})


@covers("dev-dependencies", "dependency-groups", "default-groups")
def test_groups(both, project, index):
    settings = """
        dev-dependencies = ["a"]
        default-groups = ["docs"]
        dependency-groups.future.requires-python = ">=3.99"
        [dependency-groups]
        docs = ["b<2"]
        lint = ["c"]
        future = ["far"]
        """
    index.wheel("far", "1")
    configure(project, settings)
    both.lock({"a": "2", "b": "1", "c": "2"})
    assert exported(both.copies.uv.uv) == {"b": "1"} == exported(both.copies.full.run)


@covers("conflicts")
def test_extras_that_conflict(both, project):
    settings = """
        conflicts = [[{ extra = "old" }, { extra = "new" }]]
        [project.optional-dependencies]
        old = ["a==1"]
        new = ["a==2"]
        """
    configure(project, settings)
    plain, _, full = both.copies
    plain.uv("lock")
    full.run("lock")
    full.uv("lock", "--check")
    theirs, ours = Machine(plain, "gb10"), Machine(full, "gb10")
    for extra, version in (("old", "1"), ("new", "2")):
        theirs.uv("sync", "--extra", extra)
        ours.run("sync", "--target", "gb10", "--no-check", "--extra", extra)
        assert theirs.installed() == {"a": version} == ours.installed()
    for run in (plain.uv, full.run):
        assert run("export", "--extra", "old", "--extra", "new", status=None).status in (1, 2)


@covers("sources.marker", "sources.extra", "sources.group")
@pytest.mark.parametrize(
    "condition, place, version",
    [
        ("marker = \"platform_machine == 'aarch64'\"", "[dependency-groups]", "5"),
        ("marker = \"platform_machine != 'aarch64'\"", "[dependency-groups]", "2"),
        ('extra = "more"', "[project.optional-dependencies]", "5"),
        ('group = "more"', "[dependency-groups]", "5"),
    ],
)
def test_a_source_with_a_condition(both, project, new_server, condition, place, version):
    private = Index(new_server())
    private.wheel("a", "5")
    settings = f"""
        index = [{{ name = "own", url = "{private.url}", explicit = true }}]
        sources.a = [{{ index = "own", {condition} }}]
        {place}
        more = ["a"]
        """
    configure(project, settings)
    # Under a marker, uv asks another index for other machines.
    both.lock({"a": version}, same_pages="marker" not in condition)


@covers("sources.path", "sources.editable", "sources.package", "package")
@pytest.mark.parametrize(
    "keys, in_app, listed",
    [
        ("", "", {"app": False}),
        (", editable = true", "", {"app": True}),
        (", package = false", "", {}),
        ("", "[tool.uv]\npackage = false", {}),
    ],
)
def test_a_folder_as_a_source(both, project, keys, in_app, listed):
    project.write("app/pyproject.toml", manifest_of("app", "5", "a", more=in_app))
    configure(project, f'sources.app = {{ path = "app"{keys} }}', "app")
    both.lock({"app": "5", "a": "2"}, {"app": "app"})
    assert exported(both.copies.uv.uv) == {"a": "2", **listed} == exported(both.copies.full.run)


@covers("sources.url", "sources.subdirectory")
@pytest.mark.parametrize(
    "settings, requirement",
    [
        ('sources.app.url = "$files/app-5-py3-none-any.whl"', "app"),
        ('sources.app = { url = "$files/all.tar.gz", subdirectory = "inner" }', "app"),
        ("FILES=$files", "app @ ${FILES}/app-5-py3-none-any.whl"),
    ],
)
def test_a_url_as_a_source(both, project, new_server, settings, requirement):
    files, built = new_server(), wheel("app", "5", ["a"])
    files.serve(f"/{built.name}", built.content)
    inner = {f"all/inner/{name}": content for name, content in source_tree("app", "5", ["a"]).items()}
    files.serve("/all.tar.gz", tarball_of({"all/pyproject.toml": manifest_of("outer", "1"), **inner}))
    configure(project, settings, requirement, files=files.url)
    both.lock({"app": "5", "a": "2"})


def test_an_export_names_a_wheel_by_its_filename(project, index):
    file = index.wheel("app", "1")
    entry = {"filename": file.name, "url": index.server.serve("/blob.whl", file.content)}
    page = {"meta": {"api-version": "1.0"}, "files": [entry | {"hashes": {"sha256": file.sha256}}]}
    index.server.serve("/simple/app/", Response(json.dumps(page).encode(), 200, {"Content-Type": JSON_TYPE}))
    configure(project, "", "app")
    project.manifest()
    # uv cannot read the lock that it writes for such a link.
    project.run("lock", "--no-uv")
    assert file.name in project.run("export", "--format", "pylock.toml").stdout
