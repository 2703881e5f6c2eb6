"""Workspaces, groups, sources, and the files in which settings are found."""

import json
import os
import re
import shutil
import tomllib

import pytest
from pytest import param

from support.differential import configure, covers, pins_of_gpustack, pins_of_uv
from support.host import HOST
from support.index import JSON_TYPE, Index
from support.machines import Machine
from support.packages import source_tree, tarball_of, wheel
from support.paths import PYTHON_VERSION
from support.server import Response

LOWEST = 'resolution = "lowest"\n'


@pytest.fixture(autouse=True)
def releases(index):
    for name in "abc":
        for version in "12":
            index.wheel(name, version)


def manifest_of(name, version, *dependencies, more=""):
    return f'[project]\nname = "{name}"\nversion = "{version}"\ndependencies = {json.dumps(dependencies)}\n{more}'


def exported(run, *flags):
    """Each package's version, or for a folder whether it is editable."""
    packages = tomllib.loads(run("export", "--format", "pylock.toml", *flags).stdout).get("packages", [])
    return {
        p["name"]: p["directory"].get("editable", False) if "directory" in p else p["version"]
        for p in packages
    }


class Repository:
    """It lies outside the test's folder, so that all copies of the project share it."""

    def __init__(self, project, folder):
        self.project, self.folder, self.url = project, folder, folder.as_uri()
        self.git("init", "-b", "main")

    def git(self, *words):
        author = ["-c", "user.name=t", "-c", "user.email=t@a.example"]
        return self.project.execute("git", *author, *words, cwd=self.folder).stdout.strip()

    def release(self, version, *dependencies, folder="."):
        (self.folder / folder).mkdir(exist_ok=True)
        (self.folder / folder / "pyproject.toml").write_text(manifest_of("app", version, *dependencies))
        self.git("add", ".")
        self.git("commit", "-m", version)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def repository(project, tmp_path_factory):
    return Repository(project, tmp_path_factory.mktemp("repository"))


