"""Sources in git repositories."""

import os
import re
import shutil

import pytest

from support.differential import configure, covers, pins_of_gpustack, pins_of_uv
from support.host import HOST
from support.index import Index
from support.packages import manifest_of, wheel


@pytest.fixture(autouse=True)
def releases(index):
    for name in "abc":
        for version in "12":
            index.wheel(name, version)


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