@covers("workspace.members", "workspace.exclude", "managed", "sources.workspace")
@pytest.mark.parametrize(
    "settings, in_second, versions",
    [
        ("", "", {"a": "2", "b": "2"}),
        ('workspace.exclude = ["members/second"]', "", {"a": "2"}),
        ("", "[tool.uv]\nmanaged = false", {"a": "2"}),
        # Only the root's settings count.
        ("", f'[tool.uv]\n{LOWEST}constraint-dependencies = ["b<2"]', {"a": "2", "b": "2"}),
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


@covers("sources.git", "sources.rev", "sources.tag", "sources.branch", "sources.subdirectory")
@pytest.mark.parametrize(
    "keys, version",
    [
        ("", "4"),
        (', rev = "$first"', "1"),
        (', tag = "second"', "2"),
        (', branch = "third"', "3"),
        (', subdirectory = "inner"', "5"),
        (', path = "dist/app-6-py3-none-any.whl"', "6"),
    ],
)
def test_git_sources(both, project, repository, keys, version):
    first = repository.release("1")
    repository.git("tag", "second", repository.release("2"))
    repository.git("branch", "third", repository.release("3"))
    repository.release("4")
    wheel("app", "6").save(repository.folder / "dist")
    repository.release("5", folder="inner")
    configure(project, f'sources.app = {{ git = "{repository.url}"{keys} }}', "app", first=first)
    both.lock({"app": version}, {"app": str(repository.folder)})


def test_the_sources_of_a_repository_are_followed(both, project, index, repository, new_server):
    """The default index has a namesake of each, which must not be taken."""
    other = Index(new_server())
    other.wheel("indexed", "1")
    linked = other.url_of(other.wheel("linked", "1"))
    for name in ("sibling", "nested", "indexed", "linked"):
        index.wheel(name, "9")
    unasked = '[project.optional-dependencies]\ndev = ["absent @ git+file:///absent"]\n'
    files = {
        ".": f"""
            [tool.uv]
            workspace.members = ["app", "sibling"]
            sources = {{ sibling.workspace = true, indexed.index = "theirs" }}
            index = [{{ name = "theirs", url = "{other.url}", explicit = true }}]
            """,
        "app": manifest_of("app", "1", "sibling>5", "indexed", f"linked @ {linked}") + unasked,
        "sibling": manifest_of("sibling", "1", "nested") + '[tool.uv.sources]\nnested.path = "../lib"\n',
        "lib": manifest_of("nested", "1"),
    }
    for folder, text in files.items():
        (repository.folder / folder).mkdir(exist_ok=True)
        (repository.folder / folder / "pyproject.toml").write_text(text)
    repository.git("add", ".")
    repository.git("commit", "-m", "first")
    configure(project, f'sources.app = {{ git = "{repository.url}", subdirectory = "app" }}', "app")
    both.lock(dict.fromkeys(["app", "sibling", "nested", "indexed", "linked"], "1"))
    full = both.copies.full
    full.assert_settled()

    (repository.folder / "lib/pyproject.toml").write_text(manifest_of("nested", "2"))
    repository.git("commit", "-am", "second")
    full.assert_settled()
    full.run("lock", "--upgrade-package", "app")
    assert full.versions()["nested"] == "2"
    full.assert_settled()


@covers("sources.lfs", "UV_GIT_LFS")
@pytest.mark.parametrize(
    "variable, keys, version", [("", "", "1"), ("", ", lfs = true", "2"), ("UV_GIT_LFS=1", "", "2")]
)
def test_git_lfs(both, project, repository, variable, keys, version):
    # A real git-lfs has its filter in the system's settings.
    project.env["GIT_CONFIG_NOSYSTEM"] = "1"
    (repository.folder / ".gitattributes").write_text("pyproject.toml filter=lfs\n")
    repository.release("1")
    # A stand-in for git-lfs, whose large file is release 2.
    program = """
        #!/bin/sh
        case $1 in
        smudge) if [ "$GIT_LFS_SKIP_SMUDGE" = 1 ]; then cat; else tr 1 2; fi ;;
        pull | checkout) sed -i s/1/2/ pyproject.toml ;;
        esac
        """
    project.write("../home/bin/git-lfs", program).chmod(0o755)
    project.write("../home/.gitconfig", '[filter "lfs"]\nsmudge = git-lfs smudge\n')
    project.env["PATH"] = f"{project.home}/bin{os.pathsep}{project.env['PATH']}"
    configure(project, f'{variable}\nsources.app = {{ git = "{repository.url}"{keys} }}', "app")
    both.lock({"app": version})


def test_a_repository_that_was_read_once_locks_offline(project, repository):
    repository.release("1", "a")
    configure(project, f'sources.app.git = "{repository.url}"', "app")
    project.manifest()
    project.run("lock")
    shutil.rmtree(repository.folder)
    (project.path / "gpu-stack.lock").unlink()
    project.run("lock", "--offline")
    assert project.versions() == {"app": "1", "a": "2"}


def test_offline_fetches_no_repository(both, project, new_server):
    host = new_server()
    configure(project, f'UV_OFFLINE=1\nsources.app.git = "{host.url}/app.git"', "app")
    both.lock(None)
    assert not host.requests


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc, from the CUDA toolkit, on PATH")
def test_offline_fetches_no_recipes_repository(project, new_server):
    host = new_server()
    release = f'version = "1", git = "{host.url}/app.git", tag = "v1", commit = "{"1" * 40}"'
    project.write("gpu-stack-recipes/app.toml", f'releases = [{{ {release} }}]\n[[steps]]\nrun = ["true"]')
    cuda = re.search(r"release (\d+\.\d+)", project.execute("nvcc", "--version").stdout)[1]
    project.manifest("app", hardware=None, cpu=HOST.name, compute_capability="9.0", cuda=cuda)
    project.run("lock", "--no-uv")
    assert project.run("build", env={"UV_OFFLINE": "1"}, status=None).status in (1, 2)
    assert not host.requests
    project.run("build", status=None)
    assert host.requests


@pytest.mark.parametrize("upgrade", ["gpustack --upgrade", "gpustack --upgrade-package app", "uv -P app"])
def test_a_branch_that_moves_on_keeps_its_commit_until_it_is_upgraded(both, project, repository, upgrade):
    first = repository.release("1", "a")
    configure(project, f'sources.app = {{ git = "{repository.url}", branch = "main" }}', "app")
    both.lock({"app": "1", "a": "2"})
    second = repository.release("2", "b")
    # Another change, so that no lock is fresh.
    for copy in both.copies:
        copy.write("pyproject.toml", copy.read("pyproject.toml").replace('["app"]', '["app", "c"]'))
    plain, _, full = both.copies
    plain.uv("lock")
    assert first in plain.read("uv.lock")
    full.run("lock", "--refresh")
    assert pins_of_gpustack(full) == pins_of_uv(full) == pins_of_uv(plain)
    assert first in full.read("uv.lock")

    tool, *flags = upgrade.split()
    if tool == "uv":
        full.uv("lock", *flags)
        flags = []
    full.run("lock", *flags)
    assert full.versions() == {"app": "2", "b": "2", "c": "2"}
    assert pins_of_gpustack(full) == pins_of_uv(full)
    assert second in full.read("uv.lock")
    full.assert_settled()


@covers("UV_PROJECT", "UV_WORKING_DIR", "UV_WORKING_DIRECTORY")
@pytest.mark.parametrize("variable", ["UV_PROJECT", "UV_WORKING_DIR", "UV_WORKING_DIRECTORY"])
def test_a_variable_leads_to_the_project(both, project, variable):
    configure(project, f"{variable}=project\n{LOWEST}", "a")
    both.lock({"a": "1"}, cwd="..")


USER, SYSTEM = "../home/.config/uv/uv.toml", "../home/etc/uv/uv.toml"
HIGHEST = 'resolution = "highest"\n'


@covers("UV_CONFIG_FILE", "UV_NO_CONFIG", "UV_ISOLATED", "UV_NO_SYSTEM_CONFIG")
@pytest.mark.parametrize(
    "settings, files, version",
    [
        param("", {USER: LOWEST, SYSTEM: HIGHEST}, "1", id="user-over-system"),
        param("", {SYSTEM: LOWEST}, "1", id="system"),
        param(HIGHEST, {USER: LOWEST}, "2", id="project-over-user"),
        param(LOWEST, {"uv.toml": ""}, "2", id="uv.toml-hides-the-table"),
        param("", {"../uv.toml": LOWEST}, "2", id="the-table-hides-a-parent"),
        param("UV_CONFIG_FILE=own.toml", {"own.toml": LOWEST}, "1", id="config-file"),
        param(
            f"UV_CONFIG_FILE=own.toml\n{LOWEST}", {"own.toml": "", USER: LOWEST}, "2", id="config-file-alone"
        ),
        param(f"UV_NO_CONFIG=1\n{LOWEST}", {USER: LOWEST}, "2", id="no-config"),
        param('UV_NO_CONFIG=1\nconstraint-dependencies = ["a<2"]', {}, "1", id="no-config-keeps-constraints"),
        param("UV_ISOLATED=1", {USER: LOWEST}, "1", id="isolated-hides-nothing"),
        param("UV_NO_SYSTEM_CONFIG=1", {SYSTEM: LOWEST}, "2", id="no-system-config"),
    ],
)
def test_where_settings_are_found(both, project, settings, files, version):
    for name, text in files.items():
        project.write(name, text)
    configure(project, settings, "a")
    both.lock({"a": version})


def test_a_uv_toml_hides_a_parents(both, project):
    project.write("../uv.toml", LOWEST)
    project.write("uv.toml", "")
    project.pyproject("a")
    both.lock({"a": "2"})


@pytest.mark.parametrize("name, head", [("uv.toml", ""), ("pyproject.toml", "[tool.uv]\n")])
def test_a_parents_settings_are_not_hidden(both, project, name, head):
    project.write(f"../{name}", head + LOWEST)
    project.pyproject("a")
    plain, _, full = both.copies
    plain.uv("lock")
    assert pins_of_uv(plain)["a"].version == "1"
    before = full.snapshot()
    assert str(full.path.parent / name) in full.run("lock", status=2).stderr
    assert full.snapshot() == before


def test_a_parents_settings_that_decide_no_lock_get_a_warning(both, project):
    project.write("../uv.toml", 'link-mode = "copy"')
    project.pyproject("a")
    assert "uv.toml once" in both.lock({"a": "2"}).full.result.stderr


@covers("UV_PYTHON")
def test_uv_python_chooses_the_python_of_a_target_that_names_none(project):
    project.manifest(python=None)
    project.pyproject("a")
    project.env["UV_PYTHON"] = "3.99"
    project.run("lock", "--no-uv")
    assert project.toml("gpu-stack.lock")["target"][0]["python"] == "3.99"
    # The project's own pin holds on every machine, so it wins, though not in silence.
    project.write(".python-version", PYTHON_VERSION)
    assert "UV_PYTHON asks for Python 3.99" in project.run("lock").stderr
    assert project.toml("gpu-stack.lock")["target"][0]["python"] == PYTHON_VERSION


def test_a_free_threaded_python_is_not_locked_as_the_usual_one(project, index):
    for abi in ("cp313", "cp313t"):
        index.wheel("app", "1", tag=f"cp313-{abi}-manylinux_2_28_aarch64")
    project.manifest("app", python=None)
    project.write(".python-version", "3.13t")
    result = project.run("lock", "--no-uv", status=None)
    if result.status == 0:
        assert "cp313t" in project.packages()["app"]["url"]
    else:
        assert result.status == 2 and "3.13t" in result.stderr
